//go:build linux && cgo

package cuda

import (
	"fmt"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/allcheck/allcheck/harness/ccl"
)

// read is [ccl.Extras.Health] for the GPU with the UUID.
func (s *sensors) read(uuid string) ccl.Health {
	handle := s.findGPU(uuid)
	return ccl.Health{
		Driver:           ask(s, "nvmlSystemGetDriverVersion", s.nvml.SystemGetDriverVersion),
		GPUs:             ask(s, "nvmlDeviceGetCount_v2", s.nvml.DeviceGetCount),
		Model:            withValue(handle, s.model),
		UncorrectableECC: withValue(handle, s.uncorrectable),
		RowRemaps:        withValue(handle, s.rowRemaps),
		Throttling:       withValue(handle, s.throttling),
		Temperature:      withValue(handle, s.temperature),
		PCIe:             withValue(handle, s.lanes),
		Links:            withValue(handle, func(handle nvml.Device) ccl.Reading[[]ccl.Link] { return s.links(uuid, handle) }),
		Fabric:           withValue(handle, s.fabric),
		FreeMemory:       withValue(handle, s.freeMemory),
		Power:            withValue(handle, s.power),
		Clocks:           withValue(handle, s.clocks),
		PCIeGeneration:   withValue(handle, s.generation),
	}
}

// identify adds to a GPU's description what only NVML knows. What cannot be read is left empty.
func (s *sensors) identify(info *ccl.Info) {
	handle := s.findGPU(info.UUID)
	if !hasValue(handle) {
		return
	}
	info.Serial = ask(s, "nvmlDeviceGetSerial", handle.Value.GetSerial).Value
	info.Firmware = ask(s, "nvmlDeviceGetVbiosVersion", handle.Value.GetVbiosVersion).Value
	if pci := ask(s, "nvmlDeviceGetPciInfo_v3", handle.Value.GetPciInfo); hasValue(pci) {
		info.PCIAddress = fmt.Sprintf("%04x:%02x:%02x.0", pci.Value.Domain, pci.Value.Bus, pci.Value.Device)
	}
}

func (s *sensors) model(handle nvml.Device) ccl.Reading[string] {
	return ask(s, "nvmlDeviceGetName", handle.GetName)
}

// uncorrectable counts the ECC errors since the driver was loaded.
func (s *sensors) uncorrectable(handle nvml.Device) ccl.Reading[uint64] {
	return ask(s, "nvmlDeviceGetTotalEccErrors", func() (uint64, nvml.Return) {
		return handle.GetTotalEccErrors(nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.VOLATILE_ECC)
	})
}

