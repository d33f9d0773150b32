package mock

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/callsite"
	"github.com/allcheck/allcheck/mock/internal/client"
	"github.com/allcheck/allcheck/mock/internal/faults"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

var capabilities = ccl.Declare(ccl.Kinds(), ccl.DTypes(), ccl.Ops()).
	Add(ccl.Split, ccl.Abort, ccl.HostMemory, ccl.PeerMemory, ccl.Strict, ccl.StreamEvents, ccl.Finalize).
	Add(ccl.GraphCapture, ccl.LibraryMemory, ccl.ManagedMemory, ccl.RegisteredBuffers, ccl.SymmetricWindows, ccl.PreMulSum).
	Add(ccl.ThreadsAndDefaultStreams, ccl.CommConfigs, ccl.Shrink, ccl.SeveralRanksInProcess).
	Add(ccl.EqualOnAllRanks, ccl.Repeatable, ccl.Saturating, ccl.UnchangedInputs)

// uuidFormat gives a GPU's UUID from its host and its ordinal there.
const uuidFormat = "MOCK-%d-%d"

// placement is the mock host and GPU of a rank.
type placement struct{ rank, host, gpu int }

// place gives each rank its own GPU. Ranks past one host's GPUs go on to the next host.
func place(rank, gpusPerHost int) placement {
	return placement{rank: rank, host: rank / gpusPerHost, gpu: rank % gpusPerHost}
}

// hello returns the greeting of a new client in this place.
func (p placement) hello() wire.Hello {
	return wire.Hello{Token: rand.Int64(), Host: int64(p.host), JobRank: p.rank}
}

// device is a [ccl.Device] that turns each call into requests to a hub.
type device struct {
	hub  client.Client
	info ccl.Info
	// waitMode is [wire.ModeBlock] where several goroutines may use the device, so that one's wait does not stop the others' calls.
	waitMode wire.Mode
	at       placement

	// fromLibrary holds the buffers from [ccl.InLibrary], and registered the request that ends each registration.
	fromLibrary table[struct{}]
	registered  table[wire.Deregister]
	preMuls     table[preMul]
	lastPreMul  atomic.Uint64
	// implicitStreams holds the default streams that have been asked for, by their [wire.StreamKind].
	implicitStreams table[ccl.Stream]
	// warmingCalls counts the calls that were large enough to warm the GPU.
	warmingCalls atomic.Int64
}

// newDevice returns a device for one goroutine.
func newDevice(hub client.Client, at placement) *device {
	info := ccl.Info{
		Name:         "allcheck mock GPU",
		UUID:         fmt.Sprintf(uuidFormat, at.host, at.gpu),
		Location:     ccl.Location(at.gpu),
		Library:      "allcheck mock",
		Transport:    "mock",
		Capabilities: capabilities,
	}
	return &device{hub: hub, info: info, waitMode: wire.ModeBlockAlone, at: at}
}

// do makes a request that has no result, and waits for no other rank.
func (d *device) do(request wire.Request) error { return d.wait(context.Background(), request) }

// wait makes a request that has no result.
func (d *device) wait(ctx context.Context, request wire.Request) error {
	_, err := d.hub.Do(ctx, request)
	return err
}

// create makes a request that is answered with a handle, and waits for no other rank.
func (d *device) create(request wire.Request) (uint64, error) {
	result, err := d.hub.Do(context.Background(), request)
	return result.Handle, err
}

func (d *device) Info() ccl.Info { return d.info }

func (d *device) Extras() ccl.Extras {
	return ccl.Extras{
		Checkpoint:    d.checkpoint,
		Events:        events{device: d},
		Finalize:      d.finalize,
		AsyncError:    d.asyncError,
		Health:        d.health,
		Graphs:        graphs{device: d},
		Registrations: registrations{device: d},
		PreMuls:       preMuls{device: d},
		Threads:       threads{device: d},
		Comms:         comms{device: d},
		LocalRanks:    localRanks{device: d},
	}
}

// health has only the readings that a burn-in plots, and so the device does not declare [ccl.HealthReadings].
func (d *device) health() ccl.Health { return faults.WarmReadings(int(d.warmingCalls.Load())) }

func (d *device) checkpoint() error { return d.do(wire.Checkpoint{}) }

func (d *device) Alloc(at ccl.Location, size int) (ccl.Buffer, error) {
	request := wire.Alloc{Location: at, Size: size}
	switch at {
	case ccl.Local:
		request.Location = d.info.Location
	case ccl.InLibrary:
		request.Location = d.info.Location
		request.Kind = wire.MemoryOfNCCL
	case ccl.Managed: // which the host and every GPU reach, as they do pinned memory
		request.Location = ccl.Host
	}
	handle, err := d.create(request)
	if err != nil {
		return ccl.Buffer{}, err
	}
	if at == ccl.InLibrary {
		d.fromLibrary.put(handle, struct{}{})
	}
	return ccl.Buffer{Handle: handle, Size: size, Location: request.Location}, nil
}

