package dropin

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/allcheck/allcheck/mock/internal/faults"
	"github.com/allcheck/allcheck/mock/internal/hub"
)

// The sensors, as c/protocol.h numbers them.
const (
	sensorModel = iota
	sensorMemoryTotal
	sensorMemoryFree
	sensorECC
	sensorRemapPending
	sensorRemapFailed
	sensorThrottle
	sensorTemperature
	sensorSlowdown
	sensorLanes
	sensorMaxLanes
	sensorLinkActive
	sensorLinkErrors
	sensorFabricState
	sensorFabricStatus
	sensorXid
	sensorCount
)

// NVML's own numbers.
const (
	nvmlInvalidArgument = 2
	nvmlNotSupported    = 3
	nvmlGPUIsLost       = 15
	fabricInProgress    = 2
	fabricCompleted     = 3
	throttleIdle        = 0x1
	throttleHardware    = 0x8
	throttleThermal     = 0x40
)

const (
	links = 4
	// commBytes is the memory that each side of a communicator appears to hold.
	commBytes = 64 << 20
)

// readings is one GPU's answers to one question. A fault in links affects the first.
type readings struct {
	values [sensorCount]int64
	result int64
}

func healthy(activity hub.Activity) readings {
	return readings{values: [...]int64{
		sensorMemoryTotal: hub.Capacity,
		sensorMemoryFree:  int64(hub.Capacity - activity.Used - (activity.Connected-activity.Released)*commBytes),
		sensorThrottle:    throttleIdle, sensorTemperature: 40, sensorSlowdown: 90, sensorLanes: 16, sensorMaxLanes: 16,
		sensorLinkActive: 1, sensorFabricState: fabricCompleted, sensorXid: 0,
	}}
}

// ailment changes a healthy GPU's readings.
type ailment func(r *readings, activity hub.Activity, xid int64)

func sets(sensor int, value int64) ailment {
	return func(r *readings, _ hub.Activity, _ int64) { r.values[sensor] = value }
}

// underLoad begins once the GPU has run a collective, and so during a spec.
func underLoad(a ailment) ailment {
	return func(r *readings, activity hub.Activity, xid int64) {
		if activity.Calls > 0 {
			a(r, activity, xid)
		}
	}
}

var ailments = map[string]ailment{
	"other-model":   sets(sensorModel, 1),
	"ecc":           sets(sensorECC, 2),
	"ecc-rising":    underLoad(sets(sensorECC, 1)),
	"remap-pending": sets(sensorRemapPending, 1),
	"remap-failed":  sets(sensorRemapFailed, 1),
	"throttled":     sets(sensorThrottle, throttleHardware|throttleThermal),
	"hot":           sets(sensorTemperature, 93),
	"narrow-pcie":   sets(sensorLanes, 8),
	"nvlink-down":   sets(sensorLinkActive, 0),
	"nvlink-errors": sets(sensorLinkErrors, 17),
	"nvlink-rising": underLoad(sets(sensorLinkErrors, 5)),
	"fabric-stuck":  sets(sensorFabricState, fabricInProgress),
	"fabric-failed": sets(sensorFabricStatus, nvmlNotSupported),
	"xid":           underLoad(func(r *readings, _ hub.Activity, xid int64) { r.values[sensorXid] = xid }),
	"lost":          underLoad(func(r *readings, _ hub.Activity, _ int64) { r.result = nvmlGPUIsLost }),
	"no-sensors":    func(r *readings, _ hub.Activity, _ int64) { r.result = nvmlNotSupported },
	"memory-leak": func(r *readings, activity hub.Activity, _ int64) {
		r.values[sensorMemoryFree] -= int64(activity.Released) * commBytes
	},
}

// machine is the mock GPUs' state of health.
type machine struct {
	ailment ailment
	gpu     int
	xid     int64
}

// parseAilment reads "NAME" or "NAME:gpu=1,xid=79".
func parseAilment(text string, gpus int) (machine, error) {
	const fallenOffTheBus = 79
	name, parameters, _ := strings.Cut(text, ":")
	m := machine{ailment: ailments[name], xid: fallenOffTheBus}
	if m.ailment == nil {
		return m, fmt.Errorf("unknown fault %q (known: %s)", name, strings.Join(slices.Concat(faults.Names(), slices.Sorted(maps.Keys(ailments))), ", "))
	}
	for parameter := range strings.FieldsFuncSeq(parameters, func(r rune) bool { return r == ',' || r == ' ' }) {
		key, digits, _ := strings.Cut(parameter, "=")
		switch value, err := strconv.Atoi(digits); {
		case err == nil && key == "gpu" && value >= 0 && value < gpus:
			m.gpu = value
		case err == nil && key == "xid" && name == "xid" && value > 0:
			m.xid = int64(value)
		default:
			return m, fmt.Errorf("%s takes gpu=0 to gpu=%d, and xid takes xid=N too, but not %q", name, gpus-1, parameter)
		}
	}
	return m, nil
}

// sense answers with a value and an NVML result. The index is that of a link, or of an Xid.
func (m machine) sense(gpu, sensor, index int, activity hub.Activity) hub.Values {
	if sensor < 0 || sensor >= sensorCount || (sensor == sensorLinkActive || sensor == sensorLinkErrors) && index >= links {
		return hub.Values{0, nvmlInvalidArgument}
	}
	r := healthy(activity)
	if m.ailment != nil && gpu == m.gpu {
		ill := r
		if m.ailment(&ill, activity, m.xid); index == 0 {
			r.values = ill.values
		}
		r.result = ill.result
	}
	return hub.Values{max(r.values[sensor], 0), r.result}
}
