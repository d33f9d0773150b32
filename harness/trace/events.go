package trace

import (
	"context"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// recordedEvents is to a device's events what [recordedDevice] is to the device.
type recordedEvents struct {
	events   ccl.Events
	recorder *Recorder
}

func (e recordedEvents) Record(stream ccl.Stream) (ccl.Event, error) {
	site := e.recorder.enter(step{name: "record"})
	event, err := e.events.Record(stream)
	if err == nil {
		e.recorder.log.Load().Note(Entry{Name: recordEntry, Stream: stream, Event: event})
	}
	e.recorder.leaveCreating(eventKey(event), Resource{What: "event", Site: site}, err)
	return event, err
}

func (e recordedEvents) Wait(stream ccl.Stream, event ccl.Event) error {
	e.recorder.enter(step{name: "wait for an event"})
	err := e.events.Wait(stream, event)
	if err == nil {
		e.recorder.log.Load().Note(Entry{Name: waitEntry, Stream: stream, Event: event})
	}
	e.recorder.leave(err)
	return err
}

// Elapsed is logged as the host's wait for each event.
func (e recordedEvents) Elapsed(ctx context.Context, from, to ccl.Event) (time.Duration, error) {
	e.recorder.enter(step{name: "sync", isSync: true})
	elapsed, err := e.events.Elapsed(ctx, from, to)
	if err == nil {
		log := e.recorder.log.Load()
		log.Note(Entry{Name: waitEntry, Event: from})
		log.Note(Entry{Name: waitEntry, Event: to})
	}
	e.recorder.leave(err)
	return elapsed, err
}

func (e recordedEvents) Destroy(event ccl.Event) error {
	e.recorder.enter(step{name: "destroy event"})
	err := e.events.Destroy(event)
	e.recorder.leaveReleasing(eventKey(event), err)
	return err
}
