package verify

import (
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// SetShrinkTime replaces the limit on the search for a smaller failure.
func (r *Runner) SetShrinkTime(limit time.Duration) { r.timing.ShrinkTime = limit }

// CheckOnDevice has the runner fill and check as a device's kernels would: they reach the memory without the
// runner's device, and report no detail. Its falseAlarms are added to the count of wrong elements.
func (r *Runner) CheckOnDevice(memory ccl.Device, falseAlarms int) {
	r.memory = countingChecker{memoryChecker: &hostChecker{device: memory}, falseAlarms: falseAlarms}
}

type countingChecker struct {
	memoryChecker
	falseAlarms int
}

func (k countingChecker) check(buffer ccl.Buffer, want image) (inspection, error) {
	found, err := k.memoryChecker.check(buffer, want)
	return inspection{wrong: found.wrong + k.falseAlarms, firstWrong: found.firstWrong, digests: found.digests}, err
}

// CheckNothing has the runner leave the memory alone, for a test that needs large buffers and not their content.
func (r *Runner) CheckNothing() { r.memory = idleChecker{} }

type idleChecker struct{}

func (idleChecker) fill(ccl.Buffer, image) error                { return nil }
func (idleChecker) check(ccl.Buffer, image) (inspection, error) { return inspection{}, nil }
