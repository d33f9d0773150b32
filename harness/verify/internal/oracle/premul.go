package oracle

import "github.com/allcheck/allcheck/harness/ccl"

// A scaledRecipe makes the columns of a PreMulSum, in which each rank's input is multiplied by a scalar of its own.
// Every product and every partial sum is exact, so the result is the same in any order, fused or not.
type scaledRecipe interface {
	recipe
	// scalar returns the rank's scalar, which is neither 0 nor 1.
	scalar(rank int) uint64
	// product returns the rank's input times that.
	product(c column, rank int) uint64
}

// NewPreMulSum returns the data for a sum of each rank's input times its [Data.Scalar]. The scalars follow from scalarSeed alone.
func NewPreMulSum(dtype ccl.DType, ranks int, seed, scalarSeed uint64) *Data {
	format := FormatOf(dtype)
	var scaled scaledRecipe = &scaledIntegerSum{integerSum: integerSum{format: format}, seed: scalarSeed}
	if format.isFloat() {
		scaled = newScaledFloatSum(format, ranks, scalarSeed)
	}
	return &Data{format: format, op: ccl.Sum, recipe: scaled, ranks: ranks, seed: seed, period: max(minPeriod, ranks|1)}
}

// Scalar returns the bytes of a rank's scalar. It panics unless the data is from [NewPreMulSum].
func (d *Data) Scalar(rank int) []byte {
	element := make([]byte, d.format.Size())
	store(element, len(element), d.recipe.(scaledRecipe).scalar(rank))
	return element
}

// scaledIntegerSum has odd scalars over the whole range. Each input is the share of a plain sum, divided by its scalar.
type scaledIntegerSum struct {
	integerSum
	seed uint64
}

func (s *scaledIntegerSum) scalar(rank int) uint64 { return Mix(s.seed, rank) | 3 }

func (s *scaledIntegerSum) product(c column, rank int) uint64 { return s.integerSum.input(c, rank) }

func (s *scaledIntegerSum) input(c column, rank int) uint64 {
	return s.product(c, rank) * inverse(s.scalar(rank))
}

// mostShift is the furthest that a float scalar's power of two is from 1.
const mostShift = 2

// scaledFloatSum has scalars that share an odd factor, and differ in their sign and their power of two.
// Each input is the share of an exact sum, which leaves room for the factor, divided by that sign and power.
type scaledFloatSum struct {
	sum    exactSum
	factor int64
	seed   uint64
}

func newScaledFloatSum(f *Format, ranks int, seed uint64) *scaledFloatSum {
	// The factor takes a third of the digits. In fp8 that leaves it 1.
	factorDigits := f.digits / 3
	countable := 1 << (f.digits - factorDigits)
	factor := int64(Below(1<<factorDigits, Mix(seed, -1)) | 1)
	if factorDigits <= 1 {
		countable = 1 << f.digits
	}
	contributors := min(ranks, countable/3)
	return &scaledFloatSum{
		sum: exactSum{
			format:       f,
			contributors: contributors,
			spread:       uint64(countable/contributors-1) / 2,
			scales:       exponentRange{least: f.minExponent + mostShift, most: f.maxExponent - f.digits - mostShift},
		},
		factor: factor,
		seed:   seed,
	}
}

// signAndShift returns those of the rank's scalar. The shift is never 0.
func (s *scaledFloatSum) signAndShift(rank int) (sign int64, shift int) {
	random := Mix(s.seed, rank)
	shifts := [...]int{-mostShift, -1, 1, mostShift}
	return int64(random&2) - 1, shifts[Below(uint64(len(shifts)), random)]
}

func (s *scaledFloatSum) scalar(rank int) uint64 {
	sign, shift := s.signAndShift(rank)
	return s.sum.format.scaled(sign*s.factor, shift)
}

// unscaled returns the rank's share of the exact sum, which is 0 if it does not contribute to the column.
func (s *scaledFloatSum) unscaled(c column, rank int) int64 {
	position := c.position(rank, s.sum.contributors)
	if position >= s.sum.contributors {
		return 0
	}
	return s.sum.partialSum(c, position, position+1)
}

func (s *scaledFloatSum) input(c column, rank int) uint64 {
	sign, shift := s.signAndShift(rank)
	return s.sum.format.scaled(sign*s.unscaled(c, rank), s.sum.scales.of(c)-shift)
}

func (s *scaledFloatSum) product(c column, rank int) uint64 {
	return s.sum.format.scaled(s.factor*s.unscaled(c, rank), s.sum.scales.of(c))
}

func (s *scaledFloatSum) result(c column) Interval {
	total := s.sum.partialSum(c, 0, s.sum.contributors)
	return exactly(s.sum.format.scaled(s.factor*total, s.sum.scales.of(c)))
}
