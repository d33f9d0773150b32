package trace

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/batch"
)

// Open opens a device whose calls are recorded, the opening included.
func (r *Recorder) Open(ctx context.Context, backend ccl.Backend, seat ccl.Seat) (ccl.Device, error) {
	r.enter(step{name: "opening the device", isSetUp: true})
	device, err := backend.Open(ctx, seat)
	if r.leave(err) != nil {
		return nil, err
	}
	return r.Device(device), nil
}

// Device returns an open device with its calls recorded.
func (r *Recorder) Device(device ccl.Device) ccl.Device { return recorded{device, r, &setUps{}} }

type recorded struct {
	ccl.Device
	r      *Recorder
	setUps *setUps
}

func (d recorded) Extras() ccl.Extras {
	extras := d.Device.Extras()
	if finalize := extras.Finalize; finalize != nil {
		extras.Finalize = func(ctx context.Context, comm ccl.Comm) error {
			d.r.enter(step{name: "finalize"})
			return d.r.leave(finalize(ctx, comm))
		}
	}
	if health := extras.Health; health != nil {
		extras.Health = func() ccl.Health {
			d.r.enter(step{name: "reading the sensors"})
			defer func() { _ = d.r.leave(nil) }()
			return health()
		}
	}
	if knownDefect := extras.KnownDefect; knownDefect != nil {
		extras.KnownDefect = func(ctx context.Context, call ccl.Call) (ccl.Defect, error) {
			d.r.enter(step{name: "trying a call for a known defect", isSetUp: true})
			defect, err := knownDefect(ctx, call)
			return defect, d.r.leave(err)
		}
	}
	if extras.Events != nil {
		extras.Events = recordedEvents{extras.Events, d.r}
	}
	return extras
}

func (d recorded) Alloc(at ccl.Location, size int) (ccl.Buffer, error) {
	// Memory on another GPU opens that device too.
	isOnPeer := at >= 0 && at != d.Info().Location
	site := d.r.enter(step{name: "alloc", isSetUp: isOnPeer})
	buffer, err := d.Device.Alloc(at, size)
	return buffer, d.r.created(err, handle{"buffer", buffer.Handle}, Resource{"buffer of " + strconv.Itoa(size) + " bytes", site})
}

func (d recorded) Free(buffer ccl.Buffer) error {
	d.r.enter(step{name: "free"})
	return d.r.released(d.Device.Free(buffer), handle{"buffer", buffer.Handle})
}

func (d recorded) Write(dst ccl.Buffer, data []byte) error {
	d.r.enter(step{name: "write"})
	err := d.Device.Write(dst, data)
	if log := d.r.log.Load(); log != nil && err == nil {
		log.Note(Entry{Name: "write", Writes: []ccl.Buffer{dst.Slice(0, len(data))}})
	}
	return d.r.leave(err)
}

func (d recorded) Read(src ccl.Buffer, data []byte) error {
	d.r.enter(step{name: "read"})
	return d.r.leave(d.Device.Read(src, data))
}

func (d recorded) NewStream() (ccl.Stream, error) {
	site := d.r.enter(step{name: "new stream"})
	stream, err := d.Device.NewStream()
	return stream, d.r.created(err, handle{"stream", stream.Handle}, Resource{"stream", site})
}

func (d recorded) Sync(ctx context.Context, stream ccl.Stream) error {
	d.r.enter(step{name: "sync", isSetUp: d.setUps.firstCalls[stream]})
	err := d.Device.Sync(ctx, stream)
	delete(d.setUps.firstCalls, stream)
	if err == nil {
		d.r.noteSynced(stream)
		d.r.log.Load().Note(Entry{Name: "sync", Stream: stream})
	}
	return d.r.leave(err)
}

func (d recorded) DestroyStream(stream ccl.Stream) error {
	d.r.enter(step{name: "destroy stream"})
	d.r.noteSynced(stream)
	return d.r.released(d.Device.DestroyStream(stream), handle{"stream", stream.Handle})
}

func (d recorded) NewID() (ccl.UniqueID, error) {
	d.r.enter(step{name: "new id", isSetUp: true})
	id, err := d.Device.NewID()
	return id, d.r.leave(err)
}

