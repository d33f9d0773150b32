package trace

import (
	"context"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/kernels"
)

// KernelTrust implements [kernels.Launcher].
func (d recordedDevice) KernelTrust() *kernels.Trust {
	launcher, isLauncher := d.Device.(kernels.Launcher)
	if !isLauncher {
		return nil
	}
	return launcher.KernelTrust()
}

// LaunchKernel implements [kernels.Launcher]. In the log, a fill is the write that it stands for.
func (d recordedDevice) LaunchKernel(ctx context.Context, kernel kernels.Kernel, buffer ccl.Buffer, job *kernels.Job) error {
	trust := d.KernelTrust()
	if trust == nil {
		return ccl.Errorf(ccl.ErrUnsupported, "the device runs no kernels")
	}
	name := "checking a buffer"
	if kernel == kernels.Fill {
		name = "filling a buffer"
	}
	// In the self-test the driver may have to compile them.
	d.recorder.enter(step{name: name, isSetUp: !trust.IsTested})
	err := d.Device.(kernels.Launcher).LaunchKernel(ctx, kernel, buffer, job)
	if err == nil && kernel == kernels.Fill {
		filled := buffer.Slice(job.Start(), job.End()-job.Start())
		d.recorder.log.Load().noteWrite(filled, filled.Size)
	}
	d.recorder.leave(err)
	return err
}
