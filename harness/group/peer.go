package group

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
)

// Peer is one rank of a job. Like its device, it is used from one goroutine.
type Peer struct {
	device     ccl.Device
	store      ccl.Store
	rank, size int
	// joined counts the communicators made for each purpose, so that the next one's key is new.
	joined map[string]int
}

// NewPeer returns a rank's peer. It hands out the store's keys, so make one for each store and share it.
func NewPeer(device ccl.Device, store ccl.Store, rank, size int) *Peer {
	return &Peer{device: device, store: store, rank: rank, size: size, joined: map[string]int{}}
}

// Link is a communicator, with a stream for its calls.
type Link struct {
	Device ccl.Device
	Comm   ccl.Comm
	Stream ccl.Stream
}

// connect makes a link. Its members give the same purpose, and since each waits
// for the others they also agree on how many they have made for it. No ids need agree.
func (p *Peer) connect(ctx context.Context, purpose string, rank, size int) (Link, error) {
	p.joined[purpose]++
	key := fmt.Sprintf("group/%x/%d", sha256.Sum256([]byte(purpose)), p.joined[purpose])
	stream, err := p.device.NewStream()
	if err != nil {
		return Link{}, err
	}
	comm, err := ccl.Join(ctx, p.device, p.store, key, rank, size)
	if err != nil {
		return Link{}, errors.Join(err, p.device.DestroyStream(stream))
	}
	return Link{Device: p.device, Comm: comm, Stream: stream}, nil
}

// close aborts a communicator that cannot be destroyed, so that nothing is left either way.
func (l Link) close(ctx context.Context) error {
	if err := l.Device.Destroy(ctx, l.Comm); err != nil {
		return errors.Join(err, l.abort())
	}
	return l.Device.DestroyStream(l.Stream)
}

func (l Link) abort() error {
	return errors.Join(l.Device.Abort(l.Comm), l.Device.DestroyStream(l.Stream))
}

// run makes the calls as one group, and waits for them.
func (l Link) run(ctx context.Context, calls ...ccl.Call) error {
	for i := range calls {
		calls[i].Comm, calls[i].Stream = l.Comm, l.Stream
	}
	if err := l.Device.Enqueue(ctx, calls...); err != nil {
		return err
	}
	return l.Device.Sync(ctx, l.Stream)
}

// withScratch lends tensors that are freed afterwards.
func (l Link) withScratch(use func(*tensor.Scope) error) error {
	scratch := tensor.NewScope(l.Device, ccl.Local)
	err := use(scratch)
	if freeErr := scratch.Free(); err == nil {
		return freeErr
	}
	return err
}

// exercise makes a collective of one int32 for each rank, for its own sake.
func (l Link) exercise(ctx context.Context, kind ccl.Kind) error {
	return l.withScratch(func(scratch *tensor.Scope) error {
		t, err := scratch.Full(ccl.Int32, 0, 2*l.Comm.Size)
		if err != nil {
			return err
		}
		half := t.Buffer().Size / 2
		return l.run(ctx, ccl.Call{Kind: kind, Send: t.Buffer().Slice(0, half), Recv: t.Buffer().Slice(half, half), Count: 1, DType: ccl.Int32})
	})
}

func invalid(format string, args ...any) error {
	return ccl.Errorf(ccl.ErrInvalidArgument, format, args...)
}
