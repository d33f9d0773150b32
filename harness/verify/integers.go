package verify

import "math/bits"

// The sums and products here telescope: each rank holds the difference, or the
// ratio, of two neighbours in a random sequence, so the result needs only its ends.

// alternating is the column's random sequence, with some bits made to change from each member to the next, so that no share is neutral.
func (c column) alternating(i int, forced, changing uint64) uint64 {
	return c.step(i)&^forced | (c.draw(0)^changing*uint64(i&1))&forced
}

type integerSum struct {
	f         *format
	isAverage bool
}

func (s integerSum) member(c column, i int) uint64 {
	if s.isAverage { // a share must be large to survive the division
		return c.alternating(i, s.f.top()|s.f.top()>>1, s.f.top())
	}
	bit := uint64(1) << below(uint64(s.f.width), c.draw(1))
	return c.alternating(i, bit, bit)
}

func (s integerSum) input(c column, rank int) uint64 { return s.member(c, rank+1) - s.member(c, rank) }

func (s integerSum) result(c column) span {
	sum := (s.member(c, c.ranks) - s.member(c, 0)) & s.f.mask()
	if s.isAverage {
		return exactly(s.f.quotient(sum, c.ranks))
	}
	return exactly(sum)
}

// quotient divides toward zero.
func (f *format) quotient(element uint64, divisor int) uint64 {
	if f.signed {
		return uint64(f.integer(element)/int64(divisor)) & f.mask()
	}
	return element / uint64(divisor)
}

// integerProduct has odd factors, which never wrap to zero, and in every other column one even one.
type integerProduct struct{ f *format }

func (p integerProduct) member(c column, i int) uint64 {
	bit := uint64(2) << below(uint64(p.f.width-2), c.draw(1))
	return c.alternating(i, bit, bit) | 1
}

func (p integerProduct) input(c column, rank int) uint64 {
	ratio := p.member(c, rank+1) * inverse(p.member(c, rank))
	if c.place(rank, 1) == 0 {
		return ratio << (c.draw(2) & 1)
	}
	return ratio
}

func (p integerProduct) result(c column) span {
	return exactly(p.member(c, c.ranks) * inverse(p.member(c, 0)) << (c.draw(2) & 1))
}

// inverse is modulo 2^64, by Newton's method, which doubles the right bits each time.
func inverse(odd uint64) uint64 {
	x := 3*odd ^ 2
	for range 4 {
		x *= 2 - odd*x
	}
	return x
}

// contest is a max or a min of any dtype. The ranks take turns to win, by anything from one step to the whole range.
type contest struct {
	f     *format
	isMin bool
}

// scores is the highest score. Floats leave out zeros and subnormals, which are among the extreme values.
func (t contest) scores() uint64 {
	if t.f.isFloat() {
		return 2*(t.f.largest-t.f.smallestNormal()) + 1
	}
	return t.f.mask()
}

func (t contest) element(score uint64) uint64 {
	if t.isMin {
		score = t.scores() - score
	}
	switch negatives := t.scores()/2 + 1; {
	case !t.f.isFloat():
		return t.f.order(score)
	case score < negatives:
		return t.f.top() | (t.f.largest - score)
	default:
		return t.f.smallestNormal() + score - negatives
	}
}

func (t contest) best(c column) uint64 { return 1 + below(t.scores(), c.draw(0)) }

func (t contest) input(c column, rank int) uint64 {
	score := t.best(c)
	if c.place(rank, 1) != 0 {
		margin := below(score, c.step(rank))
		if closeness := mix(c.step(rank), 0); closeness&1 == 1 {
			margin >>= below(uint64(bits.Len64(score)), closeness)
		}
		score -= 1 + margin
	}
	return t.element(score)
}

func (t contest) result(c column) span { return exactly(t.element(t.best(c))) }

// moved is random bits, or specials if it has any.
type moved struct {
	f        *format
	specials []uint64
}

func (m moved) input(c column, rank int) uint64 {
	if m.specials != nil {
		return pick(m.f, m.specials, c.step(rank))
	}
	return c.step(rank)
}

func (moved) result(column) span { panic("verify: data that is only moved has no reduction") }
