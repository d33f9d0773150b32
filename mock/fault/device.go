package fault

import (
	"context"
	"math"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/faults"
)

// device injects a fault into another. It knows only the contract, so it cannot reach into a stream.
// It spoils a result when the rank next waits or enqueues, having synced the stream itself.
type device struct {
	ccl.Device
	seat ccl.Seat
	// faultText is the fault as the user gave it.
	faultText string
	// injector is nil on a rank that the fault spares.
	injector faults.Injectors
	// Both are by handle. An allocation's end is its offset plus its size.
	comms          map[uint64]*comm
	allocationEnds map[uint64]int
	// unsynced is as the rank sees it, without the syncs that are made here.
	unsynced map[ccl.Stream]bool
	pending  []pendingEffect

	ways
	graphs    map[uint64]*graph
	lastGraph uint64
	// capturing is the graph that calls go to, or nil.
	capturing *graph
}

// pendingEffect is what is yet to be done to the result of a call that has been enqueued.
type pendingEffect struct {
	call  ccl.Call
	after func(faults.Memory)
}

func newDevice(inner ccl.Device, seat ccl.Seat, faultText string, injector faults.Injectors) *device {
	return &device{
		Device:         inner,
		seat:           seat,
		faultText:      faultText,
		injector:       injector,
		comms:          map[uint64]*comm{},
		allocationEnds: map[uint64]int{},
		unsynced:       map[ccl.Stream]bool{},
		ways:           newWays(),
		graphs:         map[uint64]*graph{},
	}
}

func (d *device) Info() ccl.Info {
	info := d.Device.Info()
	info.Notes = append(slices.Clip(info.Notes), "a fault was injected: "+d.faultText)
	return info
}

func (d *device) Extras() ccl.Extras {
	extras := d.Device.Extras()
	if extras.Events != nil {
		extras.Events = events{Events: extras.Events, device: d}
	}
	d.wrapModes(&extras)
	d.wrapHealth(&extras)
	return extras
}

func (d *device) Alloc(at ccl.Location, size int) (ccl.Buffer, error) {
	buffer, err := d.Device.Alloc(at, size)
	if err != nil {
		return buffer, err
	}
	d.allocationEnds[buffer.Handle] = buffer.Offset + size
	d.memory[buffer.Handle] = memoryKinds[at]
	return buffer, nil
}

func (d *device) Free(buffer ccl.Buffer) error {
	delete(d.allocationEnds, buffer.Handle)
	delete(d.memory, buffer.Handle)
	return d.Device.Free(buffer)
}

func (d *device) Enqueue(ctx context.Context, group ...ccl.Call) error {
	if d.capturing != nil {
		d.capturing.keep(group)
		return nil
	}
	return d.enqueue(ctx, group, 0)
}

// enqueue issues a group under the fault. replay is [faults.Way.Replay].
func (d *device) enqueue(ctx context.Context, group []ccl.Call, replay int) error {
	if err := d.spoilPending(ctx); err != nil {
		return err
	}
	calls := slices.Clone(group) // the fault may change their arguments
	var delay time.Duration
	var pending []pendingEffect
	for i := range calls {
		effect := d.effectOn(&calls[i], group, i, replay)
		if effect.Crash || effect.Hang {
			neverReturn(effect)
		}
		if effect.Before != nil {
			if err := d.apply(ctx, calls[i].Stream, effect.Before); err != nil {
				return err
			}
		}
		if effect.After != nil {
			pending = append(pending, pendingEffect{call: calls[i], after: effect.After})
		}
		delay = max(delay, effect.Delay)
	}
	time.Sleep(delay)
	if err := d.Device.Enqueue(ctx, calls...); err != nil {
		return err
	}
	for _, call := range calls {
		d.unsynced[call.Stream] = true
	}
	d.pending = pending
	return nil
}

// neverReturn hangs, after killing the process if the effect is a crash. A sleep is what Go does not take for a deadlock.
func neverReturn(effect faults.Effect) {
	if effect.Crash {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}
	time.Sleep(math.MaxInt64)
}

// effectOn decides what becomes of a call at a position in its group. One that is wrong in itself is left for the device to refuse.
func (d *device) effectOn(call *ccl.Call, group []ccl.Call, position, replay int) faults.Effect {
	c := d.comms[call.Comm.Handle]
	if d.injector == nil || c == nil || call.Kind == ccl.Copy || call.Validate() != nil {
		return faults.Effect{}
	}
	isBehind := d.unsynced[call.Stream]
	otherBusyStreams := len(d.unsynced)
	if isBehind {
		otherBusyStreams--
	}
	return d.injector.Issue(faults.Call{
		Call:     call,
		Members:  c.members,
		Group:    group,
		Position: position,
		Behind:   isBehind,
		Beside:   otherBusyStreams > 0,
		Way:      d.wayOf(call, c, replay),
	})
}

func (d *device) spoilPending(ctx context.Context) error {
	pending := d.pending
	d.pending = nil
	for _, p := range pending {
		if err := d.apply(ctx, p.call.Stream, p.after); err != nil {
			return err
		}
	}
	return nil
}

// apply lets a part of an effect at the device's memory, once the stream is idle.
func (d *device) apply(ctx context.Context, stream ccl.Stream, tamper func(faults.Memory)) error {
	if err := d.syncAll(ctx, stream); err != nil {
		return err
	}
	var firstErr error
	tamper(func(buffer ccl.Buffer, change func([]byte)) {
		if firstErr == nil {
			firstErr = d.edit(buffer, change)
		}
	})
	return firstErr
}

// syncAll waits for the stream and then for every other, since another may be using the same memory. It returns the first error.
func (d *device) syncAll(ctx context.Context, stream ccl.Stream) error {
	firstErr := d.Device.Sync(ctx, stream)
	for other := range d.unsynced {
		err := d.Device.Sync(ctx, other)
		if firstErr == nil {
			firstErr = err
		}
	}
	return firstErr
}

// edit changes as much of the buffer as lies within its allocation.
func (d *device) edit(buffer ccl.Buffer, change func([]byte)) error {
	buffer.Size = min(buffer.Size, d.allocationEnds[buffer.Handle]-buffer.Offset)
	if buffer.Offset < 0 || buffer.Size <= 0 {
		return nil
	}
	data := make([]byte, buffer.Size)
	if err := d.Read(buffer, data); err != nil {
		return err
	}
	change(data)
	return d.Write(buffer, data)
}

func (d *device) Sync(ctx context.Context, stream ccl.Stream) error {
	if err := d.spoilPending(ctx); err != nil {
		return err
	}
	delete(d.unsynced, stream)
	return d.Device.Sync(ctx, stream)
}

func (d *device) DestroyStream(stream ccl.Stream) error {
	d.destroyedStreams[stream.Handle] = true
	delete(d.unsynced, stream)
	d.pending = slices.DeleteFunc(d.pending, func(p pendingEffect) bool { return p.call.Stream == stream })
	return d.Device.DestroyStream(stream)
}

// events make sure that whoever waits for a call by an event sees it spoiled.
type events struct {
	ccl.Events
	device *device
}

func (e events) Record(stream ccl.Stream) (ccl.Event, error) {
	if err := e.device.spoilPending(context.Background()); err != nil {
		return ccl.Event{}, err
	}
	return e.Events.Record(stream)
}
