package verify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Rank is one rank's view of its world: a *harness.Rank or a *mock.Rank.
type Rank interface {
	Context() context.Context
	Device() ccl.Device
	Comm() ccl.Comm
	Stream() ccl.Stream
	Store() ccl.Store
}

// Runner makes programs' calls on one rank. Every rank must use its own in the same way, and a store serves only one set of them.
type Runner struct {
	// Finding is told when the device breaks a guarantee that it does not declare. If it is nil, that fails like any other.
	Finding func(text string)
	// KnownDefect is told when a call meets a [ccl.Defect] of the library. If it is nil, that fails like any other.
	KnownDefect func(description string)
	// KeptComm, if set, gives communicators that serve one runner after another. Otherwise each makes and destroys its own.
	KeptComm func(name string, rank, size int) (ccl.Comm, error)

	rank   Rank
	device ccl.Device
	extras ccl.Extras
	world  ccl.Comm
	seed   uint64
	guards *tile

	arena ccl.Buffer
	// tooLarge is the least size that some rank could not allocate.
	tooLarge int
	// chunk is all the host memory that a buffer of any size passes through.
	chunk   []byte
	comms   map[Layout]ccl.Comm
	streams map[int]ccl.Stream
	// recent are the last calls that had an output, in case a later one gets it again.
	recent     []*placed
	agreements int
	// hasSwitch says, once isSwitchKnown, whether any rank's library may reduce in a switch.
	hasSwitch, isSwitchKnown bool
}

const (
	// chunkSize stays in the processor's cache between being made and being copied.
	chunkSize  = 512 << 10
	keptRecent = 4
)

// NewRunner returns a runner whose data follows from the seed. Close it.
func NewRunner(rank Rank, seed int64) *Runner {
	world := rank.Comm()
	// Guards differ by rank and position, so that one which is copied over another shows.
	guards := newMoved(ccl.Uint8, Exact, world.Size, uint64(seed)).inputs(world.Rank, 0, math.MaxInt)
	return &Runner{
		rank: rank, device: rank.Device(), extras: rank.Device().Extras(), world: world, seed: uint64(seed), guards: guards, tooLarge: math.MaxInt,
		comms: map[Layout]ccl.Comm{}, streams: map[int]ccl.Stream{},
	}
}

// Close releases the memory, streams and communicators that the programs have needed, but for those that are kept.
func (r *Runner) Close() error {
	failures := []error{r.free()}
	if r.KeptComm == nil {
		for _, layout := range slices.Sorted(maps.Keys(r.comms)) {
			failures = append(failures, r.device.Destroy(r.rank.Context(), r.comms[layout]))
		}
	}
	for _, stream := range r.streams {
		failures = append(failures, r.device.DestroyStream(stream))
	}
	clear(r.comms)
	clear(r.streams)
	return errors.Join(failures...)
}

// Run makes the program's calls, and returns an [ErrWrong] for the first that is wrong on this rank.
// After that, an [ErrNotChecked] or a [ccl.ErrOutOfMemory] the ranks are still in step; the last two come on all alike.
func (r *Runner) Run(p Program) error {
	var wrong error
	for _, batch := range p.batches() {
		err := r.runBatch(batch)
		if err != nil && !errors.Is(err, ErrWrong) {
			return err
		}
		if wrong == nil {
			wrong = err
		}
	}
	return wrong
}

func (r *Runner) runBatch(batch Program) error {
	err := errors.Join(batch.judgeable(r.world.Size), r.prepare(batch))
	if err == nil {
		err = r.reserve(batch.room(r.world.Size))
	}
	if err != nil {
		return err
	}
	l, err := r.layOut(batch)
	if err != nil {
		return err
	}
	switchCalls := r.switchCalls()
	first, err := r.perform(l)
	if err == nil {
		l.inSwitch, err = r.wasInSwitch(l, switchCalls)
	}
	if err != nil {
		return err
	}
	wrong := r.judge(l, first.damage)
	if l.inSwitch || slices.ContainsFunc(batch, Step.rounds) {
		if err := r.checkBits(l, first); err != nil && !errors.Is(err, ErrWrong) {
			return err
		} else if wrong == nil {
			wrong = err
		}
	}
	if batch[len(batch)-1].Free {
		if err := r.free(); err != nil {
			return err
		}
	}
	return wrong
}

