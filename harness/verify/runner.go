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

	rank   Rank
	device ccl.Device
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
		rank: rank, device: rank.Device(), world: world, seed: uint64(seed), guards: guards, tooLarge: math.MaxInt,
		comms: map[Layout]ccl.Comm{}, streams: map[int]ccl.Stream{},
	}
}

// Close releases the memory, streams and communicators that the programs have needed.
func (r *Runner) Close() error {
	failures := []error{r.free()}
	for _, layout := range slices.Sorted(maps.Keys(r.comms)) {
		failures = append(failures, r.device.Destroy(r.rank.Context(), r.comms[layout]))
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
	l, err := layOut(batch, r.world.Rank, r.world.Size, r.seed, r.guards)
	if err != nil {
		return err
	}
	first, err := r.perform(l)
	if err != nil {
		return err
	}
	wrong := r.judge(l, first.damage)
	if slices.ContainsFunc(batch, Step.rounds) {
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
		if _, isMade := r.comms[s.Comm]; !isMade && s.Comm != World {
			g := s.Comm.groupOf(r.world.Rank, r.world.Size)
			comm, err := ccl.Join(r.rank.Context(), r.device, r.rank.Store(), fmt.Sprint("verify/", s.Comm, "/", g.color), g.rank, g.size)
			if err != nil {
				return err
			}
			r.comms[s.Comm] = comm
		}
		if _, isMade := r.streams[s.Stream]; !isMade && s.Stream != 0 {
			stream, err := r.device.NewStream()
			if err != nil {
				return err
			}
			r.streams[s.Stream] = stream
		}
	}
	return nil
}

// perform sets the memory up, makes the calls, waits for them and reads the memory back.
func (r *Runner) perform(l *layout) (reading, error) {
	err := r.writeTo(r.arena, l.before)
	for calls := l.calls; len(calls) > 0 && err == nil; {
		length := 1
		for length < len(calls) && calls[length].Grouped {
			length++
		}
		err, calls = r.enqueue(calls[:length]), calls[length:]
	}
	var synced []int
	for _, c := range l.calls {
		if err == nil && !slices.Contains(synced, c.Stream) {
			err, synced = r.device.Sync(r.rank.Context(), r.stream(c.Stream)), append(synced, c.Stream)
		}
	}
	if err != nil {
		return reading{}, l.failed(err)
	}
	return r.readFrom(r.arena, l.after)
}

func (r *Runner) enqueue(group []*placed) error {
	var calls []ccl.Call
	for _, c := range group {
		if c.LateRank%r.world.Size == r.world.Rank {
			time.Sleep(c.Delay)
		}
		calls = r.appendCalls(calls, c)
	}
	return r.device.Enqueue(r.rank.Context(), calls...)
}

func (r *Runner) appendCalls(calls []ccl.Call, c *placed) []ccl.Call {
	call := c.call
	call.Send, call.Recv = r.arena.Slice(c.sendAt, call.Send.Size), r.arena.Slice(c.recvAt, call.Recv.Size)
	if call.Comm, call.Stream = r.world, r.stream(c.Stream); c.Comm != World {
		call.Comm = r.comms[c.Comm]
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
