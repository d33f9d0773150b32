package oracle

import (
	"math"

	"github.com/allcheck/allcheck/harness/ccl"
)

// SwitchMayGive reports whether a network switch may give got for the element with the index, where IEEE arithmetic
// gives want. A switch may lose the sign of zero, flush subnormals to zero, and round a sum to the other neighbour.
// The data must be that of a float sum, max or min whose result is exact.
func (d *Data) SwitchMayGive(index int, got, want uint64) bool {
	f := d.format
	gotValue, wantValue := f.float(got), f.float(want)
	difference := math.Abs(gotValue - wantValue)
	normal := f.float(f.smallestNormal())
	switch {
	case math.IsNaN(difference) || math.IsInf(difference, 0):
		return false
	case difference == 0: // they are zeros of different signs
		return true
	case d.op != ccl.Sum:
		return math.Abs(gotValue) < normal && math.Abs(wantValue) < normal
	}

	recipe, isExtreme := d.recipe.(*extremes)
	if !isExtreme { // the other sums have no subnormals, and never round
		return false
	}
	first, second := recipe.operands(d.columnAt(index))
	a, b := f.float(first), f.float(second)
	isSubnormal := func(value float64) bool { return value != 0 && math.Abs(value) < normal }
	mayBeFlushed := isSubnormal(a) || isSubnormal(b) || isSubnormal(wantValue)
	if mayBeFlushed && difference < 2*normal {
		return true
	}
	wasRounded := wantValue-a != b || wantValue-b != a
	areNeighbours := f.order(got)+1 == f.order(want) || f.order(want)+1 == f.order(got)
	return wasRounded && areNeighbours
}
