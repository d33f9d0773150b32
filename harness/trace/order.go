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
	writers, waits := lastWriters{}, newWaits()
	for i, entry := range entries {
		if entry.IsUpdate() {
			failures = append(failures, checkUpdate(entry, entries, writers.of(entry.Gradient), waits))
		}
		waits.note(entry, i)
		for _, written := range entry.Writes {
			writers.note(written, i)
		}
	}
	return errors.Join(failures...)
}

// checkUpdate judges the entries that last wrote the parts of a gradient, which may have been reduced in buckets.
// It is given their indices, and names the latest that is wrong.
func checkUpdate(update Entry, entries []Entry, writers []int, waits waits) error {
	slices.Sort(writers)
	for _, index := range slices.Backward(writers) {
		if index == unwritten {
			return fmt.Errorf("%s uses a gradient that was never all-reduced", update)
		}
		writer := entries[index]
		if writer.Call == nil || writer.Call.Kind != ccl.AllReduce {
			return fmt.Errorf("%s uses a gradient that was last written by %s, and not all-reduced since", update, writer)
		}
		if !waits.comesAfter(update.Stream, writer, index) {
			return fmt.Errorf("%s does not wait for its gradient's %s: that stream is not synced in between, and no event of it is waited for",
				update, writer)
		}
	}
	return nil
}
