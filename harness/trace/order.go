package trace

import (
	"errors"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// CheckOrder fails unless each entry that is `then` comes after one that is `first`. A log with no `then` fails too.
func CheckOrder(entries []Entry, first, then func(Entry) bool) error {
	i := slices.IndexFunc(entries, then)
	if i < 0 {
		return errors.New("no call in the trace is of the later kind, so nothing was checked")
	}
	if !slices.ContainsFunc(entries[:i], first) {
		return fmt.Errorf("%s has no call of the earlier kind before it", entries[i])
	}
	return nil
}

// CheckGradientsReduced fails unless every update uses a gradient that was last written
// by all-reduces which it has waited for. A log with no update fails too.
func CheckGradientsReduced(entries []Entry) error {
	var failures []error
	for i, entry := range entries {
		if entry.IsUpdate() {
			failures = append(failures, checkUpdate(entries[:i], entry))
		}
	}
	if failures == nil {
		return errors.New("the trace has no update, so nothing was checked")
	}
	return errors.Join(failures...)
}

// checkUpdate looks back for what last wrote each part of the gradient, which may have been reduced in buckets.
func checkUpdate(earlier []Entry, update Entry) error {
	unexplained := []ccl.Buffer{update.Gradient}
	// These are what the update comes after, from this point back. The zero stream is the host.
	synced, awaited := map[ccl.Stream]bool{{}: true, update.Stream: true}, map[ccl.Event]bool{}
	for _, entry := range slices.Backward(earlier) {
		if entry.Name == "sync" || entry.Name == "record" && awaited[entry.Event] {
			synced[entry.Stream] = true
		}
		if entry.Name == "wait" && synced[entry.Stream] {
			awaited[entry.Event] = true
		}
		rest := unexplained
		for _, written := range entry.Writes {
			rest = subtract(rest, written)
		}
		switch {
		case slices.Equal(rest, unexplained):
		case entry.Call == nil || entry.Call.Kind != ccl.AllReduce:
			return fmt.Errorf("%s uses a gradient that was last written by %s, and not all-reduced since", update, entry)
		case !synced[entry.Stream]:
			return fmt.Errorf("%s does not wait for its gradient's %s: that stream is not synced in between, and no event of it is waited for", update, entry)
		}
		unexplained = rest
	}
	if slices.ContainsFunc(unexplained, func(part ccl.Buffer) bool { return part.Size > 0 }) {
		return fmt.Errorf("%s uses a gradient that was never all-reduced", update)
	}
	return nil
}

// subtract returns what is left of the parts outside cut.
func subtract(parts []ccl.Buffer, cut ccl.Buffer) []ccl.Buffer {
	var rest []ccl.Buffer
	for _, part := range parts {
		start, end := max(cut.Offset-part.Offset, 0), min(cut.Offset+cut.Size-part.Offset, part.Size)
		if part.Handle != cut.Handle || start >= end {
			rest = append(rest, part)
			continue
		}
		for _, side := range []ccl.Buffer{part.Slice(0, start), part.Slice(end, part.Size-end)} {
			if side.Size > 0 {
				rest = append(rest, side)
			}
		}
	}
	return rest
}
