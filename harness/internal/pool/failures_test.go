package pool_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/pool"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/harness/internal/worker"
)

// stall is when a rank that makes no progress is given up.
var stall = timeout + protocol.Limits{Timeout: timeout, InitTimeout: timeout}.ProgressInterval()

func exitsWith(exit fixtures.Exit, output string) func(*process, *worker.Session) {
	return onRank1(func(p *process, _ *worker.Session) {
		p.print(output)
		p.exit(exit)
	})
}

func numberedLines(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format+"\n", i)
	}
	return text.String()
}

var goCrash = numberedLines("log line %d", 30) + "fatal error: concurrent map writes\n" + numberedLines("goroutine %d [running]:", 100)

func TestEachFailureIsBlamedOnItsCauseInTime(t *testing.T) {
	cases := map[string]struct {
		scenario
		causes      []int
		after       time.Duration
		asserted    bool
		fromOutside bool
	}{
		"assertion": {
			scenario: scenario{body: onRank1(func(_ *process, s *worker.Session) { s.Fail("got 5, want 4") })},
			causes:   []int{1}, after: graces.FailureGrace, asserted: true,
		},
		"assertion on every rank": {
			scenario: scenario{body: func(_ *process, s *worker.Session) { s.Fail(fmt.Sprintf("rank %d: got 5, want 4", s.Comm.Rank)) }},
			causes:   []int{0, 1, 2}, asserted: true,
		},
		"assertions within the grace of each other": {
			scenario: scenario{body: func(p *process, s *worker.Session) {
				p.sleep(time.Duration(s.Comm.Rank) * graces.FailureGrace * 3 / 4)
				s.Fail("got 5, want 4")
			}},
			causes: []int{0, 1, 2}, after: graces.FailureGrace * 3 / 2, asserted: true,
		},
		"assertion while others wait in the store or run": {
			scenario: scenario{body: func(p *process, s *worker.Session) {
				switch s.Comm.Rank {
				case 0:
					_, _ = s.Store.Get(s.Context, "id")
				case 1:
					s.Error("got 5, want 4")
				default:
					p.hang()
				}
			}},
			causes: []int{1}, after: graces.FailureGrace, asserted: true,
		},
		"error from the device": {
			scenario: scenario{body: onRank1(func(*process, *worker.Session) {}), library: inRank1s("enqueue", func(p *process) error {
				p.print("NCCL WARN Cuda failure 700\n")
				return errors.New("unhandled cuda error")
			})},
			causes: []int{1}, after: graces.FailureGrace,
		},
		"error that follows another": {
			scenario: scenario{
				body: func(_ *process, s *worker.Session) { barrier(s) },
				library: func(_ context.Context, p *process, function string) error {
					if function != "sync" {
						return nil
					}
					if p.rank == 1 {
						return errors.New("the GPU has fallen off the bus")
					}
					return ccl.Errorf(ccl.ErrRemote, "the peer has left")
				},
			},
			causes: []int{1},
		},
		"panic": {
			scenario: scenario{body: onRank1(func(*process, *worker.Session) { panic("out of cheese") })},
			causes:   []int{1}, after: graces.CrashGrace,
		},
		"goroutine ended": {
			scenario: scenario{body: func(*process, *worker.Session) { runtime.Goexit() }},
			causes:   []int{0, 1, 2}, asserted: true,
		},
		"exit": {
			scenario: scenario{body: exitsWith(fixtures.Exit{Code: 7}, "last words\n")},
			causes:   []int{1}, after: graces.CrashGrace,
		},
		"signal": {
			scenario: scenario{body: exitsWith(fixtures.Exit{Code: -1, Signal: syscall.SIGKILL}, "")},
			causes:   []int{1}, after: graces.CrashGrace, fromOutside: true,
		},
		"crash of the runtime": {
			scenario: scenario{body: exitsWith(fixtures.Exit{Code: 2}, goCrash)},
			causes:   []int{1}, after: graces.CrashGrace,
		},
		"unreadable message": {
			scenario: scenario{body: onRank1(func(p *process, _ *worker.Session) { _ = p.Send([]byte("{")) })},
			causes:   []int{1}, asserted: true,
		},
		"hang": {
			scenario: scenario{body: onRank1(func(p *process, _ *worker.Session) { p.hang() })},
			causes:   []int{1}, after: stall,
		},
		"frozen process": {
			scenario: scenario{body: onRank1(func(p *process, _ *worker.Session) { p.freeze() })},
			causes:   []int{1}, after: stall + graces.AbortGrace, fromOutside: true,
		},
		"library that never returns": {
			scenario: scenario{body: func(_ *process, s *worker.Session) { barrier(s) }, library: inRank1s("enqueue", hangs)},
			causes:   []int{1}, after: stall + graces.AbortGrace,
		},
		"wait for a rank that has finished": {
			scenario: scenario{body: func(_ *process, s *worker.Session) {
				if s.Comm.Rank != 0 {
					_, _ = s.Store.Get(s.Context, "id")
				}
			}},
			causes: []int{1, 2}, after: stall,
		},
		"wait for a key that nobody sets": {
			scenario: scenario{body: func(_ *process, s *worker.Session) { _, _ = s.Store.Get(s.Context, "id") }},
			causes:   []int{0, 1, 2}, after: stall,
		},
		"leak": {
			scenario: scenario{body: func(_ *process, s *worker.Session) { _, _ = s.Device.Alloc(ccl.Local, 64) }},
			causes:   []int{0, 1, 2}, asserted: true,
		},
		"start with an error": {
			scenario: scenario{hosts: []string{"node0", "node1", "node2"}, library: inRank1s("open", func(*process) error {
				return errors.New("CUDA error 999")
			})},
			causes: []int{1},
		},
		"start that hangs": {
			scenario: scenario{library: inRank1s("connect", hangs)},
			causes:   []int{1}, after: stall + graces.AbortGrace,
		},
		"start with another tree": {
			scenario: scenario{outline: driverOutline[:1]},
			causes:   []int{0, 1, 2}, asserted: true,
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, h, began := NewWithT(t), tc.open(t), time.Now()
				_, err := h.run(3)
				failure := failureOf(t, err)
				g.Expect(time.Since(began)).To(Equal(tc.after))
				g.Expect(slices.Sorted(maps.Keys(failure.Causes))).To(Equal(tc.causes))
				g.Expect(failure).To(And(HaveField("Asserted", tc.asserted), HaveField("FromOutside", tc.fromOutside)))
				g.Expect(h.liveJobs()).To(BeZero())
				expectGolden(t, name, err)
			})
		})
	}
}

func TestAMessageAboutManyRanksStaysShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := scenario{body: func(_ *process, s *worker.Session) { s.Fail(fmt.Sprintf("got %d, want -1", s.Comm.Rank)) }}.open(t)
		_, err := h.run(24)
		expectGolden(t, "many different assertions", err)
	})
}

func TestALongMessageAndALongCrashAreCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		h := scenario{body: func(p *process, s *worker.Session) {
			p.print(goCrash)
			s.Fail(strings.Repeat("x", 20<<10))
		}}.open(t)
		_, err := h.run(2)
		g.Expect(err).To(MatchError(HaveSuffix("x... (4096 more bytes)")))
		g.Expect(h.output.String()).To(And(
			HavePrefix("[ranks 0-1] log line 0\n"),
			HaveSuffix("[ranks 0-1] goroutine 58 [running]:\n[ranks 0-1] ...\n"),
		))
	})
}

func TestTheStackOfAHangShowsTheBody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := scenario{body: onRank1(func(p *process, _ *worker.Session) { p.hang() })}.open(t).run(2)
		causes := failureOf(t, err).Causes
		NewWithT(t).Expect(causes[1].Detail).To(MatchRegexp(`(?s)stack:\n.*\(\*process\).hang\n +failures_test.go:\d+`))
	})
}

