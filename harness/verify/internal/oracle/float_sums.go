package oracle

import (
	"math"
	"math/bits"
)

// newFloatSum returns the recipe for a sum or an average of floats, which is an exact one wherever that is wanted and
// possible. It returns nil if the reduction cannot be judged.
func newFloatSum(f *Format, ranks int, isAverage, inexact bool) recipe {
	divisor := 1
	if isAverage {
		divisor = ranks
	}
	halvings := bits.Len(uint(divisor)) - 1
	scales := exponentRange{least: f.minExponent + halvings, most: f.maxExponent - f.digits}
	dividesExactly := divisor == 1<<halvings && -halvings >= f.minExponent
	if inexact || !dividesExactly || scales.least > scales.most {
		return newRoundedSum(f, ranks, divisor, inexact)
	}
	countable := 1 << f.digits
	contributors := min(ranks, countable/3)
	return &exactSum{
		format:       f,
		contributors: contributors,
		spread:       uint64(countable/contributors-1) / 2,
		scales:       scales,
		halvings:     halvings,
	}
}

// exponentRange is the powers of two by which a column may be scaled, both ends included.
type exponentRange struct{ least, most int }

// of returns the column's exponent.
func (r exponentRange) of(c column) int {
	return r.least + int(Below(uint64(r.most-r.least+1), c.shared(0)))
}

// rise returns the difference between two members of the column's sequence, each taken as a number from 0 to spread.
// The rises from each member to the next add up to the rise from the first to the last.
func (c column) rise(from, to int, spread uint64) int64 {
	return int64(Below(spread+1, c.term(to)) - Below(spread+1, c.term(from)))
}

// exactSum gives the contributors odd numbers, at a shared scale, whose magnitudes add up to no more than the
// dtype can count. So every partial sum is exact, in any order, and also if each input is first halved a few times.
type exactSum struct {
	format       *Format
	contributors int
	spread       uint64
	scales       exponentRange
	// halvings is how often an average halves the sum.
	halvings int
}

// partialSum adds up the contributors from one position to just before another, unscaled.
func (s *exactSum) partialSum(c column, from, to int) int64 {
	return 2*c.rise(from, to, s.spread) + int64(to-from)*c.sign()
}

func (s *exactSum) input(c column, rank int) uint64 {
	position := c.position(rank, s.contributors)
	if position >= s.contributors {
		return 0
	}
	return s.format.scaled(s.partialSum(c, position, position+1), s.scales.of(c))
}

func (s *exactSum) result(c column) Interval {
	return exactly(s.format.scaled(s.partialSum(c, 0, s.contributors), s.scales.of(c)-s.halvings))
}

// roundedSum gives the contributors numbers with all their digits, of one sign, and within a factor of two.
// Its result has an error bound.
type roundedSum struct {
	format       *Format
	contributors int
	divisor      int
	scales       exponentRange
	bound        errorBound
}

// newRoundedSum takes as many contributors as leave the bound useful. It returns nil if not even one does.
func newRoundedSum(f *Format, ranks, divisor int, inexact bool) recipe {
	contributors := mostContributors(ranks, func(contributors int) bool {
		sum := roundedSumOf(f, contributors, divisor)
		smallestShare := math.Ldexp(1, f.digits-1+sum.scales.least) / float64(divisor)
		absoluteInShares := sum.bound.absolute / smallestShare
		if inexact {
			return sum.bound.relative+absoluteInShares/float64(contributors) <= maxRelativeError
		}
		// A missing share must show, even if it is the smallest and all the others are twice as large.
		return 2*(sum.bound.relative*float64(2*contributors-1)+absoluteInShares) < 1
	})
	if contributors == 0 {
		return nil
	}
	sum := roundedSumOf(f, contributors, divisor)
	return &sum
}

func roundedSumOf(f *Format, contributors, divisor int) roundedSum {
	// The sum must be finite. The shares should be normal, and where they cannot be the bound allows for that.
	most := f.maxExponent - f.digits - bits.Len(uint(contributors-1))
	least := min(f.minExponent-f.digits+2+bits.Len(uint(divisor)), most)
	roundings := contributors - 1
	if divisor > 1 {
		roundings++
	}
	return roundedSum{
		format:       f,
		contributors: contributors,
		divisor:      divisor,
		scales:       exponentRange{least: least, most: most},
		bound:        boundOf(f, roundings, divisor),
	}
}

// An unscaled input is within spread of middle, so it has exactly as many digits as the format.
func (s *roundedSum) spread() uint64 { return 1 << (s.format.digits - 2) }
func (s *roundedSum) middle() int64  { return 3 << (s.format.digits - 2) }

func (s *roundedSum) input(c column, rank int) uint64 {
	position := c.position(rank, s.contributors)
	if position >= s.contributors {
		return 0
	}
	magnitude := s.middle() + c.rise(position, position+1, s.spread())
	return s.format.scaled(c.sign()*magnitude, s.scales.of(c))
}

func (s *roundedSum) result(c column) Interval {
	magnitude := float64(s.contributors)*float64(s.middle()) + float64(c.rise(0, s.contributors, s.spread()))
	unscaled := float64(c.sign()) * magnitude / float64(s.divisor)
	return s.bound.around(s.format, scaleByPowerOfTwo(unscaled, s.scales.of(c)))
}
