package pool_test

import (
	"context"
	"errors"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/pool"
	"github.com/allcheck/allcheck/harness/internal/worker"
	"github.com/allcheck/allcheck/internal/alarm"
	"github.com/allcheck/allcheck/internal/report"
)

func TestAnInterruptKeepsOnlyWhatARankHadFoundWrongByItself(t *testing.T) {
	for name, tc := range map[string]struct {
		scenario
		isKept bool
	}{
		"an assertion": {scenario{body: onRank1(func(_ *process, s *worker.Session) { s.Fail("3 elements wrong") })}, true},
		"a wrong result that is still being shrunk": {scenario{body: onRank1(func(p *process, s *worker.Session) {
			alarm.Raise(alarm.Armed(s.Context), errors.New("3 elements wrong"))
			p.hang()
		})}, true},
		"an error of the device": {scenario{
			body:    func(_ *process, s *worker.Session) { barrier(s) },
			library: inRank1s("sync", func(*process) error { return errors.New("the peer has gone") }),
		}, false},
		"a rank that got the signal too": {scenario{body: onRank1(func(p *process, _ *worker.Session) {
			p.exit(fixtures.Exit{Code: -1, Signal: syscall.SIGTERM})
		})}, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			g, h := NewWithT(t), tc.open(t)
			group, err := h.Get(t.Context(), h.request(3))
			g.Expect(err).NotTo(HaveOccurred())
			ctx, cancel := context.WithTimeout(t.Context(), graces.CrashGrace/2)
			defer cancel()
			var toldAtOnce error
			_, err = group.Run(ctx, pool.Invocation{OnFailure: func(failure *diagnose.Failure) {
				g.Expect(ctx.Err()).NotTo(HaveOccurred())
				toldAtOnce = failure
			}})
			g.Expect(err).To(MatchError(context.DeadlineExceeded), name)
			failure, isKept := errors.AsType[*diagnose.Failure](err)
			g.Expect(isKept).To(Equal(tc.isKept), name)
			g.Expect(toldAtOnce != nil).To(Equal(tc.isKept), name)
			if isKept {
				g.Expect(failure).To(And(HaveField("HasOwnFailure", true), MatchError(ContainSubstring("3 elements wrong"))), name)
			}
		})
	}
}

func TestAMachineThatRunsOutIsNoFaultOfARanks(t *testing.T) {
	allocates := func(_ *process, s *worker.Session) {
		if _, err := s.Device.Alloc(ccl.Local, 8); err != nil {
			s.Fail(err.Error())
		}
		barrier(s)
	}
	failsToAllocate := func(err error) scenario {
		return scenario{body: allocates, library: inRank1s("alloc", func(*process) error { return err })}
	}
	besideWrongData := failsToAllocate(ccl.ErrOutOfMemory)
	besideWrongData.body = func(p *process, s *worker.Session) {
		if p.rank == 2 {
			s.Fail("3 elements wrong")
		}
		allocates(p, s)
	}
	exits := func(output string, exit fixtures.Exit) scenario {
		return scenario{body: onRank1(func(p *process, _ *worker.Session) {
			p.print(output)
			p.exit(exit)
		})}
	}
	for name, tc := range map[string]struct {
		scenario
		// cure is "" if the failure is not the machine's.
		cure string
	}{
		"device memory":       {failsToAllocate(ccl.ErrOutOfMemory), "End whatever else is using it"},
		"descriptors":         {failsToAllocate(syscall.EMFILE), "ulimit -n"},
		"Go's heap":           {exits("fatal error: runtime: out of memory\n", fixtures.Exit{Code: 2}), "Give the job more memory"},
		"the kernel's killer": {exits("", fixtures.Exit{Code: -1, Signal: syscall.SIGKILL, OutOfMemory: true}), "Give the job more memory"},
		"another error":       {failsToAllocate(errors.New("CUDA error 700")), ""},
		"another kill":        {exits("the library says: out of memory\n", fixtures.Exit{Code: -1, Signal: syscall.SIGKILL}), ""},
		"beside wrong data":   {besideWrongData, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			_, err := tc.open(t).run(3)
			NewWithT(t).Expect(failureOf(t, err)).To(And(HaveField("Unavailable", tc.cure != ""), MatchError(ContainSubstring(tc.cure))), name)
		})
	}
}

func TestALinkThatHangsIsNamedWithinThreeTimeouts(t *testing.T) {
	for _, size := range []int{3, 4, 8, 16} {
		for _, peer := range []int{0, 2, size - 1} {
			synctest.Test(t, func(t *testing.T) {
				h := scenario{body: onRank1(func(p *process, _ *worker.Session) {
					if p.sharesAJobWith(peer) {
						p.hang()
					}
				})}.open(t)
				began := time.Now()
				_, err := h.run(size)
				failure := failureOf(t, err)
				reruns := h.Reruns(h.request(size), failure)
				accusation := diagnose.Search{
					Failure: failure,
					Places:  h.request(size).Places,
					Rerun: func(round diagnose.Round) ([]bool, error) {
						return reruns.Round(t.Context(), &pool.Invocation{}, round)
					},
				}.Culprits()
				g := NewWithT(t)
				g.Expect(accusation.Suspects).To(ConsistOf(And(
					HaveField("Kind", report.BadLink), HaveField("Rank", min(1, peer)), HaveField("Peer.Rank", max(1, peer)))))
				g.Expect(time.Since(began)).To(BeNumerically("<", 3*timeout), "between ranks 1 and %d of %d", peer, size)
			})
		}
	}
}
