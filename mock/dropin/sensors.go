package dropin

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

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
	sensorLinkReplays
	sensorLinkRecoveries
	sensorLinkCRC
	sensorLinkSymbolErrors
	sensorLinkInterface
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

// The ways of asking for a link's errors, as c/nvml.c numbers them.
const (
	linkCounters = 1 << iota
	linkFields
	linkNVLink5Fields
)

const (
	links = 4
	// commBytes is the memory that each side of a communicator appears to hold.
	commBytes = 64 << 20
)

// readings is one GPU's answers to one question.
type readings struct {
	values [sensorCount]int64
	result int64
}

func healthy(activity hub.Activity) readings {
	return readings{values: [...]int64{
		sensorMemoryTotal: hub.Capacity,
		sensorMemoryFree:  int64(hub.Capacity - activity.Used - (activity.Connected-activity.Released)*commBytes),
		sensorThrottle:    throttleIdle, sensorTemperature: 40, sensorSlowdown: 90, sensorLanes: 16, sensorMaxLanes: 16,
		sensorLinkActive: 1, sensorLinkInterface: linkCounters | linkFields, sensorFabricState: fabricCompleted, sensorXid: 0,
	}}
}

// ailment changes a healthy GPU's readings.
type ailment func(r *readings, activity hub.Activity, m *machine)

func sets(sensor int, value int64) ailment {
	return func(r *readings, _ hub.Activity, _ *machine) { r.values[sensor] = value }
}

// underLoad begins once the GPU has run a collective, and so during a spec.
func underLoad(a ailment) ailment {
	return func(r *readings, activity hub.Activity, m *machine) {
		if activity.Calls > 0 {
			a(r, activity, m)
		}
	}
}

// rises adds to a counter with each call that the GPU completes, up to a limit.
func rises(sensor int, step, limit int64) ailment {
	return func(r *readings, activity hub.Activity, _ *machine) {
		r.values[sensor] += min(step*int64(activity.Calls), limit)
	}
}

func all(parts ...ailment) ailment {
	return func(r *readings, activity hub.Activity, m *machine) {
		for _, part := range parts {
			part(r, activity, m)
		}
	}
}

// changingClocks reports a hardware slowdown that is over by the next reading.
func changingClocks(r *readings, _ hub.Activity, m *machine) {
	if m.throttleReadings.Load()%2 == 1 {
		r.values[sensorThrottle] = throttleHardware
	}
}

const endless = math.MaxInt32

// oldErrors are what a link counted before the program started.
var oldErrors = all(sets(sensorLinkReplays, 17), sets(sensorLinkRecoveries, 2), sets(sensorLinkCRC, 1_000_000), sets(sensorLinkSymbolErrors, 4))

var ailments = map[string]ailment{
	"other-model":   sets(sensorModel, 1),
	"ecc":           sets(sensorECC, 2),
	"ecc-rising":    underLoad(sets(sensorECC, 1)),
	"remap-pending": sets(sensorRemapPending, 1),
	"remap-failed":  sets(sensorRemapFailed, 1),
	"throttled":     sets(sensorThrottle, throttleHardware|throttleThermal),
	"slowed":        sets(sensorThrottle, throttleHardware),
	"clock-change":  changingClocks,
	"hot":           sets(sensorTemperature, 93),
	"narrow-pcie":   sets(sensorLanes, 8),
	"nvlink-down":   sets(sensorLinkActive, 0),
	"fabric-stuck":  sets(sensorFabricState, fabricInProgress),
	"fabric-failed": sets(sensorFabricStatus, nvmlNotSupported),
	"xid":           underLoad(func(r *readings, _ hub.Activity, m *machine) { r.values[sensorXid] = m.xid }),
	"lost":          underLoad(func(r *readings, _ hub.Activity, _ *machine) { r.result = nvmlGPUIsLost }),
	"no-sensors":    func(r *readings, _ hub.Activity, _ *machine) { r.result = nvmlNotSupported },
	"memory-leak": func(r *readings, activity hub.Activity, _ *machine) {
		r.values[sensorMemoryFree] -= int64(activity.Released) * commBytes
	},

	"nvlink-errors":        oldErrors,
	"nvlink-reset":         all(oldErrors, underLoad(all(sets(sensorLinkReplays, 1), sets(sensorLinkCRC, 5000)))),
	"nvlink-crc":           all(oldErrors, rises(sensorLinkCRC, 5, 400)),
	"nvlink-crc-storm":     rises(sensorLinkCRC, 10_000, endless),
	"nvlink-rising":        rises(sensorLinkReplays, 5, endless),
	"nvlink-recovery":      rises(sensorLinkRecoveries, 1, endless),
	"nvlink-fields-rising": all(sets(sensorLinkInterface, linkFields), rises(sensorLinkReplays, 5, endless)),
	"nvlink5-errors":       all(sets(sensorLinkInterface, linkNVLink5Fields), oldErrors),
	"nvlink5-rising":       all(sets(sensorLinkInterface, linkNVLink5Fields), rises(sensorLinkSymbolErrors, 1, endless)),
}

// machine is the mock GPUs' state of health.
type machine struct {
	ailment ailment
	// gpu has the ailment and, if that is one of links, has it on this link.
	gpu, link int
	xid       int64
	// throttleReadings counts how often that GPU's throttle reasons have been asked for.
	throttleReadings *atomic.Int64
}

// parseAilment reads "NAME" or "NAME:gpu=1,xid=79" or "NAME:gpu=1,link=2".
func parseAilment(text string, gpus int) (machine, error) {
	const fallenOffTheBus = 79
	name, parameters, _ := strings.Cut(text, ":")
	m := machine{ailment: ailments[name], xid: fallenOffTheBus, throttleReadings: new(atomic.Int64)}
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
		case err == nil && key == "link" && strings.HasPrefix(name, "nvlink") && value >= 0 && value < links:
			m.link = value
		default:
			return m, fmt.Errorf("%s takes gpu=0 to gpu=%d, but not %q (xid also takes xid=N, and the states of NVLinks link=0 to link=%d)",
				name, gpus-1, parameter, links-1)
		}
	}
	return m, nil
}

// sense answers with a value and an NVML result. The index is that of a link, or of an Xid.
func (m machine) sense(gpu, sensor, index int, activity hub.Activity) hub.Values {
	isOfLink := sensor >= sensorLinkActive && sensor <= sensorLinkInterface
	if sensor < 0 || sensor >= sensorCount || isOfLink && index >= links {
		return hub.Values{0, nvmlInvalidArgument}
	}
	r := healthy(activity)
	if m.ailment != nil && gpu == m.gpu {
		if sensor == sensorThrottle {
			m.throttleReadings.Add(1)
		}
		ill := r
		m.ailment(&ill, activity, &m)
		affected := 0
		if isOfLink {
			affected = m.link
		}
		if index == affected {
			r.values = ill.values
		}
		r.result = ill.result
	}
	return hub.Values{max(r.values[sensor], 0), r.result}
}
