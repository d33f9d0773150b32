package verify

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
	"github.com/allcheck/allcheck/internal/ranklist"
)

// A pattern is a guess at the cause of some damage, in words. It is given only if it explains every sample.
// Each function here returns "" if it finds none.

// outputPattern finds the most telling pattern in a call's output, given what memory held before the batch,
// and the calls that came earlier, the latest last.
func (d *damage) outputPattern(c *placedCall, before image, earlier []*placedCall) string {
	if d.all(func(sample oracle.Mismatch) bool { return c.isUnwritten(sample, before) }) {
		return "never written"
	}
	if pattern := d.stalePattern(earlier); pattern != "" {
		return pattern
	}
	if c.isChained { // its data says nothing about its inputs
		return d.bitPattern()
	}
	if pattern := d.blockPattern(c); pattern != "" {
		return pattern
	}
	if c.Kind.Reduces() {
		if pattern := d.sharePattern(c.data, c.sourceOf(0).first, c.member); pattern != "" {
			return pattern
		}
	}
	return d.bitPattern()
}

// isUnwritten reports whether an element of the output still holds what it did before the batch.
func (c *placedCall) isUnwritten(sample oracle.Mismatch, before image) bool {
	return sample.Got == before.element(c.outputOffset(sample.Index), c.DType.Size())
}

// isTelling reports whether the samples have enough bits for a match among so many guesses to be no accident.
func (d *damage) isTelling(guesses int) bool {
	const margin = 12 // an accident then happens once in 4,096 times
	return 8*d.format.Size()*len(d.samples) >= bits.Len(uint(guesses))+margin
}

// stalePattern looks for the wrong elements at the same places in the outputs of earlier calls.
func (d *damage) stalePattern(earlier []*placedCall) string {
	if !d.isTelling(len(earlier)) {
		return ""
	}
	size := d.format.Size()
	for _, other := range slices.Backward(earlier) {
		isStale := d.all(func(sample oracle.Mismatch) bool {
			offset := sample.Index * size
			// Where the earlier output was shorter, only the bytes that it had can be stale.
			shared := min(other.output.size()-offset, size)
			if shared <= 0 {
				return false
			}
			sharedBits := uint64(1)<<(8*shared) - 1
			return sample.Got&sharedBits == other.output.element(other.call.Recv.Offset+offset, shared)
		})
		if isStale {
			return "stale data from the earlier " + other.call.String()
		}
	}
	return ""
}

// blockPattern looks for the first wrong block's content among what was meant for other places.
func (d *damage) blockPattern(c *placedCall) string {
	block := d.samples[0].Index / c.Count
	inBlock := d.samplesOfBlock(block, c.Count)
	if !inBlock.isTelling(2 * c.member.size) {
		return ""
	}
	right := c.sourceOf(block)
	comesFrom := func(from blockSource) bool {
		return from != right && inBlock.all(func(sample oracle.Mismatch) bool {
			index := from.first + sample.Index
			if c.Kind.Reduces() {
				return d.format.Holds(c.data.Expected(index), sample.Got)
			}
			return sample.Got == c.data.Input(from.rank, index)
		})
	}
	for other := range c.member.size {
		who := ranklist.Format(c.member.worldRank(other))
		if !c.Kind.Reduces() && comesFrom(blockSource{rank: other, first: right.first}) {
			if c.outputBlocks() == 1 {
				return "it is the input of " + who
			}
			return fmt.Sprintf("blocks in the wrong order (block %d is the one from %s)", block, who)
		}
		if c.inputBlocks() > 1 && comesFrom(blockSource{rank: right.rank, first: other * c.Count}) {
			return fmt.Sprintf("blocks in the wrong order (block %d was meant for %s)", block, who)
		}
	}
	return ""
}

// samplesOfBlock returns only the samples in one block of count elements, by their indices in that.
func (d *damage) samplesOfBlock(block, count int) *damage {
	inBlock := &damage{format: d.format}
	for _, sample := range d.samples {
		if sample.Index/count == block {
			sample.Index %= count
			inBlock.samples = append(inBlock.samples, sample)
		}
	}
	return inBlock
}

var shareErrorFormats = [...]string{
	oracle.Missing: "the share of %s is missing",
	oracle.Doubled: "the share of %s is counted twice",
	oracle.Alone:   "it is the input of %s alone",
}

// sharePattern tries each rank's share left out, doubled, or taken alone, and names a rank only if no other fits too.
// The damaged buffer holds the data's result from the element with index first, on the member's communicator.
func (d *damage) sharePattern(data *oracle.Data, first int, member membership) string {
	if data.Ranks() == 1 || !d.isTelling(len(shareErrorFormats)*data.Ranks()) {
		return ""
	}
	isRuledOut := make([][len(shareErrorFormats)]bool, data.Ranks())
	for _, sample := range d.samples {
		for rank, results := range data.WrongResultsAt(first + sample.Index) {
			for guess, result := range results {
				if !d.format.Holds(result, sample.Got) {
					isRuledOut[rank][guess] = true
				}
			}
		}
	}
	for guess, format := range shareErrorFormats {
		var suspects []int
		for rank := range isRuledOut {
			if !isRuledOut[rank][guess] {
				suspects = append(suspects, member.worldRank(rank))
			}
		}
		if len(suspects) == 1 {
			return fmt.Sprintf(format, ranklist.Format(suspects[0]))
		}
	}
	return ""
}

// bitPattern finds the patterns that need no knowledge of the call.
func (d *damage) bitPattern() string {
	flipped := func(sample oracle.Mismatch) uint64 { return sample.Got ^ sample.Want.Low }
	firstFlipped := flipped(d.samples[0])
	hasOneFlip := func(sample oracle.Mismatch) bool {
		return sample.Want.IsExact() && bits.OnesCount64(flipped(sample)) == 1
	}
	hasSameFlip := func(sample oracle.Mismatch) bool { return hasOneFlip(sample) && flipped(sample) == firstFlipped }
	switch {
	case d.all(hasSameFlip):
		return fmt.Sprintf("bit %d flipped", bits.TrailingZeros64(firstFlipped))
	case d.all(hasOneFlip):
		return "one bit flipped in each"
	case d.count > 1 && d.all(func(sample oracle.Mismatch) bool { return sample.Got == 0 }):
		return "all zero"
	case d.all(func(sample oracle.Mismatch) bool { return d.format.IsNaN(sample.Got) }):
		return "NaN"
	default:
		return ""
	}
}
