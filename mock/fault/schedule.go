package fault

import (
	"context"
	"iter"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/allcheck/allcheck/mock/internal/faults"
)

// result is what became of one trial. After an error it has no outcome.
type result struct {
	outcome
	wasTried bool
	err      error
}

// startAll runs the trials, several at once, and yields their results in order. A trial that is timed, or takes much memory, runs alone.
// If the caller stops early, it starts no more, and waits for those that it has.
func (run runs) startAll(trials []trial, isLevelFull bool) iter.Seq2[int, result] {
	return func(yield func(int, result) bool) {
		results := make([]chan result, len(trials))
		for i := range results {
			results[i] = make(chan result, 1)
		}
		starting, stop := context.WithCancel(context.Background())
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()

		places := int64(max(run.atOnce, 1))
		room := semaphore.NewWeighted(places)
		running.Go(func() {
			for i, t := range trials {
				taken := int64(1)
				if t.Needs == faults.Timing || t.Needs == faults.Full && isLevelFull {
					taken = places
				}
				if room.Acquire(starting, taken) != nil {
					return
				}
				running.Go(func() {
					defer room.Release(taken)
					results[i] <- run.try(t, isLevelFull)
				})
			}
		})
		for i := range results {
			if !yield(i, <-results[i]) {
				return
			}
		}
	}
}

// try runs one trial and, if its fault was caught, the replay command.
func (run runs) try(t trial, isLevelFull bool) result {
	if t.Needs == faults.Full && !isLevelFull {
		return result{outcome: outcome{caughtBy: "not tried: it needs level full"}}
	}
	if t.Part != "" && run.isDropIn {
		return result{outcome: outcome{caughtBy: "not tried: the drop-in has no fabric"}}
	}
	if t.isLeftToLevelFull() && !isLevelFull {
		return result{outcome: outcome{caughtBy: "not tried: name it, or use level full"}}
	}
	written, err := run.trial(t)
	if err != nil {
		return result{err: err}
	}
	judged := t.judge(written)
	if judged.isRight {
		judged, err = judged.withReplay(written, run.replay)
	}
	return result{outcome: judged, wasTried: true, err: err}
}
