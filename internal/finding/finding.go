// Package finding lets the mock's account of a mistake carry its ranks to the report.
package finding

import "slices"

// Error is a mistake, with the ranks that it concerns.
type Error struct {
	Err   error
	Ranks []int
	// AtFault are those of the ranks that the mistake singles out. A deadlock, for one, singles out none.
	AtFault []int
}

// By is a mistake that these ranks made.
func By(err error, ranks ...int) error { return Among(err, ranks, ranks) }

// Among is a mistake that concerns the ranks.
func Among(err error, ranks, atFault []int) error {
	tidy := func(ranks []int) []int { return slices.Compact(slices.Sorted(slices.Values(ranks))) }
	return &Error{Err: err, Ranks: tidy(ranks), AtFault: tidy(atFault)}
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }
