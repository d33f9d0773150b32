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

// gpuWatch looks out for what goes wrong with one GPU during a run.
type gpuWatch struct {
	sensors *sensors
	uuid    string
	// xids is nil where they are not watched. Each GPU has a set of its own, so that an event needs no matching to one.
	xids nvml.EventSet
	// ecc is the last count of uncorrectable errors that could be read.
	ecc   ccl.Reading[uint64]
	links *linkJudge
	// failure says why the last reading of the counters failed, if it did.
	failure string
}

// watch returns a function that gives what has happened to the GPUs since its last call, and warnings of what it will miss.
// NVML queues Xid events meanwhile.
func (s *sensors) watch(gpus []ccl.Info) (poll func() []ccl.Incident, warnings []string) {
	var watches []*gpuWatch
	for _, info := range gpus {
		w := &gpuWatch{sensors: s, uuid: info.UUID, links: newLinkJudge()}
		warnings = append(warnings, w.start()...)
		watches = append(watches, w)
	}
	poll = func() []ccl.Incident {
		var incidents []ccl.Incident
		for _, w := range watches {
			incidents = append(incidents, w.newXids()...)
			incidents = append(incidents, w.newErrors()...)
		}
		return incidents
	}
	return poll, warnings
}

// start subscribes to Xid events, and takes the first reading, from which rises are measured.
func (w *gpuWatch) start() (warnings []string) {
	xids := withValue(w.sensors.findGPU(w.uuid), w.sensors.subscribeToXids)
	w.newErrors()
	if w.failure != "" {
		warnings = append(warnings, fmt.Sprintf("the error counters of %s cannot be read: %s", w.uuid, w.failure))
	}
	if !hasValue(xids) {
		reason := cmp.Or(xids.Failure, "not supported, or not permitted")
		return append(warnings, fmt.Sprintf("Xid events are not watched on %s: %s", w.uuid, reason))
	}
	w.xids = xids.Value
	return warnings
}

func (s *sensors) subscribeToXids(handle nvml.Device) ccl.Reading[nvml.EventSet] {
	set := ask(s, "nvmlEventSetCreate", s.nvml.EventSetCreate)
	return withValue(set, func(set nvml.EventSet) ccl.Reading[nvml.EventSet] {
		return ask(s, "nvmlDeviceRegisterEvents", func() (nvml.EventSet, nvml.Return) {
			return set, handle.RegisterEvents(nvml.EventTypeXidCriticalError, set)
		})
	})
}

// newXids empties the queue of Xid events. If that cannot be read, it says so once, and the events are no longer watched.
func (w *gpuWatch) newXids() (incidents []ccl.Incident) {
	for w.xids != nil && len(incidents) < maxXids {
		event := ask(w.sensors, "nvmlEventSetWait_v2", w.nextEvent)
		if event.Failure != "" {
			w.xids = nil
			return append(incidents, ccl.Incident{GPU: w.uuid, What: "its Xid events can no longer be read: " + event.Failure})
		}
		if event.Value.EventType == nvml.EventTypeNone {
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

// nextEvent does not wait. If the queue is empty, it returns an event of no type.
func (w *gpuWatch) nextEvent() (nvml.EventData, nvml.Return) {
	event, result := w.xids.Wait(0)
	if result == nvml.ERROR_TIMEOUT {
		return nvml.EventData{}, nvml.SUCCESS
	}
	return event, result
}

// newErrors reads the GPU's counters, and returns how they have risen since the last call.
func (w *gpuWatch) newErrors() (incidents []ccl.Incident) {
	handle := w.sensors.findGPU(w.uuid)
	ecc := withValue(handle, w.sensors.uncorrectable)
	links := withValue(handle, w.sensors.linkStates)

	failure := cmp.Or(ecc.Failure, failureIn(links))
	if failure != "" && w.failure == "" {
		incidents = append(incidents, ccl.Incident{GPU: w.uuid, What: "stopped answering: " + failure})
	}
	w.failure = failure

	if hasValue(ecc) {
		if hasValue(w.ecc) && ecc.Value > w.ecc.Value {
			what := fmt.Sprintf("uncorrectable ECC errors rose by %d", ecc.Value-w.ecc.Value)
			incidents = append(incidents, ccl.Incident{GPU: w.uuid, What: what})
		}
		w.ecc = ecc
	}
	for _, incident := range w.links.observe(time.Now(), links.Value) {
		incidents = append(incidents, ccl.Incident{GPU: w.uuid, What: incident.text, Benign: incident.isBenign})
	}
	return incidents
}
