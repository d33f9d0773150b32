package verify

import (
	"math"
	"math/bits"
	"sort"

	"github.com/allcheck/allcheck/harness/ccl"
)

// floatRecipe is for a sum, a product or an avg. It is nil if that cannot be judged.
func floatRecipe(f *format, op ccl.Op, ranks int, inexact bool) recipe {
	if op == ccl.Prod {
		return newProduct(f, ranks, inexact)
	}
	divisor := 1
	if op == ccl.Avg {
		divisor = ranks
	}
	halvings := bits.Len(uint(divisor)) - 1
	scales := exponents{f.minExponent + halvings, f.maxExponent - f.digits}
	if !inexact && divisor == 1<<halvings && scales.least <= scales.most && -halvings >= f.minExponent {
		contributors := min(ranks, 1<<f.digits/3)
		return exactSum{f, contributors, uint64(1<<f.digits/contributors-1) / 2, scales, halvings}
	}
	return newRoundedSum(f, ranks, divisor, inexact)
}

type exponents struct{ least, most int }

func (e exponents) of(c column) int { return e.least + int(below(uint64(e.most-e.least+1), c.draw(0))) }

// signOf is 1 or -1.
func signOf(c column) int64 { return int64(c.draw(1)&2) - 1 }

// exactSum gives the contributors odd numbers, at a shared scale, whose magnitudes add up to no more than the
// dtype can count. So every partial sum is exact, in any order, and also if each input is first halved a few times.
type exactSum struct {
	f            *format
	contributors int
	spread       uint64
	scales       exponents
	halvings     int
}

func (s exactSum) between(c column, from, to int) int64 {
	return 2*int64(below(s.spread+1, c.step(to))-below(s.spread+1, c.step(from))) + int64(to-from)*signOf(c)
}

func (s exactSum) input(c column, rank int) uint64 {
	if place := c.place(rank, s.contributors); place < s.contributors {
		return s.f.scaled(s.between(c, place, place+1), s.scales.of(c))
	}
	return 0
}

func (s exactSum) result(c column) span {
	return exactly(s.f.scaled(s.between(c, 0, s.contributors), s.scales.of(c)-s.halvings))
}

// bound is how far a result may be from the true one, where all terms have one sign.
type bound struct{ relative, absolute float64 }

// boundOf covers so many roundings of each term, and a factor 1/divisor that is itself rounded to the dtype. A sum
// of k terms rounds a term at most k-1 times in any order. An avg rounds it once more, whether it scales first or last.
func boundOf(f *format, roundings, divisor int) bound {
	const (
		// twice allows for a library that rounds to a wider type on the way, as fp8 goes through float16.
		twice = 1 + 0x1p-7
		// own allows for the float64 arithmetic by which the bound is applied.
		own = 0x1p-51
	)
	factorError := math.Abs(math.FMA(f.float(f.round(1/float64(divisor), toNearest)), float64(divisor), -1))
	growth := float64(roundings)*math.Log1p(twice*math.Ldexp(1, -f.digits)) + math.Log1p(factorError)
	return bound{math.Expm1(growth) + own, twice * float64(roundings) * math.Max(f.float(1)/2, math.SmallestNonzeroFloat64)}
}

func (b bound) around(f *format, want float64) span {
	return f.around(want, b.relative*math.Abs(want)+b.absolute)
}

// maxError is the most that a result may be off by, as a share of it, and still be worth checking.
const maxError = 0.3

// mostContributors returns how many of the ranks can contribute while fits holds, which may be none.
func mostContributors(ranks int, fits func(contributors int) bool) int {
	return sort.Search(ranks, func(i int) bool { return !fits(i + 1) })
}

// roundedSum gives the contributors numbers with all their digits, of one sign, and within a factor of two.
type roundedSum struct {
	f                     *format
	contributors, divisor int
	scales                exponents
	bound                 bound
}

func newRoundedSum(f *format, ranks, divisor int, inexact bool) recipe {
	with := func(k int) roundedSum {
		// The sum must be finite. The shares should be normal, and where they cannot be the bound allows for that.
		most := f.maxExponent - f.digits - bits.Len(uint(k-1))
		least := min(f.minExponent-f.digits+2+bits.Len(uint(divisor)), most)
		return roundedSum{f, k, divisor, exponents{least, most}, boundOf(f, k-1+min(divisor-1, 1), divisor)}
	}
	contributors := mostContributors(ranks, func(k int) bool {
		s := with(k)
		share := math.Ldexp(1, f.digits-1+s.scales.least) / float64(divisor)
		if inexact {
			return s.bound.relative+s.bound.absolute/share/float64(k) <= maxError
		}
		return 2*(s.bound.relative*float64(2*k-1)+s.bound.absolute/share) < 1 // the smallest share, beside the largest, must be missed
	})
	if contributors == 0 {
		return nil
	}
	return with(contributors)
}

func (s roundedSum) middle() int64 { return 3 << (s.f.digits - 2) }

func (s roundedSum) deviation(c column, from, to int) int64 {
	spread := uint64(1) << (s.f.digits - 2)
	return int64(below(spread+1, c.step(to)) - below(spread+1, c.step(from)))
}

func (s roundedSum) input(c column, rank int) uint64 {
	if place := c.place(rank, s.contributors); place < s.contributors {
		return s.f.scaled(signOf(c)*(s.middle()+s.deviation(c, place, place+1)), s.scales.of(c))
	}
	return 0
}

func (s roundedSum) result(c column) span {
	sum := float64(s.contributors)*float64(s.middle()) + float64(s.deviation(c, 0, s.contributors))
	return s.bound.around(s.f, math.Ldexp(float64(signOf(c))*sum/float64(s.divisor), s.scales.of(c)))
}

// product gives every rank a sign, and a few contributors a factor from 1/2 to 2, so that no partial product leaves the
// normal range. Unless it is inexact, only two factors have a fraction, and their digits together fit the dtype.
type product struct {
	f            *format
	contributors int
	inexact      bool
	bound        bound
}

func newProduct(f *format, ranks int, inexact bool) product {
	const mostFactors = 8 // 2^8 is e4m3's largest power
	p := product{f: f, contributors: min(ranks, mostFactors), inexact: inexact}
	if inexact {
		p.contributors = mostContributors(p.contributors, func(k int) bool { return boundOf(f, k-1, 1).relative <= maxError })
		p.bound = boundOf(f, p.contributors-1, 1)
		p.bound.relative += float64(p.contributors) * 0x1p-53 // result's own products round too
	}
	return p
}

func (p product) factor(c column, place int) float64 {
	random, fraction := mix(c.step(place), 0), p.f.digits-1
	switch {
	case place >= p.contributors:
		return 1
	case p.inexact:
	case place < 2:
		fraction = (p.f.digits - 1 - place) / 2
	default:
		return 0.5 + 1.5*float64(random&1)
	}
	return 1 + float64(1+below(1<<fraction, random))/float64(uint64(1)<<fraction)
}

func (p product) sign(c column, from, to int) float64 {
	return 1 - float64((c.step(from)^c.step(to))&2)
}

func (p product) input(c column, rank int) uint64 {
	return p.f.round(p.sign(c, rank, rank+1)*p.factor(c, c.place(rank, p.contributors)), toNearest)
}

func (p product) result(c column) span {
	want := p.sign(c, 0, c.ranks)
	for place := range p.contributors {
		want *= p.factor(c, place)
	}
	if p.inexact {
		return p.bound.around(p.f, want)
	}
	return exactly(p.f.round(want, toNearest))
}
