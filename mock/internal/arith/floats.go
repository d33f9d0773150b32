package arith

import "github.com/allcheck/allcheck/harness/ccl"

// foldFloats scales each input of an average by 1/n before it adds them.
func foldFloats[T float](c chunk) {
	if c.op != ccl.Avg {
		foldInOrder[T](c)
		return
	}
	total := elements[T](c.result)
	scaled := elements[T](c.scratch.scaled[:len(c.result)])
	factor := T(1 / float64(len(c.inputs)))
	scale(total, elements[T](c.input(0)), factor)
	for rank := 1; rank < len(c.inputs); rank++ {
		scale(scaled, elements[T](c.input(rank)), factor)
		combine(ccl.Sum, total, scaled)
	}
}

// scale sets into to the equally long from, times the factor. The two may be the same.
func scale[T float](into, from []T, factor T) {
	done := 0
	if kernel := kernelsFor[T]().scale; kernel != nil {
		done = wholeVectors[T](len(into))
		kernel(bytesOf(into[:done]), bytesOf(from[:done]), float64(factor))
	}
	for i := done; i < len(into); i++ {
		into[i] = from[i] * factor
	}
}
