// Package kerneltest runs the kernels of package kernels with no GPU: their build for the host, or their PTX on an interpreter.
package kerneltest

import (
	"context"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/kernels"
)

// Launch is one launch of a kernel.
type Launch struct {
	Kernel kernels.Kernel
	Blocks int
	// Job is encoded. A check writes its answer there.
	Job []byte
	// Memory is all that the kernel may touch of the buffer, from the offset Start on.
	Memory []byte
	Start  int
}

// LaunchOf returns the launch of a job on a GPU with so many multiprocessors. The memory is the buffer from the job's start on.
func LaunchOf(kernel kernels.Kernel, job *kernels.Job, multiprocessors int, memory []byte) Launch {
	return Launch{Kernel: kernel, Blocks: job.Blocks(multiprocessors), Job: job.Encode(), Memory: memory[:job.End()-job.Start()], Start: job.Start()}
}

// An Engine runs a launch to its end.
type Engine func(Launch) error

// Device gives another device kernels, which its engine runs on a copy of the buffer.
type Device struct {
	ccl.Device
	Engine Engine
	// Launches counts those so far.
	Launches int
	trust    kernels.Trust
}

// KernelTrust implements [kernels.Launcher].
func (d *Device) KernelTrust() *kernels.Trust { return &d.trust }

// LaunchKernel implements [kernels.Launcher].
func (d *Device) LaunchKernel(_ context.Context, kernel kernels.Kernel, buffer ccl.Buffer, job *kernels.Job) error {
	const multiprocessors = 2
	d.Launches++
	part := buffer.Slice(job.Start(), job.End()-job.Start())
	memory := make([]byte, part.Size)
	if err := d.Read(part, memory); err != nil {
		return err
	}
	err := d.Engine(LaunchOf(kernel, job, multiprocessors, memory))
	if err != nil || kernel == kernels.Check {
		return err
	}
	return d.Write(part, memory)
}
