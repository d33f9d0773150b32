package schedule

import (
	"cmp"
	"slices"
	"time"
)

// MaxSpans is how many spans a timeline keeps. They are the latest, since a mistake comes at the end.
const MaxSpans = 200_000

// Span is the time of a thread's request, or of a call on its stream.
type Span struct {
	// Process and Track are set by [Timeline.Spans].
	Process, Track Lane
	Name, Site     string
	// Match says which call of which communicator it was, if any.
	Match      string
	Start, End time.Time
	Err        error
}

// Lane is a process, or a thread or stream of one.
type Lane struct {
	ID   int
	Name string
}

// Owner is the thread or stream on which a span lies. It must be comparable.
type Owner interface {
	// Lanes is asked only when the timeline is read, since ranks become known after their first spans.
	Lanes() (process, track Lane)
}

// Timeline holds the latest spans of a run. The zero value is empty.
type Timeline struct {
	// ring is overwritten from its start once it holds MaxSpans.
	ring  []ownedSpan
	added int
}

type ownedSpan struct {
	Span
	owner Owner
}

// Add records a span that has ended.
func (t *Timeline) Add(owner Owner, span Span) {
	entry := ownedSpan{Span: span, owner: owner}
	if len(t.ring) < MaxSpans {
		t.ring = append(t.ring, entry)
	} else {
		t.ring[t.added%MaxSpans] = entry
	}
	t.added++
}

// Spans returns the spans in the order of their starts, the longer first, and how many earlier ones were dropped.
func (t *Timeline) Spans() (spans []Span, dropped int) {
	type lanes struct{ process, track Lane }
	known := map[Owner]lanes{}
	oldest := t.added % max(len(t.ring), 1)
	for _, entry := range slices.Concat(t.ring[oldest:], t.ring[:oldest]) {
		named, ok := known[entry.owner]
		if !ok {
			named.process, named.track = entry.owner.Lanes()
			known[entry.owner] = named
		}
		entry.Process = named.process
		entry.Track = named.track
		spans = append(spans, entry.Span)
	}
	slices.SortStableFunc(spans, func(a, b Span) int { return cmp.Or(a.Start.Compare(b.Start), b.End.Compare(a.End)) })
	return spans, t.added - len(spans)
}
