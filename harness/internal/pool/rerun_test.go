package pool_test

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/pool"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/harness/internal/worker"
	"github.com/allcheck/allcheck/internal/console"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/golden"
)

// sharesAJobWith reports whether the process's job has that rank of the world.
func (p *process) sharesAJobWith(rank int) bool {
	return slices.ContainsFunc(p.job.processes, func(other *process) bool { return other.seat.Rank == rank })
}

func TestTheCulpritIsNamedAndNobodyElse(t *testing.T) {
	rank1 := ConsistOf(And(HaveField("Kind", report.BadRank), HaveField("Rank", 1)))
	var tries atomic.Int64
	cases := map[string]struct {
		scenario
		size     int
		suspects OmegaMatcher
	}{
		"suspect that hangs": {
			scenario{body: onRank1(func(p *process, _ *worker.Session) { p.hang() })}, 4, rank1,
		},
		"suspect among many": {
			scenario{body: onRank1(func(_ *process, s *worker.Session) { s.Fail("wrong") })}, 16, rank1,
		},
		"suspect that cannot start": {
			scenario{library: inRank1s("open", func(*process) error { return errors.New("CUDA error 999") })}, 4, rank1,
		},
		"suspect that fails now and then": {
			scenario{body: onRank1(func(_ *process, s *worker.Session) {
				if tries.Add(1)%20 == 1 {
					s.Fail("wrong")
				}
			})}, 4, rank1,
		},
		"suspect that was killed once": {
			scenario{body: onRank1(func(p *process, _ *worker.Session) {
				if p.size == 4 {
					p.exit(fixtures.Exit{Code: -1, Signal: syscall.SIGKILL})
				}
			})}, 4, rank1,
		},
		"suspect that only its replay shows": {
			scenario{body: onRank1(func(p *process, s *worker.Session) {
				if p.size == 4 || s.Seat.Settings["level"] == "full" {
					s.FailReplayedBy("wrong", map[string]string{"level": "full"})
				}
			})}, 4, rank1,
		},
		"suspect link": {
			scenario{body: onRank1(func(p *process, s *worker.Session) {
				if p.sharesAJobWith(3) {
					s.Fail("wrong")
				}
			})}, 4, ConsistOf(And(HaveField("Kind", report.BadLink), HaveField("Rank", 1), HaveField("Peer.GPU", "GPU-3"))),
		},
		"no suspect when all fail": {
			scenario{body: func(_ *process, s *worker.Session) { s.Fail("wrong") }}, 4, BeEmpty(),
		},
		"no suspect when a subgroup skips": {
			scenario{body: func(p *process, s *worker.Session) {
				if p.size < 4 {
					s.Skip(protocol.Skipped, "too few")
				}
				s.Fail("wrong")
			}}, 4, BeEmpty(),
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tries.Store(0)
				h := tc.open(t)
				_, err := h.run(tc.size)
				request := h.request(tc.size)
				reruns := h.Reruns(request, failureOf(t, err))
				accusation := diagnose.Search{
					Failure: failureOf(t, err),
					Spec:    "all-reduce sums",
					Places:  request.Places,
					Rerun: func(round diagnose.Round) ([]bool, error) {
						return reruns.Round(t.Context(), &pool.Invocation{}, round)
					},
				}.Culprits()
				NewWithT(t).Expect(accusation.Suspects).To(tc.suspects)
				said := console.Suspects(accusation.Suspects, accusation.Unblamed)
				golden.Failure(t, strings.ReplaceAll(name, " ", "-"), strings.TrimSpace(said))
			})
		})
	}
}

func TestARerunRepeatsABodyAsOftenAsItsTimeAllows(t *testing.T) {
	for each, want := range map[time.Duration]int{0: 100, 6 * time.Millisecond: 50, 50 * time.Millisecond: 25, time.Second: 2} {
		synctest.Test(t, func(t *testing.T) {
			g, runs := NewWithT(t), 0
			h := scenario{body: onRank1(func(p *process, _ *worker.Session) {
				runs++
				p.sleep(each)
			})}.open(t)
			round := diagnose.Round{Groups: [][]int{{0, 1}}}
			g.Expect(h.Reruns(h.request(4), &diagnose.Failure{}).Round(t.Context(), &pool.Invocation{}, round)).To(Equal([]bool{true}))
			g.Expect(runs).To(Equal(want), "runs of %s each", each)
		})
	}
}
