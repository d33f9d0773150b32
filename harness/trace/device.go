package trace

import (
	"context"
	"slices"
	"strconv"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/batch"
	"github.com/allcheck/allcheck/harness/internal/mapped"
)

// Open opens a device whose calls are recorded, the opening included.
func (r *Recorder) Open(ctx context.Context, backend ccl.Backend, seat ccl.Seat) (ccl.Device, error) {
	r.enter(step{name: "opening the device", isSetUp: true})
	device, err := backend.Open(ctx, seat)
	r.leave(err)
	if err != nil {
		return nil, err
	}
	return r.Device(device), nil
}

// Device returns a device that is already open, with its calls recorded from here on. It changes no call and no result.
func (r *Recorder) Device(device ccl.Device) ccl.Device {
	return recordedDevice{Device: device, recorder: r, setUps: newSetUps()}
}

// recordedDevice makes each call a step of its recorder: it enters, calls the device, notes what changed, and leaves.
type recordedDevice struct {
	ccl.Device
	recorder *Recorder
	setUps   *setUps
}

func (d recordedDevice) Extras() ccl.Extras {
	extras := d.Device.Extras()
	if finalize := extras.Finalize; finalize != nil {
		extras.Finalize = func(ctx context.Context, comm ccl.Comm) error {
			d.recorder.enter(step{name: "finalize"})
			err := finalize(ctx, comm)
			d.recorder.leave(err)
			return err
		}
	}
	if health := extras.Health; health != nil {
		extras.Health = func() ccl.Health {
			d.recorder.enter(step{name: "reading the sensors"})
			defer d.recorder.leave(nil)
			return health()
		}
	}
	if knownDefect := extras.KnownDefect; knownDefect != nil {
		extras.KnownDefect = func(ctx context.Context, call ccl.Call) (ccl.Defect, error) {
			d.recorder.enter(step{name: "trying a call for a known defect", isSetUp: true})
			defect, err := knownDefect(ctx, call)
			d.recorder.leave(err)
			return defect, err
		}
	}
	if extras.Events != nil {
		extras.Events = recordedEvents{events: extras.Events, recorder: d.recorder}
	}
	d.recordModes(&extras)
	return extras
}

func (d recordedDevice) Alloc(at ccl.Location, size int) (ccl.Buffer, error) {
	// Memory on another GPU opens that device too.
	isOnPeer := at >= 0 && at != d.Info().Location
	site := d.recorder.enter(step{name: "alloc", isSetUp: isOnPeer})
	buffer, err := d.Device.Alloc(at, size)
	d.recorder.leaveCreating(bufferKey(buffer), Resource{What: "buffer of " + strconv.Itoa(size) + " bytes", Site: site}, err)
	return buffer, err
}

func (d recordedDevice) Free(buffer ccl.Buffer) error {
	d.recorder.enter(step{name: "free"})
	err := d.Device.Free(buffer)
	d.recorder.leaveReleasing(bufferKey(buffer), err)
	return err
}

func (d recordedDevice) Write(dst ccl.Buffer, data []byte) error {
	d.recorder.enter(step{name: "write"})
	err := d.Device.Write(dst, data)
	if err == nil {
		d.recorder.log.Load().noteWrite(dst, len(data))
	}
	d.recorder.leave(err)
	return err
}

func (d recordedDevice) Read(src ccl.Buffer, data []byte) error {
	d.recorder.enter(step{name: "read"})
	err := d.Device.Read(src, data)
	d.recorder.leave(err)
	return err
}

// View implements [mapped.Viewer]. It is recorded as the write or the read that it stands for.
func (d recordedDevice) View(buffer ccl.Buffer, writes bool) ([]byte, error) {
	viewer, isViewer := d.Device.(mapped.Viewer)
	if !isViewer {
		return nil, nil
	}
	access := step{name: "read"}
	if writes {
		access = step{name: "write"}
	}
	d.recorder.enter(access)
	memory, err := viewer.View(buffer, writes)
	if writes && memory != nil {
		d.recorder.log.Load().noteWrite(buffer, buffer.Size)
	}
	d.recorder.leave(err)
	return memory, err
}

