package oracle

import "github.com/allcheck/allcheck/harness/ccl"

// Values is a kind of input. The exported verify.Values has the same constants, and says what each means to a user.
type Values uint8

// The kinds of input.
const (
	// Exact values reduce to the same bits in any order, but for some float averages.
	Exact Values = iota
	// Extreme values are the special elements of a dtype.
	Extreme
	// Inexact values make a float reduction round at each step.
	Inexact
	// Overflowing values take an fp8 reduction past the largest finite value.
	Overflowing
)

// AllValues lists every kind of input, in order.
func AllValues() []Values { return []Values{Exact, Extreme, Inexact, Overflowing} }

// Suits reports whether the values mean anything for the reduction. Where they do not, [New] uses Exact ones.
func (v Values) Suits(dtype ccl.DType, op ccl.Op) bool {
	switch v {
	case Inexact:
		return dtype.IsFloat() && op != ccl.Max && op != ccl.Min
	case Overflowing:
		return FormatOf(dtype).isFP8() && (op == ccl.Sum || op == ccl.Prod)
	default:
		return true
	}
}