func (d *device) Free(buffer ccl.Buffer) error {
	request := wire.Free{Buffer: buffer.Handle, Offset: buffer.Offset}
	if _, isFromLibrary := d.fromLibrary.get(buffer.Handle); isFromLibrary {
		request.Kind = wire.MemoryOfNCCL
	}
	if err := d.do(request); err != nil {
		return err
	}
	d.fromLibrary.remove(buffer.Handle)
	return nil
}

func (d *device) Write(dst ccl.Buffer, data []byte) error {
	if err := dst.Holds(len(data)); err != nil {
		return err
	}
	return d.hub.Write(dst, data)
}

func (d *device) Read(src ccl.Buffer, data []byte) error {
	if err := src.Holds(len(data)); err != nil {
		return err
	}
	return d.hub.Read(src, data)
}

// View lets the harness fill and check a buffer in place: see [client.Client].
func (d *device) View(buffer ccl.Buffer, writes bool) ([]byte, error) {
	return d.hub.View(buffer, writes)
}

func (d *device) NewStream() (ccl.Stream, error) {
	return d.newStream(d.info.Location, wire.StreamIndependent)
}

func (d *device) newStream(gpu ccl.Location, kind wire.StreamKind) (ccl.Stream, error) {
	handle, err := d.create(wire.NewStream{GPU: gpu, Kind: kind})
	return ccl.Stream{Handle: handle}, err
}

func (d *device) Sync(ctx context.Context, stream ccl.Stream) error {
	return d.wait(ctx, wire.SyncStream{Stream: stream.Handle, Mode: d.waitMode})
}

func (d *device) DestroyStream(stream ccl.Stream) error {
	return d.do(wire.DestroyStream{Stream: stream.Handle})
}

func (d *device) NewID() (ccl.UniqueID, error) {
	handle, err := d.create(wire.NewID{})
	var id ccl.UniqueID
	binary.LittleEndian.PutUint64(id[:], handle)
	return id, err
}

func (d *device) Connect(ctx context.Context, id ccl.UniqueID, rank, size int) (ccl.Comm, error) {
	return d.formComm(ctx, wire.Connect{ID: binary.LittleEndian.Uint64(id[:]), Rank: rank, Size: size, GPU: d.info.Location})
}

func (d *device) Split(ctx context.Context, parent ccl.Comm, color, key int) (ccl.Comm, error) {
	return d.formComm(ctx, wire.Split{Comm: parent.Handle, Color: color, Key: key})
}

// formComm starts a communicator with the request, and waits for it. One that fails is not left half made.
func (d *device) formComm(ctx context.Context, start wire.Request) (ccl.Comm, error) {
	handle, err := d.create(start)
	if err != nil {
		return ccl.Comm{}, err
	}
	formed, err := d.hub.Do(ctx, wire.AwaitComm{Comm: handle, Mode: d.waitMode})
	if err != nil {
		_ = d.do(wire.AbortComm{Comm: handle}) // the first error is the one that explains
		return ccl.Comm{}, err
	}
	if formed.Comm.Size == 0 { // a split has left this rank out
		return ccl.Comm{}, nil
	}
	return ccl.Comm{Handle: handle, Rank: formed.Comm.Rank, Size: formed.Comm.Size}, nil
}

func (d *device) asyncError(comm ccl.Comm) error {
	return d.do(wire.AwaitComm{Comm: comm.Handle, Mode: wire.ModePoll})
}

func (d *device) finalize(ctx context.Context, comm ccl.Comm) error {
	return d.wait(ctx, wire.FinalizeComm{Comm: comm.Handle, Mode: d.waitMode})
}

func (d *device) Destroy(ctx context.Context, comm ccl.Comm) error {
	return d.wait(ctx, wire.DestroyComm{Comm: comm.Handle, Mode: d.waitMode})
}

func (d *device) Abort(comm ccl.Comm) error { return d.do(wire.AbortComm{Comm: comm.Handle}) }

func (d *device) Enqueue(_ context.Context, calls ...ccl.Call) error {
	site := callsite.Here()
	request := wire.Enqueue{Calls: make([]wire.Call, len(calls))}
	for i := range calls {
		scalar, err := d.scalarOf(&calls[i])
		if err != nil {
			return err
		}
		request.Calls[i] = wire.CallOf(calls[i], site)
		request.Calls[i].Scalar = scalar
		if calls[i].Count*calls[i].DType.Size() >= faults.WarmingBytes {
			d.warmingCalls.Add(1)
		}
	}
	return d.do(request)
}

// Close returns a [ccl.ErrLeak] if anything was not released.
func (d *device) Close() error {
	undone := d.do(wire.Goodbye{})
	if err := d.hub.Close(); err != nil {
		return errors.Join(undone, err)
	}
	return undone
}

// giveUp closes the device with no blame for what it leaves undone. The ranks that wait for it get a [ccl.ErrRemote].
func (d *device) giveUp() {
	_ = d.do(wire.GiveUp{}) // it fails only if the device is closed already
	_ = d.hub.Close()
}
