package trace

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/allcheck/allcheck/harness/ccl"
)

// The reference searches the whole log backward from each update, which is plain to see right and takes quadratic time.
func TestGradientsAreJudgedAsByANaiveSearch(t *testing.T) {
	const logs = 5000
	passed := 0
	for seed := range uint64(logs) {
		entries := randomLog(rand.New(rand.NewPCG(seed, 0)))
		var failures []error
		for i, entry := range entries {
			if entry.IsUpdate() {
				failures = append(failures, searchBack(entries[:i], entry))
			}
		}
		got, want := CheckGradientsReduced(entries), errors.Join(failures...)
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("seed %d: got\n%v\nwant\n%v", seed, got, want)
		}
		if got == nil {
			passed++
		}
	}
	if passed < logs/20 || passed > logs-logs/20 {
		t.Errorf("%d of %d logs pass, want plenty that do and that do not", passed, logs)
	}
}

// randomLog ends with an update. Its entries share a few streams, events and allocations.
func randomLog(random *rand.Rand) []Entry {
	buffer := func() ccl.Buffer {
		return ccl.Buffer{Handle: 1 + random.Uint64N(2), Offset: random.IntN(8), Size: random.IntN(12)}
	}
	entries := make([]Entry, 1+random.IntN(60))
	for i := range entries {
		e := Entry{Site: fmt.Sprint(i), Stream: ccl.Stream{Handle: random.Uint64N(4)}, Event: ccl.Event{Handle: random.Uint64N(3)}}
		switch choice := random.IntN(30); {
		case choice == 0 || i == len(entries)-1:
			e.Parameter, e.Gradient, e.LearningRate = buffer(), buffer(), buffer()
			e.Writes = []ccl.Buffer{e.Parameter}
		case choice == 1:
			e.Name = writeEntry
			e.Writes = []ccl.Buffer{buffer(), buffer()}
		case choice < 4:
			e.Name = syncEntry
		case choice < 11:
			e.Name = recordEntry
		case choice < 18:
			e.Name = waitEntry
		default:
			e.Call = &ccl.Call{Kind: ccl.AllReduce}
			e.Writes = []ccl.Buffer{buffer()}
		}
		entries[i] = e
	}
	return entries
}

// searchBack looks back for what last wrote each part of the gradient, which may have been reduced in buckets.
func searchBack(earlier []Entry, update Entry) error {
	unexplained := []ccl.Buffer{update.Gradient}
	waits := newAwaited(update.Stream)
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

// awaited is what an operation is sure to come after, among the entries before some point of the log.
type awaited struct {
	// streams has the zero stream for the host.
	streams map[ccl.Stream]bool
	events  map[ccl.Event]bool
}

// newAwaited starts at an operation, which follows what the host and its own stream did before it.
func newAwaited(stream ccl.Stream) awaited {
	return awaited{streams: map[ccl.Stream]bool{host: true, stream: true}, events: map[ccl.Event]bool{}}
}

// stepBackOver moves the point to before the entry.
func (w awaited) stepBackOver(entry Entry) {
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
