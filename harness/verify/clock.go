package verify

import (
	"context"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/batch"
)

// A lap issues the calls that lie between two readings of the clock. They are all on the rank's stream.
type lap func(context.Context) error

// granularity says how often the clock is read among timed calls.
type granularity int

const (
	perBatch granularity = iota
	perCall
)

// prepareLaps cuts the groups into laps. The first has the untimed groups, and may be empty.
// The others have one group each or, for perBatch, there is one with all the rest.
func (r *Runner) prepareLaps(groups [][]ccl.Call, untimed int, readings granularity) ([]lap, error) {
	var laps []lap
	start := 0
	for end := untimed; end <= len(groups); end++ {
		if readings == perBatch && end != untimed && end != len(groups) {
			continue
		}
		issue, err := batch.Prepare(r.device, groups[start:end])
		if err != nil {
			return nil, err
		}
		laps = append(laps, issue)
		start = end
	}
	return laps, nil
}

// timeLaps issues the laps and waits for them. It returns the time of each but the first.
func (r *Runner) timeLaps(laps []lap) ([]time.Duration, error) {
	if r.extras.Events == nil {
		return r.timeLapsOnHost(laps)
	}
	return r.timeLapsByEvents(laps)
}

// timeLapsOnHost has to wait for each lap before it issues the next.
func (r *Runner) timeLapsOnHost(laps []lap) ([]time.Duration, error) {
	ctx, stream := r.rank.Context(), r.rank.Stream()
	ends := make([]time.Time, len(laps))
	for i, issue := range laps {
		if err := issue(ctx); err != nil {
			return nil, err
		}
		if err := r.device.Sync(ctx, stream); err != nil {
			return nil, err
		}
		ends[i] = time.Now()
	}
	var times []time.Duration
	for i := 1; i < len(ends); i++ {
		times = append(times, ends[i].Sub(ends[i-1]))
	}
	return times, nil
}

// timeLapsByEvents issues all the laps back to back, with an event after each.
func (r *Runner) timeLapsByEvents(laps []lap) (times []time.Duration, err error) {
	ctx, stream, events := r.rank.Context(), r.rank.Stream(), r.extras.Events
	ends := make([]ccl.Event, 0, len(laps))
	defer func() {
		for _, event := range ends {
			keepFirst(&err, events.Destroy(event))
		}
	}()
	for _, issue := range laps {
		if err := issue(ctx); err != nil {
			return nil, err
		}
		end, err := events.Record(stream)
		if err != nil {
			return nil, err
		}
		ends = append(ends, end)
	}
	if err := r.device.Sync(ctx, stream); err != nil {
		return nil, err
	}
	for i := 1; i < len(ends); i++ {
		elapsed, err := events.Elapsed(ctx, ends[i-1], ends[i])
		if err != nil {
			return nil, err
		}
		times = append(times, elapsed)
	}
	return times, nil
}

// keepFirst stores the next error, unless there is one already.
func keepFirst(first *error, next error) {
	if *first == nil {
		*first = next
	}
}
