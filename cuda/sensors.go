//go:build linux && cgo

package cuda

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/allcheck/allcheck/harness/ccl"
)

// sensors reads NVML. go-nvml ends the process at a call to a symbol that the driver lacks, so every call goes through ask.
type sensors struct {
	nvml nvml.Interface
	// mu guards linkJudges, which is by the GPU's UUID.
	mu         sync.Mutex
	linkJudges map[string]*linkJudge
}

var openSensors = sync.OnceValues(func() (*sensors, error) {
	s := &sensors{nvml: nvml.New(), linkJudges: map[string]*linkJudge{}}
	// Init itself is such a call, and go-nvml can look a symbol up only after it.
	if missing, err := missingFrom("libnvidia-ml.so.1", "nvmlInit_v2", "nvmlErrorString", "nvmlDeviceGetHandleByUUID"); err != nil {
		return nil, fmt.Errorf("no NVML (%w): it comes with NVIDIA's driver; a container needs the utility capability", err)
	} else if missing != nil {
		return nil, errors.New("NVML lacks " + strings.Join(missing, ", "))
	}
	if result := s.nvml.Init(); result != nvml.SUCCESS {
		return nil, errors.New("NVML does not start: " + describe(result))
	}
	return s, nil
})

// describe keeps one line: the stub library's text is a banner.
func describe(result nvml.Return) string {
	line, _, _ := strings.Cut(strings.TrimSpace(result.Error()), "\n")
	return fmt.Sprintf("NVML error %d (%s)", int(result), line)
}

// ask makes a reading from a call that needs the symbol.
func ask[T any](s *sensors, symbol string, call func() (T, nvml.Return)) ccl.Reading[T] {
	if s.nvml.Extensions().LookupSymbol(symbol) != nil {
		return ccl.Reading[T]{}
	}
	switch value, result := call(); result {
	case nvml.SUCCESS:
		return ccl.Reading[T]{Value: value, Supported: true}
	case nvml.ERROR_NOT_SUPPORTED, nvml.ERROR_FUNCTION_NOT_FOUND, nvml.ERROR_NO_PERMISSION:
		return ccl.Reading[T]{}
	default:
		return ccl.Reading[T]{Supported: true, Failure: symbol + ": " + describe(result)}
	}
}

// then carries on from a reading that has a value.
func then[From, To any](r ccl.Reading[From], next func(From) ccl.Reading[To]) ccl.Reading[To] {
	if !r.Supported || r.Failure != "" {
		return ccl.Reading[To]{Supported: r.Supported, Failure: r.Failure}
	}
	return next(r.Value)
}

func reading[T any](value T) ccl.Reading[T] { return ccl.Reading[T]{Value: value, Supported: true} }

// find goes by UUID, since NVML numbers GPUs without regard to CUDA_VISIBLE_DEVICES.
func (s *sensors) find(uuid string) ccl.Reading[nvml.Device] {
	return ask(s, "nvmlDeviceGetHandleByUUID", func() (nvml.Device, nvml.Return) { return s.nvml.DeviceGetHandleByUUID(uuid) })
}

func (s *sensors) read(uuid string) ccl.Health {
	g := s.find(uuid)
	return ccl.Health{
		Driver:           ask(s, "nvmlSystemGetDriverVersion", s.nvml.SystemGetDriverVersion),
		GPUs:             ask(s, "nvmlDeviceGetCount_v2", s.nvml.DeviceGetCount),
		Model:            then(g, func(g nvml.Device) ccl.Reading[string] { return ask(s, "nvmlDeviceGetName", g.GetName) }),
		UncorrectableECC: then(g, s.uncorrectable),
		RowRemaps:        then(g, s.rowRemaps),
		Throttling:       then(g, s.throttling),
		Temperature:      then(g, s.temperature),
		PCIe:             then(g, s.lanes),
		Links:            then(g, func(g nvml.Device) ccl.Reading[[]ccl.Link] { return s.links(uuid, g) }),
		Fabric:           then(g, s.fabric),
		FreeMemory:       then(g, s.freeMemory),
	}
}

func (s *sensors) uncorrectable(g nvml.Device) ccl.Reading[uint64] {
	return ask(s, "nvmlDeviceGetTotalEccErrors", func() (uint64, nvml.Return) {
		return g.GetTotalEccErrors(nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.VOLATILE_ECC)
	})
}

