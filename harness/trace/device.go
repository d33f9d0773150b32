package trace

import (
	"context"
	"strconv"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Open opens a device whose calls are recorded, the opening included.
func (r *Recorder) Open(ctx context.Context, backend ccl.Backend, seat ccl.Seat) (ccl.Device, error) {
	r.enter(step{name: "opening the device"})
	device, err := backend.Open(ctx, seat)
	if r.leave(err) != nil {
		return nil, err
	}
	return recorded{device, r}, nil
}

type recorded struct {
	ccl.Device
	r *Recorder
}

func (d recorded) Alloc(at ccl.Location, size int) (ccl.Buffer, error) {
	site := d.r.enter(step{name: "alloc"})
	buffer, err := d.Device.Alloc(at, size)
	return buffer, d.r.created(err, handle{"buffer", buffer.Handle}, Resource{"buffer of " + strconv.Itoa(size) + " bytes", site})
}

func (d recorded) Free(buffer ccl.Buffer) error {
	d.r.enter(step{name: "free"})
	return d.r.released(d.Device.Free(buffer), handle{"buffer", buffer.Handle})
}

func (d recorded) Write(dst ccl.Buffer, data []byte) error {
	d.r.enter(step{name: "write"})
	return d.r.leave(d.Device.Write(dst, data))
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
	d.r.enter(step{name: "sync"})
	return d.r.leave(d.Device.Sync(ctx, stream))
}

func (d recorded) DestroyStream(stream ccl.Stream) error {
	d.r.enter(step{name: "destroy stream"})
	return d.r.released(d.Device.DestroyStream(stream), handle{"stream", stream.Handle})
}

func (d recorded) NewID() (ccl.UniqueID, error) {
	d.r.enter(step{name: "new id"})
	id, err := d.Device.NewID()
	return id, d.r.leave(err)
}

func (d recorded) Connect(ctx context.Context, id ccl.UniqueID, rank, size int) (ccl.Comm, error) {
	site := d.r.enter(step{name: "connect"})
	comm, err := d.Device.Connect(ctx, id, rank, size)
	return comm, d.r.created(err, commHandle(comm), Resource{"communicator", site})
}

func (d recorded) Split(ctx context.Context, parent ccl.Comm, color, key int) (ccl.Comm, error) {
	site := d.r.enter(step{name: "split"})
	comm, err := d.Device.Split(ctx, parent, color, key)
	return comm, d.r.created(err, commHandle(comm), Resource{"communicator", site})
}

func (d recorded) Destroy(ctx context.Context, comm ccl.Comm) error {
	d.r.enter(step{name: "destroy"})
	return d.r.released(d.Device.Destroy(ctx, comm), commHandle(comm))
}

func (d recorded) Abort(comm ccl.Comm) error {
	d.r.enter(step{name: "abort"})
	return d.r.released(d.Device.Abort(comm), commHandle(comm))
}

func (d recorded) Enqueue(ctx context.Context, calls ...ccl.Call) error {
	s := step{name: "an empty group", calls: len(calls)}
	if len(calls) > 0 {
		s.call = calls[0]
	}
	d.r.enter(s)
	return d.r.leave(d.Device.Enqueue(ctx, calls...))
}

func (d recorded) Close() error {
	d.r.enter(step{name: "close"})
	return d.r.leave(d.Device.Close())
}

func commHandle(comm ccl.Comm) handle { return handle{"communicator", comm.Handle} }
