package verify

import (
	"cmp"
	"context"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/batch"
)

// run issues the calls that lie between two readings of the clock.
type run func(context.Context) error

// prepareRuns cuts the groups where the clock is read: after the untimed ones, and after each of the others or only the last.
func (r *Runner) prepareRuns(groups [][]ccl.Call, untimed int, each bool) (runs []run, err error) {
	start := 0
	for end := untimed; end <= len(groups); end++ {
		if !each && end != untimed && end != len(groups) {
			continue
		}
		issue, err := batch.Prepare(r.device, groups[start:end])
		if err != nil {
			return nil, err
		}
		runs = append(runs, issue)
		start = end
	}
	return runs, nil
}

// clock issues the runs, whose calls are on the rank's stream. It returns the time of each run but the first.
func (r *Runner) clock(runs []run) (spans []time.Duration, err error) {
	ctx, stream, events := r.rank.Context(), r.rank.Stream(), r.extras.Events
	marks := make([]ccl.Event, 0, len(runs))
	var readings []time.Time
	mark := func() error {
		if events == nil {
			err := r.device.Sync(ctx, stream)
			readings = append(readings, time.Now())
			return err
		}
		event, err := events.Record(stream)
		if err == nil {
			marks = append(marks, event)
		}
		return err
	}
	defer func() {
		for _, event := range marks {
			err = cmp.Or(err, events.Destroy(event))
		}
	}()
	for i := 0; i < len(runs) && err == nil; i++ {
		err = runs[i](ctx)
		if err == nil {
			err = mark()
		}
	}
	if err == nil {
		err = r.device.Sync(ctx, stream)
	}
	for i := 1; i < len(readings); i++ {
		spans = append(spans, readings[i].Sub(readings[i-1]))
	}
	for i := 1; i < len(marks) && err == nil; i++ {
		var span time.Duration
		span, err = events.Elapsed(ctx, marks[i-1], marks[i])
		spans = append(spans, span)
	}
	return spans, err
}