func (s *sensors) rowRemaps(g nvml.Device) ccl.Reading[ccl.RowRemaps] {
	return ask(s, "nvmlDeviceGetRemappedRows", func() (ccl.RowRemaps, nvml.Return) {
		_, _, pending, failed, result := g.GetRemappedRows()
		return ccl.RowRemaps{Pending: pending, Failed: failed}, result
	})
}

// harmfulThrottling leaves out the reasons that a healthy GPU has, such as being idle or at its power cap.
var harmfulThrottling = []struct {
	bit  uint64
	name string
}{
	{nvml.ClocksThrottleReasonHwSlowdown, "hardware slowdown"},
	{nvml.ClocksThrottleReasonSwThermalSlowdown, "software thermal slowdown"},
	{nvml.ClocksThrottleReasonHwThermalSlowdown, "hardware thermal slowdown"},
	{nvml.ClocksThrottleReasonHwPowerBrakeSlowdown, "power brake"},
}

// clockChangeTime is how long a hardware slowdown must last to count.
const clockChangeTime = 100 * time.Millisecond

func (s *sensors) clockEvents(g nvml.Device) ccl.Reading[uint64] {
	bits := ask(s, "nvmlDeviceGetCurrentClocksEventReasons", g.GetCurrentClocksEventReasons)
	if !bits.Supported {
		bits = ask(s, "nvmlDeviceGetCurrentClocksThrottleReasons", g.GetCurrentClocksThrottleReasons) // its older name
	}
	return bits
}

func (s *sensors) throttling(g nvml.Device) ccl.Reading[[]string] {
	bits := s.clockEvents(g)
	// nvml.h says that a GPU may also report a hardware slowdown while it changes its clocks, as it does when work starts or ends.
	const hardware = nvml.ClocksThrottleReasonHwSlowdown
	if bits.Value&hardware != 0 {
		time.Sleep(clockChangeTime)
		others := bits.Value &^ hardware
		bits = s.clockEvents(g)
		bits.Value |= others
	}
	return then(bits, func(bits uint64) ccl.Reading[[]string] {
		var reasons []string
		for _, reason := range harmfulThrottling {
			if bits&reason.bit != 0 {
				reasons = append(reasons, reason.name)
			}
		}
		return reading(reasons)
	})
}

func (s *sensors) temperature(g nvml.Device) ccl.Reading[ccl.Temperature] {
	now := ask(s, "nvmlDeviceGetTemperature", func() (uint32, nvml.Return) { return g.GetTemperature(nvml.TEMPERATURE_GPU) })
	return then(now, func(now uint32) ccl.Reading[ccl.Temperature] {
		return ask(s, "nvmlDeviceGetTemperatureThreshold", func() (ccl.Temperature, nvml.Return) {
			limit, result := g.GetTemperatureThreshold(nvml.TEMPERATURE_THRESHOLD_SLOWDOWN)
			return ccl.Temperature{Now: int(now), Slowdown: int(limit)}, result
		})
	})
}

func (s *sensors) lanes(g nvml.Device) ccl.Reading[ccl.Lanes] {
	return then(ask(s, "nvmlDeviceGetCurrPcieLinkWidth", g.GetCurrPcieLinkWidth), func(now int) ccl.Reading[ccl.Lanes] {
		return ask(s, "nvmlDeviceGetMaxPcieLinkWidth", func() (ccl.Lanes, nvml.Return) {
			most, result := g.GetMaxPcieLinkWidth()
			return ccl.Lanes{Now: now, Max: most}, result
		})
	})
}

func (s *sensors) fabric(g nvml.Device) ccl.Reading[ccl.Fabric] {
	return then(ask(s, "nvmlDeviceGetGpuFabricInfo", g.GetGpuFabricInfo), func(info nvml.GpuFabricInfo) ccl.Reading[ccl.Fabric] {
		switch status := nvml.Return(info.Status); {
		case info.State == nvml.GPU_FABRIC_STATE_NOT_SUPPORTED:
			return ccl.Reading[ccl.Fabric]{}
		case info.State != nvml.GPU_FABRIC_STATE_COMPLETED:
			return reading(ccl.Fabric{State: "registration has not completed: is the fabric manager running?"})
		case status != nvml.SUCCESS:
			return reading(ccl.Fabric{State: "registration failed: " + describe(status)})
		default:
			return reading(ccl.Fabric{Ready: true, State: "registered"})
		}
	})
}

func (s *sensors) freeMemory(g nvml.Device) ccl.Reading[uint64] {
	return then(ask(s, "nvmlDeviceGetMemoryInfo", g.GetMemoryInfo), func(m nvml.Memory) ccl.Reading[uint64] { return reading(m.Free) })
}
