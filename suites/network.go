package suites

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/judge"
	"github.com/allcheck/allcheck/internal/ncclenv"
	"github.com/allcheck/allcheck/internal/rdma"
	"github.com/allcheck/allcheck/internal/settings"
)

// networkSpecs are for a world of several hosts. On sockets all results are right and all pairs equally slow, so no other
// spec would notice. That spoils a bench too, hence the second label.
func networkSpecs(w *World, given *settings.Settings) {
	if w.Hosts() < 2 {
		return
	}
	It("the library has not fallen back to sockets on a host with RDMA devices", Label(bandwidthLabel), w.OnRanks(func(r *Rank) {
		choices := choicesOf(r)
		if choices.Network == "" {
			r.Unsupported("the library's log does not name its network")
		}
		if choices.Fallback == "" || strings.EqualFold(given.Expect.Network, choices.Network) {
			return
		}
		ports, err := rdma.Read(given.Sysfs)
		Expect(err).NotTo(HaveOccurred())
		devices := mapped(ports.Select(ncclenv.Value(rdma.SelectionVariable)).Devices, func(device rdma.Device) string { return device.Name })
		Expect(judge.Network(choices.Fallback, devices)).To(Succeed())
	}))
}

// choicesOf returns what the rank's library has logged so far, which is nothing for a backend that reads no log.
func choicesOf(r *Rank) ccl.Choices {
	if choices := r.Device().Extras().Choices; choices != nil {
		return choices()
	}
	return ccl.Choices{}
}
