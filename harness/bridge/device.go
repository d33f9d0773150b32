package bridge

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/timing"
)

// device is a [ccl.Device] that hands each request to a helper.
type device struct {
	helper *helper
	info   ccl.Info
	memory *hostMemory
}

// open starts a helper and has it load the library. If that fails, no process is left.
func open(ctx context.Context, seat ccl.Seat, chosen choice, times timing.Bridge) (ccl.Device, error) {
	h, err := startHelper(seat, chosen, times.ExitGrace)
	if err != nil {
		return nil, err
	}
	var library description
	opening := exchange{request: newOpenRequest(seat, chosen, times), result: &library, limit: seat.Timeout + times.StartUp}
	if err := h.do(ctx, opening); err != nil {
		hasDied := h.alive.Err() != nil
		h.stop()
		if hasDied {
			return nil, ccl.Errorf(ccl.ErrUnavailable, "%w as it started: check that this is Python 3.9 or later, and can import the library", err)
		}
		return nil, err
	}
	return &device{helper: h, info: library.info(), memory: newHostMemory(seat, chosen.library)}, nil
}

func newOpenRequest(seat ccl.Seat, chosen choice, times timing.Bridge) *openRequest {
	return &openRequest{
		Library:      chosen.library,
		Backend:      chosen.backend,
		TorchDevice:  chosen.torch.Device,
		TorchImport:  chosen.torch.Import,
		ExactShapes:  chosen.exactShapes,
		Rank:         seat.Rank,
		Size:         seat.Size,
		LocalRank:    seat.LocalRank,
		LocalSize:    seat.LocalSize,
		Address:      seat.Address,
		Timeout:      times.LibraryTimeout.Seconds(),
		TransferPoll: times.TransferPoll.Seconds(),
		MarkerSweep:  times.MarkerSweep.Seconds(),
	}
}

func (d *device) Info() ccl.Info     { return d.info }
func (d *device) Extras() ccl.Extras { return ccl.Extras{} }

func (d *device) NewStream() (ccl.Stream, error) {
	var stream created
	err := d.helper.do(context.Background(), exchange{request: &newStreamRequest{}, result: &stream})
	return ccl.Stream{Handle: stream.Handle}, err
}

func (d *device) Sync(ctx context.Context, stream ccl.Stream) error {
	return d.helper.ask(ctx, &syncRequest{Stream: stream.Handle})
}

func (d *device) DestroyStream(stream ccl.Stream) error {
	return d.helper.ask(context.Background(), &destroyStreamRequest{Stream: stream.Handle})
}

// idBytes of an id are random, and prefix the communicator's keys in the store.
const idBytes = 16

func (d *device) NewID() (ccl.UniqueID, error) {
	var id ccl.UniqueID
	_, err := rand.Read(id[:idBytes])
	return id, err
}

func (d *device) Connect(ctx context.Context, id ccl.UniqueID, rank, size int) (ccl.Comm, error) {
	if rank < 0 || rank >= size {
		return ccl.Comm{}, ccl.Errorf(ccl.ErrInvalidArgument, "connect: there is no rank %d of %d", rank, size)
	}
	return d.join(ctx, &connectRequest{Key: hex.EncodeToString(id[:idBytes]), Rank: rank, Size: size})
}

func (d *device) Split(ctx context.Context, parent ccl.Comm, color, key int) (ccl.Comm, error) {
	if err := d.info.Require(ccl.Split); err != nil {
		return ccl.Comm{}, err
	}
	return d.join(ctx, &splitRequest{Comm: parent.Handle, Color: color, Order: key})
}

// join makes a request whose result is a communicator.
func (d *device) join(ctx context.Context, r request) (ccl.Comm, error) {
	var comm joined
	if err := d.helper.do(ctx, exchange{request: r, result: &comm}); err != nil {
		return ccl.Comm{}, err
	}
	return ccl.Comm{Handle: comm.Handle, Rank: comm.Rank, Size: comm.Size}, nil
}

func (d *device) Destroy(ctx context.Context, comm ccl.Comm) error {
	return d.helper.ask(ctx, &destroyRequest{Comm: comm.Handle})
}

func (d *device) Abort(comm ccl.Comm) error {
	return d.helper.ask(context.Background(), &abortRequest{Comm: comm.Handle})
}

func (d *device) Enqueue(ctx context.Context, calls ...ccl.Call) error {
	messages := make([]callMessage, 0, len(calls))
	for _, call := range calls {
		if err := errors.Join(call.Validate(), d.info.Takes(call)); err != nil {
			return err
		}
		if !call.IsEmpty() {
			messages = append(messages, messageOf(call))
		}
	}
	return d.helper.ask(ctx, &enqueueRequest{Calls: messages})
}

// messageOf gives a dtype and an op that every library has to a call whose own mean nothing.
func messageOf(call ccl.Call) callMessage {
	if call.Kind == ccl.Barrier {
		call.DType = ccl.Float32
	}
	if !call.Kind.Reduces() {
		call.Op = ccl.Sum
	}
	sendBytes, recvBytes := call.Bytes()
	return callMessage{
		Kind:   call.Kind.String(),
		Comm:   call.Comm.Handle,
		Stream: call.Stream.Handle,
		Send:   windowOf(call.Send, sendBytes),
		Recv:   windowOf(call.Recv, recvBytes),
		Count:  call.Count,
		DType:  call.DType.String(),
		Op:     call.Op.String(),
		Root:   call.Root,
		Peer:   call.Peer,
	}
}

// Close ends the helper. It fails if that had died already.
func (d *device) Close() error {
	death := context.Cause(d.helper.alive)
	d.helper.stop()
	return death
}
