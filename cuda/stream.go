//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"context"

	"github.com/allcheck/allcheck/harness/ccl"
)

// stream is one of the GPU's streams.
type stream struct{ native C.CUstream }

// NewStream implements [ccl.Device]. The stream does not wait for CUDA's default one.
func (d *device) NewStream() (ccl.Stream, error) {
	if err := d.checkThread(); err != nil {
		return ccl.Stream{}, err
	}
	var native C.CUstream
	if err := gpuError("creating a stream", C.call_stream_create(&native, C.AC_STREAM_NON_BLOCKING)); err != nil {
		return ccl.Stream{}, err
	}
	handle := d.newHandle()
	d.streams[handle] = &stream{native: native}
	return ccl.Stream{Handle: handle}, nil
}

// DestroyStream implements [ccl.Device].
func (d *device) DestroyStream(handle ccl.Stream) error {
	s, err := d.findStream(handle)
	if err != nil {
		return err
	}
	delete(d.streams, handle.Handle)
	d.forgetCallsOn(s)
	return gpuError("destroying a stream", C.call_stream_destroy(s.native))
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