func TestOnlyMisuseThatIsExpectedLetsABodyPass(t *testing.T) {
	newMisuse := func() error { return ccl.Errorf(ccl.ErrInvalidArgument, "cannot allocate -1 bytes") }
	cases := map[string]struct {
		expect func(provoked error) error
		passes bool
	}{
		"the error itself":        {func(err error) error { return err }, true},
		"wrapped and joined":      {func(err error) error { return errors.Join(context.Canceled, fmt.Errorf("step 3: %w", err)) }, true},
		"the same mistake, again": {func(error) error { return newMisuse() }, true},
		"only its kind":           {func(error) error { return ccl.ErrInvalidArgument }, false},
		"only its words":          {func(err error) error { return errors.New(err.Error()) }, true},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				_, err := scenario{
					library: inRank1s("alloc", func(*process) error { return newMisuse() }),
					body: onRank1(func(_ *process, s *worker.Session) {
						_, err := s.Device.Alloc(ccl.Local, -1)
						s.Expect(tc.expect(err))
					}),
				}.open(t).run(2)
				if tc.passes {
					NewWithT(t).Expect(err).NotTo(HaveOccurred())
					return
				}
				expectGolden(t, "dropped misuse", err)
			})
		})
	}
}

func TestProgressOutlastsTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := scenario{body: func(p *process, s *worker.Session) {
			for range 20 {
				p.sleep(timeout - time.Second)
				barrier(s)
			}
		}}.open(t).run(3)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
	})
}

// slowOn is a library in which rank 1 takes that long in the call of the function that has that number, from 1.
func slowOn(function string, call int, d time.Duration) func(context.Context, *process, string) error {
	calls := 0
	return inRank1s(function, func(p *process) error {
		calls++
		if calls == call {
			p.sleep(d)
		}
		return nil
	})
}

func TestTheInitTimeoutHoldsOnlyWhileALibrarySetsItselfUp(t *testing.T) {
	const long, short = 10 * timeout, timeout / 3
	someGPUs := func(*process) (ccl.Inventory, error) { return ccl.Inventory{}, nil }
	cases := map[string]struct {
		scenario
		// failsAfter is 0 for a pass.
		failsAfter time.Duration
	}{
		"slow open":                  {scenario{initTimeout: long, library: slowOn("open", 1, long-time.Second)}, 0},
		"slow connect":               {scenario{initTimeout: long, library: slowOn("connect", 1, long-time.Second)}, 0},
		"slow first call":            {scenario{initTimeout: long, library: slowOn("enqueue", 1, long-time.Second)}, 0},
		"slow first sync":            {scenario{initTimeout: long, library: slowOn("sync", 1, long-time.Second)}, 0},
		"slow open on GPUs":          {scenario{survey: someGPUs, library: slowOn("open", 1, 3*time.Minute)}, 0},
		"open too slow on GPUs":      {scenario{survey: someGPUs, library: slowOn("open", 1, time.Hour)}, 181 * time.Second},
		"open too slow without GPUs": {scenario{library: slowOn("open", 1, time.Hour)}, timeout},
		"first call too slow":        {scenario{initTimeout: long, library: slowOn("enqueue", 1, time.Hour)}, long},
		"second call too slow":       {scenario{initTimeout: long, library: slowOn("enqueue", 2, time.Hour)}, timeout},
		"short init-timeout":         {scenario{initTimeout: short, library: slowOn("enqueue", 1, timeout-time.Second)}, short},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, began := NewWithT(t), time.Now()
				tc.body = onRank1(func(*process, *worker.Session) {})
				_, err := tc.open(t).run(3)
				if tc.failsAfter == 0 {
					g.Expect(err).NotTo(HaveOccurred())
					return
				}
				g.Expect(time.Since(began)).To(BeNumerically("~", tc.failsAfter+graces.AbortGrace, time.Second))
				g.Expect(failureOf(t, err).Causes).To(And(HaveLen(1), HaveKey(1)))
				expectGolden(t, name, err)
			})
		})
	}
}

func TestACancelledRunEndsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, began := NewWithT(t), time.Now()
		h := scenario{body: func(p *process, _ *worker.Session) { p.hang() }}.open(t)
		group, err := h.Get(t.Context(), h.request(2))
		g.Expect(err).NotTo(HaveOccurred())
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		g.Expect(group.Run(ctx, pool.Invocation{})).Error().To(MatchError(context.DeadlineExceeded))
		g.Expect(time.Since(began)).To(Equal(time.Second))
		g.Expect(h.liveJobs()).To(BeZero())
	})
}
