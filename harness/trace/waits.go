package trace

import "github.com/allcheck/allcheck/harness/ccl"

// host stands for the host among streams.
var host ccl.Stream

// vectorClock gives, for each stream, how many entries from the start of a log are sure to be over if they ran on that stream.
type vectorClock map[ccl.Stream]int

// including returns the clock, which may have been nil, advanced to all that the other knows.
func (c vectorClock) including(other vectorClock) vectorClock {
	if c == nil {
		c = vectorClock{}
	}
	for stream, over := range other {
		c[stream] = max(c[stream], over)
	}
	return c
}

// waits follows a log's syncs and events, and so knows what the next operation of each stream is sure to come after.
type waits struct {
	streams map[ccl.Stream]vectorClock
	events  map[ccl.Event]vectorClock
}

func newWaits() waits {
	return waits{streams: map[ccl.Stream]vectorClock{}, events: map[ccl.Event]vectorClock{}}
}

// note takes the log's next entry, which has the index.
func (w waits) note(entry Entry, index int) {
	switch entry.Name {
	case syncEntry:
		w.streams[host] = w.afterStream(w.streams[host], entry.Stream, index)
		if entry.Stream != host {
			delete(w.streams, entry.Stream) // the host's clock now says as much
		}
	case recordEntry:
		w.events[entry.Event] = w.afterStream(w.events[entry.Event], entry.Stream, index)
	case waitEntry:
		w.streams[entry.Stream] = w.streams[entry.Stream].including(w.events[entry.Event])
	}
}

// afterStream advances a clock past the stream's entries up to the index, and past all that those waited for.
func (w waits) afterStream(clock vectorClock, stream ccl.Stream, index int) vectorClock {
	clock = clock.including(w.streams[stream])
	clock[stream] = index + 1
	return clock
}

// comesAfter reports whether the stream's next operation is sure to come after the earlier entry, which has the index.
func (w waits) comesAfter(stream ccl.Stream, earlier Entry, index int) bool {
	if earlier.Stream == host || earlier.Stream == stream {
		return true
	}
	return index < max(w.streams[host][earlier.Stream], w.streams[stream][earlier.Stream])
}
