package mock

import (
	"context"
	"errors"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/hub"
)

type events struct{ d *device }

func (e events) Record(stream ccl.Stream) (ccl.Event, error) {
	made, err := e.d.do(hub.OpNewEvent)
	if err != nil {
		return ccl.Event{}, err
	}
	event := ccl.Event{Handle: uint64(made[0])}
	if err := e.d.run(hub.OpRecord, made[0], int64(stream.Handle)); err != nil {
		return ccl.Event{}, errors.Join(err, e.Destroy(event))
	}
	return event, nil
}

func (e events) Wait(stream ccl.Stream, event ccl.Event) error {
	return e.d.run(hub.OpWaitEvent, int64(event.Handle), int64(stream.Handle))
}

func (e events) Elapsed(ctx context.Context, from, to ccl.Event) (time.Duration, error) {
	start, err := e.d.wait(ctx, hub.OpSyncEvent, from.Handle)
	if err != nil {
		return 0, err
	}
	end, err := e.d.wait(ctx, hub.OpSyncEvent, to.Handle)
	return time.Duration(end[0] - start[0]), err
}

func (e events) Destroy(event ccl.Event) error {
	return e.d.run(hub.OpDestroyEvent, int64(event.Handle))
}
