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
	"github.com/allcheck/allcheck/mock"
)

// clockless is a device with no events.
type clockless struct{ ccl.Device }

func (clockless) Extras() ccl.Extras { return ccl.Extras{} }

// timeOne times 5 all-reduces after 1, on two ranks with the fault on rank 1, and returns that rank's view.
func timeOne(t *testing.T, hasEvents, inPlace bool, fault plant) (timing verify.Timing, wrong error) {
	NewWithT(t).Expect(mock.Run(t.Context(), 2, func(r *mock.Rank) error {
		device := &spoiler{Device: r.Device()}
		if !hasEvents {
			device.Device = clockless{r.Device()}
		}
		if r.ID() == 1 {
			device.plant = fault
		}
		runner := verify.NewRunner(spoiltRank{r, device}, 7)
		own, err := runner.Time(verify.Step{DType: ccl.Float32, Count: 100, InPlace: inPlace}, 1, 5)
		if r.ID() == 1 {
			timing, wrong, err = own, err, nil
		}
		return errors.Join(err, runner.Close())
	})).To(Succeed())
	return timing, wrong
}

func TestEveryTimedCallIsVerified(t *testing.T) {
	const calls = 1 + (1 + 5) + (1 + 5) // a first call, and two passes that each have their warm-up
	for spoilt := range calls + 1 {
		t.Run(fmt.Sprint("call ", spoilt), func(t *testing.T) {
			made := 0
			timing, err := timeOne(t, true, spoilt%2 == 0, func(c ccl.Call, _ int, _, after []byte) {
				if c.Kind != ccl.AllReduce {
					return
				}
				if made++; made == spoilt {
					after[c.Recv.Offset] ^= 1
				}
			})
			g := NewWithT(t)
			g.Expect(made).To(Equal(calls))
			g.Expect(timing.Each).To(HaveLen(5))
			if g.Expect(timing.Wrong).To(Equal(min(spoilt, 1))); spoilt == 0 {
				g.Expect(err).NotTo(HaveOccurred())
			} else {
				g.Expect(err).To(MatchError(verify.ErrWrong))
			}
		})
	}
}

func TestATimeCoversItsCall(t *testing.T) {
	const delay = 3 * time.Millisecond
	for _, hasEvents := range []bool{true, false} {
		timing, err := timeOne(t, hasEvents, false, func(ccl.Call, int, []byte, []byte) { time.Sleep(delay) })
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		NewWithT(t).Expect(append(timing.Each, timing.Mean)).To(HaveEach(BeNumerically(">=", delay)))
	}
}

func TestEveryTimedCopyIsVerified(t *testing.T) {
	for spoilt := range 4 {
		NewWithT(t).Expect(mock.Run(t.Context(), 1, func(r *mock.Rank) error {
			device := &spoiler{Device: r.Device(), plant: func(c ccl.Call, round int, before, after []byte) {
				if round+1 == spoilt {
					copy(in(c.Recv, after)[990:], in(c.Recv, before)[990:])
				}
			}}
			timing, err := verify.NewRunner(spoiltRank{r, device}, 7).TimeCopy(ccl.Host, ccl.Local, 1000, 3)
			if timing.Wrong != 10*min(spoilt, 1) || errors.Is(err, verify.ErrWrong) != (spoilt > 0) || len(timing.Each) != 3 {
				return fmt.Errorf("with copy %d spoilt: %+v, %w", spoilt, timing, err)
			}
			return nil
		})).To(Succeed())
	}
}

// queueing notes the most all-reduces that were pending at once. Its events always say that the same time has passed.
type queueing struct {
	ccl.Device
	elapsed       time.Duration
	pending, most int
}

type fixedEvents struct {
	ccl.Events
	elapsed time.Duration
}

func (e fixedEvents) Elapsed(context.Context, ccl.Event, ccl.Event) (time.Duration, error) {
	return e.elapsed, nil
}

func (q *queueing) Extras() ccl.Extras {
	return ccl.Extras{Events: fixedEvents{q.Device.Extras().Events, q.elapsed}}
}

func (q *queueing) Enqueue(ctx context.Context, calls ...ccl.Call) error {
	if calls[0].Kind == ccl.AllReduce {
		q.pending++
		q.most = max(q.most, q.pending)
	}
	return q.Device.Enqueue(ctx, calls...)
}

func (q *queueing) Sync(ctx context.Context, stream ccl.Stream) error {
	q.pending = 0
	return q.Device.Sync(ctx, stream)
}

func TestLargeCallsAreIssuedBackToBackUnlessTheyAreSlow(t *testing.T) {
	for elapsed, want := range map[time.Duration]int{time.Millisecond: 2, time.Second: 1} {
		NewWithT(t).Expect(mock.Run(t.Context(), 1, func(r *mock.Rank) error {
			device := &queueing{Device: r.Device(), elapsed: elapsed}
			runner := verify.NewRunner(spoiltRank{r, &spoiler{Device: device}}, 7)
			_, err := runner.Time(verify.Step{DType: ccl.Int32, Count: 32 << 20, InPlace: true}, 0, 2)
			if device.most != want {
				t.Errorf("where a call takes %s, %d were pending at once; want %d", elapsed, device.most, want)
			}
			return errors.Join(err, runner.Close())
		})).To(Succeed())
	}
}
