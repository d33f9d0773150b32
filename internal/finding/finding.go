// Package finding lets the mock's account of a mistake carry its ranks to the report.
package finding

import (
	"errors"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/internal/ranklist"
)

// Error is a mistake, with the ranks that it concerns.
type Error struct {
	Err error
	// Title names the mistake in one line, with no rank. It may be empty.
	Title string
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

// Fold makes one mistake of those that differ only in the ranks that they begin with. The order is otherwise kept.
func Fold(mistakes []error) []error {
	var folded []error
	alike := map[string]*shared{}
	for _, err := range mistakes {
		about, hasRanks := errors.AsType[*Error](err)
		if !hasRanks || len(about.Ranks) == 0 {
			folded = append(folded, err)
			continue
		}
		rest, begins := strings.CutPrefix(err.Error(), ranklist.Format(about.Ranks...))
		if !begins {
			folded = append(folded, err)
			continue
		}
		if alike[rest] == nil {
			alike[rest] = &shared{first: err, rest: rest, index: len(folded)}
			folded = append(folded, err)
		}
		s := alike[rest]
		s.ranks, s.atFault = append(s.ranks, about.Ranks...), append(s.atFault, about.AtFault...)
	}
	for _, s := range alike {
		folded[s.index] = Among(s, s.ranks, s.atFault)
	}
	return folded
}

// shared is a mistake that several ranks have made.
type shared struct {
	first          error
	rest           string
	index          int
	ranks, atFault []int
}

func (s *shared) Error() string { return ranklist.Format(s.ranks...) + s.rest }
func (s *shared) Unwrap() error { return s.first }

// Title returns the title of the finding that err is or wraps, or "" if it has none.
func Title(err error) string {
	if found, ok := errors.AsType[*Error](err); ok {
		return found.Title
	}
	return ""
}
