package verify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
	"github.com/allcheck/allcheck/internal/timing"
)

// Rank is one rank's view of its world: a *harness.Rank or a *mock.Rank.
type Rank interface {
	Context() context.Context
	Device() ccl.Device
	Comm() ccl.Comm
	Stream() ccl.Stream
	Store() ccl.Store
}

// Runner makes programs' calls on one rank, and judges their results. One goroutine may use it at a time.
// Every rank must use its own in the same way, and a store serves only one set of them.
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
	timing timing.Verify

	placer placer
	// memory fills and checks every buffer. If it finds wrong elements and cannot describe them, host reads them back.
	memory memoryChecker
	host   *hostChecker
	// arena is the one allocation that holds all the buffers of a batch.
	arena ccl.Buffer
	// tooLarge is the least size that some rank could not allocate.
	tooLarge int

	// comms and streams are those that the programs have needed, besides the rank's own.
	comms   map[Layout]ccl.Comm
	streams map[int]ccl.Stream
	// recent are the last calls that had an output, in case a later call gives that again.
	recent []*placedCall
	// agreements counts the calls of [Runner.agree].
	agreements int
	// isSwitchKnown means that the ranks have agreed on the placer's hasSwitch.
	isSwitchKnown bool
}

// NewRunner returns a runner whose data follows from the seed, which must be the same on every rank. Close it.
func NewRunner(rank Rank, seed int64) *Runner {
	device := rank.Device()
	world := rank.Comm()
	host := &hostChecker{device: device}
	// Guards differ by rank and position, so that one which is copied over another shows.
	guards := oracle.NewMoved(ccl.Uint8, oracle.Exact, world.Size, uint64(seed)).Inputs(world.Rank, 0, math.MaxInt)
	return &Runner{
		rank:     rank,
		device:   device,
		extras:   device.Extras(),
		world:    world,
		timing:   timing.Default().Verify,
		placer:   placer{rank: world.Rank, ranks: world.Size, seed: uint64(seed), guards: guards},
		memory:   mappedChecker{device: device, fallback: host},
		host:     host,
		tooLarge: math.MaxInt,
		comms:    map[Layout]ccl.Comm{},
		streams:  map[int]ccl.Stream{},
	}
}

// Close releases the memory, streams and communicators that the programs have needed, but for those that are kept.
// Closing twice does no harm.
func (r *Runner) Close() error {
	failures := []error{r.freeArena()}
	if r.KeptComm == nil {
		// Every rank destroys them in the same order.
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
//
// The ranks are still in step after an [ErrWrong], and after an [ErrNotChecked] or a [ccl.ErrOutOfMemory] for the
// program's buffers, which all ranks get alike. After any other error they are not.
func (r *Runner) Run(p Program) error {
	var firstWrong error
	for _, batch := range p.batches() {
		err := r.runBatch(batch)
		if err != nil && !errors.Is(err, ErrWrong) {
			return err
		}
		if firstWrong == nil {
			firstWrong = err
		}
	}
	return firstWrong
}

// runBatch goes through every stage even if a result is wrong, since the other ranks do.
func (r *Runner) runBatch(steps Program) error {
	if err := r.prepare(steps); err != nil {
		return err
	}
	batch, err := r.place(steps)
	if err != nil {
		return err
	}
	switchCallsBefore := r.switchCalls()
	found, err := r.perform(batch)
	if err != nil {
		return err
	}
	batch.wasInSwitch, err = r.wasInSwitch(batch, switchCallsBefore)
	if err != nil {
		return err
	}

	wrong := r.judge(batch, found)
	if batch.wasInSwitch || slices.ContainsFunc(steps, Step.rounds) {
		err := r.checkSameBits(batch, found)
		if err != nil && !errors.Is(err, ErrWrong) {
			return err
		}
		if wrong == nil {
			wrong = err
		}
	}
	if steps[len(steps)-1].Free {
		if err := r.freeArena(); err != nil {
			return err
		}
	}
	return wrong
}

// prepare gets all that a batch needs, or says why it cannot be run.
func (r *Runner) prepare(steps Program) error {
	if err := steps.checkJudgeable(r.world.Size); err != nil {
		return err
	}
	for _, s := range steps {
		if err := r.ensureComm(s.Comm); err != nil {
			return err
		}
		if err := r.ensureStream(s.Stream); err != nil {
			return err
		}
	}
	if err := r.findSwitch(); err != nil {
		return err
	}
	return r.reserve(steps.room(r.world.Size))
}

// ensureComm makes the layout's communicator, unless there is one of the same ranks in the same order.
func (r *Runner) ensureComm(layout Layout) error {
	layout = layout.simplestOn(r.world.Size)
	if _, isMade := r.comms[layout]; isMade || layout == World {
		return nil
	}
	member := layout.membershipOf(r.world.Rank, r.world.Size)
	comm, err := r.join(fmt.Sprintf("verify/%s/%d", layout, member.color), member)
	if err != nil {
		return err
	}
	r.comms[layout] = comm
	return nil
}

func (r *Runner) join(name string, member membership) (ccl.Comm, error) {
	if r.KeptComm != nil {
		return r.KeptComm(name, member.rank, member.size)
	}
	return ccl.Join(r.rank.Context(), r.device, r.rank.Store(), name, member.rank, member.size)
}

// ensureStream makes the stream with the number, unless there is one.
func (r *Runner) ensureStream(number int) error {
	if _, isMade := r.streams[number]; isMade || number == 0 {
		return nil
	}
	stream, err := r.device.NewStream()
	if err != nil {
		return err
	}
	r.streams[number] = stream
	return nil
}

// comm returns a communicator that has been made.
func (r *Runner) comm(layout Layout) ccl.Comm {
	if layout == World {
		return r.world
	}
	return r.comms[layout.simplestOn(r.world.Size)]
}

// stream returns a stream that has been made.
func (r *Runner) stream(number int) ccl.Stream {
	if number == 0 {
		return r.rank.Stream()
	}
	return r.streams[number]
}

// place lays the batch out for this rank, with the library's known defects allowed for.
func (r *Runner) place(steps Program) (*placedBatch, error) {
	defects := make([]ccl.Defect, len(steps))
	for i, s := range steps {
		defect, err := r.defectOf(s)
		if err != nil {
			return nil, err
		}
		defects[i] = defect
	}
	return r.placer.place(steps, defects)
}

// perform fills the arena, makes the calls, waits for them, and checks the arena.
func (r *Runner) perform(batch *placedBatch) (inspection, error) {
	if err := r.memory.fill(r.arena, batch.before); err != nil {
		return inspection{}, batch.failed(err)
	}
	if err := r.issue(batch); err != nil {
		return inspection{}, err
	}
	if err := r.syncStreams(batch); err != nil {
		return inspection{}, batch.failed(err)
	}
	found, err := r.inspect(r.arena, batch.after)
	if err != nil {
		return inspection{}, batch.failed(err)
	}
	return found, nil
}
