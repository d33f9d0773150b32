package verify

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
)

const unknownOrigin = -1

// originOf returns [WrongStep.From] for the call's damaged regions, of which there is at least one.
func (c *placedCall) originOf(damaged map[*region]*damage) int {
	d := damaged[c.outputRegion]
	if d == nil || len(damaged) > 1 {
		return c.member.rank
	}
	if c.Kind.Reduces() {
		return c.flippedFactor(d)
	}
	block := d.samples[0].Index / c.Count
	if d.last/c.Count != block {
		return unknownOrigin
	}
	return c.sourceOf(block).rank
}

// flippedFactor returns the one rank whose input explains every wrong element of a product, if it had a bit flipped on its way in.
//
// A flipped bit changes a sum by the same amount whichever rank it was on. It changes a product by a ratio that only that rank's factor has.
func (c *placedCall) flippedFactor(d *damage) int {
	if c.Op != ccl.Prod || c.DType != ccl.Uint64 && c.DType != ccl.Int64 {
		return unknownOrigin
	}
	first := c.sourceOf(0).first
	origin := unknownOrigin
	for rank := range c.member.size {
		explains := func(sample oracle.Mismatch) bool {
			return isFlipOfFactor(sample, c.data.Input(rank, first+sample.Index))
		}
		if !d.all(explains) {
			continue
		}
		if origin != unknownOrigin {
			return unknownOrigin
		}
		origin = rank
	}
	return origin
}

// isFlipOfFactor reports whether the product is what it would be with one bit of the factor flipped.
func isFlipOfFactor(product oracle.Mismatch, factor uint64) bool {
	// A flip changes only the product's bits from there up. With fewer than 16 of those, another rank's factor could fit by accident.
	const tellingBits = 64 - 16
	for bit := range tellingBits {
		if product.Got*factor == product.Want.Low*(factor^1<<bit) {
			return true
		}
	}
	return false
}
