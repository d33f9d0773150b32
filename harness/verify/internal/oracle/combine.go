package oracle

import "github.com/allcheck/allcheck/harness/ccl"

// combineFloats is one step of a reduction, without an average's division.
func combineFloats(op ccl.Op, a, b float64) float64 {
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

// combineIntegers is one step of a reduction, without an average's division. A sum or a product wraps.
func (f *Format) combineIntegers(op ccl.Op, a, b uint64) uint64 {
	switch op {
	case ccl.Prod:
		return a * b & f.mask()
	case ccl.Max:
		return f.order(max(f.order(a), f.order(b)))
	case ccl.Min:
		return f.order(min(f.order(a), f.order(b)))
	default:
		return (a + b) & f.mask()
	}
}

// finishIntegers returns the result of a reduction whose steps came to total. Only an average differs from that.
func (f *Format) finishIntegers(op ccl.Op, total uint64, ranks int) uint64 {
	if op == ccl.Avg {
		return f.quotient(total, ranks)
	}
	return total
}

// quotient divides an integer toward zero.
func (f *Format) quotient(element uint64, divisor int) uint64 {
	if f.signed {
		return uint64(f.integer(element)/int64(divisor)) & f.mask()
	}
	return element / uint64(divisor)
}

// ReduceIntegers returns the reduction of one buffer from each rank, by a plain loop. They must be equally long.
// It serves for a call whose input is another's output, and so has no closed form.
func ReduceIntegers(dtype ccl.DType, op ccl.Op, inputs [][]byte) *Tile {
	f := FormatOf(dtype)
	size := f.Size()
	result := make([]byte, len(inputs[0]))
	for at := 0; at < len(result); at += size {
		total := load(inputs[0][at:], size)
		for _, input := range inputs[1:] {
			total = f.combineIntegers(op, total, load(input[at:], size))
		}
		store(result[at:], size, f.finishIntegers(op, total, len(inputs)))
	}
	return TileOf(dtype, result)
}
