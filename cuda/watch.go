//go:build linux && cgo

package cuda

import (
	"cmp"
	"fmt"
	"slices"
	"time"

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
	xids ccl.Reading[nvml.EventSet]
	// ecc is the last count of uncorrectable errors that could be read.
	ecc   ccl.Reading[uint64]
	links *linkJudge
	// failure says why the last reading of the counters failed, if it did.
	failure string
}

// watch returns a function that gives what has happened since its last call. NVML queues Xid events meanwhile.
func (s *sensors) watch(gpus []ccl.Info) (poll func() []ccl.Incident, warnings []string) {
	var all []*watched
	for _, g := range gpus {
		w := &watched{uuid: g.UUID, xids: then(s.find(g.UUID), s.subscribe), links: newLinkJudge()}
		all = append(all, w)
		s.newErrors(w) // the first reading, from which rises are measured
		if w.failure != "" {
			warnings = append(warnings, fmt.Sprintf("the error counters of %s cannot be read: %s", g.UUID, w.failure))
		}
		if !w.xids.Supported || w.xids.Failure != "" {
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
		incident := ccl.Incident{GPU: w.uuid, What: fmt.Sprint("Xid ", xid), Benign: slices.Contains(applicationXids, xid)}
		if incident.Benign {
			incident.What += " (which a program can cause)"
		}
		incidents = append(incidents, incident)
	}
	return incidents
}

// newErrors reads the GPU's counters, and returns how they have risen since the last call.
func (s *sensors) newErrors(w *watched) (incidents []ccl.Incident) {
	g := s.find(w.uuid)
	ecc, links := then(g, s.uncorrectable), then(g, s.linkStates)

	failure := cmp.Or(ecc.Failure, failureIn(links))
	if failure != "" && w.failure == "" {
		incidents = append(incidents, ccl.Incident{GPU: w.uuid, What: "stopped answering: " + failure})
	}
	w.failure = failure

	if ecc.Supported && ecc.Failure == "" {
		if w.ecc.Supported && ecc.Value > w.ecc.Value {
			incidents = append(incidents, ccl.Incident{GPU: w.uuid, What: fmt.Sprint("uncorrectable ECC errors rose by ", ecc.Value-w.ecc.Value)})
		}
		w.ecc = ecc
	}
	for _, finding := range w.links.observe(time.Now(), links.Value) {
		incidents = append(incidents, ccl.Incident{GPU: w.uuid, What: finding.text, Benign: finding.harmless})
	}
	return incidents
}
