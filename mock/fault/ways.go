package fault

import (
	"context"
	"errors"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/faults"
)

// The wrappers here change no call. They note what a fault needs to know of the way in which the library is called.

// ways is what they have noted. Its maps are by handle.
type ways struct {
	// memory holds the kind of each allocation, while it is not registered.
	memory        map[uint64]faults.MemoryKind
	registrations map[uint64]registration
	scalars       map[uint64]faults.ScalarKind
	// owedPreMuls have been destroyed while a graph may still enqueue them.
	owedPreMuls      []ccl.PreMul
	defaultStreams   map[uint64]faults.StreamKind
	destroyedStreams map[uint64]bool
	isOnOtherThread  bool
}

type registration struct {
	comm, allocation uint64
	kind             faults.MemoryKind
}

func newWays() ways {
	return ways{
		memory:           map[uint64]faults.MemoryKind{},
		registrations:    map[uint64]registration{},
		scalars:          map[uint64]faults.ScalarKind{},
		defaultStreams:   map[uint64]faults.StreamKind{},
		destroyedStreams: map[uint64]bool{},
	}
}

var memoryKinds = map[ccl.Location]faults.MemoryKind{ccl.Host: faults.OnHost, ccl.Managed: faults.OnHost, ccl.InLibrary: faults.FromLibrary}

// wayOf says how the call is made on its communicator.
func (d *device) wayOf(call *ccl.Call, on *comm, replay int) faults.Way {
	way := on.way
	way.Replay = replay
	way.IsOrphan = way.Parent != 0 && d.comms[way.Parent] == nil
	way.Scalar = d.scalars[call.PreMul.Handle]
	way.Stream = d.defaultStreams[call.Stream.Handle]
	way.IsDestroyed = func(stream ccl.Stream) bool { return d.destroyedStreams[stream.Handle] }
	way.IsFromOtherThread = d.isOnOtherThread

	allocation := faults.BufferOf(call).Handle
	way.Memory = d.memory[allocation]
	for _, r := range d.registrations {
		if r.comm == call.Comm.Handle && r.allocation == allocation {
			way.Memory = r.kind
		}
	}
	return way
}

// wrapModes replaces those of the extras that are set.
func (d *device) wrapModes(extras *ccl.Extras) {
	if extras.Graphs != nil {
		extras.Graphs = graphs{device: d}
	}
	if extras.Registrations != nil {
		extras.Registrations = registrations{Registrations: extras.Registrations, device: d}
	}
	if extras.PreMuls != nil {
		extras.PreMuls = preMuls{PreMuls: extras.PreMuls, device: d}
	}
	if extras.Threads != nil {
		extras.Threads = threads{Threads: extras.Threads, device: d}
	}
	if extras.Comms != nil {
		extras.Comms = comms{Comms: extras.Comms, device: d}
	}
	if extras.LocalRanks != nil {
		extras.LocalRanks = localRanks{LocalRanks: extras.LocalRanks, device: d}
	}
}

type registrations struct {
	ccl.Registrations
	device *device
}

func (r registrations) Register(comm ccl.Comm, buffer ccl.Buffer) (ccl.Registration, error) {
	made, err := r.Registrations.Register(comm, buffer)
	if err == nil {
		r.device.registrations[made.Handle] = registration{comm: comm.Handle, allocation: buffer.Handle, kind: faults.Registered}
	}
	return made, err
}

func (r registrations) RegisterWindow(ctx context.Context, comm ccl.Comm, buffer ccl.Buffer) (ccl.Registration, error) {
	made, err := r.Registrations.RegisterWindow(ctx, comm, buffer)
	if err == nil {
		r.device.registrations[made.Handle] = registration{comm: comm.Handle, allocation: buffer.Handle, kind: faults.InWindow}
	}
	return made, err
}

func (r registrations) Deregister(ended ccl.Registration) error {
	delete(r.device.registrations, ended.Handle)
	return r.Registrations.Deregister(ended)
}

type preMuls struct {
	ccl.PreMuls
	device *device
}

func (p preMuls) FromHost(comm ccl.Comm, dtype ccl.DType, scalar []byte) (ccl.PreMul, error) {
	made, err := p.PreMuls.FromHost(comm, dtype, scalar)
	if err == nil {
		p.device.scalars[made.Handle] = faults.HostScalar
	}
	return made, err
}

func (p preMuls) FromDevice(comm ccl.Comm, dtype ccl.DType, scalar ccl.Buffer) (ccl.PreMul, error) {
	made, err := p.PreMuls.FromDevice(comm, dtype, scalar)
	if err == nil {
		p.device.scalars[made.Handle] = faults.DeviceScalar
	}
	return made, err
}

func (p preMuls) Destroy(preMul ccl.PreMul) error {
	p.device.owedPreMuls = append(p.device.owedPreMuls, preMul)
	return p.device.destroyOwedPreMuls()
}

// destroyOwedPreMuls does nothing while there is a graph.
func (d *device) destroyOwedPreMuls() error {
	if d.capturing != nil || len(d.graphs) > 0 {
		return nil
	}
	var failures []error
	for _, preMul := range d.owedPreMuls {
		delete(d.scalars, preMul.Handle)
		failures = append(failures, d.Device.Extras().PreMuls.Destroy(preMul))
	}
	d.owedPreMuls = nil
	return errors.Join(failures...)
}

type threads struct {
	ccl.Threads
	device *device
}

func (t threads) DefaultStream() (ccl.Stream, error) {
	stream, err := t.Threads.DefaultStream()
	t.device.defaultStreams[stream.Handle] = faults.NullStream
	return stream, err
}

func (t threads) ThreadStream() (ccl.Stream, error) {
	stream, err := t.Threads.ThreadStream()
	t.device.defaultStreams[stream.Handle] = faults.ThreadStream
	return stream, err
}

func (t threads) OnOtherThread(do func() error) error {
	t.device.isOnOtherThread = true
	defer func() { t.device.isOnOtherThread = false }()
	return t.Threads.OnOtherThread(do)
}
