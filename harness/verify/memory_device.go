package verify

import (
	"errors"
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/kernels"
)

// What the kernels cost, as the bytes that the host would fill or check in that time. An image that is no larger is left to the host.
const (
	// launchCost is for a job's two copies and its launch.
	launchCost = 64 << 10
	// pieceCost is for putting one piece in the job. BenchmarkTenThousandPiecesBesideTheHost measures that.
	pieceCost = 1 << 10
)

// deviceChecker is the [memoryChecker] for a device that has kernels. It uses them only while they have passed their
// self-test, and have agreed with the host on every sample. All else it leaves to the host.
type deviceChecker struct {
	kernels *kernelChecker
	host    *hostChecker
	// trust is the device's, and so outlasts the runner.
	trust *kernels.Trust
	// tell reports why the kernels are not used, which is done once.
	tell   func(text string)
	isTold bool

	fills, checks sampler
	// dispute is how the kernels disagreed with the host on a sample, until a check has reported it.
	dispute string
	// stuck is the error of a self-test that did not end. A kernel may still be running, so the device is not used again.
	stuck error
}

// newMemoryChecker returns the quickest that the runner's device allows. It tests the device's kernels, unless that has been done.
func (r *Runner) newMemoryChecker() memoryChecker {
	launcher, isLauncher := r.device.(kernels.Launcher)
	if !isLauncher || launcher.KernelTrust() == nil {
		return mappedChecker{device: r.device, fallback: r.host}
	}
	c := &deviceChecker{
		kernels: &kernelChecker{launcher: launcher, context: r.rank.Context},
		host:    r.host,
		trust:   launcher.KernelTrust(),
		tell: func(text string) {
			if r.Finding != nil {
				r.Finding(text)
			}
		},
	}
	if !c.trust.IsTested {
		c.test()
	}
	return c
}

// test runs the self-test, and records what came of it.
func (c *deviceChecker) test() {
	err := testKernels(c.kernels, c.host.device)
	if errors.Is(err, ccl.ErrTimeout) {
		c.stuck = fmt.Errorf("testing the kernels that fill and check buffers: %w", err)
		return
	}
	c.trust.IsTested = true
	if isDisagreement(err) {
		c.trust.Objection = fmt.Errorf("its kernels failed their self-test on %s: %w", c.deviceName(), err)
	} else if err != nil {
		c.trust.Objection = fmt.Errorf("its kernels cannot run: %w", err)
	}
}

func isDisagreement(err error) bool {
	_, is := errors.AsType[disagreement](err)
	return is
}

func (c *deviceChecker) deviceName() string {
	info := c.host.device.Info()
	return fmt.Sprintf("%s (%s)", info.Location, info.UUID)
}

func (c *deviceChecker) fill(buffer ccl.Buffer, content image) error {
	if c.stuck != nil {
		return c.stuck
	}
	if c.usesKernels(buffer, content) {
		err := c.fillOnDevice(buffer, content)
		if !c.fallsBack(err) {
			return err
		}
	}
	return c.host.fill(buffer, content)
}

func (c *deviceChecker) check(buffer ccl.Buffer, want image) (inspection, error) {
	if c.stuck != nil {
		return inspection{}, c.stuck
	}
	if c.usesKernels(buffer, want) {
		found, err := c.checkOnDevice(buffer, want)
		if !c.fallsBack(err) {
			return found, err
		}
	}
	found, err := c.host.check(buffer, want)
	found.dispute = c.dispute
	c.dispute = ""
	return found, err
}

// usesKernels reports whether they are trusted, can reach the buffer, and are worth a launch.
func (c *deviceChecker) usesKernels(buffer ccl.Buffer, m image) bool {
	if c.trust.Objection != nil {
		c.tellObjection()
		return false
	}
	isWorthIt := m.size() > launchCost+len(m)*pieceCost
	return isWorthIt && buffer.Offset%kernels.BufferAlignment == 0 && buffer.Location == c.host.device.Info().Location
}

func (c *deviceChecker) tellObjection() {
	if !c.isTold {
		c.isTold = true
		c.tell("the host fills and checks the buffers in the device's place, since " + c.trust.Objection.Error())
	}
}

// fallsBack reports whether the host is to do the work of which the kernels have returned that error.
// After a [disagreement] it does all later work too, and the next check fails: those since the last sample prove nothing.
func (c *deviceChecker) fallsBack(err error) bool {
	if !isDisagreement(err) {
		return errors.Is(err, errUnsuited)
	}
	c.trust.Objection = fmt.Errorf("its kernels went wrong on %s: %w", c.deviceName(), err)
	c.dispute = fmt.Sprintf("the kernels that fill and check buffers went wrong on %s, so the calls before this one are in doubt too: %v",
		c.deviceName(), err)
	c.tellObjection()
	return true
}

func (c *deviceChecker) fillOnDevice(buffer ccl.Buffer, content image) error {
	if err := c.kernels.fillRange(buffer, content, 0, content.size()); err != nil {
		return err
	}
	sample, isDue := c.fills.next(content.size())
	if !isDue {
		return nil
	}
	return c.confirmFill(buffer, content, sample)
}

func (c *deviceChecker) checkOnDevice(buffer ccl.Buffer, want image) (inspection, error) {
	found, err := c.kernels.checkRange(buffer, want, 0, want.size())
	if err != nil {
		return inspection{}, err
	}
	sample, isDue := c.checks.next(want.size())
	if found.wrong > 0 {
		// The fault may be the kernels' own. A failure is run again, and the host then watches all that they do.
		c.fills.takeAllOfNext()
		c.checks.takeAllOfNext()
		if err := c.probeFill(buffer, want, sampleAround(found.firstWrong, want.size())); err != nil {
			return inspection{}, err
		}
	}
	if !isDue {
		return found, nil
	}
	return found, c.confirmCheck(buffer, want, found, sample)
}
