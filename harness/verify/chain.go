package verify

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
)

// A chained step takes another's output as its input, so its result has no closed form. To find that, each rank follows
// every rank's memory through the batch. The work grows with the square of the ranks, and needs whole buffers on the host.
const (
	maxChainedRanks = 32
	maxChainedBytes = 1 << 20
)

// mayFeed reports whether a later step may read what the step with the index writes, so that it must be followed on every rank.
// Either that step names this one, or this one works in place on an output that others may name.
func (p Program) mayFeed(index int) bool {
	s := p[index]
	mayReplaceSource := s.From != 0 && s.isInPlace()
	return slices.ContainsFunc(p[index+1:], func(later Step) bool {
		return later.From != 0 && (later.From == s.ID || mayReplaceSource)
	})
}

// linkedCalls returns the earlier calls that the From and the Onto of the step with the index name.
// Either is nil if the step cannot use it. All ranks decide alike.
func (b *placedBatch) linkedCalls(steps Program, index int) (source, target *placedCall) {
	s := steps[index]
	// On one stream, and in a group of its own, it can race with no call.
	sharesGroup := s.Grouped || index+1 < len(steps) && steps[index+1].Grouped
	if sharesGroup || s.Comm == Halves {
		return nil, nil
	}
	if c := b.linkableCall(s, s.From); c != nil && c.canFeed(s, b.ranks) {
		source = c
	}
	if c := b.linkableCall(s, s.Onto); c != nil && c.canBeOverwrittenBy(s, b.ranks) {
		target = c
	}
	return source, target
}

// linkableCall returns the first call with the ID that all ranks make on the step's stream and with its dtype, or nil.
func (b *placedBatch) linkableCall(s Step, id int) *placedCall {
	if id == 0 {
		return nil
	}
	for _, c := range b.calls {
		if c.ID == id && c.Stream == s.Stream && c.DType == s.DType && c.Comm != Halves {
			return c
		}
	}
	return nil
}

// canFeed reports whether the call's output can be the step's input: every rank has enough of it, and its every bit is known.
func (c *placedCall) canFeed(s Step, ranks int) bool {
	reducesFloats := c.Kind.Reduces() && c.DType.IsFloat()
	isKnown := !reducesFloats || c.Values == Exact && c.Op != ccl.Avg
	needed, _ := s.bufferSizes(ranks)
	fits := needed <= c.call.Recv.Size && needed <= maxChainedBytes
	return isKnown && fits && c.givesAllRanksOutput() && !c.overwritesInput && s.canBeChained(ranks)
}

// canBeOverwrittenBy reports whether the call has an input of its own that can hold the step's output.
func (c *placedCall) canBeOverwrittenBy(s Step, ranks int) bool {
	_, needed := s.bufferSizes(ranks)
	return !c.isInPlace() && !c.isChained && !s.isInPlace() && needed <= c.call.Send.Size
}

// canBeChained reports whether the step's result can be worked out for any input.
func (s Step) canBeChained(ranks int) bool {
	reducesFloats := s.Kind.Reduces() && s.DType.IsFloat()
	hasBlocksInPlace := s.isInPlace() && s.Blocks(ranks) > 1
	return ranks <= maxChainedRanks && !reducesFloats && !hasBlocksInPlace
}

// chainedInputs returns what each rank's input holds as the call with the index starts, by rank in the world.
// It returns nil if that call is not chained.
func chainedInputs(batches []*placedBatch, index int) [][]byte {
	var inputs [][]byte
	for _, b := range batches {
		c := b.calls[index]
		if !c.isChained {
			continue
		}
		content := make([]byte, c.call.Send.Size)
		b.after.render(content, c.call.Send.Offset)
		inputs = append(inputs, content)
	}
	return inputs
}

// chainedBlock returns the block from that source, given the call's [chainedInputs].
func (c *placedCall) chainedBlock(from blockSource, inputs [][]byte) *oracle.Tile {
	blockOf := func(worldRank int) []byte {
		return inputs[worldRank][from.first*c.DType.Size():][:c.blockSize()]
	}
	if !c.Kind.Reduces() {
		return oracle.TileOf(c.DType, blockOf(c.member.worldRank(from.rank)))
	}
	blocks := make([][]byte, len(inputs))
	for worldRank := range blocks {
		blocks[worldRank] = blockOf(worldRank)
	}
	return oracle.ReduceIntegers(c.DType, c.Op, blocks)
}
