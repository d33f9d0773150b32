package group

import (
	"context"
	"errors"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
)

// Link is one rank's side of a communicator, with a stream for its calls. Like its device, it is used from one goroutine.
type Link struct {
	Device ccl.Device
	Comm   ccl.Comm
	Stream ccl.Stream
}

// close releases the communicator and the stream. It aborts a communicator that cannot be destroyed, so that nothing is left either way.
func (l Link) close(ctx context.Context) error {
	if err := l.Device.Destroy(ctx, l.Comm); err != nil {
		return errors.Join(err, l.abort())
	}
	return l.Device.DestroyStream(l.Stream)
}

// abort releases the communicator and the stream without waiting for their calls.
func (l Link) abort() error {
	abortErr := l.Device.Abort(l.Comm)
	streamErr := l.Device.DestroyStream(l.Stream)
	return errors.Join(abortErr, streamErr)
}

// run makes the calls as one group, on the link's communicator and stream, and waits for them.
func (l Link) run(ctx context.Context, calls ...ccl.Call) error {
	for i := range calls {
		calls[i].Comm = l.Comm
		calls[i].Stream = l.Stream
	}
	if err := l.Device.Enqueue(ctx, calls...); err != nil {
		return err
	}
	return l.Device.Sync(ctx, l.Stream)
}

// withScratch gives use a scope whose tensors are freed afterwards. An error of use hides one of freeing them.
func (l Link) withScratch(use func(*tensor.Scope) error) error {
	scratch := tensor.NewScope(l.Device, ccl.Local)
	useErr := use(scratch)
	freeErr := scratch.Free()
	if useErr != nil {
		return useErr
	}
	return freeErr
}

// warmUp makes a collective of one int32 for each rank, and drops its result.
func (l Link) warmUp(ctx context.Context, kind ccl.Kind) error {
	return l.withScratch(func(scratch *tensor.Scope) error {
		both, err := scratch.Full(ccl.Int32, 0, 2*l.Comm.Size)
		if err != nil {
			return err
		}
		half := both.Buffer().Size / 2
		send, recv := both.Buffer().Slice(0, half), both.Buffer().Slice(half, half)
		return l.run(ctx, ccl.Call{Kind: kind, Send: send, Recv: recv, Count: 1, DType: ccl.Int32})
	})
}
