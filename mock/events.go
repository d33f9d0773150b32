package mock

import (
	"context"
	"errors"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// events is a device's [ccl.Events].
type events struct{ device *device }

func (e events) Record(stream ccl.Stream) (ccl.Event, error) {
	handle, err := e.device.create(wire.NewEvent{GPU: e.device.info.Location})
	if err != nil {
		return ccl.Event{}, err
	}
	event := ccl.Event{Handle: handle}
	if err := e.device.do(wire.RecordEvent{Event: handle, Stream: stream.Handle}); err != nil {
		destroyErr := e.Destroy(event)
		return ccl.Event{}, errors.Join(err, destroyErr)
	}
	return event, nil
}

func (e events) Wait(stream ccl.Stream, event ccl.Event) error {
	return e.device.do(wire.WaitEvent{Event: event.Handle, Stream: stream.Handle})
}

func (e events) Elapsed(ctx context.Context, from, to ccl.Event) (time.Duration, error) {
	start, err := e.timeOf(ctx, from)
	if err != nil {
		return 0, err
	}
	end, err := e.timeOf(ctx, to)
	if err != nil {
		return 0, err
	}
	return end - start, nil
}

// timeOf waits for the event, and returns when it happened on the hub's clock.
func (e events) timeOf(ctx context.Context, event ccl.Event) (time.Duration, error) {
	result, err := e.device.hub.Do(ctx, wire.SyncEvent{Event: event.Handle, Mode: e.device.waitMode})
	return time.Duration(result.EventTime), err
}

func (e events) Destroy(event ccl.Event) error {
	return e.device.do(wire.DestroyEvent{Event: event.Handle})
}
