package verify_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/mock"
)

// eventless is a device with no events.
type eventless struct{ ccl.Device }

func (eventless) Extras() ccl.Extras { return ccl.Extras{} }

// timedSums is 5 timed all-reduces after 1 untimed, on two ranks.
type timedSums struct {
	hasNoEvents, inPlace bool
	fault                fault
}

// run returns the view of the rank with the fault.
func (s timedSums) run(t *testing.T) (timing verify.Timing, wrong error) {
	t.Helper()
	onRanks(t, 2, func(r *mock.Rank) error {
		device := &spoiler{Device: r.Device()}
		if s.hasNoEvents {
			device.Device = eventless{r.Device()}
		}
		runner := runnerOn(r, device)
		step := verify.Step{DType: ccl.Float32, Count: 100, InPlace: s.inPlace}
		if r.ID() != faultyRank {
			_, err := runner.Time(step, 1, 5)
			return errors.Join(err, runner.Close())
		}
		device.fault = s.fault
		timing, wrong = runner.Time(step, 1, 5)
		return runner.Close()
	})
	return timing, wrong
}

func TestEveryTimedCallIsVerified(t *testing.T) {
	const calls = 1 + (1 + 5) + (1 + 5) // a first call, and two passes that each have their lead-in
	const none = 0
	for spoilt := none; spoilt <= calls; spoilt++ {
		t.Run(fmt.Sprint("call ", spoilt), func(t *testing.T) {
			made := 0
			timing, err := timedSums{inPlace: spoilt%2 == 0, fault: func(a aftermath) {
				if a.Kind != ccl.AllReduce {
					return
				}
				made++
				if made == spoilt {
					a.output()[0] ^= 1
				}
			}}.run(t)

			g := NewWithT(t)
			g.Expect(made).To(Equal(calls))
			g.Expect(timing.Each).To(HaveLen(5))
			if spoilt == none {
				g.Expect(timing.Wrong, err).To(BeZero())
				return
			}
			g.Expect(timing.Wrong).To(Equal(1))
			g.Expect(err).To(MatchError(verify.ErrWrong))
		})
	}
}

func TestATimeCoversItsCall(t *testing.T) {
	const delay = time.Millisecond
	for _, hasNoEvents := range []bool{false, true} {
		timing, err := timedSums{hasNoEvents: hasNoEvents, fault: func(aftermath) { time.Sleep(delay) }}.run(t)
		NewWithT(t).Expect(append(timing.Each, timing.Mean), err).To(HaveEach(BeNumerically(">=", delay)))
	}
}

func TestEveryTimedCopyIsVerified(t *testing.T) {
	const copies, none = 3, -1
	g := NewWithT(t)
	for spoilt := none; spoilt < copies; spoilt++ {
		var timing verify.Timing
		var wrong error
		onRanks(t, 1, func(r *mock.Rank) error {
			device := &spoiler{Device: r.Device(), fault: func(a aftermath) {
				if a.round == spoilt {
					copy(a.output()[990:], a.oldOutput()[990:])
				}
			}}
			timing, wrong = runnerOn(r, device).TimeCopy(ccl.Host, ccl.Local, 1000, copies)
			return nil
		})

		g.Expect(timing.Each).To(HaveLen(copies))
		if spoilt == none {
			g.Expect(timing.Wrong, wrong).To(BeZero())
			continue
		}
		g.Expect(timing.Wrong).To(Equal(10))
		g.Expect(wrong).To(MatchError(verify.ErrWrong))
		if spoilt == 1 {
			golden.Failure(t, "timed-copy", wrong.Error())
		}
	}
}

// queueing notes the most all-reduces that were pending at once. Its events always say that the same time has passed.
type queueing struct {
	ccl.Device
	elapsed              time.Duration
	pending, mostPending int
}

type fixedEvents struct {
	ccl.Events
	elapsed time.Duration
}

func (e fixedEvents) Elapsed(context.Context, ccl.Event, ccl.Event) (time.Duration, error) {
	return e.elapsed, nil
}

func (q *queueing) Extras() ccl.Extras {
	return ccl.Extras{Events: fixedEvents{Events: q.Device.Extras().Events, elapsed: q.elapsed}}
}

// Enqueue drops the calls, since nothing checks their results.
func (q *queueing) Enqueue(_ context.Context, calls ...ccl.Call) error {
	if calls[0].Kind == ccl.AllReduce {
		q.pending++
		q.mostPending = max(q.mostPending, q.pending)
	}
	return nil
}

func (q *queueing) Sync(ctx context.Context, stream ccl.Stream) error {
	q.pending = 0
	return q.Device.Sync(ctx, stream)
}

func TestLargeCallsAreIssuedBackToBackUnlessTheyAreSlow(t *testing.T) {
	large := verify.Step{DType: ccl.Int32, Count: 32 << 20, InPlace: true}
	for elapsed, want := range map[time.Duration]int{time.Millisecond: 3, time.Second: 1} {
		device := &queueing{elapsed: elapsed}
		onRanks(t, 1, func(r *mock.Rank) error {
			device.Device = r.Device()
			runner := runnerOn(r, device)
			runner.CheckNothing()
			_, err := runner.Time(large, 1, 2)
			return errors.Join(err, runner.Close())
		})
		NewWithT(t).Expect(device.mostPending).To(Equal(want), "calls pending at once, where each takes %s", elapsed)
	}
}
