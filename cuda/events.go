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

// recordEvent returns a new event that happens when the stream's operations so far are over. The caller destroys it.
func (s *stream) recordEvent() (C.CUevent, error) {
	var event C.CUevent
	if err := gpuError("creating an event", C.call_event_create(&event, 0)); err != nil {
		return nil, err
	}
	if err := gpuError("recording an event", C.call_event_record(event, s.native)); err != nil {
		destroyErr := destroyEvent(event)
		return nil, errors.Join(err, destroyErr)
	}
	return event, nil
}

// waitForEvent holds the stream's later operations back until the event has happened.
func (s *stream) waitForEvent(event C.CUevent) error {
	return gpuError("waiting for an event", C.call_stream_wait(s.native, event, 0))
}

// waitFor holds the stream's later operations back until the other's so far are over.
func (s *stream) waitFor(other *stream) error {
	event, err := other.recordEvent()
	if err != nil {
		return err
	}
	waitErr := s.waitForEvent(event)
	destroyErr := destroyEvent(event)
	return errors.Join(waitErr, destroyErr)
}

func destroyEvent(event C.CUevent) error {
	return gpuError("destroying an event", C.call_event_destroy(event))
}

// events implements [ccl.Events].
type events struct{ device *device }

func (e events) Record(on ccl.Stream) (ccl.Event, error) {
	s, err := e.device.findStream(on)
	if err != nil {
		return ccl.Event{}, err
	}
	native, err := s.recordEvent()
	if err != nil {
		return ccl.Event{}, err
	}
	handle := e.device.newHandle()
	e.device.events[handle] = native
	return ccl.Event{Handle: handle}, nil
}

func (e events) Wait(on ccl.Stream, event ccl.Event) error {
	s, err := e.device.findStream(on)
	if err != nil {
		return err
	}
	native, err := e.device.findEvent(event)
	if err != nil {
		return err
	}
	return s.waitForEvent(native)
}

func (e events) Elapsed(ctx context.Context, from, to ccl.Event) (time.Duration, error) {
	start, err := e.await(ctx, from)
	if err != nil {
		return 0, err
	}
	end, err := e.await(ctx, to)
	if err != nil {
		return 0, err
	}
	var milliseconds C.float
	if err := gpuError("timing two events", C.call_event_elapsed(&milliseconds, start, end)); err != nil {
		return 0, err
	}
	return time.Duration(float64(milliseconds) * float64(time.Millisecond)), nil
}

// await returns the event once it has happened.
func (e events) await(ctx context.Context, event ccl.Event) (C.CUevent, error) {
	native, err := e.device.findEvent(event)
	if err != nil {
		return nil, err
	}
	return native, e.device.awaitGPU(ctx, func() C.CUresult { return C.call_event_query(native) })
}

func (e events) Destroy(event ccl.Event) error {
	native, err := e.device.findEvent(event)
	if err != nil {
		return err
	}
	delete(e.device.events, event.Handle)
	return destroyEvent(native)
}