func (r *Runner) layOut(batch Program) (*layout, error) {
	defects := make([]ccl.Defect, len(batch))
	for i, s := range batch {
		var err error
		if defects[i], err = r.defectOf(s); err != nil {
			return nil, err
		}
	}
	return layOut(batch, defects, r.world.Rank, r.world.Size, r.seed, r.guards)
}

// judgeable gives every rank the same answer, whichever half it is in.
func (p Program) judgeable(ranks int) error {
	for _, s := range p {
		for rank := 0; rank < min(ranks, 2) && s.Kind.Reduces() && s.Op == ccl.Avg; rank++ {
			if _, err := NewData(s.DType, s.Op, s.Values, s.Comm.groupOf(rank, ranks).size, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

// prepare makes the communicators and streams that are used for the first time.
func (r *Runner) prepare(batch Program) error {
	for _, s := range batch {
		if err := r.join(s.Comm); err != nil {
			return err
		}
		if _, isMade := r.streams[s.Stream]; !isMade && s.Stream != 0 {
			stream, err := r.device.NewStream()
			if err != nil {
				return err
			}
			r.streams[s.Stream] = stream
		}
	}
	return r.findSwitch()
}

// join makes the layout's communicator, unless there is one of the same ranks in the same order.
func (r *Runner) join(layout Layout) error {
	layout = layout.simplestOn(r.world.Size)
	if _, isMade := r.comms[layout]; isMade || layout == World {
		return nil
	}
	g := layout.groupOf(r.world.Rank, r.world.Size)
	name := fmt.Sprint("verify/", layout, "/", g.color)
	var comm ccl.Comm
	var err error
	if r.KeptComm != nil {
		comm, err = r.KeptComm(name, g.rank, g.size)
	} else {
		comm, err = ccl.Join(r.rank.Context(), r.device, r.rank.Store(), name, g.rank, g.size)
	}
	if err == nil {
		r.comms[layout] = comm
	}
	return err
}

// perform sets the memory up, makes the calls, waits for them and reads the memory back.
func (r *Runner) perform(l *layout) (reading, error) {
	if err := r.writeTo(r.arena, l.before); err != nil {
		return reading{}, l.failed(err)
	}
	for calls := l.calls; len(calls) > 0; {
		length := 1
		for length < len(calls) && calls[length].Grouped {
			length++
		}
		if err := r.enqueue(calls[:length]); err != nil {
			return reading{}, l.failedIn(calls[:length], err)
		}
		calls = calls[length:]
	}
	var synced []int
	for _, c := range l.calls {
		if slices.Contains(synced, c.Stream) {
			continue
		}
		if err := r.device.Sync(r.rank.Context(), r.stream(c.Stream)); err != nil {
			return reading{}, l.failed(err)
		}
		synced = append(synced, c.Stream)
	}
	return r.readFrom(r.arena, l.after)
}

func (r *Runner) enqueue(group []*placed) error {
	var calls []ccl.Call
	for _, c := range group {
		if c.LateRank%r.world.Size == r.world.Rank {
			time.Sleep(c.Delay)
		}
		if !c.defect.Refused {
			calls = r.appendCalls(calls, c)
		}
	}
	if calls == nil {
		return nil
	}
	return r.device.Enqueue(r.rank.Context(), calls...)
}

func (r *Runner) appendCalls(calls []ccl.Call, c *placed) []ccl.Call {
	call := c.call
	call.Send, call.Recv = r.arena.Slice(c.sendAt, call.Send.Size), r.arena.Slice(c.recvAt, call.Recv.Size)
	if call.Comm, call.Stream = r.world, r.stream(c.Stream); c.Comm != World {
		call.Comm = r.comms[c.Comm.simplestOn(r.world.Size)]
	}
	if c.Kind != ccl.Send {
		return append(calls, call)
	}
	send, recv := call, call
	send.Recv, send.Peer = ccl.Buffer{}, (c.group.rank+call.Root)%c.group.size
	recv.Kind, recv.Send, recv.Peer = ccl.Recv, ccl.Buffer{}, c.source(0).rank
	// Either may come first in a group.
	if c.ID%2 == 1 {
		return append(calls, recv, send)
	}
	return append(calls, send, recv)
}

func (r *Runner) stream(number int) ccl.Stream {
	if number == 0 {
		return r.rank.Stream()
	}
	return r.streams[number]
}
