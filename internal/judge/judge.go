// Package judge decides whether what a built-in spec has measured is right, in plain Go.
//
// Each function returns nil if it is. Otherwise its error says what was measured and what was wanted, in words for an
// operator. The error does not say where: the harness puts the rank, its host, its GPU and the spec's line before it.
package judge

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Same checks one value. what is a singular noun, such as "the communicator's size".
func Same[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s is %v, want %v", what, got, want)
	}
	return nil
}

// SameList checks a short list, in order. what is a plural noun.
func SameList[T comparable](what string, got, want []T) error {
	if !slices.Equal(got, want) {
		return fmt.Errorf("%s are %s, want %s", what, listed(got), listed(want))
	}
	return nil
}

// listed gives "1, 2, 3", or "none".
func listed[T any](items []T) string {
	if len(items) == 0 {
		return "none"
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	return strings.Join(texts, ", ")
}

// SameBytes checks memory of any size, and locates the wrong bytes. Both slices have the same length.
func SameBytes(got, want []byte) error {
	if bytes.Equal(got, want) {
		return nil
	}
	var wrong, first, last int
	for i := range got {
		if got[i] == want[i] {
			continue
		}
		if wrong == 0 {
			first = i
		}
		last = i
		wrong++
	}
	return fmt.Errorf("%d of %d bytes wrong, from %d to %d: [%d] got %#x, want %#x", wrong, len(got), first, last, first, got[first], want[first])
}

// Place checks what a communicator says of the rank's place in it.
func Place(comm ccl.Comm, rank, size int) error {
	if comm.Rank != rank || comm.Size != size {
		return fmt.Errorf("the communicator has this rank as number %d of %d, want number %d of %d", comm.Rank, comm.Size, rank, size)
	}
	return nil
}

// NoComm checks that a rank was given no communicator. who is such as "a rank with no color".
func NoComm(who string, comm ccl.Comm) error {
	if comm != (ccl.Comm{}) {
		return fmt.Errorf("%s got a communicator, in which it is number %d of %d; want none", who, comm.Rank, comm.Size)
	}
	return nil
}

// Fails checks that an attempt, such as "a second destroy", has returned an error that says something.
func Fails(attempt string, err error) error {
	switch {
	case err == nil:
		return fmt.Errorf("%s succeeded, want an error", attempt)
	case err.Error() == "":
		return fmt.Errorf("%s failed with an empty message, want one that says why", attempt)
	default:
		return nil
	}
}

// FailsAs is [Fails] for an error of one kind, such as [ccl.ErrMismatch].
func FailsAs(attempt string, err, kind error) error {
	return failsWith(attempt, err, errors.Is(err, kind), fmt.Sprintf("of the kind %q", kind))
}

// FailsSaying is [Fails] for a spec that is about an error's words.
func FailsSaying(attempt string, err error, words string) error {
	says := err != nil && strings.Contains(err.Error(), words)
	return failsWith(attempt, err, says, fmt.Sprintf("that says %q", words))
}

// FailsEnding is [FailsSaying] for words that must come last.
func FailsEnding(attempt string, err error, words string) error {
	ends := err != nil && strings.HasSuffix(err.Error(), words)
	return failsWith(attempt, err, ends, fmt.Sprintf("that ends in %q", words))
}

func failsWith(attempt string, err error, isAsWanted bool, wanted string) error {
	switch {
	case err == nil:
		return fmt.Errorf("%s succeeded, want an error %s", attempt, wanted)
	case !isAsWanted:
		return fmt.Errorf("%s should fail with an error %s, and failed with: %w", attempt, wanted, err)
	default:
		return nil
	}
}
