package verify

import (
	"fmt"
	"slices"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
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
	Root    int
	Values  Values
	InPlace bool
	// SendOffset and RecvOffset put the buffers so many elements past an aligned address. In place, only the first counts.
	SendOffset, RecvOffset int

	Comm Layout
	// Stream 0 is the rank's own.
	Stream int
	// Grouped puts the call in the same group as the step before.
	Grouped bool
	// Sync has the ranks wait after the call, and check all so far. The next steps use the same memory again or, with Free, a new allocation.
	Sync, Free bool
	// Delay holds LateRank back before the call.
	Delay    time.Duration
	LateRank int
	// From is the ID of a step whose output is this one's input, and Onto of one whose input this one's output
	// replaces, with no sync between. Either is ignored where the result would then be a race, or not exact.
	From, Onto int
}

// Program is steps in order. Those between two syncs are all in flight at once.
type Program []Step

// Layout is a communicator, by how the world's ranks are placed in it.
type Layout uint8

// The layouts.
const (
	World Layout = iota
	// Twin is another communicator of all ranks, in the same order.
	Twin
	// Rotated starts at the world's rank 1, so that ranks and devices are in different orders.
	Rotated
	Reversed
	// Halves is two communicators side by side, of the even and the odd ranks.
	Halves
)

var layoutNames = []string{"world", "twin", "rotated", "reversed", "halves"}

func (l Layout) String() string { return layoutNames[l] }

// simplestOn returns the first layout, other than the world itself, that places so many ranks as this one does.
func (l Layout) simplestOn(ranks int) Layout {
	switch {
	case l != World && ranks == 1:
		return Twin
	case l == Reversed && ranks == 2:
		return Rotated
	default:
		return l
	}
}

// group is the communicator of some layout that one rank is in.
type group struct {
	layout            Layout
	color, rank, size int
}

func (l Layout) groupOf(worldRank, worldSize int) group {
	g := group{layout: l, rank: worldRank, size: worldSize}
	switch l {
	case Rotated:
		g.rank = (worldRank + worldSize - 1) % worldSize
	case Reversed:
		g.rank = worldSize - 1 - worldRank
	case Halves:
		g.color, g.rank = worldRank%2, worldRank/2
		g.size = (worldSize + 1 - g.color) / 2
	}
	return g
}

func (g group) worldRank(rank int) int {
	switch g.layout {
	case Rotated:
		return (rank + 1) % g.size
	case Reversed:
		return g.size - 1 - rank
	case Halves:
		return 2*rank + g.color
	default:
		return rank
	}
}

// Kinds lists what a step can be.
func Kinds() []ccl.Kind { return ccl.Kinds()[:ccl.Recv] }

// Needs returns what a device must declare to take the step.
func (s Step) Needs() []ccl.Capability {
	switch {
	case s.Kind.Reduces():
		return []ccl.Capability{s.Kind, s.DType, ccl.Reduction{DType: s.DType, Op: s.Op}}
	case s.Kind == ccl.Send:
		return []ccl.Capability{ccl.Send, ccl.Recv, s.DType}
	default:
		return []ccl.Capability{s.Kind, s.DType}
	}
}

func hasInputBlocks(kind ccl.Kind) bool {
	return kind == ccl.ReduceScatter || kind == ccl.Scatter || kind == ccl.AllToAll
}

func hasOutputBlocks(kind ccl.Kind) bool {
	return kind == ccl.AllGather || kind == ccl.Gather || kind == ccl.AllToAll
}

func hasInPlaceForm(kind ccl.Kind) bool { return kind != ccl.AllToAll && kind != ccl.Send }

// Blocks is how many times Count the larger of a step's buffers holds, on so many ranks.
func (s Step) Blocks(ranks int) int {
	if hasInputBlocks(s.Kind) || hasOutputBlocks(s.Kind) {
		return ranks
	}
	return 1
}

// sizes are those of the buffers on a rank that uses both.
func (s Step) sizes(ranks int) (send, recv int) {
	send, recv = s.Count*s.DType.Size(), s.Count*s.DType.Size()
	if hasInputBlocks(s.Kind) {
		send *= ranks
	}
	if hasOutputBlocks(s.Kind) {
		recv *= ranks
	}
	return send, recv
}

func (s Step) isInPlace() bool { return s.InPlace && hasInPlaceForm(s.Kind) }

// rounds reports whether the result may depend on the order of the reduction.
func (s Step) rounds() bool {
	return s.Kind.Reduces() && s.Values == Inexact && s.Values.suits(s.DType, s.Op)
}

func (s Step) overflows() bool {
	return s.Kind.Reduces() && s.Values == Overflowing && s.Values.suits(s.DType, s.Op)
}

// batches cuts the program after each sync.
func (p Program) batches() (batches []Program) {
	for len(p) > 0 {
		length := slices.IndexFunc(p, func(s Step) bool { return s.Sync || s.Free }) + 1
		if length == 0 {
			length = len(p)
		}
		batches, p = append(batches, p[:length]), p[length:]
	}
	return batches
}

// circumstances lists, for a message, what the call's own description leaves out.
func (s Step) circumstances() (text string) {
	for _, c := range []struct {
		holds bool
		text  string
	}{
		{s.isInPlace(), "in place"},
		{s.SendOffset != 0 || s.RecvOffset != 0 && !s.isInPlace(), "misaligned"},
		{s.Values != Exact, s.Values.String() + " values"},
		{s.Comm != World, fmt.Sprintf("communicator %q", s.Comm)},
	} {
		if c.holds {
			text += ", " + c.text
		}
	}
	return text
}
