package burn

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/rdma"
	"github.com/allcheck/allcheck/internal/timing"
)

// burntWithFlaps returns a burn of one host, whose port has flapped so many times before it, and so many by the end of its first round.
func burntWithFlaps(before, after uint64) *machine {
	reading := func(flaps uint64) *rdma.Reading {
		port := rdma.Port{Device: "mlx5_0", Number: 1, State: "ACTIVE", Gbps: 400, Counters: map[string]uint64{"link_downed": flaps}}
		return &rdma.Reading{Devices: []rdma.Device{{Name: port.Device, Ports: []rdma.Port{port}}}}
	}
	m := newMachine(1, 2, time.Second)
	m.ranks[0].Ports = reading(before)
	m.Burn = New(m.ranks, time.Second, timing.Default().Burn)
	m.spoil = func(_ Round, results []Result) { results[0].Ports = reading(after) }
	m.burn()
	return m
}

func TestAPortThatFlapsInTheFirstRoundFailsTheBurn(t *testing.T) {
	g := NewWithT(t)
	g.Expect(burntWithFlaps(2, 2).Judge().Message).To(BeEmpty())
	g.Expect(burntWithFlaps(2, 3).Judge().Message).To(ContainSubstring("mlx5_0 port 1: the link flapped"))
}

func TestAPortWhoseCounterIsFullIsNotChecked(t *testing.T) {
	g := NewWithT(t)
	saysSo := ContainElement(HaveField("Text", ContainSubstring("mlx5_0 port 1 may not show its errors")))
	g.Expect(burntWithFlaps(254, 254).Remarks()).NotTo(saysSo)
	g.Expect(burntWithFlaps(255, 255).Remarks()).To(saysSo)
}
