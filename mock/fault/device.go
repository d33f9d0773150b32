package fault

import (
	"cmp"
	"context"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/faults"
)

// device knows only the contract, so it cannot reach into a stream. It spoils a
// result when the rank next waits or enqueues, having synced the stream itself.
type device struct {
	ccl.Device
	seat     ccl.Seat
	injector *faults.Injector
	comms    map[uint64]*comm
	sizes    map[uint64]int
	// unsynced is as the rank sees it, without the syncs that are made here.
	unsynced map[ccl.Stream]bool
	pending  []pending
}

type pending struct {
	call  ccl.Call
	after func(faults.Memory)
}

func newDevice(inner ccl.Device, seat ccl.Seat, injector *faults.Injector) *device {
	return &device{Device: inner, seat: seat, injector: injector, comms: map[uint64]*comm{}, sizes: map[uint64]int{}, unsynced: map[ccl.Stream]bool{}}
}

func (d *device) Info() ccl.Info {
	info := d.Device.Info()
	info.Notes = append(slices.Clip(info.Notes), "a fault was injected: "+d.seat.Settings[setting])
	return info
}

func (d *device) Extras() ccl.Extras {
	extras := d.Device.Extras()
	if extras.Events != nil {
		extras.Events = events{extras.Events, d}
	}
	return extras
}

func (d *device) Alloc(at ccl.Location, size int) (ccl.Buffer, error) {
	buffer, err := d.Device.Alloc(at, size)
	d.sizes[buffer.Handle] = buffer.Offset + size
	return buffer, err
}

func (d *device) Free(buffer ccl.Buffer) error {
	delete(d.sizes, buffer.Handle)
	return d.Device.Free(buffer)
}

func (d *device) Enqueue(ctx context.Context, calls ...ccl.Call) error {
	if err := d.spoilPending(ctx); err != nil {
		return err
	}
	group, calls := calls, slices.Clone(calls)
	var delay time.Duration
	var afterwards []pending
	for i := range calls {
		effect := d.issue(&calls[i], group, i)
		switch {
		case effect.Crash:
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			fallthrough
		case effect.Hang:
			time.Sleep(1<<63 - 1)
		case effect.Before != nil:
			if err := d.apply(ctx, calls[i].Stream, effect.Before); err != nil {
				return err
			}
		}
		if delay = max(delay, effect.Delay); effect.After != nil {
			afterwards = append(afterwards, pending{calls[i], effect.After})
		}
	}
	time.Sleep(delay)
	if err := d.Device.Enqueue(ctx, calls...); err != nil {
		return err
	}
	for _, call := range calls {
		d.unsynced[call.Stream] = true
	}
	d.pending = afterwards
	return nil
}

// issue leaves a call that is wrong in itself for the device to refuse.
func (d *device) issue(call *ccl.Call, group []ccl.Call, position int) faults.Effect {
	c := d.comms[call.Comm.Handle]
	if c == nil || call.Kind == ccl.Copy || call.Validate() != nil {
		return faults.Effect{}
	}
	behind := d.unsynced[call.Stream]
	return d.injector.Issue(faults.Call{
		Call: call, Members: c.members, Group: group, Position: position,
		Behind: behind, Beside: len(d.unsynced) > 1 || len(d.unsynced) == 1 && !behind,
	})
}

func (d *device) spoilPending(ctx context.Context) error {
	all := d.pending
	d.pending = nil
	for _, p := range all {
		if err := d.apply(ctx, p.call.Stream, p.after); err != nil {
			return err
		}
	}
	return nil
}

// apply waits for every stream, since another may be using the same memory.
func (d *device) apply(ctx context.Context, stream ccl.Stream, tamper func(faults.Memory)) error {
	err := d.Device.Sync(ctx, stream)
	for other := range d.unsynced {
		err = cmp.Or(err, d.Device.Sync(ctx, other))
	}
	if err != nil {
		return err
	}
	tamper(func(buffer ccl.Buffer, change func([]byte)) {
		if buffer.Size = min(buffer.Size, d.sizes[buffer.Handle]-buffer.Offset); buffer.Offset < 0 || buffer.Size <= 0 || err != nil {
			return
		}
		data := make([]byte, buffer.Size)
		if err = d.Read(buffer, data); err == nil {
			change(data)
			err = d.Write(buffer, data)
		}
	})
	return err
}

func (d *device) Sync(ctx context.Context, stream ccl.Stream) error {
	if err := d.spoilPending(ctx); err != nil {
		return err
	}
	delete(d.unsynced, stream)
	return d.Device.Sync(ctx, stream)
}

func (d *device) DestroyStream(stream ccl.Stream) error {
	delete(d.unsynced, stream)
	d.pending = slices.DeleteFunc(d.pending, func(p pending) bool { return p.call.Stream == stream })
	return d.Device.DestroyStream(stream)
}

// events make sure that whoever waits for a call by an event sees it spoiled.
type events struct {
	ccl.Events
	d *device
}

func (e events) Record(stream ccl.Stream) (ccl.Event, error) {
	if err := e.d.spoilPending(context.Background()); err != nil {
		return ccl.Event{}, err
	}
	return e.Events.Record(stream)
}
