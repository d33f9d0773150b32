//go:build linux && cgo

package cuda

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/allcheck/allcheck/harness/ccl"
)

// applicationXids are those that a faulty program causes on a healthy GPU, such as an illegal address.
var applicationXids = []uint64{13, 31, 43, 45, 68, 109}

// maxXids bounds one poll of a GPU that reports without end.
const maxXids = 64

// watched is one GPU under watch.
type watched struct {
	uuid string
	// xids is a set of its own, so that an event needs no matching to a GPU.
	xids     ccl.Reading[nvml.EventSet]
	counters map[string]uint64
	failure  string
}

// watch returns a function that gives what has happened since its last call. NVML queues Xid events meanwhile.
func (s *sensors) watch(gpus []ccl.Info) (poll func() []ccl.Incident, warnings []string) {
	var all []*watched
	for _, g := range gpus {
		w := &watched{uuid: g.UUID, xids: then(s.find(g.UUID), s.subscribe)}
		w.counters, w.failure = s.counters(g.UUID)
		if all = append(all, w); !w.xids.Supported || w.xids.Failure != "" {
			warnings = append(warnings, fmt.Sprintf("Xid events are not watched on %s: %s", g.UUID, cmp.Or(w.xids.Failure, "not supported, or not permitted")))
			w.xids.Supported, w.xids.Failure = false, ""
		}
	}
	return func() []ccl.Incident {
		var incidents []ccl.Incident
		for _, w := range all {
			incidents = slices.Concat(incidents, s.newXids(w), s.newErrors(w))
		}
		return incidents
	}, warnings
}

func (s *sensors) subscribe(g nvml.Device) ccl.Reading[nvml.EventSet] {
	return then(ask(s, "nvmlEventSetCreate", s.nvml.EventSetCreate), func(set nvml.EventSet) ccl.Reading[nvml.EventSet] {
		return ask(s, "nvmlDeviceRegisterEvents", func() (nvml.EventSet, nvml.Return) {
			return set, g.RegisterEvents(nvml.EventTypeXidCriticalError, set)
		})
	})
}

func (s *sensors) newXids(w *watched) (incidents []ccl.Incident) {
	for len(incidents) < maxXids {
		event := then(w.xids, func(set nvml.EventSet) ccl.Reading[nvml.EventData] {
			return ask(s, "nvmlEventSetWait_v2", func() (nvml.EventData, nvml.Return) {
				event, result := set.Wait(0)
				if result == nvml.ERROR_TIMEOUT { // the queue is empty
					return nvml.EventData{}, nvml.SUCCESS
				}
				return event, result
			})
		})
		if event.Failure != "" {
			w.xids.Supported = false
			return append(incidents, ccl.Incident{GPU: w.uuid, What: "its Xid events can no longer be read: " + event.Failure})
		}
		if event.Value.EventType == 0 {
			break
		}
		xid := event.Value.EventData
		incidents = append(incidents, ccl.Incident{GPU: w.uuid, What: fmt.Sprint("Xid ", xid), Benign: slices.Contains(applicationXids, xid)})
	}
	return incidents
}

func (s *sensors) counters(uuid string) (counters map[string]uint64, failure string) {
	g := s.find(uuid)
	ecc, links := then(g, s.uncorrectable), then(g, s.links)
	counters = map[string]uint64{"uncorrectable ECC errors": ecc.Value}
	for _, link := range links.Value {
		counters["NVLink errors"] += link.Errors.Value
	}
	return counters, cmp.Or(ecc.Failure, links.Failure)
}

func (s *sensors) newErrors(w *watched) (incidents []ccl.Incident) {
	counters, failure := s.counters(w.uuid)
	if failure != "" && w.failure == "" {
		incidents = append(incidents, ccl.Incident{GPU: w.uuid, What: "stopped answering: " + failure})
	}
	for _, name := range slices.Sorted(maps.Keys(counters)) {
		if counters[name] > w.counters[name] {
			incidents = append(incidents, ccl.Incident{GPU: w.uuid, What: fmt.Sprintf("%s rose by %d", name, counters[name]-w.counters[name])})
		}
	}
	w.counters, w.failure = counters, failure
	return incidents
}
