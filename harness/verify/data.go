package verify

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Values is a kind of input.
type Values uint8

// The kinds of input.
const (
	// Exact values differ on every rank, and reduce to the same bits in any order. Integers use their whole
	// range, and wrap. A float avg has an error bound instead, unless the number of ranks is a power of two.
	Exact Values = iota
	// Extreme values are the ends of the range, signed zeros, subnormals, infinities and NaN, two to an element.
	Extreme
	// Inexact values make a float sum, product or avg round at each step. The result has an error bound.
	Inexact
	// Overflowing values take an fp8 sum or product past the largest finite value, which is then the result.
	Overflowing
)

var valuesNames = []string{"exact", "extreme", "inexact", "overflowing"}

func (v Values) String() string { return valuesNames[v] }

// suits reports whether the values mean anything for the reduction. Where they do not, Exact ones are used.
func (v Values) suits(dtype ccl.DType, op ccl.Op) bool {
	switch v {
	case Inexact:
		return dtype.IsFloat() && op != ccl.Max && op != ccl.Min
	case Overflowing:
		return formats[dtype].isFP8() && (op == ccl.Sum || op == ccl.Prod)
	default:
		return true
	}
}

// ErrNotChecked is the kind of error for a reduction so coarse that a wrong result could not be told from a right one.
var ErrNotChecked = errors.New("cannot be judged")

// Data is every rank's input to one reduction, of any length, and its result. An element is given as its bits.
type Data struct {
	format *format
	op     ccl.Op
	recipe recipe
	ranks  int
	seed   uint64
	period int
}

// A recipe makes one column: an element for each rank, and their reduction. Neither costs more with more ranks.
type recipe interface {
	input(c column, rank int) uint64
	result(c column) span
}

// column is what a recipe draws on. Where only some ranks can contribute to one, they take turns.
type column struct {
	seed        uint64
	turn, ranks int
}

// draw gives random words that belong to the whole column, and step those that belong to its contributors.
func (c column) draw(i int) uint64 { return mix(c.seed, -2-i) }
func (c column) step(i int) uint64 { return mix(c.seed, i) }

// place is the rank's position among the column's contributors. It is not one if that is not below their number.
func (c column) place(rank, contributors int) int {
	if contributors == c.ranks {
		contributors = 1
	}
	return (rank + c.ranks - c.turn*contributors%c.ranks) % c.ranks
}

// minPeriod is the fewest distinct columns. It is prime, as no chunk of a library's is.
const minPeriod = 509

// NewData returns the data for a seed, or an [ErrNotChecked].
func NewData(dtype ccl.DType, op ccl.Op, values Values, ranks int, seed uint64) (*Data, error) {
	if dtype.Size() == 0 || op > ccl.Avg || values > Overflowing || ranks < 1 {
		return nil, ccl.Errorf(ccl.ErrInvalidArgument, "there is no data for the %s of %s on %d ranks", op, dtype, ranks)
	}
	d := &Data{format: &formats[dtype], op: op, ranks: ranks, seed: seed, period: max(minPeriod, ranks|1)}
	if !values.suits(dtype, op) {
		values = Exact
	}
	if d.recipe = recipeFor(d.format, op, values, ranks); d.recipe == nil {
		return nil, fmt.Errorf("the %s of %s on %d ranks %w: its rounding error may exceed a rank's share", op, dtype, ranks, ErrNotChecked)
	}
	return d, nil
}

func recipeFor(f *format, op ccl.Op, values Values, ranks int) recipe {
	switch {
	case values == Extreme || values == Overflowing:
		return newExtremes(f, op, ranks, values == Overflowing)
	case op == ccl.Max || op == ccl.Min:
		return contest{f, op == ccl.Min}
	case f.isFloat():
		return floatRecipe(f, op, ranks, values == Inexact)
	case op == ccl.Prod:
		return integerProduct{f}
	default:
		return integerSum{f, op == ccl.Avg}
	}
}

// newMoved returns data for the calls that only move it, which must keep any bits as they are.
func newMoved(dtype ccl.DType, values Values, ranks int, seed uint64) *Data {
	m := moved{f: &formats[dtype]}
	if values == Extreme {
		m.specials = specialsOf(m.f)
	}
	return &Data{format: m.f, recipe: m, ranks: ranks, seed: seed, period: minPeriod}
}

// A buffer is made of segments that each hold every column once, starting from a random one. So it
// can be filled and checked by copying and comparing, and yet no part of it can stand in for another.
func (d *Data) rotation(segment int) int {
	if segment == 0 {
		return 0
	}
	return int(below(uint64(d.period), mix(^d.seed, segment)))
}

func (d *Data) columnAt(index int) column {
	number := index
	if index >= d.period {
		number = (index + d.rotation(index/d.period)) % d.period
	}
	return column{seed: mix(d.seed, number), turn: number + int(d.seed>>48), ranks: d.ranks}
}

// Input returns one element of a rank's input.
func (d *Data) Input(rank, index int) uint64 {
	return d.recipe.input(d.columnAt(index), rank) & d.format.mask()
}

// Expected returns the least and the greatest that one element of the result may be. If they are NaN, any NaN is right.
func (d *Data) Expected(index int) (low, high uint64) {
	s := d.recipe.result(d.columnAt(index))
	return s.low & d.format.mask(), s.high & d.format.mask()
}

// Fill sets the buffer to a rank's input, from the element with index first.
func (d *Data) Fill(buffer []byte, rank, first int) {
	d.inputs(rank, first, len(buffer)/d.size()).render(buffer, 0)
}

// Check returns an [ErrWrong] unless the buffer holds the result, from the element with index first.
func (d *Data) Check(buffer []byte, first int) error {
	found := damage{format: d.format}
	if d.results(first, len(buffer)/d.size()).compare(buffer, 0, found.add); found.count == 0 {
		return nil
	}
	pattern := cmp.Or(found.inShares(d, first, group{}.worldRank), found.inBits())
	return ccl.Errorf(ErrWrong, "%s", found.describe(len(buffer)/d.size(), "elements wrong", pattern))
}

func (d *Data) size() int { return d.format.width / 8 }
