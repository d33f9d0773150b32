package oracle

// The sums and products of integers telescope: each rank holds the difference, or the ratio, of two neighbours in the
// column's random sequence, so the result needs only the two ends of that. They use the whole range, and wrap.

// alternating returns a member of the column's random sequence, with the fixed bits the same in all members but for
// the flipping ones among them, which change from each member to the next. So no rank's share is neutral.
func (c column) alternating(i int, fixed, flipping uint64) uint64 {
	pattern := c.shared(0)
	if i&1 == 1 {
		pattern ^= flipping
	}
	return c.term(i)&^fixed | pattern&fixed
}

// integerSum is the recipe for a sum or an average of integers.
type integerSum struct {
	format    *Format
	isAverage bool
}

func (s *integerSum) term(c column, i int) uint64 {
	if s.isAverage { // a share must be large to survive the division
		top := s.format.topBit()
		return c.alternating(i, top|top>>1, top)
	}
	bit := uint64(1) << Below(uint64(s.format.width), c.shared(1))
	return c.alternating(i, bit, bit)
}

func (s *integerSum) input(c column, rank int) uint64 { return s.term(c, rank+1) - s.term(c, rank) }

func (s *integerSum) result(c column) Interval {
	sum := (s.term(c, c.ranks) - s.term(c, 0)) & s.format.mask()
	if s.isAverage {
		return exactly(s.format.quotient(sum, c.ranks))
	}
	return exactly(sum)
}

// integerProduct is the recipe for a product of integers. Its factors are odd, so that the product never wraps
// to zero, except that half of the columns have one even factor.
type integerProduct struct{ format *Format }

func (p *integerProduct) term(c column, i int) uint64 {
	bit := uint64(2) << Below(uint64(p.format.width-2), c.shared(1))
	return c.alternating(i, bit, bit) | 1
}

// doublings is 1 in a column that has an even factor, and otherwise 0.
func (*integerProduct) doublings(c column) uint64 { return c.shared(2) & 1 }

func (p *integerProduct) input(c column, rank int) uint64 {
	ratio := p.term(c, rank+1) * inverse(p.term(c, rank))
	if c.position(rank, 1) == 0 {
		return ratio << p.doublings(c)
	}
	return ratio
}

func (p *integerProduct) result(c column) Interval {
	ratio := p.term(c, c.ranks) * inverse(p.term(c, 0))
	return exactly(ratio << p.doublings(c))
}

// inverse returns the inverse of an odd number modulo 2^64. It uses Newton's method, from a first guess
// that has five right bits, and each step doubles those.
func inverse(odd uint64) uint64 {
	x := 3*odd ^ 2
	for range 4 {
		x *= 2 - odd*x
	}
	return x
}
