package arith

import "github.com/allcheck/allcheck/harness/ccl"

// foldInOrder combines all the inputs of a chunk, from rank 0 on. For an average it only adds them.
func foldInOrder[T number](c chunk) {
	copy(c.result, c.input(0))
	for rank := 1; rank < len(c.inputs); rank++ {
		combine(c.op, elements[T](c.result), elements[T](c.input(rank)))
	}
}

// combine is one step of a reduction, into total. The input must be as long. Integers wrap, and an average only adds.
// In a max or a min, a NaN loses to any number, as in fmax and fmin, and -0 is below +0.
func combine[T number](op ccl.Op, total, input []T) {
	if op == ccl.Avg {
		op = ccl.Sum
	}
	done := inBulk(kernelsFor[T]().combine[op], total, input)
	total = total[done:]
	input = input[done:][:len(total)]
	switch op {
	case ccl.Sum:
		for i, value := range input {
			total[i] += value
		}
	case ccl.Prod:
		for i, value := range input {
			total[i] *= value
		}
	case ccl.Max:
		for i, value := range input {
			total[i] = unlessNaN(max(total[i], value), total[i], value)
		}
	case ccl.Min:
		for i, value := range input {
			total[i] = unlessNaN(min(total[i], value), total[i], value)
		}
	}
}

// unlessNaN returns the result of a and b or, if one of those has made it NaN, the other.
func unlessNaN[T number](result, a, b T) T {
	switch {
	case !isNaN(result):
		return result
	case isNaN(a):
		return b
	default:
		return a
	}
}

func isNaN[T number](value T) bool { return value != value }
