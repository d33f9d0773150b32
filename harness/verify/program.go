package verify

import (
	"slices"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/cover"
	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
)

// Step is one call that every rank makes, with data of its own.
type Step struct {
	// ID varies the data, and lets later steps refer to this one.
	ID int
	// Kind is a collective, or Send for a grouped send and recv by which each rank passes its input Root places on.
	Kind  ccl.Kind
	DType ccl.DType
	Op    ccl.Op
	Count int
	// Root is taken modulo the number of ranks, so that a step runs on any.
	Root   int
	Values Values
	// InPlace is ignored for a kind that has no such form.
	InPlace bool
	// SendOffset and RecvOffset put the buffers so many elements past an aligned address. In place, only the first counts.
	SendOffset, RecvOffset int

	Comm Layout
	// Stream 0 is the rank's own. The runner makes the others.
	Stream int
	// Grouped puts the call in the same group as the step before.
	Grouped bool
	// Sync has the ranks wait after the call, and check all so far. The next steps use the same memory again.
	// Free does the same, but they get a new allocation.
	Sync, Free bool
	// Delay holds LateRank back before the call.
	Delay    time.Duration
	LateRank int
	// From is the ID of a step whose output is this one's input, and Onto of one whose input this one's output
	// replaces, with no sync between. Either is ignored where the result would then be a race, or not exact.
	From, Onto int

	// Mode is how the library is called, if not plainly.
	Mode Mode
}

// Kinds lists what a step can be.
func Kinds() []ccl.Kind { return cover.Kinds() }

// Needs returns what a device must declare to take the step.
func (s Step) Needs() []ccl.Capability { return append(s.asCase().Needs(), s.Mode.Needs()...) }

// Blocks returns how many times Count the larger of a step's buffers holds, on so many ranks.
func (s Step) Blocks(ranks int) int { return cover.Blocks(s.Kind, ranks) }

// blockSize returns the bytes in Count elements.
func (s Step) blockSize() int { return s.Count * s.DType.Size() }

// bufferSizes returns the bytes in the input and the output, on a rank that uses both.
func (s Step) bufferSizes(ranks int) (send, recv int) {
	send = s.blockSize()
	recv = s.blockSize()
	if cover.HasInputBlocks(s.Kind) {
		send *= ranks
	}
	if cover.HasOutputBlocks(s.Kind) {
		recv *= ranks
	}
	return send, recv
}

func (s Step) isInPlace() bool { return s.InPlace && cover.HasInPlaceForm(s.Kind) }

func (s Step) givesAllRanksOutput() bool { return s.Kind != ccl.Reduce && s.Kind != ccl.Gather }

func (s Step) endsBatch() bool { return s.Sync || s.Free }

// rounds reports whether the result may depend on the order of the reduction.
func (s Step) rounds() bool {
	return s.Kind.Reduces() && s.Values == Inexact && oracle.Inexact.Suits(s.DType, s.Op)
}

// overflows reports whether the result is right only if the reduction saturates.
func (s Step) overflows() bool {
	return s.Kind.Reduces() && s.Values == Overflowing && oracle.Overflowing.Suits(s.DType, s.Op)
}

// membershipOf returns a rank's place in the step's communicator. A rank that a shrink leaves out is given that of the one before.
func (s Step) membershipOf(worldRank, worldSize int) membership {
	if s.Mode.has(Shrunk) {
		return shrunk.membershipOf(worldRank, worldSize)
	}
	return s.Comm.membershipOf(worldRank, worldSize)
}

// countFrom returns how many elements a rank of the communicator sends in an uneven transfer. One in four sends none.
func (s Step) countFrom(rank int) int {
	random := oracle.Mix(oracle.Mix(uint64(s.ID), s.Count), rank)
	if random%4 == 0 || s.Count == 0 {
		return 0
	}
	return 1 + int(oracle.Below(uint64(s.Count), random))
}

// callAs returns the step's call as that member of its communicator makes it, with no buffers and no handles.
func (s Step) callAs(member membership) ccl.Call {
	return ccl.Call{
		Kind:  s.Kind,
		DType: s.DType,
		Op:    s.Op,
		Count: s.Count,
		Root:  s.Root % member.size,
		Comm:  ccl.Comm{Rank: member.rank, Size: member.size},
	}
}

// Program is steps in order. Those between two syncs are a batch, and are all in flight at once.
type Program []Step

// Repeat returns the program so many times, each with other data. The first is the program as it is.
func (p Program) Repeat(times int) []Program {
	const idsApart = 1 << 20
	programs := make([]Program, times)
	for round := range programs {
		programs[round] = p.renumbered(round * idsApart)
	}
	return programs
}

// renumbered returns a copy in which every ID, and every reference to one, is higher by the shift.
func (p Program) renumbered(shift int) Program {
	steps := slices.Clone(p)
	for i := range steps {
		s := &steps[i]
		s.ID += shift
		if s.From != 0 {
			s.From += shift
		}
		if s.Onto != 0 {
			s.Onto += shift
		}
	}
	return steps
}

// batches cuts the program after each sync.
func (p Program) batches() []Program {
	var batches []Program
	start := 0
	for i, s := range p {
		if s.endsBatch() || i == len(p)-1 {
			batches = append(batches, p[start:i+1])
			start = i + 1
		}
	}
	return batches
}

// checkJudgeable returns an [ErrNotChecked] if some step cannot be judged in a world of so many ranks.
// Every rank gets the same answer, whichever half it is in.
func (p Program) checkJudgeable(ranks int) error {
	for _, s := range p {
		if !s.Kind.Reduces() || s.Op != ccl.Avg { // only an average can be too coarse
			continue
		}
		for rank := range min(ranks, 2) { // one of each half
			size := s.membershipOf(rank, ranks).size
			if _, err := oracle.New(s.DType, s.Op, oracle.Values(s.Values), size, 0); err != nil {
				return err
			}
		}
	}
	return nil
}
