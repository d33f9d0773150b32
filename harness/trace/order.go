package trace

import (
	"errors"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// CheckOrder fails unless each entry that is `then` comes after one that is `first`. A log with no `then` fails too.
// It judges the order in which the host made the calls, not that in which streams ran them.
func CheckOrder(entries []Entry, first, then func(Entry) bool) error {
	i := slices.IndexFunc(entries, then)
	if i < 0 {
		return errors.New("no call in the trace is of the later kind, so nothing was checked")
	}
	if slices.ContainsFunc(entries[:i], first) {
		return nil
	}
	if late := slices.IndexFunc(entries, first); late > i {
		return fmt.Errorf("%s has no call of the earlier kind before it: the first is %s", entries[i], entries[late])
	}
	return fmt.Errorf("%s has no call of the earlier kind before it", entries[i])
}

// CheckGradientsReduced fails unless every update uses a gradient that was last written by all-reduces which it has
// waited for. A log with no update fails too. It cannot see a write that was neither a device call nor noted with its Writes.
func CheckGradientsReduced(entries []Entry) error {
	if !slices.ContainsFunc(entries, Entry.IsUpdate) {
		return errors.New("the trace has no update, so nothing was checked")
	}
	var failures []error
	for i, entry := range entries {
		if entry.IsUpdate() {
			failures = append(failures, checkUpdate(entries[:i], entry))
		}
	}
	return errors.Join(failures...)
}

// checkUpdate looks back for what last wrote each part of the gradient, which may have been reduced in buckets.
func checkUpdate(earlier []Entry, update Entry) error {
	unexplained := []ccl.Buffer{update.Gradient}
	waits := newWaits(update.Stream)
	for _, entry := range slices.Backward(earlier) {
		waits.stepBackOver(entry)
		rest := unexplained
		for _, written := range entry.Writes {
			rest = subtract(rest, written)
		}
		if slices.Equal(rest, unexplained) {
			continue
		}
		if entry.Call == nil || entry.Call.Kind != ccl.AllReduce {
			return fmt.Errorf("%s uses a gradient that was last written by %s, and not all-reduced since", update, entry)
		}
		if !waits.streams[entry.Stream] {
			return fmt.Errorf("%s does not wait for its gradient's %s: that stream is not synced in between, and no event of it is waited for",
				update, entry)
		}
		unexplained = rest
	}
	if slices.ContainsFunc(unexplained, func(part ccl.Buffer) bool { return part.Size > 0 }) {
		return fmt.Errorf("%s uses a gradient that was never all-reduced", update)
	}
	return nil
}

// waits is what an operation is sure to come after, among the entries before some point of the log.
type waits struct {
	// streams has the zero stream for the host.
	streams map[ccl.Stream]bool
	events  map[ccl.Event]bool
}

// newWaits starts at an operation, which follows what the host and its own stream did before it.
func newWaits(stream ccl.Stream) waits {
	var host ccl.Stream
	return waits{streams: map[ccl.Stream]bool{host: true, stream: true}, events: map[ccl.Event]bool{}}
}

// stepBackOver moves the point to before the entry.
func (w waits) stepBackOver(entry Entry) {
	switch {
	case entry.Name == syncEntry:
		w.streams[entry.Stream] = true
	case entry.Name == recordEntry && w.events[entry.Event]:
		w.streams[entry.Stream] = true
	case entry.Name == waitEntry && w.streams[entry.Stream]:
		w.events[entry.Event] = true
	}
}

// subtract returns what is left of the parts outside cut.
func subtract(parts []ccl.Buffer, cut ccl.Buffer) []ccl.Buffer {
	var rest []ccl.Buffer
	for _, part := range parts {
		// The overlap, in bytes from the start of the part.
		start := max(cut.Offset-part.Offset, 0)
		end := min(cut.Offset+cut.Size-part.Offset, part.Size)
		if part.Handle != cut.Handle || start >= end {
			rest = append(rest, part)
			continue
		}
		if start > 0 {
			rest = append(rest, part.Slice(0, start))
		}
		if end < part.Size {
			rest = append(rest, part.Slice(end, part.Size-end))
		}
	}
	return rest
}
