package trace

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/ranklist"
)

// Call is one rank's part in a collective.
type Call struct {
	// Text is how the call reads in a message.
	Text string
	// Site is the caller's source line. Ranks need not agree on it.
	Site string
	// Terms are what all ranks must agree on, the most basic first.
	Terms []Term
}

// Term is one property of a call, such as the count.
type Term struct{ Name, Value string }

// Describe returns the terms of a device call. A send and its recv have the same ones.
func Describe(call ccl.Call, site string) Call {
	kind := call.Kind.String()
	if call.Kind.HasPeer() {
		kind = "transfer"
	}
	terms := []Term{{Name: "call", Value: kind}}
	if call.Kind != ccl.Barrier {
		terms = append(terms, Term{Name: "dtype", Value: call.DType.String()}, Term{Name: "count", Value: strconv.Itoa(call.Count)})
	}
	if call.Kind.Reduces() {
		terms = append(terms, Term{Name: "op", Value: call.Op.String()})
	}
	if call.Kind.HasRoot() {
		terms = append(terms, Term{Name: "root", Value: strconv.Itoa(call.Root)})
	}
	return Call{Text: call.String(), Site: site, Terms: terms}
}

// Absent stands for the call of a rank that did something else, such as "finished", in its place. It agrees with no real call.
func Absent(instead, site string) Call {
	return Call{Text: instead + " without making this call", Site: site, Terms: []Term{{Name: "call", Value: "none"}}}
}

// Difference names the first term on which two calls disagree, or is "" if they agree.
func Difference(a, b Call) string {
	for i := range min(len(a.Terms), len(b.Terms)) {
		if a.Terms[i] != b.Terms[i] {
			return a.Terms[i].Name
		}
	}
	if len(a.Terms) != len(b.Terms) {
		return "call"
	}
	return ""
}

// MismatchError lists the calls of ranks that disagree. It is a [ccl.ErrMismatch].
type MismatchError struct {
	// Group is the name of the ranks' group, and Index counts its calls from 1.
	// For a send and its recv, Index counts the transfers from that sender to that receiver.
	Group string
	Index int
	// Differs names the term on which they disagree.
	Differs string
	// Calls holds each rank's call.
	Calls map[int]Call

	// route is "from rank 0 to rank 1" for a transfer, and otherwise empty.
	route string
}

// Match returns a [*MismatchError] if the calls, by rank, do not all agree, and otherwise nil.
// The error names the first term on which some call differs from that of the lowest rank.
func Match(group string, index int, calls map[int]Call) error {
	ranks := slices.Sorted(maps.Keys(calls))
	for _, rank := range ranks {
		if differs := Difference(calls[ranks[0]], calls[rank]); differs != "" {
			return &MismatchError{Group: group, Index: index, Differs: differs, Calls: calls}
		}
	}
	return nil
}

// Error gives a headline, and a line for each different call with the ranks that made it.
func (e *MismatchError) Error() string {
	rows := make(map[int]string, len(e.Calls))
	for rank, call := range e.Calls {
		rows[rank] = strings.TrimSpace(call.Text + "  " + call.Site)
	}
	place := fmt.Sprint("call ", e.Index)
	if e.route != "" {
		place = fmt.Sprintf("transfer %d %s", e.Index, e.route)
	}
	return fmt.Sprintf("ranks disagree at %s on group %q: the %s differs\n%s", place, e.Group, e.Differs, ranklist.Table(rows))
}

func (e *MismatchError) Unwrap() error { return ccl.ErrMismatch }
