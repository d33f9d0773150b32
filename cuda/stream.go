//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"context"
	"errors"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

type stream struct{ native C.CUstream }

func (d *device) NewStream() (ccl.Stream, error) {
	if err := d.checkThread(); err != nil {
		return ccl.Stream{}, err
	}
	var native C.CUstream
	if err := gpuError("creating a stream", C.call_stream_create(&native, C.AC_STREAM_NON_BLOCKING)); err != nil {
		return ccl.Stream{}, err
	}
	return ccl.Stream{Handle: add(d, d.streams, &stream{native})}, nil
}

func (d *device) DestroyStream(handle ccl.Stream) error {
	s, err := find(d, d.streams, handle.Handle, "stream")
	if err != nil {
		return err
	}
	delete(d.streams, handle.Handle)
	d.forgetCallsOn(s)
	return gpuError("destroying a stream", C.call_stream_destroy(s.native))
}

func (d *device) Sync(ctx context.Context, handle ccl.Stream) error {
	s, err := find(d, d.streams, handle.Handle, "stream")
	if err != nil {
		return err
	}
	if err := d.await(ctx, func() C.CUresult { return C.call_stream_query(s.native) }); err != nil {
		return err
	}
	d.forgetCallsOn(s)
	return nil
}

func (d *device) forgetCallsOn(s *stream) {
	for _, c := range d.comms {
		if c.busyOn == s {
			c.busyOn = nil
		}
	}
	d.notePendingCalls()
}

type events struct{ d *device }

func (e events) Record(on ccl.Stream) (ccl.Event, error) {
	s, err := find(e.d, e.d.streams, on.Handle, "stream")
	if err != nil {
		return ccl.Event{}, err
	}
	var native C.CUevent
	if err := gpuError("creating an event", C.call_event_create(&native, 0)); err != nil {
		return ccl.Event{}, err
	}
	event := ccl.Event{Handle: add(e.d, e.d.events, native)}
	if err := gpuError("recording an event", C.call_event_record(native, s.native)); err != nil {
		return ccl.Event{}, errors.Join(err, e.Destroy(event))
	}
	return event, nil
}

func (e events) Wait(on ccl.Stream, event ccl.Event) error {
	s, streamErr := find(e.d, e.d.streams, on.Handle, "stream")
	native, eventErr := find(e.d, e.d.events, event.Handle, "event")
	if err := errors.Join(streamErr, eventErr); err != nil {
		return err
	}
	return gpuError("waiting for an event", C.call_stream_wait(s.native, native, 0))
}

func (e events) Elapsed(ctx context.Context, from, to ccl.Event) (time.Duration, error) {
	var natives [2]C.CUevent
	for i, event := range []ccl.Event{from, to} {
		var err error
		if natives[i], err = find(e.d, e.d.events, event.Handle, "event"); err == nil {
			err = e.d.await(ctx, func() C.CUresult { return C.call_event_query(natives[i]) })
		}
		if err != nil {
			return 0, err
		}
	}
	var milliseconds C.float
	err := gpuError("timing two events", C.call_event_elapsed(&milliseconds, natives[0], natives[1]))
	return time.Duration(float64(milliseconds) * float64(time.Millisecond)), err
}

func (e events) Destroy(event ccl.Event) error {
	native, err := find(e.d, e.d.events, event.Handle, "event")
	if err != nil {
		return err
	}
	delete(e.d.events, event.Handle)
	return gpuError("destroying an event", C.call_event_destroy(native))
}
