//go:build linux && cgo

package cuda

// #include "kernels_calls.h"
import "C"

import (
	"context"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/kernels"
)

var _ kernels.Launcher = (*device)(nil)

// KernelTrust implements [kernels.Launcher].
func (d *device) KernelTrust() *kernels.Trust {
	if d.own.whyNoKernels() != "" {
		return nil
	}
	return &d.kernels.trust
}

// LaunchKernel implements [kernels.Launcher]. It works on the staging stream, and so waits for no other.
func (d *device) LaunchKernel(ctx context.Context, kernel kernels.Kernel, buffer ccl.Buffer, job *kernels.Job) error {
	address, err := d.addressForKernel(buffer, job)
	if err != nil {
		return err
	}
	if err := d.loadKernels(); err != nil {
		return err
	}
	encoded := job.Encode()
	var pinner runtime.Pinner
	pinner.Pin(&encoded[0])
	defer pinner.Unpin()
	if err := d.enqueueKernel(kernel, address, encoded, job.Blocks(d.kernels.multiprocessors)); err != nil {
		return err
	}
	// A copy to Go's memory would wait for the kernel too, but with no deadline.
	if err := d.awaitKernel(ctx, kernel); err != nil {
		return err
	}
	if kernel == kernels.Fill {
		return nil
	}
	return d.Read(d.kernels.jobRoom, job.AnswerRoom())
}

// addressForKernel returns that of the buffer, having checked that a kernel can do the job on it. One that faulted would end the context.
func (d *device) addressForKernel(buffer ccl.Buffer, job *kernels.Job) (C.uintptr_t, error) {
	memory, err := find(d, d.buffers, buffer.Handle, "buffer")
	if err != nil {
		return 0, err
	}
	if why := d.own.whyNoKernels(); why != "" {
		return 0, ccl.Errorf(ccl.ErrUnsupported, "the device cannot fill or check a buffer: %s", why)
	}
	address, err := d.address(buffer, job.End())
	if err != nil {
		return 0, err
	}
	if job.IsEmpty() || memory.location != d.info.Location || address%kernels.BufferAlignment != 0 {
		const format = "a kernel needs some bytes of %s, in a buffer that is aligned to %d: it was given %d of %s, at offset %d"
		return 0, ccl.Errorf(ccl.ErrInvalidArgument, format, d.info.Location, kernels.BufferAlignment, job.Covered(), memory.location, buffer.Offset)
	}
	return address, buffer.Holds(job.End())
}

// enqueueKernel puts the job's upload, and then the kernel, on the staging stream.
func (d *device) enqueueKernel(kernel kernels.Kernel, buffer C.uintptr_t, encoded []byte, blocks int) error {
	m := &d.kernels
	room, err := d.address(m.jobRoom, len(encoded))
	if err != nil {
		return err
	}
	staging := d.streams[d.staging.Handle].native
	result := C.ac_upload(room, unsafe.Pointer(&encoded[0]), C.size_t(len(encoded)), staging)
	if err := gpuError("copying a kernel's job to the device", result); err != nil {
		return err
	}
	result = C.ac_launch_kernel(m.calls, m.functions[kernel], C.unsigned(blocks), kernels.BlockThreads, staging, room, buffer)
	return gpuError("launching "+string(kernel), result)
}

// awaitKernel polls the staging stream until it is idle.
func (d *device) awaitKernel(ctx context.Context, kernel kernels.Kernel) error {
	staging := d.streams[d.staging.Handle].native
	err := d.poll(ctx, func() (done bool, err error) {
		result := C.call_stream_query(staging)
		if result == C.AC_NOT_READY {
			return false, nil
		}
		return true, gpuError("it failed", result)
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", kernel, err)
	}
	return nil
}
