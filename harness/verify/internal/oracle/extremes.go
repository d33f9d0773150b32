package oracle

import (
	"math"

	"github.com/allcheck/allcheck/harness/ccl"
)

// extremes is the recipe that gives two ranks special elements, and all others the op's neutral one.
// Only one step of the reduction can then round, wrap or overflow, so its order makes no difference.
type extremes struct {
	format       *Format
	op           ccl.Op
	contributors int
	specials     []uint64
	neutral      uint64
	// overflows replaces the specials with a pair whose sum and product are past the largest finite value.
	overflows bool
	// bound is set for a float avg. That has one contributor, since the sum of two might overflow only if it is scaled last.
	bound *errorBound
}

// newExtremes returns nil if the reduction cannot be judged.
func newExtremes(f *Format, op ccl.Op, ranks int, overflows bool) recipe {
	e := &extremes{
		format:       f,
		op:           op,
		contributors: min(ranks, 2),
		specials:     specialsOf(f),
		neutral:      neutralOf(f, op),
		overflows:    overflows,
	}
	if op == ccl.Avg && f.isFloat() && ranks > 1 {
		bound := boundOf(f, 1, ranks)
		if bound.relative > maxRelativeError {
			return nil
		}
		e.contributors = 1
		e.bound = &bound
	}
	if f.isFloat() && !f.isFP8() && (op == ccl.Sum || op == ccl.Prod) { // in max and min, NaN is not specified
		e.specials = append(e.specials, f.nan())
	}
	return e
}

// specialsOf lists the special magnitudes of a float, or the special elements of an integer. Zero counts twice.
func specialsOf(f *Format) []uint64 {
	if !f.isFloat() {
		top := f.topBit()
		squareRoot := uint64(1) << (f.width / 2)
		return []uint64{0, 0, 1, 2, f.mask(), f.mask() - 1, top, top - 1, top + 1, squareRoot, squareRoot - 1}
	}
	one := f.scaled(1, 0)
	normal := f.smallestNormal()
	// Half of the step above one makes a tie with it, which must round to even.
	halfStep := f.scaled(1, -f.digits)
	specials := []uint64{0, 0, 1, normal - 1, normal, one, one + 1, halfStep, f.largest}
	if !f.isFP8() { // saturation would make an infinite input finite
		specials = append(specials, f.largest+1)
	}
	return specials
}

// pickSpecial returns one of the specials or, one time in four, any finite element. A float gets either sign.
func pickSpecial(f *Format, specials []uint64, random uint64) uint64 {
	element := specials[Below(uint64(len(specials)), random)]
	takesAny := random&3 == 0
	if !f.isFloat() {
		if takesAny {
			return Mix(random, 0) & f.mask()
		}
		return element
	}
	if takesAny {
		element = Below(f.largest, Mix(random, 0))
	}
	signBit := random >> 2 & 1
	return element | f.topBit()*signBit
}

// neutralOf returns the element that leaves every other as it is under the op.
func neutralOf(f *Format, op ccl.Op) uint64 {
	if !f.isFloat() {
		switch op {
		case ccl.Prod:
			return 1
		case ccl.Max:
			return f.order(0)
		case ccl.Min:
			return f.order(f.mask())
		default:
			return 0
		}
	}
	greatest := f.largest + 1 // infinity
	if f.isFP8() {
		greatest = f.largest
	}
	switch op {
	case ccl.Prod:
		return f.scaled(1, 0)
	case ccl.Max:
		return greatest | f.topBit()
	case ccl.Min:
		return greatest
	default:
		return f.topBit() // -0, since +0 would change a sum of -0
	}
}

// operands returns the elements of the two contributors.
func (e *extremes) operands(c column) (first, second uint64) {
	f := e.format
	first = pickSpecial(f, e.specials, c.term(0))
	if e.overflows {
		sign := first & f.topBit()
		first = sign | f.largest
		second = sign | (f.largest - Below(5*f.smallestNormal(), c.term(1)))
	} else {
		second = pickSpecial(f, e.specials, c.term(1))
	}
	if e.contributors == 1 || e.overflowsByChance(first, second) {
		second = e.neutral
	}
	return first, second
}

// overflowsByChance reports whether two fp8 specials need saturation, which only overflowing values may ask of a library.
func (e *extremes) overflowsByChance(first, second uint64) bool {
	f := e.format
	if !f.isFP8() || e.overflows {
		return false
	}
	return math.Abs(combineFloats(e.op, f.float(first), f.float(second))) > f.float(f.largest)
}

func (e *extremes) input(c column, rank int) uint64 {
	position := c.position(rank, e.contributors)
	if position >= e.contributors {
		return e.neutral
	}
	first, second := e.operands(c)
	if position == 0 {
		return first
	}
	return second
}

func (e *extremes) result(c column) Interval {
	f := e.format
	first, second := e.operands(c)
	if !f.isFloat() {
		total := f.combineIntegers(e.op, first, second)
		return exactly(f.finishIntegers(e.op, total, c.ranks))
	}
	// A float64 has over twice the digits of any narrower type, so rounding through it changes nothing.
	want := combineFloats(e.op, f.float(first), f.float(second))
	areOppositeZeros := want == 0 && first^second == f.topBit()
	switch {
	case e.bound != nil && !math.IsInf(want, 0):
		return e.bound.around(f, want/float64(c.ranks))
	case areOppositeZeros && (e.op == ccl.Max || e.op == ccl.Min):
		return f.around(0, 0)
	case e.overflows:
		limit := f.float(f.largest)
		want = max(min(want, limit), -limit)
	}
	return exactly(f.round(want, toNearest))
}
