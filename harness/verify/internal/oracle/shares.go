package oracle

import "github.com/allcheck/allcheck/harness/ccl"

// ShareError is a way in which a reduction can get one rank's share wrong.
type ShareError int

// The ways.
const (
	// Missing leaves the rank's input out.
	Missing ShareError = iota
	// Doubled takes it twice.
	Doubled
	// Alone takes no other rank's.
	Alone
	shareErrors
)

// WrongResults is what one element of the result would be after each [ShareError] with one rank.
type WrongResults [shareErrors]Interval

// WrongResultsAt returns those of the element with the index, by rank. There must be at least two ranks.
// Its cost grows with their number, so it is only for explaining a failure.
func (d *Data) WrongResultsAt(index int) []WrongResults {
	f := d.format
	c := d.columnAt(index)
	inputs := make([]uint64, d.ranks)
	for rank := range inputs {
		inputs[rank] = d.share(c, rank) & f.mask()
	}
	if !f.isFloat() {
		return reduction[uint64]{
			valueOf: func(element uint64) uint64 { return element },
			combine: func(a, b uint64) uint64 { return f.combineIntegers(d.op, a, b) },
			finish:  func(total uint64) Interval { return exactly(f.finishIntegers(d.op, total, d.ranks)) },
		}.wrongResults(inputs)
	}
	right := d.Expected(index)
	return reduction[float64]{
		valueOf: f.float,
		combine: func(a, b float64) float64 { return combineFloats(d.op, a, b) },
		finish: func(total float64) Interval {
			if d.op == ccl.Avg {
				total /= float64(d.ranks)
			}
			if right.IsExact() {
				return exactly(f.round(total, toNearest))
			}
			return f.around(total, f.float(right.High)-f.float(right.Low))
		},
	}.wrongResults(inputs)
}

// share returns what a rank puts into the reduction of a column: its input, times any scalar.
func (d *Data) share(c column, rank int) uint64 {
	if scaled, isScaled := d.recipe.(scaledRecipe); isScaled {
		return scaled.product(c, rank)
	}
	return d.recipe.input(c, rank)
}

// reduction is an op's arithmetic on values of type T.
type reduction[T any] struct {
	valueOf func(element uint64) T
	combine func(a, b T) T
	// finish turns the total into the elements that may stand for it.
	finish func(total T) Interval
}

func (r reduction[T]) wrongResults(inputs []uint64) []WrongResults {
	// upTo[i] reduces the ranks from 0 to i, and from[i] those from i to the last.
	last := len(inputs) - 1
	upTo := make([]T, len(inputs))
	from := make([]T, len(inputs))
	upTo[0] = r.valueOf(inputs[0])
	from[last] = r.valueOf(inputs[last])
	for i := 1; i <= last; i++ {
		upTo[i] = r.combine(upTo[i-1], r.valueOf(inputs[i]))
		from[last-i] = r.combine(from[last-i+1], r.valueOf(inputs[last-i]))
	}

	results := make([]WrongResults, len(inputs))
	for rank, input := range inputs {
		var others T
		switch rank {
		case 0:
			others = from[1]
		case last:
			others = upTo[last-1]
		default:
			others = r.combine(upTo[rank-1], from[rank+1])
		}
		results[rank] = WrongResults{
			Missing: r.finish(others),
			Doubled: r.finish(r.combine(upTo[last], r.valueOf(input))),
			Alone:   exactly(input),
		}
	}
	return results
}
