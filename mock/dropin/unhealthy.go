package dropin

import (
	"math"

	"github.com/allcheck/allcheck/mock/internal/model"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// unhealthyState is a fault in a GPU that shows through NVML, and in no call's result.
type unhealthyState struct {
	symptom symptom
	// Every state takes the parameter gpu. These say which others it takes.
	takesXid, takesLink bool
}

// symptom changes a healthy GPU's readings.
type symptom func(r *readings, activity model.Activity, h *health)

// unhealthyStates are those that the setting mock.fault can name.
var unhealthyStates = map[string]unhealthyState{
	"other-model":   ofGPU(sets(wire.SensorModel, 1)),
	"ecc":           ofGPU(sets(wire.SensorECC, 2)),
	"ecc-rising":    ofGPU(underLoad(sets(wire.SensorECC, 1))),
	"remap-pending": ofGPU(sets(wire.SensorRemapPending, 1)),
	"remap-failed":  ofGPU(sets(wire.SensorRemapFailed, 1)),
	"throttled":     ofGPU(sets(wire.SensorThrottle, throttleHardware|throttleThermal)),
	"slowed":        ofGPU(sets(wire.SensorThrottle, throttleHardware)),
	"clock-change":  ofGPU(changesClocks),
	"hot":           ofGPU(sets(wire.SensorTemperature, 93)),
	"narrow-pcie":   ofGPU(sets(wire.SensorLanes, 8)),
	"narrow-slot":   ofGPU(together(sets(wire.SensorLanes, 8), sets(wire.SensorMaxLanes, 8))),
	"slow-pcie":     ofGPU(sets(wire.SensorGeneration, 3)),
	"slow-slot":     ofGPU(together(sets(wire.SensorGeneration, 4), sets(wire.SensorMaxGeneration, 4))),
	"idle-pcie":     ofGPU(savesPower),
	"old-vbios":     ofGPU(sets(wire.SensorFirmware, 1)),
	"fabric-stuck":  ofGPU(sets(wire.SensorFabricState, fabricInProgress)),
	"fabric-failed": ofGPU(sets(wire.SensorFabricStatus, nvmlNotSupported)),
	"lost":          ofGPU(underLoad(failsWith(nvmlGPUIsLost))),
	"no-sensors":    ofGPU(failsWith(nvmlNotSupported)),
	"memory-leak":   ofGPU(keepsCommMemory),
	"xid":           {symptom: underLoad(raisesXid), takesXid: true},

	"nvlink-down":          ofLink(sets(wire.SensorLinkActive, 0)),
	"nvlink-errors":        ofLink(oldErrors),
	"nvlink-reset":         ofLink(oldErrors, underLoad(sets(wire.SensorLinkReplays, 1), sets(wire.SensorLinkCRC, 5000))),
	"nvlink-crc":           ofLink(oldErrors, rises(wire.SensorLinkCRC, 5, 400)),
	"nvlink-crc-storm":     ofLink(rises(wire.SensorLinkCRC, 10_000, noLimit)),
	"nvlink-rising":        ofLink(rises(wire.SensorLinkReplays, 5, noLimit)),
	"nvlink-recovery":      ofLink(rises(wire.SensorLinkRecoveries, 1, noLimit)),
	"nvlink-fields-rising": ofLink(sets(wire.SensorLinkInterfaces, wire.LinkFields), rises(wire.SensorLinkReplays, 5, noLimit)),
	"nvlink5-errors":       ofLink(sets(wire.SensorLinkInterfaces, wire.LinkFieldsV5), oldErrors),
	"nvlink5-rising":       ofLink(sets(wire.SensorLinkInterfaces, wire.LinkFieldsV5), rises(wire.SensorLinkSymbolErrors, 1, noLimit)),
}

const noLimit = math.MaxInt32

// oldErrors are what a link counted before the program started.
var oldErrors = together(
	sets(wire.SensorLinkReplays, 17),
	sets(wire.SensorLinkRecoveries, 2),
	sets(wire.SensorLinkCRC, 1_000_000),
	sets(wire.SensorLinkSymbolErrors, 4),
)

func ofGPU(s symptom) unhealthyState { return unhealthyState{symptom: s} }

func ofLink(symptoms ...symptom) unhealthyState {
	return unhealthyState{symptom: together(symptoms...), takesLink: true}
}

func together(symptoms ...symptom) symptom {
	return func(r *readings, activity model.Activity, h *health) {
		for _, show := range symptoms {
			show(r, activity, h)
		}
	}
}

// underLoad begins once the GPU has run a collective, and so during a spec.
func underLoad(symptoms ...symptom) symptom {
	show := together(symptoms...)
	return func(r *readings, activity model.Activity, h *health) {
		if activity.Calls > 0 {
			show(r, activity, h)
		}
	}
}

func sets(sensor wire.Sensor, value int64) symptom {
	return func(r *readings, _ model.Activity, _ *health) { r.values[sensor] = value }
}

// rises adds a step to a counter with each call that the GPU completes, until it has added the limit.
func rises(sensor wire.Sensor, step, limit int64) symptom {
	return func(r *readings, activity model.Activity, _ *health) {
		r.values[sensor] += min(step*int64(activity.Calls), limit)
	}
}

func failsWith(nvmlResult int64) symptom {
	return func(r *readings, _ model.Activity, _ *health) { r.nvmlResult = nvmlResult }
}

// changesClocks reports a hardware slowdown that is over by the next reading.
func changesClocks(r *readings, _ model.Activity, h *health) {
	if h.throttleReadings.Load()%2 == 1 {
		r.values[wire.SensorThrottle] = throttleHardware
	}
}

// savesPower lowers the PCIe link's generation, as a healthy GPU does in a low state of performance.
// A mock GPU's copies take no time, so it counts as working for as long as it holds a MiB of memory.
func savesPower(r *readings, activity model.Activity, _ *health) {
	if activity.Used < 1<<20 {
		r.values[wire.SensorGeneration] = 1
		r.values[wire.SensorPerformanceState] = 8
	}
}

func raisesXid(r *readings, _ model.Activity, h *health) { r.values[wire.SensorXid] = h.xid }

// keepsCommMemory never gives back the memory of a communicator.
func keepsCommMemory(r *readings, activity model.Activity, _ *health) {
	r.values[wire.SensorMemoryFree] -= int64(activity.Released) * commBytes
}
