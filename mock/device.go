package mock

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/callsite"
	"github.com/allcheck/allcheck/mock/internal/client"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

var capabilities = ccl.Declare(ccl.Kinds(), ccl.DTypes(), ccl.Ops()).
	Add(ccl.Split, ccl.Abort, ccl.HostMemory, ccl.PeerMemory, ccl.Strict, ccl.StreamEvents, ccl.Finalize).
	Add(ccl.EqualOnAllRanks, ccl.Repeatable, ccl.Saturating, ccl.UnchangedInputs)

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
}

// newDevice returns a device for one goroutine.
func newDevice(hub client.Client, at placement) *device {
	info := ccl.Info{
		Name:         "allcheck mock GPU",
		UUID:         fmt.Sprintf("MOCK-%d-%d", at.host, at.gpu),
		Location:     ccl.Location(at.gpu),
		Library:      "allcheck mock",
		Transport:    "mock",
		Capabilities: capabilities,
	}
	return &device{hub: hub, info: info, waitMode: wire.ModeBlockAlone}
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
	return ccl.Extras{Checkpoint: d.checkpoint, Events: events{device: d}, Finalize: d.finalize, AsyncError: d.asyncError}
}

func (d *device) checkpoint() error { return d.do(wire.Checkpoint{}) }

func (d *device) Alloc(at ccl.Location, size int) (ccl.Buffer, error) {
	if at == ccl.Local {
		at = d.info.Location
	}
	handle, err := d.create(wire.Alloc{Location: at, Size: size})
	if err != nil {
		return ccl.Buffer{}, err
	}
	return ccl.Buffer{Handle: handle, Size: size, Location: at}, nil
}

func (d *device) Free(buffer ccl.Buffer) error {
	return d.do(wire.Free{Buffer: buffer.Handle, Offset: buffer.Offset})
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
	handle, err := d.create(wire.NewStream{GPU: d.info.Location, Kind: wire.StreamIndependent})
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
	for i, call := range calls {
		request.Calls[i] = wire.CallOf(call, site)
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
