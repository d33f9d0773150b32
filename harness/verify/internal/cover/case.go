// Package cover chooses cases: the single calls that are made on known data.
//
// [Plan.Matrix] covers the combinations of kind, dtype, op, size and the rest systematically, and a [Sampler] draws
// cases at random. Both follow from the plan alone, so every rank chooses the same, and a seed replays them.
package cover

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
)

// Case is one call that every rank makes. Its fields are those of the exported verify.Step that concern a single call.
type Case struct {
	// ID varies the data. It differs among the cases of one matrix, or of one sampler.
	ID int
	// Kind is a collective, or Send for a send and a recv by which each rank passes its input Root places on.
	Kind    ccl.Kind
	DType   ccl.DType
	Op      ccl.Op
	Count   int
	Root    int
	Values  oracle.Values
	InPlace bool
	// SendOffset and RecvOffset put the buffers so many elements past an aligned address.
	SendOffset, RecvOffset int
}

// Plan says what cases to choose among.
type Plan struct {
	Ranks int
	// Full asks for larger sizes and more combinations.
	Full bool
	Seed int64
	// Supports reports whether every rank's device declares all the capabilities.
	Supports func(...ccl.Capability) bool
}

// Needs returns what a device must declare to take the case.
func (c Case) Needs() []ccl.Capability {
	switch {
	case c.Kind.Reduces():
		return []ccl.Capability{c.Kind, c.DType, ccl.Reduction{DType: c.DType, Op: c.Op}}
	case c.Kind == ccl.Send:
		return []ccl.Capability{ccl.Send, ccl.Recv, c.DType}
	default:
		return []ccl.Capability{c.Kind, c.DType}
	}
}

// Kinds lists what a case can be.
func Kinds() []ccl.Kind { return ccl.Kinds()[:ccl.Recv] }

// HasInputBlocks reports whether a call's input has a block for each rank.
func HasInputBlocks(kind ccl.Kind) bool {
	return kind == ccl.ReduceScatter || kind == ccl.Scatter || kind == ccl.AllToAll
}

// HasOutputBlocks reports whether a call's output has a block from each rank.
func HasOutputBlocks(kind ccl.Kind) bool {
	return kind == ccl.AllGather || kind == ccl.Gather || kind == ccl.AllToAll
}

// HasInPlaceForm reports whether a call's input and output may share memory.
func HasInPlaceForm(kind ccl.Kind) bool { return kind != ccl.AllToAll && kind != ccl.Send }

// Blocks returns how many times its count the larger of a call's buffers holds, on so many ranks.
func Blocks(kind ccl.Kind, ranks int) int {
	if HasInputBlocks(kind) || HasOutputBlocks(kind) {
		return ranks
	}
	return 1
}
