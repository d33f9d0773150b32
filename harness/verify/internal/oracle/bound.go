package oracle

import (
	"math"
	"sort"
)

// maxRelativeError is the most that a result may be off by, as a share of it, and still be worth checking.
const maxRelativeError = 0.3

// errorBound is how far a float result may be from the true one, where all its terms have one sign.
type errorBound struct{ relative, absolute float64 }

// boundOf covers so many roundings of each term, and a factor 1/divisor that is itself rounded to the dtype. A sum
// of k terms rounds a term at most k-1 times in any order. An avg rounds it once more, whether it scales first or last.
func boundOf(f *Format, roundings, divisor int) errorBound {
	const (
		// doubleRounding allows for a library that rounds to a wider type on the way, as fp8 goes through float16.
		doubleRounding = 1 + 0x1p-7
		// ownError allows for the float64 arithmetic by which the bound is applied.
		ownError = 0x1p-51
	)
	factor := f.float(f.round(1/float64(divisor), toNearest))
	factorError := math.Abs(math.FMA(factor, float64(divisor), -1))
	unitRoundoff := math.Ldexp(1, -f.digits)
	growth := float64(roundings)*math.Log1p(doubleRounding*unitRoundoff) + math.Log1p(factorError)
	halfSubnormal := math.Max(f.float(1)/2, math.SmallestNonzeroFloat64)
	return errorBound{
		relative: math.Expm1(growth) + ownError,
		absolute: doubleRounding * float64(roundings) * halfSubnormal,
	}
}

// around returns the elements that are within the bound of the true result.
func (b errorBound) around(f *Format, want float64) Interval {
	return f.around(want, b.relative*math.Abs(want)+b.absolute)
}

// mostContributors returns the greatest number of contributors, up to ranks, that fits. That may be none.
// If some number fits, all smaller ones must.
func mostContributors(ranks int, fits func(contributors int) bool) int {
	return sort.Search(ranks, func(i int) bool { return !fits(i + 1) })
}
