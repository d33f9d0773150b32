// Package ring stands in for a vendor's library: collectives on host memory, over a ring of TCP connections.
package ring

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"

	"github.com/allcheck/allcheck/harness/ccl"
)

// device implements [ccl.Device]. That is used from one goroutine, so its tables need no lock.
type device struct {
	seat ccl.Seat
	wire *wire
	info ccl.Info

	handles uint64
	memory  map[uint64][]byte
	streams map[uint64]*work // the latest on each
	comms   map[uint64]*comm
}

// Open joins the ring. The harness calls it in each rank's process.
func Open(ctx context.Context, seat ccl.Seat) (ccl.Device, error) {
	w, err := connect(ctx, seat)
	if err != nil {
		return nil, err
	}
	// The specs that need anything else count as unsupported.
	can := ccl.Declare(ccl.Kinds(), ccl.DTypes(), nil).Add(ccl.Abort, ccl.HostMemory, ccl.EqualOnAllRanks, ccl.Repeatable, ccl.UnchangedInputs)
	for dtype := range arithmetics {
		for _, op := range ccl.Ops() {
			can.Add(ccl.Reduction{DType: dtype, Op: op})
		}
	}
	return &device{
		seat:    seat,
		wire:    w,
		info:    ccl.Info{Name: "CPU", Location: ccl.Host, Library: "ring 1.0", Transport: "ring", Capabilities: can},
		memory:  map[uint64][]byte{},
		streams: map[uint64]*work{},
		comms:   map[uint64]*comm{},
	}, nil
}

func (d *device) Info() ccl.Info     { return d.info }
func (d *device) Extras() ccl.Extras { return ccl.Extras{} }

func (d *device) Close() error {
	d.wire.close(net.ErrClosed)
	return nil
}

func (d *device) newHandle() uint64 {
	d.handles++
	return d.handles
}

func unknown(what string) error { return ccl.Errorf(ccl.ErrInvalidArgument, "no such %s", what) }

func (d *device) Alloc(at ccl.Location, size int) (ccl.Buffer, error) {
	if at != ccl.Local && at != ccl.Host || size < 0 {
		return ccl.Buffer{}, ccl.Errorf(ccl.ErrInvalidArgument, "cannot allocate %d bytes on %s", size, at)
	}
	buffer := ccl.Buffer{Handle: d.newHandle(), Size: size, Location: ccl.Host}
	d.memory[buffer.Handle] = make([]byte, size)
	return buffer, nil
}

func (d *device) Free(buffer ccl.Buffer) error {
	if d.memory[buffer.Handle] == nil {
		return unknown("buffer")
	}
	delete(d.memory, buffer.Handle)
	return nil
}

// bytes returns the first size bytes of a buffer.
func (d *device) bytes(buffer ccl.Buffer, size int) ([]byte, error) {
	if err := buffer.Holds(size); err != nil || size == 0 {
		return nil, err
	}
	if d.memory[buffer.Handle] == nil {
		return nil, unknown("buffer")
	}
	return d.memory[buffer.Handle][buffer.Offset:][:size], nil
}

func (d *device) Write(dst ccl.Buffer, data []byte) error {
	memory, err := d.bytes(dst, len(data))
	copy(memory, data)
	return err
}

func (d *device) Read(src ccl.Buffer, data []byte) error {
	memory, err := d.bytes(src, len(data))
	copy(data, memory)
	return err
}

// work is one Enqueue. A stream is a chain of them, each waiting for the one before.
type work struct {
	done chan struct{}
	err  error
}

// after waits for the earlier work, and then runs the jobs side by side. The result's error includes the earlier work's.
func after(earlier []*work, jobs ...func() error) *work {
	w := &work{done: make(chan struct{})}
	go func() {
		defer close(w.done)
		var errs []error
		for _, e := range earlier {
			<-e.done
			errs = append(errs, e.err)
		}
		own := make([]error, len(jobs))
		var running sync.WaitGroup
		for i, job := range jobs {
			running.Go(func() { own[i] = job() })
		}
		running.Wait()
		w.err = errors.Join(slices.Concat(errs, own)...)
	}()
	return w
}

func (d *device) wait(ctx context.Context, w *work) error {
	ctx, cancel := context.WithTimeout(ctx, d.seat.Timeout)
	defer cancel()
	select {
	case <-w.done:
		return nil
	case <-ctx.Done():
		return ccl.Errorf(ccl.ErrTimeout, "calls are still pending: %w", ctx.Err())
	}
}

func (d *device) NewStream() (ccl.Stream, error) {
	stream := ccl.Stream{Handle: d.newHandle()}
	d.streams[stream.Handle] = after(nil)
	return stream, nil
}

func (d *device) Sync(ctx context.Context, stream ccl.Stream) error {
	latest := d.streams[stream.Handle]
	if latest == nil {
		return unknown("stream")
	}
	if err := d.wait(ctx, latest); err != nil {
		return err
	}
	err := latest.err
	d.streams[stream.Handle] = after(nil) // an error is told once
	return err
}

func (d *device) DestroyStream(stream ccl.Stream) error {
	if d.streams[stream.Handle] == nil {
		return unknown("stream")
	}
	delete(d.streams, stream.Handle)
	return nil
}

func (d *device) Enqueue(_ context.Context, calls ...ccl.Call) error {
	// All the calls are checked before any is numbered, so that a refused group leaves no trace.
	exchanges := make([]*exchange, len(calls))
	for i, call := range calls {
		var err error
		if exchanges[i], err = d.prepare(call); err != nil {
			return err
		}
	}
	var earlier []*work
	var jobs []func() error
	for _, x := range exchanges {
		if latest := d.streams[x.Stream.Handle]; !slices.Contains(earlier, latest) {
			earlier = append(earlier, latest)
		}
		if !x.IsEmpty() {
			x.number()
			jobs = append(jobs, x.run)
		}
	}
	w := after(earlier, jobs...)
	for _, x := range exchanges {
		d.streams[x.Stream.Handle] = w
		if x.comm != nil {
			x.comm.latest[x.Stream] = w
		}
	}
	return nil
}

// prepare checks a call, and finds its communicator and its memory.
func (d *device) prepare(call ccl.Call) (*exchange, error) {
	if err := call.Validate(); err != nil {
		return nil, err
	}
	x := &exchange{Call: call, wire: d.wire, comm: d.comms[call.Comm.Handle]}
	if d.streams[call.Stream.Handle] == nil || x.comm == nil && call.Kind != ccl.Copy {
		return nil, unknown("stream or communicator")
	}
	var inErr, outErr error
	send, recv := call.Bytes()
	x.in, inErr = d.bytes(call.Send, send)
	x.out, outErr = d.bytes(call.Recv, recv)
	return x, errors.Join(d.info.Takes(call), inErr, outErr)
}