func (d recordedDevice) NewStream() (ccl.Stream, error) {
	site := d.recorder.enter(step{name: "new stream"})
	stream, err := d.Device.NewStream()
	d.recorder.leaveCreating(streamKey(stream), Resource{What: "stream", Site: site}, err)
	return stream, err
}

func (d recordedDevice) Sync(ctx context.Context, stream ccl.Stream) error {
	d.recorder.enter(step{name: "sync", isSync: true, isSetUp: d.setUps.firstCalls[stream]})
	err := d.Device.Sync(ctx, stream)
	delete(d.setUps.firstCalls, stream)
	if err == nil {
		d.recorder.noteSynced(stream)
		d.recorder.log.Load().Note(Entry{Name: syncEntry, Stream: stream})
	}
	d.recorder.leave(err)
	return err
}

func (d recordedDevice) DestroyStream(stream ccl.Stream) error {
	d.recorder.enter(step{name: "destroy stream"})
	d.recorder.noteSynced(stream)
	err := d.Device.DestroyStream(stream)
	d.recorder.leaveReleasing(streamKey(stream), err)
	return err
}

func (d recordedDevice) NewID() (ccl.UniqueID, error) {
	d.recorder.enter(step{name: "new id", isSetUp: true})
	id, err := d.Device.NewID()
	d.recorder.leave(err)
	return id, err
}

func (d recordedDevice) Connect(ctx context.Context, id ccl.UniqueID, rank, size int) (ccl.Comm, error) {
	return d.recorder.form("connect", func() (ccl.Comm, error) { return d.Device.Connect(ctx, id, rank, size) })
}

func (d recordedDevice) Split(ctx context.Context, parent ccl.Comm, color, key int) (ccl.Comm, error) {
	return d.recorder.form("split", func() (ccl.Comm, error) { return d.Device.Split(ctx, parent, color, key) })
}

func (d recordedDevice) Destroy(ctx context.Context, comm ccl.Comm) error {
	d.recorder.enter(step{name: "destroy"})
	d.setUps.forget(comm)
	err := d.Device.Destroy(ctx, comm)
	d.recorder.leaveReleasing(commKey(comm), err)
	return err
}

func (d recordedDevice) Abort(comm ccl.Comm) error {
	d.recorder.enter(step{name: "abort"})
	d.setUps.forget(comm)
	err := d.Device.Abort(comm)
	d.recorder.leaveReleasing(commKey(comm), err)
	return err
}

func (d recordedDevice) Enqueue(ctx context.Context, calls ...ccl.Call) error {
	isSetUp := d.setUps.noteCalls(calls)
	d.recorder.enterEnqueue(calls, isSetUp)
	err := d.Device.Enqueue(ctx, calls...)
	d.recorder.leaveEnqueue(calls, err)
	return err
}

// PrepareBatch implements [batch.Preparer]. The batch is recorded as one step, under the name of its first group.
func (d recordedDevice) PrepareBatch(groups [][]ccl.Call) (func(context.Context) error, error) {
	preparer, isPreparer := d.Device.(batch.Preparer)
	if !isPreparer || len(groups) == 0 {
		return nil, nil
	}
	d.recorder.enter(step{name: "checking calls"})
	issue, err := preparer.PrepareBatch(groups)
	d.recorder.leave(err)
	if err != nil || issue == nil {
		return nil, err
	}
	calls := slices.Concat(groups...)
	isSetUp := d.setUps.noteCalls(calls)
	return func(ctx context.Context) error {
		d.recorder.enterEnqueue(groups[0], isSetUp)
		err := issue(ctx)
		d.recorder.leaveEnqueue(calls, err)
		return err
	}, nil
}

func (d recordedDevice) Close() error {
	d.recorder.enter(step{name: "close"})
	err := d.Device.Close()
	d.recorder.leave(err)
	return err
}
