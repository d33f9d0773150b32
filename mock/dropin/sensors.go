package dropin

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/faults"
	"github.com/allcheck/allcheck/mock/internal/model"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// NVML's own numbers.
const (
	nvmlInvalidArgument = 2
	nvmlNotSupported    = 3
	nvmlGPUIsLost       = 15

	fabricInProgress = 2
	fabricCompleted  = 3

	throttleIdle     = 0x1
	throttleHardware = 0x8
	throttleThermal  = 0x40

	xidFallenOffTheBus = 79
)

const (
	linksPerGPU = 4
	// commBytes is the memory that each side of a communicator appears to hold.
	commBytes = 64 << 20
)

// readings is what one GPU's sensors say at one moment. A sensor that is missing reads 0.
type readings struct {
	values     map[wire.Sensor]int64
	nvmlResult int64
}

func healthyReadings(activity model.Activity) readings {
	comms := activity.Connected - activity.Released
	return readings{values: map[wire.Sensor]int64{
		wire.SensorMemoryTotal:    model.Capacity,
		wire.SensorMemoryFree:     int64(model.Capacity - activity.Used - comms*commBytes),
		wire.SensorThrottle:       throttleIdle,
		wire.SensorTemperature:    int64(faults.WarmReadings(activity.Calls).Temperature.Value.Now),
		wire.SensorSlowdown:       90,
		wire.SensorLanes:          16,
		wire.SensorMaxLanes:       16,
		wire.SensorGeneration:     5,
		wire.SensorMaxGeneration:  5,
		wire.SensorFirmware:       2,
		wire.SensorLinkActive:     1,
		wire.SensorLinkInterfaces: wire.LinkCounters | wire.LinkFields,
		wire.SensorFabricState:    fabricCompleted,
	}}
}

// addUsers adds the readings that follow from the GPU's users, for the one with that index.
func (r *readings) addUsers(users []model.User, index int) {
	if slices.ContainsFunc(users, func(u model.User) bool { return u.IsBusy }) {
		r.values[wire.SensorBusy] = 1
	}
	if index >= 0 && index < len(users) {
		r.values[wire.SensorProcess] = int64(users[index].PID)
		r.values[wire.SensorProcessMemory] = int64(users[index].Used)
	}
}

// health is the state of a machine's GPUs, of which at most one is unhealthy. In the zero value all are healthy.
type health struct {
	state unhealthyState
	// gpu is in that state. If it is a state of an NVLink, link says which.
	gpu  ccl.Location
	link int
	xid  int64
	// throttleReadings counts how often that GPU's throttle reasons have been asked for.
	throttleReadings atomic.Int64
}

// parseHealth reads "NAME", "NAME:gpu=1,xid=79" or "NAME:gpu=1,link=2", for a machine with so many GPUs.
func parseHealth(text string, gpus int) (*health, error) {
	name, parameters, _ := strings.Cut(text, ":")
	state, isKnown := unhealthyStates[name]
	if !isKnown {
		known := slices.Concat(faults.Names(), slices.Sorted(maps.Keys(unhealthyStates)))
		return nil, fmt.Errorf("unknown fault %q (known: %s)", name, strings.Join(known, ", "))
	}
	h := &health{state: state, xid: xidFallenOffTheBus}
	for _, parameter := range faults.SplitParameters(parameters) {
		if !h.set(parameter, gpus) {
			return nil, fmt.Errorf("%s takes %s, but not %q", name, state.describeParameters(gpus), parameter)
		}
	}
	return h, nil
}

// set takes a parameter, as in "gpu=1", and reports whether the state has it and its value is in range.
func (h *health) set(parameter string, gpus int) bool {
	key, digits, _ := strings.Cut(parameter, "=")
	value, err := strconv.Atoi(digits)
	if err != nil || value < 0 {
		return false
	}
	switch {
	case key == "gpu" && value < gpus:
		h.gpu = ccl.Location(value)
	case key == "xid" && h.state.takesXid && value > 0:
		h.xid = int64(value)
	case key == "link" && h.state.takesLink && value < linksPerGPU:
		h.link = value
	default:
		return false
	}
	return true
}

func (s unhealthyState) describeParameters(gpus int) string {
	text := fmt.Sprintf("gpu=0 to gpu=%d", gpus-1)
	if s.takesXid {
		text += " and xid=N"
	}
	if s.takesLink {
		text += fmt.Sprintf(" and link=0 to link=%d", linksPerGPU-1)
	}
	return text
}

// read answers a request, given what has happened on its GPU. It is safe for concurrent use.
func (h *health) read(request wire.ReadSensor, activity model.Activity) wire.Reading {
	sensor := request.Sensor
	isOfLink := sensor >= wire.SensorLinkActive && sensor <= wire.SensorLinkInterfaces
	if isOfLink && request.Index >= linksPerGPU {
		return wire.Reading{NVMLResult: nvmlInvalidArgument}
	}
	current := healthyReadings(activity)
	current.addUsers(activity.Users, request.Index)
	healthyValue := max(current.values[sensor], 0)
	if h.state.symptom == nil || request.GPU != h.gpu {
		return wire.Reading{Value: healthyValue}
	}

	if sensor == wire.SensorThrottle {
		h.throttleReadings.Add(1)
	}
	h.state.symptom(&current, activity, h)
	affectedIndex := 0
	if isOfLink {
		affectedIndex = h.link
	}
	if request.Index != affectedIndex {
		return wire.Reading{Value: healthyValue, NVMLResult: current.nvmlResult}
	}
	return wire.Reading{Value: max(current.values[sensor], 0), NVMLResult: current.nvmlResult}
}
