//go:build linux && cgo

package cuda

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/allcheck/allcheck/harness/ccl"
)

// sensors reads NVML. go-nvml ends the process at a call to a symbol that the driver lacks, so every call goes through ask.
// It is safe for concurrent use.
type sensors struct {
	nvml nvml.Interface
	// clockChange is how long a hardware slowdown must last to count.
	clockChange time.Duration
	// mu guards linkJudges, which is by the GPU's UUID.
	mu         sync.Mutex
	linkJudges map[string]*linkJudge
}

var processSensors struct {
	sync.Once
	sensors *sensors
	err     error
}

// openSensors returns the process's one reader of NVML, or why there can be none.
func (b binding) openSensors() (*sensors, error) {
	processSensors.Do(func() { processSensors.sensors, processSensors.err = newSensors(b.timing.ClockChange) })
	return processSensors.sensors, processSensors.err
}

func newSensors(clockChange time.Duration) (*sensors, error) {
	// Init may itself be a call to a symbol that is missing, and go-nvml can look one up only after it.
	object, err := openSharedObject("libnvidia-ml.so.1")
	if err != nil {
		return nil, fmt.Errorf("no NVML (%w): it comes with NVIDIA's driver; a container needs the utility capability", err)
	}
	if missing := object.lacking("nvmlInit_v2", "nvmlErrorString", "nvmlDeviceGetHandleByUUID"); len(missing) > 0 {
		return nil, fmt.Errorf("NVML lacks %s", strings.Join(missing, ", "))
	}
	library := nvml.New()
	if result := library.Init(); result != nvml.SUCCESS {
		return nil, fmt.Errorf("NVML does not start: %s", describeNVMLResult(result))
	}
	return &sensors{nvml: library, clockChange: clockChange, linkJudges: map[string]*linkJudge{}}, nil
}

// describeNVMLResult keeps one line of NVML's text: that of the stub library is a banner.
func describeNVMLResult(result nvml.Return) string {
	line, _, _ := strings.Cut(strings.TrimSpace(result.Error()), "\n")
	return fmt.Sprintf("NVML error %d (%s)", int(result), line)
}

// ask makes a reading from a call that needs the symbol. The reading is unsupported, and no failure,
// if the driver lacks the symbol, the GPU lacks the sensor, or the user may not read it.
func ask[T any](s *sensors, symbol string, call func() (T, nvml.Return)) ccl.Reading[T] {
	if err := s.nvml.Extensions().LookupSymbol(symbol); err != nil {
		return unsupported[T]()
	}
	value, result := call()
	switch result {
	case nvml.SUCCESS:
		return reading(value)
	case nvml.ERROR_NOT_SUPPORTED, nvml.ERROR_FUNCTION_NOT_FOUND, nvml.ERROR_NO_PERMISSION:
		return unsupported[T]()
	default:
		return failedReading[T](symbol + ": " + describeNVMLResult(result))
	}
}

func reading[T any](value T) ccl.Reading[T] { return ccl.Reading[T]{Value: value, Supported: true} }

func unsupported[T any]() ccl.Reading[T] { return ccl.Reading[T]{} }

func failedReading[T any](failure string) ccl.Reading[T] {
	return ccl.Reading[T]{Supported: true, Failure: failure}
}

func hasValue[T any](r ccl.Reading[T]) bool { return r.Supported && r.Failure == "" }

// withValue makes a reading from the value of another. If that is unsupported or has failed, so is the result.
func withValue[From, To any](r ccl.Reading[From], next func(From) ccl.Reading[To]) ccl.Reading[To] {
	if !hasValue(r) {
		return ccl.Reading[To]{Supported: r.Supported, Failure: r.Failure}
	}
	return next(r.Value)
}

// findGPU goes by UUID, since NVML numbers GPUs without regard to CUDA_VISIBLE_DEVICES.
func (s *sensors) findGPU(uuid string) ccl.Reading[nvml.Device] {
	return ask(s, "nvmlDeviceGetHandleByUUID", func() (nvml.Device, nvml.Return) { return s.nvml.DeviceGetHandleByUUID(uuid) })
}
