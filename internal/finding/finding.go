// Package finding is the mock's report of a mistake: an error that carries, as fields, what reports need to know of it.
package finding

import (
	"errors"
	"slices"

	"github.com/allcheck/allcheck/internal/ranklist"
)

// Error is a finding. Its kind, for [errors.Is], is that of Err.
type Error struct {
	// Err describes the mistake in full.
	Err error
	// Title names the mistake in one line, with no rank: "the count differs in all-reduce at train.py:88". It may be empty.
	Title string
	// Ranks are those that the mistake concerns, in ascending order.
	Ranks []int
	// AtFault are those of the ranks that the mistake singles out. A deadlock, for one, singles out none.
	AtFault []int
	// OpensWithRanks means that the message is the ranks' name, such as "ranks 0-2", followed directly by the text of Err.
	OpensWithRanks bool
	// Test names the test that was running, if any. It comes before the message and the title.
	Test string
	// IsRefusal says that the real library refuses the call too, and with the same result, so that a test can check that itself.
	IsRefusal bool
	// IsRecorded says that the mock has judged it. It is no new mistake when it reaches further ranks or calls.
	IsRecorded bool
	// IsShown says that the program's test runner has taken it, to show as the failure of a test.
	IsShown bool
}

// Among returns a finding that concerns the ranks, and singles out those in atFault. Its message is that of err.
func Among(err error, ranks, atFault []int) *Error {
	return &Error{Err: err, Ranks: sortedSet(ranks), AtFault: sortedSet(atFault)}
}

// By returns a finding that singles out all the ranks. Its message is that of err.
func By(err error, ranks ...int) *Error { return Among(err, ranks, ranks) }

// Of returns a finding that singles out all the ranks, and whose message opens with their name.
// The text of rest completes the sentence, and so begins with a space or a colon. Only such findings can be folded.
func Of(ranks []int, rest error) *Error {
	found := By(rest, ranks...)
	found.OpensWithRanks = true
	return found
}

// Titled sets the finding's title, and returns the finding.
func (e *Error) Titled(title string) *Error {
	e.Title = title
	return e
}

// In sets the finding's test, and returns the finding.
func (e *Error) In(test string) *Error {
	e.Test = test
	return e
}

func (e *Error) Error() string { return e.afterTest(e.Message()) }

func (e *Error) afterTest(text string) string {
	if e.Test == "" || text == "" {
		return text
	}
	return e.Test + ": " + text
}

// Message is the finding's text without the name of its test.
func (e *Error) Message() string {
	if e.OpensWithRanks {
		return Name(e.Ranks) + e.Err.Error()
	}
	return e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// Name is what a message calls a process that holds these ranks, of which there may be none.
func Name(ranks []int) string {
	if len(ranks) == 0 {
		return "a process with no rank yet"
	}
	return ranklist.Format(ranks...)
}

// Fold makes one finding of those that [Of] made and that differ only in their ranks. That takes the place of the first
// of them, and has its kind and title. Every other error is kept as it is, and in its place. The argument is not changed.
func Fold(mistakes []error) []error {
	var folded []error
	byText := map[string]*Error{}
	for _, err := range mistakes {
		found, isFinding := err.(*Error) //nolint:errorlint // a wrapper has words of its own, which folding would lose
		if !isFinding || !found.OpensWithRanks || len(found.Ranks) == 0 {
			folded = append(folded, err)
			continue
		}
		text := found.afterTest(found.Err.Error())
		merged := byText[text]
		if merged == nil {
			merged = &Error{Err: found.Err, Title: found.Title, OpensWithRanks: true, Test: found.Test, IsShown: true}
			byText[text] = merged
			folded = append(folded, merged)
		}
		merged.IsShown = merged.IsShown && found.IsShown
		merged.Ranks = append(merged.Ranks, found.Ranks...)
		merged.AtFault = append(merged.AtFault, found.AtFault...)
	}
	for _, merged := range byText {
		merged.Ranks = sortedSet(merged.Ranks)
		merged.AtFault = sortedSet(merged.AtFault)
	}
	return folded
}

func sortedSet(ranks []int) []int { return slices.Compact(slices.Sorted(slices.Values(ranks))) }

// Title returns the title of the finding that err is or wraps, after the name of its test, or "" if it has none.
func Title(err error) string {
	if found, ok := errors.AsType[*Error](err); ok {
		return found.afterTest(found.Title)
	}
	return ""
}

// Test returns the test of the finding that err is or wraps, or "" if it has none.
func Test(err error) string {
	if found, ok := errors.AsType[*Error](err); ok {
		return found.Test
	}
	return ""
}

// NotShown returns the errors without those findings that a test runner has shown. The argument is not changed.
func NotShown(errs []error) []error {
	return slices.DeleteFunc(slices.Clone(errs), func(err error) bool {
		found, ok := errors.AsType[*Error](err)
		return ok && found.IsShown
	})
}
