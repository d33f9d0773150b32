package rdma_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/rdma"
)

func TestSelectionIsNCCLs(t *testing.T) {
	var all rdma.Reading
	for _, name := range []string{"mlx5_1", "mlx5_10", "irdma0"} {
		all.Devices = append(all.Devices, rdma.Device{Name: name, Ports: []rdma.Port{{Device: name, Number: 1}, {Device: name, Number: 2}}})
	}
	for value, want := range map[string]string{
		"":                   "mlx5_1:1 mlx5_1:2 mlx5_10:1 mlx5_10:2 irdma0:1 irdma0:2",
		"mlx5_1":             "mlx5_1:1 mlx5_1:2 mlx5_10:1 mlx5_10:2",
		"=mlx5_1:2,irdma0::": "mlx5_1:2 irdma0:1 irdma0:2",
		"^mlx5":              "irdma0:1 irdma0:2",
		"^=mlx5_1,irdma0:1":  "mlx5_10:1 mlx5_10:2 irdma0:2",
		"mlx5_10:1:3:0,":     "mlx5_10:1",
	} {
		var names []string
		for _, port := range all.Select(value).Ports() {
			names = append(names, port.Name())
		}
		NewWithT(t).Expect(strings.Join(names, " ")).To(Equal(want), value)
	}
	unread := rdma.Reading{Devices: []rdma.Device{{Name: "mlx5_0", Failure: "I/O error"}}}
	NewWithT(t).Expect(unread.Select("mlx5").Devices).To(HaveLen(1))
	NewWithT(t).Expect(unread.Select("^mlx5").Devices).To(BeEmpty())
}

func TestEachCounterHasItsLimit(t *testing.T) {
	reading := func(after time.Duration, counter string, count uint64) rdma.Reading {
		port := rdma.Port{Device: "mlx5_0", Number: 1, State: "ACTIVE", Counters: map[string]uint64{counter: count}}
		return rdma.Reading{At: time.Unix(0, 0).Add(after), Devices: []rdma.Device{{Name: "mlx5_0", Ports: []rdma.Port{port}}}}
	}
	for _, tc := range []struct {
		counter string
		by      uint64
		within  time.Duration
		isFault bool
	}{
		{"link_downed", 1, 48 * time.Hour, true},
		{"link_error_recovery", 1, time.Minute, true},
		{"local_link_integrity_errors", 1, time.Minute, true},
		{"excessive_buffer_overrun_errors", 1, time.Minute, true},
		{"symbol_error", 120, time.Second, false},
		{"symbol_error", 121, time.Second, true},
		{"symbol_error", 240, 2 * time.Hour, false},
		{"symbol_error", 241, 2 * time.Hour, true},
		{"port_rcv_errors", 120, time.Minute, false},
		{"port_rcv_errors", 121, time.Minute, true},
		{"port_rcv_remote_physical_errors", 9999, time.Minute, false},
		{"port_xmit_discards", 9999, time.Minute, false},
		{"local_ack_timeout_err", 9999, time.Minute, false},
	} {
		g, before := NewWithT(t), reading(0, tc.counter, 7)
		g.Expect(rdma.Rises(before, reading(tc.within, tc.counter, 7+tc.by))).
			To(HaveExactElements(And(HaveField("By", tc.by), HaveField("IsFault", tc.isFault))), "%+v", tc)
		g.Expect(rdma.Rises(before, reading(tc.within, tc.counter, 7))).To(BeEmpty(), "a count from before")
		g.Expect(rdma.Rises(before, reading(tc.within, tc.counter, 0))).To(BeEmpty(), "a reset")
		g.Expect(rdma.Rises(reading(0, "another", 0), before)).To(BeEmpty(), "a first count")
	}
}
