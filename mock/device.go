package mock

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/callsite"
	"github.com/allcheck/allcheck/mock/internal/hub"
)

var capabilities = ccl.Declare(ccl.Kinds(), ccl.DTypes(), ccl.Ops()).
	Add(ccl.Split, ccl.Abort, ccl.HostMemory, ccl.PeerMemory, ccl.Strict, ccl.StreamEvents, ccl.Finalize).
	Add(ccl.EqualOnAllRanks, ccl.Repeatable, ccl.Saturating, ccl.UnchangedInputs)

// device is one client of a hub.
type device struct {
	link    hub.Link
	info    ccl.Info
	timeout time.Duration
	// shared is set where several goroutines may use the device, so that one's wait does not stop the others' calls.
	shared bool
}

// placement puts a rank on a GPU. Ranks past one host's GPUs go on to the next mock host.
type placement struct{ rank, host, gpu int }

func place(rank, gpusPerHost int) placement {
	return placement{rank: rank, host: rank / gpusPerHost, gpu: rank % gpusPerHost}
}

func openDevice(link hub.Link, at placement, timeout time.Duration) (*device, error) {
	d := &device{link: link, timeout: timeout, info: ccl.Info{
		Name:         "allcheck mock GPU",
		UUID:         fmt.Sprintf("MOCK-%d-%d", at.host, at.gpu),
		Location:     ccl.Location(at.gpu),
		Library:      "allcheck mock",
		Transport:    "mock",
		Capabilities: capabilities,
	}}
	if _, err := d.do(hub.OpHello, rand.Int64(), int64(at.host), int64(at.rank)); err != nil {
		return nil, errors.Join(err, link.Close())
	}
	return d, nil
}

func newRequest(op hub.Op, args ...int64) hub.Request {
	request := hub.Request{Op: op, Site: callsite.Here()}
	copy(request.Args[:], args)
	return request
}

func (d *device) do(op hub.Op, args ...int64) (hub.Values, error) {
	return d.link.Do(context.Background(), newRequest(op, args...))
}

func (d *device) run(op hub.Op, args ...int64) error {
	_, err := d.do(op, args...)
	return err
}

// wait makes a request that may block.
func (d *device) wait(ctx context.Context, op hub.Op, handle uint64) (hub.Values, error) {
	mode := hub.BlockAlone
	if d.shared {
		mode = hub.Block
	}
	ctx, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	values, err := d.link.Do(ctx, newRequest(op, int64(handle), mode))
	if errors.Is(err, ccl.ErrTimeout) {
		err = fmt.Errorf("gave up waiting (%w): %w", context.Cause(ctx), err)
	}
	return values, err
}

func (d *device) Info() ccl.Info { return d.info }

func (d *device) Extras() ccl.Extras {
	return ccl.Extras{
		Checkpoint: func() error { return d.run(hub.OpCheckpoint) },
		Events:     events{d},
		Finalize: func(ctx context.Context, comm ccl.Comm) error {
			_, err := d.wait(ctx, hub.OpFinalize, comm.Handle)
			return err
		},
		AsyncError: func(comm ccl.Comm) error { return d.run(hub.OpAwaitComm, int64(comm.Handle), hub.Poll) },
	}
}

func (d *device) Alloc(at ccl.Location, size int) (ccl.Buffer, error) {
	if at == ccl.Local {
		at = d.info.Location
	}
	values, err := d.do(hub.OpAlloc, int64(at), int64(size))
	if err != nil {
		return ccl.Buffer{}, err
	}
	return ccl.Buffer{Handle: uint64(values[0]), Size: size, Location: at}, nil
}

func (d *device) Free(buffer ccl.Buffer) error {
	return d.run(hub.OpFree, int64(buffer.Handle), int64(buffer.Offset))
}

func (d *device) Write(dst ccl.Buffer, data []byte) error { return d.transfer(hub.OpWrite, dst, data) }
func (d *device) Read(src ccl.Buffer, data []byte) error  { return d.transfer(hub.OpRead, src, data) }

func (d *device) transfer(op hub.Op, buffer ccl.Buffer, data []byte) error {
	if err := buffer.Holds(len(data)); err != nil {
		return err
	}
	request := newRequest(op, int64(buffer.Handle), int64(buffer.Offset), int64(len(data)))
	request.Data = data
	_, err := d.link.Do(context.Background(), request)
	return err
}

func (d *device) NewStream() (ccl.Stream, error) {
	values, err := d.do(hub.OpNewStream, int64(d.info.Location), hub.IndependentStream)
	return ccl.Stream{Handle: uint64(values[0])}, err
}

func (d *device) Sync(ctx context.Context, stream ccl.Stream) error {
	_, err := d.wait(ctx, hub.OpSync, stream.Handle)
	return err
}

func (d *device) DestroyStream(stream ccl.Stream) error {
	return d.run(hub.OpDestroyStream, int64(stream.Handle))
}

func (d *device) NewID() (ccl.UniqueID, error) {
	values, err := d.do(hub.OpNewID)
	var id ccl.UniqueID
	binary.LittleEndian.PutUint64(id[:], uint64(values[0]))
	return id, err
}

func (d *device) Connect(ctx context.Context, id ccl.UniqueID, rank, size int) (ccl.Comm, error) {
	return d.form(ctx, hub.OpConnect, int64(binary.LittleEndian.Uint64(id[:])), int64(rank), int64(size), int64(d.info.Location))
}

func (d *device) Split(ctx context.Context, parent ccl.Comm, color, key int) (ccl.Comm, error) {
	return d.form(ctx, hub.OpSplit, int64(parent.Handle), int64(color), int64(key))
}

// form starts a communicator and waits for it. One that fails is not left half made.
func (d *device) form(ctx context.Context, op hub.Op, args ...int64) (ccl.Comm, error) {
	started, err := d.do(op, args...)
	if err != nil {
		return ccl.Comm{}, err
	}
	comm := ccl.Comm{Handle: uint64(started[0])}
	formed, err := d.wait(ctx, hub.OpAwaitComm, comm.Handle)
	if err != nil {
		_ = d.Abort(comm) // the first error is the one that explains
		return ccl.Comm{}, err
	}
	if comm.Rank, comm.Size = int(formed[0]), int(formed[1]); comm.Size == 0 {
		return ccl.Comm{}, nil
	}
	return comm, nil
}

func (d *device) Destroy(ctx context.Context, comm ccl.Comm) error {
	_, err := d.wait(ctx, hub.OpDestroy, comm.Handle)
	return err
}

func (d *device) Abort(comm ccl.Comm) error { return d.run(hub.OpAbort, int64(comm.Handle)) }

func (d *device) Enqueue(_ context.Context, calls ...ccl.Call) error {
	site := callsite.Here()
	request := hub.Request{Op: hub.OpEnqueue, Calls: make([]hub.Call, len(calls))}
	for i, call := range calls {
		request.Calls[i] = hub.Call{Call: call, Site: site}
	}
	_, err := d.link.Do(context.Background(), request)
	return err
}

// Close returns a [ccl.ErrLeak] if anything was not released.
func (d *device) Close() error { return errors.Join(d.run(hub.OpGoodbye), d.link.Close()) }
