package verify

import (
	"context"
	"errors"
	"math"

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
	// arenaAt is the location that it was asked for at.
	arenaAt    ccl.Location
	registered registrations
	// tooLarge is the least size that some rank could not allocate.
	tooLarge int

	// comms and streams are those that the programs have needed, besides the rank's own.
	comms   map[commKey]ccl.Comm
	streams map[int]ccl.Stream
	// guest is nil unless this process holds a second rank.
	guest *guest
	// recent are the last calls that had an output, in case a later call gives that again.
	recent []*placedCall
	// agreements counts the calls of [Runner.agree].
	agreements int
	// sharedIDs counts those of [Runner.shareID].
	sharedIDs int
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
	r := &Runner{
		rank:     rank,
		device:   device,
		extras:   device.Extras(),
		world:    world,
		timing:   timing.Default().Verify,
		placer:   placer{rank: world.Rank, ranks: world.Size, seed: uint64(seed), guards: guards},
		host:     host,
		tooLarge: math.MaxInt,
		comms:    map[commKey]ccl.Comm{},
		streams:  map[int]ccl.Stream{},
	}
	r.memory = r.newMemoryChecker()
	return r
}

// Close releases the memory, streams and communicators that the programs have needed, but for those that are kept.
// Closing twice does no harm.
func (r *Runner) Close() error {
	arenaErr := r.freeArena()
	commsErr := r.destroyComms(func(commKey) bool { return true })
	failures := []error{arenaErr, commsErr}
	for _, stream := range r.streams {
		failures = append(failures, r.device.DestroyStream(stream))
	}
	clear(r.streams)
	return errors.Join(failures...)
}

// Run makes the program's calls, and returns an [ErrWrong] for the first that is wrong on this rank.
//
// The ranks are still in step after an [ErrWrong], and after an [ErrNotChecked] or a [ccl.ErrOutOfMemory] for the
// program's buffers, or a [ccl.ErrUnsupported] for its mode, which all ranks get alike. After any other error they are not.
func (r *Runner) Run(p Program) error {
	var wrong firstWrong
	for _, batch := range p.batches() {
		if err := wrong.keep(r.runBatch(batch)); err != nil {
			return err
		}
	}
	return wrong.err
}
