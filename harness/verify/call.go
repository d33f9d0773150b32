package verify

import (
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/cover"
	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
	"github.com/allcheck/allcheck/internal/ranklist"
)

// placedCall is a step as one rank makes it, with its data and the places of its buffers.
type placedCall struct {
	Step
	// index is its place in its batch. replay is that of [dataRound].
	index, replay int
	member        membership
	data          *oracle.Data
	// call has its buffers' offsets in the arena and their sizes, but no handles.
	call ccl.Call
	// outputRegion is where its output goes, and output is what that must hold. The latter is empty if this rank receives nothing.
	outputRegion *region
	output       image
	// scalarOffset is where in the arena its scalar is, if it has one on the device.
	scalarOffset int
	// isAbsent means that this rank's process has no part in it. Its buffers must then stay as they are.
	isAbsent bool
	// isChained means that its input is an earlier call's output.
	isChained bool
	// overwritesInput means that its output replaces an earlier call's input.
	overwritesInput bool
	// switchReduction is the call that suits a switch and whose result its output holds, if any: itself, or one that it is chained to.
	switchReduction *placedCall
	// defect is what the library is known to do to it on this rank.
	defect ccl.Defect
}

// blockSource is where a block of a call's output comes from.
type blockSource struct {
	// rank is the one in the communicator whose input it is. It means nothing if the call reduces.
	rank int
	// first is the index in that input, or in the reduction, of the block's first element.
	first int
}

func (c *placedCall) sourceOf(block int) blockSource {
	from := blockSource{rank: c.call.Root}
	switch {
	case cover.HasOutputBlocks(c.Kind):
		from.rank = block
	case c.Kind == ccl.Send:
		from.rank = (c.member.rank + c.member.size - c.call.Root) % c.member.size
	}
	if cover.HasInputBlocks(c.Kind) {
		from.first = c.member.rank * c.Count
	}
	return from
}

// expectedBlock returns the block from that source, for a call that is not chained.
func (c *placedCall) expectedBlock(from blockSource) *oracle.Tile {
	if c.Kind.Reduces() {
		return c.data.Results(from.first, c.Count)
	}
	return c.data.Inputs(from.rank, from.first, c.Count)
}

// inputBlocks and outputBlocks count the blocks in each buffer. An empty call has none.
func (c *placedCall) inputBlocks() int  { return c.call.Send.Size / max(c.blockSize(), 1) }
func (c *placedCall) outputBlocks() int { return c.call.Recv.Size / max(c.blockSize(), 1) }

// isMade reports whether this rank gives the call to the device.
func (c *placedCall) isMade() bool { return !c.isAbsent && !c.defect.Refused }

// receives reports whether the call writes this rank's output.
func (c *placedCall) receives() bool {
	return c.isMade() && (c.givesAllRanksOutput() || c.member.rank == c.call.Root)
}

// outputOffset returns the offset in the arena of the output's element with the index.
func (c *placedCall) outputOffset(index int) int { return c.call.Recv.Offset + index*c.DType.Size() }

// String gives "all-reduce(sum, float32 x 4097) on 4 ranks, in place, misaligned".
func (c *placedCall) String() string {
	text := c.call.String()
	if c.Kind == ccl.Send {
		text = fmt.Sprintf("send and recv(%s x %d, %s on)", c.DType, c.Count, counted(c.call.Root, "place"))
	}
	text += " on " + ranklist.Count(c.member.size)
	if c.isInPlace() {
		text += ", in place"
	}
	if c.SendOffset != 0 || c.RecvOffset != 0 && !c.isInPlace() {
		text += ", misaligned"
	}
	if c.Values != Exact {
		text += fmt.Sprintf(", %s values", c.Values)
	}
	if c.Comm != World {
		text += fmt.Sprintf(", communicator %q", c.Comm)
	}
	for _, w := range c.Mode.ways() {
		text += ", " + w.phrase
		if w.mode == InGraph {
			text += fmt.Sprintf(" (replay %d)", c.replay)
		}
	}
	return text
}

// counted gives "1 byte" or "2 bytes".
func counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
