package verify

import (
	"math"

	"github.com/allcheck/allcheck/harness/ccl"
)

// extremes gives two ranks special values, and all others the op's neutral one. Only one step
// of the reduction can then round, wrap or overflow, so its order makes no difference.
type extremes struct {
	f            *format
	op           ccl.Op
	contributors int
	specials     []uint64
	overflows    bool
	// bound is for a float avg. That has one contributor, since the sum of two might overflow only if it is scaled last.
	bound *bound
}

func newExtremes(f *format, op ccl.Op, ranks int, overflows bool) recipe {
	e := extremes{f: f, op: op, contributors: min(ranks, 2), specials: specialsOf(f), overflows: overflows}
	if op == ccl.Avg && f.isFloat() && ranks > 1 {
		b := boundOf(f, 1, ranks)
		if e.contributors, e.bound = 1, &b; b.relative > maxError {
			return nil
		}
	}
	if f.isFloat() && !f.isFP8() && (op == ccl.Sum || op == ccl.Prod) { // in max and min, NaN is not specified
		e.specials = append(e.specials, f.nan())
	}
	return e
}

// specialsOf lists magnitudes for a float, and whole elements for an integer.
func specialsOf(f *format) []uint64 {
	if !f.isFloat() {
		half := uint64(1) << (f.width / 2)
		return []uint64{0, 0, 1, 2, f.mask(), f.mask() - 1, f.top(), f.top() - 1, f.top() + 1, half, half - 1}
	}
	one, normal := f.scaled(1, 0), f.smallestNormal()
	// Half of the step above one makes a tie, which must round to even.
	specials := []uint64{0, 0, 1, normal - 1, normal, one, one + 1, f.scaled(1, -f.digits), f.largest}
	if !f.isFP8() { // saturation would make an infinite input finite
		specials = append(specials, f.largest+1)
	}
	return specials
}

// pick takes a special, or one time in four any finite element.
func pick(f *format, specials []uint64, random uint64) uint64 {
	element := specials[below(uint64(len(specials)), random)]
	switch isAny := random&3 == 0; {
	case !f.isFloat() && isAny:
		return mix(random, 0) & f.mask()
	case !f.isFloat():
		return element
	case isAny:
		element = below(f.largest, mix(random, 0))
	}
	return element | f.top()*(random>>2&1)
}

func (e extremes) neutral() uint64 {
	switch f := e.f; {
	case !f.isFloat():
		return [...]uint64{ccl.Sum: 0, ccl.Prod: 1, ccl.Max: f.order(0), ccl.Min: f.order(f.mask()), ccl.Avg: 0}[e.op]
	case e.op == ccl.Prod:
		return f.scaled(1, 0)
	case e.op == ccl.Sum || e.op == ccl.Avg:
		return f.top() // +0 would change a sum of -0
	default:
		end := f.largest + 1
		if f.isFP8() {
			end--
		}
		if e.op == ccl.Max {
			end |= f.top()
		}
		return end
	}
}

func (e extremes) operands(c column) (a, b uint64) {
	f := e.f
	a, b = pick(f, e.specials, c.step(0)), pick(f, e.specials, c.step(1))
	if e.overflows {
		sign := a & f.top()
		a, b = sign|f.largest, sign|(f.largest-below(5*f.smallestNormal(), c.step(1)))
	}
	if e.contributors == 1 || f.isFP8() && !e.overflows && math.Abs(floatStep(e.op, f.float(a), f.float(b))) > f.float(f.largest) {
		b = e.neutral()
	}
	return a, b
}

func (e extremes) input(c column, rank int) uint64 {
	place := c.place(rank, e.contributors)
	if place >= e.contributors {
		return e.neutral()
	}
	a, b := e.operands(c)
	return [...]uint64{a, b}[place]
}

func (e extremes) result(c column) span {
	f := e.f
	a, b := e.operands(c)
	if !f.isFloat() {
		result := f.integerStep(e.op, a, b)
		if e.op == ccl.Avg {
			result = f.quotient(result, c.ranks)
		}
		return exactly(result)
	}
	// A float64 has over twice the digits of any narrower type, so rounding through it changes nothing.
	want := floatStep(e.op, f.float(a), f.float(b))
	switch limit := f.float(f.largest); {
	case e.bound != nil && !math.IsInf(want, 0):
		return e.bound.around(f, want/float64(c.ranks))
	case want == 0 && a^b == f.top() && (e.op == ccl.Max || e.op == ccl.Min):
		return f.around(0, 0)
	case e.overflows:
		want = max(min(want, limit), -limit)
	}
	return exactly(f.round(want, toNearest))
}

// floatStep is one step of a reduction, without an avg's division.
func floatStep(op ccl.Op, a, b float64) float64 {
	switch op {
	case ccl.Prod:
		return a * b
	case ccl.Max:
		return max(a, b)
	case ccl.Min:
		return min(a, b)
	default:
		return a + b
	}
}

// integerStep is the same for integers, which wrap.
func (f *format) integerStep(op ccl.Op, a, b uint64) uint64 {
	switch {
	case op == ccl.Prod:
		return a * b & f.mask()
	case op == ccl.Sum || op == ccl.Avg:
		return (a + b) & f.mask()
	case (f.order(a) < f.order(b)) == (op == ccl.Min):
		return a
	default:
		return b
	}
}
