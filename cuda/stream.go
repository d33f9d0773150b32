//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"context"
	"errors"

	"github.com/allcheck/allcheck/harness/ccl"
)

// stream is one of the GPU's streams.
type stream struct {
	native C.CUstream
	gpu    *gpu
	// isImplicit marks a default stream, which nobody creates or destroys.
	isImplicit bool
}

// NewStream implements [ccl.Device]. The stream does not wait for CUDA's default one.
func (d *device) NewStream() (ccl.Stream, error) {
	if err := d.checkThread(); err != nil {
		return ccl.Stream{}, err
	}
	return d.newStreamOn(d.own)
}

// newStreamOn needs the GPU to be current.
func (d *device) newStreamOn(current *gpu) (ccl.Stream, error) {
	var native C.CUstream
	if err := gpuError("creating a stream", C.call_stream_create(&native, C.AC_STREAM_NON_BLOCKING)); err != nil {
		return ccl.Stream{}, err
	}
	return d.addStream(&stream{native: native, gpu: current}), nil
}

func (d *device) addStream(s *stream) ccl.Stream {
	handle := d.newHandle()
	d.streams[handle] = s
	return ccl.Stream{Handle: handle}
}

// DestroyStream implements [ccl.Device].
func (d *device) DestroyStream(handle ccl.Stream) error {
	s, err := d.findStream(handle)
	if err != nil {
		return err
	}
	if s.isImplicit {
		return ccl.Errorf(ccl.ErrInvalidArgument, "a default stream cannot be destroyed")
	}
	delete(d.streams, handle.Handle)
	d.forgetCallsOn(s)
	destroyErr := gpuError("destroying a stream", C.call_stream_destroy(s.native))
	releaseErr := d.releaseIfUnused(s.gpu)
	return errors.Join(destroyErr, releaseErr)
}

// Sync implements [ccl.Device]. If it fails or times out, every communicator that has calls pending is aborted.
func (d *device) Sync(ctx context.Context, handle ccl.Stream) error {
	s, err := d.findStream(handle)
	if err != nil {
		return err
	}
	if err := d.awaitGPU(ctx, func() C.CUresult { return C.call_stream_query(s.native) }); err != nil {
		return err
	}
	d.forgetCallsOn(s)
	return nil
}

// forgetCallsOn notes that no call is pending on the stream any more.
func (d *device) forgetCallsOn(s *stream) {
	for _, c := range d.comms {
		if c.busyOn == s {
			c.busyOn = nil
		}
	}
	d.notePendingCalls()
}