func (s *sensors) rowRemaps(handle nvml.Device) ccl.Reading[ccl.RowRemaps] {
	return ask(s, "nvmlDeviceGetRemappedRows", func() (ccl.RowRemaps, nvml.Return) {
		_, _, pending, failed, result := handle.GetRemappedRows()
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

// clockEvents has a bit for each reason for which the clocks are being held down.
func (s *sensors) clockEvents(handle nvml.Device) ccl.Reading[uint64] {
	bits := ask(s, "nvmlDeviceGetCurrentClocksEventReasons", handle.GetCurrentClocksEventReasons)
	if !bits.Supported {
		bits = ask(s, "nvmlDeviceGetCurrentClocksThrottleReasons", handle.GetCurrentClocksThrottleReasons) // its older name
	}
	return bits
}

// lastingClockEvents is clockEvents, with a hardware slowdown only if it is still there a little later.
// nvml.h says that a GPU may also report one while it changes its clocks, as it does when work starts or ends.
func (s *sensors) lastingClockEvents(handle nvml.Device) ccl.Reading[uint64] {
	const hardware = nvml.ClocksThrottleReasonHwSlowdown
	first := s.clockEvents(handle)
	if first.Value&hardware == 0 {
		return first
	}
	time.Sleep(s.clockChange)
	second := s.clockEvents(handle)
	second.Value |= first.Value &^ hardware
	return second
}

func (s *sensors) throttling(handle nvml.Device) ccl.Reading[[]string] {
	return withValue(s.lastingClockEvents(handle), func(bits uint64) ccl.Reading[[]string] {
		var reasons []string
		for _, reason := range harmfulThrottling {
			if bits&reason.bit != 0 {
				reasons = append(reasons, reason.name)
			}
		}
		return reading(reasons)
	})
}

func (s *sensors) temperature(handle nvml.Device) ccl.Reading[ccl.Temperature] {
	now := ask(s, "nvmlDeviceGetTemperature", func() (uint32, nvml.Return) { return handle.GetTemperature(nvml.TEMPERATURE_GPU) })
	return withValue(now, func(now uint32) ccl.Reading[ccl.Temperature] {
		return ask(s, "nvmlDeviceGetTemperatureThreshold", func() (ccl.Temperature, nvml.Return) {
			limit, result := handle.GetTemperatureThreshold(nvml.TEMPERATURE_THRESHOLD_SLOWDOWN)
			return ccl.Temperature{Now: int(now), Slowdown: int(limit)}, result
		})
	})
}

func (s *sensors) lanes(handle nvml.Device) ccl.Reading[ccl.Lanes] {
	now := ask(s, "nvmlDeviceGetCurrPcieLinkWidth", handle.GetCurrPcieLinkWidth)
	return withValue(now, func(now int) ccl.Reading[ccl.Lanes] {
		return ask(s, "nvmlDeviceGetMaxPcieLinkWidth", func() (ccl.Lanes, nvml.Return) {
			most, result := handle.GetMaxPcieLinkWidth()
			return ccl.Lanes{Now: now, Max: most}, result
		})
	})
}

// generation reads the state of performance on both sides of the link's generation, since the GPU may fall idle or wake between the calls.
func (s *sensors) generation(handle nvml.Device) ccl.Reading[ccl.Generation] {
	wasIdle := s.isIdle(handle)
	now := ask(s, "nvmlDeviceGetCurrPcieLinkGeneration", handle.GetCurrPcieLinkGeneration)
	isIdle := wasIdle || s.isIdle(handle)
	return withValue(now, func(now int) ccl.Reading[ccl.Generation] {
		return ask(s, "nvmlDeviceGetMaxPcieLinkGeneration", func() (ccl.Generation, nvml.Return) {
			most, result := handle.GetMaxPcieLinkGeneration()
			return ccl.Generation{Now: now, Max: most, IsIdle: isIdle}, result
		})
	})
}

// isIdle is true unless the GPU is known to be in one of the states, P0 to P2, in which it computes.
func (s *sensors) isIdle(handle nvml.Device) bool {
	state := ask(s, "nvmlDeviceGetPerformanceState", handle.GetPerformanceState)
	return !hasValue(state) || state.Value > nvml.PSTATE_2
}

func (s *sensors) power(handle nvml.Device) ccl.Reading[float64] {
	return ask(s, "nvmlDeviceGetPowerUsage", func() (float64, nvml.Return) {
		milliwatts, result := handle.GetPowerUsage()
		return float64(milliwatts) / 1000, result
	})
}

func (s *sensors) clocks(handle nvml.Device) ccl.Reading[ccl.Clocks] {
	const symbol = "nvmlDeviceGetClockInfo"
	sm := ask(s, symbol, func() (uint32, nvml.Return) { return handle.GetClockInfo(nvml.CLOCK_SM) })
	return withValue(sm, func(sm uint32) ccl.Reading[ccl.Clocks] {
		return ask(s, symbol, func() (ccl.Clocks, nvml.Return) {
			memory, result := handle.GetClockInfo(nvml.CLOCK_MEM)
			return ccl.Clocks{SM: int(sm), Memory: int(memory)}, result
		})
	})
}

func (s *sensors) fabric(handle nvml.Device) ccl.Reading[ccl.Fabric] {
	info := ask(s, "nvmlDeviceGetGpuFabricInfo", handle.GetGpuFabricInfo)
	return withValue(info, func(info nvml.GpuFabricInfo) ccl.Reading[ccl.Fabric] {
		status := nvml.Return(info.Status)
		switch {
		case info.State == nvml.GPU_FABRIC_STATE_NOT_SUPPORTED:
			return unsupported[ccl.Fabric]()
		case info.State != nvml.GPU_FABRIC_STATE_COMPLETED:
			return reading(ccl.Fabric{State: "registration has not completed: is the fabric manager running?"})
		case status != nvml.SUCCESS:
			return reading(ccl.Fabric{State: "registration failed: " + describeNVMLResult(status)})
		default:
			return reading(ccl.Fabric{Ready: true, State: "registered", Domain: domainOf(info)})
		}
	})
}

// domainOf names an NVLink domain as the label nvidia.com/gpu.clique does. A cluster UUID of zeros is that of a host by itself.
func domainOf(info nvml.GpuFabricInfo) string {
	id := info.ClusterUuid
	if id == [len(id)]uint8{} {
		return ""
	}
	return fmt.Sprintf("%x-%x-%x-%x-%x.%d", id[:4], id[4:6], id[6:8], id[8:10], id[10:], info.CliqueId)
}

func (s *sensors) freeMemory(handle nvml.Device) ccl.Reading[uint64] {
	return ask(s, "nvmlDeviceGetMemoryInfo", func() (uint64, nvml.Return) {
		memory, result := handle.GetMemoryInfo()
		return memory.Free, result
	})
}