func (d recorded) Connect(ctx context.Context, id ccl.UniqueID, rank, size int) (ccl.Comm, error) {
	site := d.r.enter(step{name: "connect", isSetUp: true})
	comm, err := d.Device.Connect(ctx, id, rank, size)
	return comm, d.r.created(err, commHandle(comm), Resource{"communicator", site})
}

func (d recorded) Split(ctx context.Context, parent ccl.Comm, color, key int) (ccl.Comm, error) {
	site := d.r.enter(step{name: "split", isSetUp: true})
	comm, err := d.Device.Split(ctx, parent, color, key)
	return comm, d.r.created(err, commHandle(comm), Resource{"communicator", site})
}

func (d recorded) Destroy(ctx context.Context, comm ccl.Comm) error {
	d.r.enter(step{name: "destroy"})
	d.setUps.forget(comm)
	return d.r.released(d.Device.Destroy(ctx, comm), commHandle(comm))
}

func (d recorded) Abort(comm ccl.Comm) error {
	d.r.enter(step{name: "abort"})
	d.setUps.forget(comm)
	return d.r.released(d.Device.Abort(comm), commHandle(comm))
}

func (d recorded) Enqueue(ctx context.Context, calls ...ccl.Call) error {
	d.r.enterEnqueue(calls, d.setUps.noteCalls(calls))
	err := d.Device.Enqueue(ctx, calls...)
	if err != nil {
		return d.r.leave(err)
	}
	d.r.log.Load().noteCalls(calls)
	d.r.leaveEnqueue(calls)
	return nil
}

// PrepareBatch implements [batch.Preparer]. The batch is recorded as one step, under the name of its first group.
func (d recorded) PrepareBatch(groups [][]ccl.Call) (func(context.Context) error, error) {
	preparer, ok := d.Device.(batch.Preparer)
	if !ok || len(groups) == 0 {
		return nil, nil
	}
	d.r.enter(step{name: "checking calls"})
	issue, err := preparer.PrepareBatch(groups)
	if d.r.leave(err) != nil || issue == nil {
		return nil, err
	}
	calls := slices.Concat(groups...)
	isSetUp := d.setUps.noteCalls(calls)
	return func(ctx context.Context) error {
		d.r.enterEnqueue(groups[0], isSetUp)
		if err := issue(ctx); err != nil {
			return d.r.leave(err)
		}
		d.r.log.Load().noteCalls(calls)
		d.r.leaveEnqueue(calls)
		return nil
	}, nil
}

func (d recorded) Close() error {
	d.r.enter(step{name: "close"})
	return d.r.leave(d.Device.Close())
}

func commHandle(comm ccl.Comm) handle { return handle{"communicator", comm.Handle} }

type recordedEvents struct {
	events ccl.Events
	r      *Recorder
}

func (e recordedEvents) note(err error, entry Entry) {
	if err == nil {
		e.r.log.Load().Note(entry)
	}
}

func (e recordedEvents) Record(stream ccl.Stream) (ccl.Event, error) {
	site := e.r.enter(step{name: "record"})
	event, err := e.events.Record(stream)
	e.note(err, Entry{Name: "record", Stream: stream, Event: event})
	return event, e.r.created(err, handle{"event", event.Handle}, Resource{"event", site})
}

func (e recordedEvents) Wait(stream ccl.Stream, event ccl.Event) error {
	e.r.enter(step{name: "wait for an event"})
	err := e.events.Wait(stream, event)
	e.note(err, Entry{Name: "wait", Stream: stream, Event: event})
	return e.r.leave(err)
}

func (e recordedEvents) Elapsed(ctx context.Context, from, to ccl.Event) (time.Duration, error) {
	e.r.enter(step{name: "sync"})
	elapsed, err := e.events.Elapsed(ctx, from, to)
	e.note(err, Entry{Name: "wait", Event: from})
	e.note(err, Entry{Name: "wait", Event: to})
	return elapsed, e.r.leave(err)
}

func (e recordedEvents) Destroy(event ccl.Event) error {
	e.r.enter(step{name: "destroy event"})
	return e.r.released(e.events.Destroy(event), handle{"event", event.Handle})
}
