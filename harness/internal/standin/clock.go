package standin

import (
	"cmp"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/batch"
	"github.com/allcheck/allcheck/harness/internal/nccltests"
	"github.com/allcheck/allcheck/internal/timing"
)

// preparedCalls is about how many calls are checked ahead of the clock. Any further ones repeat those.
const preparedCalls = 1024

func (r *rowRank) preparedIters() int {
	return min(r.method.Iters, max(preparedCalls/r.method.Aggregated, 1))
}

// prepare returns a function that issues the groups, with as little between them as the device allows.
func (r *rowRank) prepare(calls groups) func() error {
	issue, err := batch.Prepare(r.Device(), calls)
	r.must(err)
	return func() error { return issue(r.Context()) }
}

// wait returns as soon as the stream is idle, since the clock is read then, or the ranks are to start together.
func (r *rowRank) wait(stream ccl.Stream) {
	r.must(r.Device().Sync(timing.Exactly(r.Context()), stream))
}

// barrier waits for all the job's ranks, in whichever group.
func (r *rowRank) barrier() {
	r.must(r.Device().Enqueue(r.Context(), ccl.Call{Kind: ccl.Barrier, Comm: r.Rank.Comm(), Stream: r.Stream()}))
	r.wait(r.Stream())
}

// time measures a half of the row as nccl-tests does: by the host's clock, from a barrier until the last call has completed.
func (r *rowRank) time(isInPlace bool) nccltests.Measured {
	m := r.method
	var scalar []byte
	if _, isScaled := r.shape.Reduction(); isScaled {
		scalar = make([]byte, r.shape.DType.Size())
	}
	preMul, destroyPreMul := r.newPreMul(scalar)
	untimed := 1
	if !isInPlace {
		untimed += m.Warmups
	}
	for number := range untimed {
		r.must(r.prepare(r.iterations(number, 1, 1, isInPlace, preMul))())
	}
	r.wait(r.stream)

	prepared := func(first, count int) func() error {
		return r.prepare(r.iterations(first, count, m.Aggregated, isInPlace, preMul))
	}
	var took spans
	switch {
	case m.GraphLaunches > 0:
		took = r.timeGraph(r.allIterations(prepared), m.GraphLaunches)
	case m.Blocking != nccltests.NoWait || m.TimesEach:
		took = r.timeOneByOne(prepared)
	default:
		took = r.timeIssuing(r.allIterations(prepared))
	}
	destroyPreMul()

	calls := float64(m.Iters) * float64(m.Aggregated)
	measured := nccltests.Measured{
		Time:      microseconds(max(took.whole, 1)) / calls / float64(max(m.GraphLaunches, 1)),
		IssueTime: microseconds(took.issuing) / calls,
	}
	for _, one := range took.each {
		measured.Each = append(measured.Each, microseconds(one)/float64(m.Aggregated))
	}
	return measured
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

// spans are how long calls took to be issued and to complete, and how long each iteration took on the device.
type spans struct {
	issuing, whole time.Duration
	each           []time.Duration
}

// allIterations returns a function that issues them back to back.
func (r *rowRank) allIterations(prepared func(first, count int) func() error) func() error {
	perLap := r.preparedIters()
	lap := prepared(0, perLap)
	rest := prepared(0, r.method.Iters%perLap)
	return func() error {
		for range r.method.Iters / perLap {
			if err := lap(); err != nil {
				return err
			}
		}
		return rest()
	}
}

func (r *rowRank) timeIssuing(issue func() error) spans {
	r.barrier()
	start := time.Now()
	r.must(issue())
	issuing := time.Since(start)
	r.wait(r.runsOn)
	return spans{issuing: issuing, whole: time.Since(start)}
}

// timeGraph captures the calls, and times so many launches of them.
func (r *rowRank) timeGraph(issue func() error, launches int) spans {
	graphs := r.Device().Extras().Graphs
	graph, err := graphs.Capture(r.stream, issue)
	r.must(err)
	// A graph that outlived a failure would keep its communicator from being aborted.
	defer func() { r.must(graphs.Destroy(graph)) }()
	return r.timeIssuing(func() error {
		for range launches {
			if err := graphs.Launch(r.Context(), graph, r.runsOn); err != nil {
				return err
			}
		}
		return nil
	})
}

// timeOneByOne is for a method that has an event, a wait or a barrier between the iterations.
func (r *rowRank) timeOneByOne(prepared func(first, count int) func() error) spans {
	m := r.method
	iterations := make([]func() error, r.preparedIters())
	for i := range iterations {
		iterations[i] = prepared(i, 1)
	}
	// Each iteration starts at an event. It ends at the next one's, unless a barrier that is not timed lies between.
	var marks []ccl.Event
	events := r.Device().Extras().Events
	mark := func() {
		if m.TimesEach {
			event, err := events.Record(r.stream)
			r.must(err)
			marks = append(marks, event)
		}
	}
	hasUntimedBarriers := m.Blocking == nccltests.WaitAndUntimedBarrier
	var withoutBarriers time.Duration
	took := r.timeIssuing(func() error {
		for i := range m.Iters {
			start := time.Now()
			mark()
			r.must(iterations[i%len(iterations)]())
			if m.Blocking != nccltests.NoWait {
				r.wait(r.stream)
			}
			if hasUntimedBarriers {
				mark()
				withoutBarriers += time.Since(start)
			}
			if m.Blocking == nccltests.WaitAndBarrier || hasUntimedBarriers {
				r.barrier()
			}
		}
		if !hasUntimedBarriers {
			mark()
		}
		return nil
	})
	took.issuing = cmp.Or(withoutBarriers, took.issuing)
	took.whole = cmp.Or(withoutBarriers, took.whole)

	stride := 1
	if hasUntimedBarriers {
		stride = 2
	}
	for i := 0; i+1 < len(marks); i += stride {
		elapsed, err := events.Elapsed(r.Context(), marks[i], marks[i+1])
		r.must(err)
		took.each = append(took.each, elapsed)
	}
	for _, event := range marks {
		r.must(events.Destroy(event))
	}
	return took
}

// makeOne is [verify.Custom.Make]. It makes the call in the way that the timed ones were.
func (r *rowRank) makeOne(send, recv ccl.Buffer, scalar []byte) error {
	preMul, destroyPreMul := r.newPreMul(scalar)
	issue := r.prepare(r.callsOn(send, recv, preMul))
	if r.method.GraphLaunches > 0 {
		r.timeGraph(issue, 1)
	} else {
		r.timeIssuing(issue)
	}
	destroyPreMul()
	return nil
}
