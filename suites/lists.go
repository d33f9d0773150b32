package suites

import (
	"cmp"
	"slices"
)

// mapped returns what convert makes of each value.
func mapped[From, To any](values []From, convert func(From) To) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = convert(value)
	}
	return converted
}

// filtered returns a new slice of the values to keep.
func filtered[T any](values []T, keep func(T) bool) []T {
	var kept []T
	for _, value := range values {
		if keep(value) {
			kept = append(kept, value)
		}
	}
	return kept
}

// reversed returns a new slice of the values, last first.
func reversed[T any](values []T) []T {
	backward := slices.Clone(values)
	slices.Reverse(backward)
	return backward
}

// distinct returns each value once, in rising order.
func distinct[T cmp.Ordered](values []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

// allRanks lists the ranks of a world of that size.
func allRanks(size int) []int {
	ranks := make([]int, size)
	for rank := range ranks {
		ranks[rank] = rank
	}
	return ranks
}
