package oracle

import (
	"errors"
	"fmt"
	"iter"

	"github.com/allcheck/allcheck/harness/ccl"
)

// ErrNotChecked is the kind of error for a reduction so coarse that a wrong result could not be told from a right one.
var ErrNotChecked = errors.New("cannot be judged")

// minPeriod is the fewest distinct columns. It is prime, as the size of no library's chunk is.
const minPeriod = 509

// Data is every rank's input to one call, of any length, and the result of reducing them. It never changes.
//
// An input is a row of segments. Each segment holds every column once, starting from a random one. So a buffer
// can be filled and checked by copying and comparing, and yet no part of it can stand in for another.
type Data struct {
	format *Format
	op     ccl.Op
	recipe recipe
	ranks  int
	seed   uint64
	// period is the number of distinct columns, and so the length of a segment. It is enough for every rank's turn.
	period int
}

// New returns the data for a reduction. It returns an [ErrNotChecked] if the dtype is too coarse for so many ranks,
// and a [ccl.ErrInvalidArgument] if there is no such reduction.
func New(dtype ccl.DType, op ccl.Op, values Values, ranks int, seed uint64) (*Data, error) {
	if dtype.Size() == 0 || op > ccl.Avg || values > Overflowing || ranks < 1 {
		return nil, ccl.Errorf(ccl.ErrInvalidArgument, "there is no data for the %s of %s on %d ranks", op, dtype, ranks)
	}
	if !values.Suits(dtype, op) {
		values = Exact
	}
	format := FormatOf(dtype)
	recipe := recipeFor(format, op, values, ranks)
	if recipe == nil {
		const why = "its rounding error may exceed a rank's share"
		return nil, fmt.Errorf("the %s of %s on %d ranks %w: %s", op, dtype, ranks, ErrNotChecked, why)
	}
	return &Data{format: format, op: op, recipe: recipe, ranks: ranks, seed: seed, period: max(minPeriod, ranks|1)}, nil
}

// recipeFor returns nil if the reduction cannot be judged.
func recipeFor(f *Format, op ccl.Op, values Values, ranks int) recipe {
	switch {
	case values == Extreme || values == Overflowing:
		return newExtremes(f, op, ranks, values == Overflowing)
	case op == ccl.Max || op == ccl.Min:
		return &extremum{format: f, isMin: op == ccl.Min}
	case f.isFloat() && op == ccl.Prod:
		return newFloatProduct(f, ranks, values == Inexact)
	case f.isFloat():
		return newFloatSum(f, ranks, op == ccl.Avg, values == Inexact)
	case op == ccl.Prod:
		return &integerProduct{format: f}
	default:
		return &integerSum{format: f, isAverage: op == ccl.Avg}
	}
}

// NewMoved returns the data for a call that only moves it, and so must keep any bits as they are.
// It has inputs and no result: the methods that give one panic.
func NewMoved(dtype ccl.DType, values Values, ranks int, seed uint64) *Data {
	recipe := &moved{format: FormatOf(dtype)}
	if values == Extreme {
		recipe.specials = specialsOf(recipe.format)
	}
	return &Data{format: recipe.format, recipe: recipe, ranks: ranks, seed: seed, period: minPeriod}
}

// Format returns that of the elements.
func (d *Data) Format() *Format { return d.format }

// Ranks returns how many inputs there are.
func (d *Data) Ranks() int { return d.ranks }

// Input returns one element of a rank's input.
func (d *Data) Input(rank, index int) uint64 {
	return d.recipe.input(d.columnAt(index), rank) & d.format.mask()
}

// Expected returns what one element of the result may be.
func (d *Data) Expected(index int) Interval {
	result := d.recipe.result(d.columnAt(index))
	return Interval{Low: result.Low & d.format.mask(), High: result.High & d.format.mask()}
}

// firstColumn returns the number of the column with which a segment starts.
func (d *Data) firstColumn(segment int) int {
	if segment == 0 {
		return 0
	}
	return int(Below(uint64(d.period), Mix(^d.seed, segment)))
}

// columnAt returns the column that the element with the index belongs to.
func (d *Data) columnAt(index int) column {
	return d.column((index + d.firstColumn(index/d.period)) % d.period)
}

// columns yields those of count elements from the one with index first, each with its place among them.
// It is quicker than a [Data.columnAt] for each.
func (d *Data) columns(first, count int) iter.Seq2[int, column] {
	return func(yield func(int, column) bool) {
		segment, within := first/d.period, first%d.period
		rotation := d.firstColumn(segment)
		for i := range count {
			if within == d.period {
				segment++
				within = 0
				rotation = d.firstColumn(segment)
			}
			number := within + rotation
			if number >= d.period {
				number -= d.period
			}
			if !yield(i, d.column(number)) {
				return
			}
			within++
		}
	}
}

// column returns the one with the number, which is below the period.
func (d *Data) column(number int) column {
	return column{seed: Mix(d.seed, number), turn: number + int(d.seed>>48), ranks: d.ranks}
}
