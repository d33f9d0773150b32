package verify

import (
	"errors"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
)

var (
	// ErrWrong is the kind of error for memory that does not hold what it should after a call.
	ErrWrong = errors.New("wrong data")
	// ErrNotChecked is the kind of error for a reduction so coarse that a wrong result could not be told from a right one.
	ErrNotChecked = oracle.ErrNotChecked
)

// Values is a kind of input. Where a kind means nothing for a call, such as Inexact for integers, Exact is used.
type Values uint8

// The kinds of input.
const (
	// Exact values differ on every rank, and reduce to the same bits in any order. Integers use their whole
	// range, and wrap. A float avg has an error bound instead, unless the number of ranks is a power of two.
	Exact = Values(oracle.Exact)
	// Extreme values are the ends of the range, signed zeros, subnormals, infinities and NaN, two to an element.
	Extreme = Values(oracle.Extreme)
	// Inexact values make a float sum, product or avg round at each step. The result has an error bound.
	Inexact = Values(oracle.Inexact)
	// Overflowing values take an fp8 sum or product past the largest finite value, which is then the result.
	Overflowing = Values(oracle.Overflowing)
)

var valuesNames = []string{Exact: "exact", Extreme: "extreme", Inexact: "inexact", Overflowing: "overflowing"}

// String returns the word by which [ParseProgram] knows the values.
func (v Values) String() string { return valuesNames[v] }

// Data is every rank's input to one reduction, of any length, and its result.
// An element is given as its bits, in the low end of a uint64. Buffers are little-endian.
type Data struct{ oracle *oracle.Data }

// NewData returns the data for a seed. It returns an [ErrNotChecked] if the dtype is too coarse for so many ranks,
// and a [ccl.ErrInvalidArgument] if there is no such reduction.
func NewData(dtype ccl.DType, op ccl.Op, values Values, ranks int, seed uint64) (*Data, error) {
	data, err := oracle.New(dtype, op, oracle.Values(values), ranks, seed)
	if err != nil {
		return nil, err
	}
	return &Data{oracle: data}, nil
}

// Input returns one element of a rank's input.
func (d *Data) Input(rank, index int) uint64 { return d.oracle.Input(rank, index) }

// Expected returns the least and the greatest that one element of the result may be. If they are NaN, any NaN is right.
func (d *Data) Expected(index int) (low, high uint64) {
	want := d.oracle.Expected(index)
	return want.Low, want.High
}

// Fill sets the buffer to a rank's input, from the element with index first. The buffer must hold whole elements.
func (d *Data) Fill(buffer []byte, rank, first int) {
	count := len(buffer) / d.oracle.Format().Size()
	d.oracle.Inputs(rank, first, count).Render(buffer, 0)
}

// Check returns an [ErrWrong] unless the buffer holds the result, from the element with index first.
// The error counts the wrong elements, shows the first, and names their pattern if they have one.
func (d *Data) Check(buffer []byte, first int) error {
	found := damage{format: d.oracle.Format()}
	count := len(buffer) / found.format.Size()
	d.oracle.Results(first, count).Compare(buffer, 0, found.add)
	if found.count == 0 {
		return nil
	}
	pattern := found.sharePattern(d.oracle, first, membership{layout: World})
	if pattern == "" {
		pattern = found.bitPattern()
	}
	return ccl.Errorf(ErrWrong, "%s", found.describe(count, "elements wrong", pattern))
}
