package pool_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/pool"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/harness/internal/worker"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

func TestAnOutcomeHasWhatEveryRankFound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cleanups []string
		outcome, err := scenario{body: func(_ *process, s *worker.Session) {
			s.Remark(verdict.Finding, fmt.Sprint("uneven: ", s.Uneven))
			if s.Comm.Rank == 1 {
				s.Cleanup(func() { cleanups = append(cleanups, "first") })
				s.Cleanup(func() { cleanups = append(cleanups, "second") })
				s.Skip(protocol.Unsupported, "no peer access")
			}
		}}.open(t).run(3)
		g := NewWithT(t)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(outcome).To(Equal(pool.Outcome{
			Values:  [][]byte{{0}, nil, {2}},
			Skip:    &protocol.Skip{Kind: protocol.Unsupported, Reason: "no peer access"},
			Remarks: []verdict.Remark{{Kind: verdict.Finding, Text: fmt.Sprintf("uneven: [%s]", ccl.Split)}},
		}))
		g.Expect(cleanups).To(Equal([]string{"second", "first"}))
	})
}

func TestRanksAreKeptOnlyWhileTheyAreSound(t *testing.T) {
	cases := map[string]struct {
		body func(*process, *worker.Session)
		jobs int
	}{
		"a pass":            {func(*process, *worker.Session) {}, 1},
		"a skip":            {func(_ *process, s *worker.Session) { s.Skip(protocol.Skipped, "not today") }, 1},
		"a failure":         {func(_ *process, s *worker.Session) { s.Error("wrong") }, 2},
		"a released stream": {func(_ *process, s *worker.Session) { _ = s.Device.DestroyStream(s.Stream) }, 2},
		"a device's error":  {func(_ *process, s *worker.Session) { _, _ = s.Device.Alloc(ccl.Local, 1<<60) }, 2},
	}
	outOfMemory := func(_ context.Context, _ *process, function string) error {
		if function == "alloc" {
			return ccl.ErrOutOfMemory
		}
		return nil
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := scenario{body: tc.body, library: outOfMemory}.open(t)
				_, _ = h.run(2)
				_, _ = h.run(2)
				NewWithT(t).Expect(h.jobs).To(HaveLen(tc.jobs))
			})
		})
	}
}

func TestTheLeastRecentlyUsedRanksMakeRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, h := NewWithT(t), scenario{}.open(t)
		for _, size := range []int{16, 15, 16, 2, 1, 16} {
			g.Expect(h.run(size)).Error().NotTo(HaveOccurred())
		}
		g.Expect(h.jobs).To(HaveLen(4))
		g.Expect(h.jobs[1].ctx.Err()).To(HaveOccurred(), "the world of 15 ranks")
		g.Expect(h.liveJobs()).To(Equal(3))
	})
}

func TestOneWorldHoldsTheGPUsAndItsShutdownIsChecked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		h := scenario{survey: oneGPU, library: inRank1s("close", func(*process) error { return errors.New("the device is wedged") })}.open(t)
		g.Expect(h.run(2)).Error().NotTo(HaveOccurred())
		g.Expect(h.run(1)).Error().NotTo(HaveOccurred())
		g.Expect(h.liveJobs()).To(Equal(1))
		expectGolden(t, "shutdown", h.Close(t.Context()))
	})
}

func TestAWorldWithItsOwnEnvironmentHasRanksOfItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, h := NewWithT(t), scenario{}.open(t)
		request := h.request(2)
		g.Expect(h.Identities(t.Context(), request)).To(HaveLen(2))
		request.World.Env = "NCCL_ALGO=Ring\nNCCL_PROTO=LL"
		g.Expect(h.Get(t.Context(), request)).Error().NotTo(HaveOccurred())
		g.Expect(h.Identities(t.Context(), h.request(2))).To(HaveLen(2))
		g.Expect(h.jobs).To(HaveLen(2))
		g.Expect(h.jobs[1].env).To(ContainElements("NCCL_ALGO=Ring", "NCCL_PROTO=LL"))
	})
}

func TestAFailureToStartIsReportedOnce(t *testing.T) {
	failing := func(err error) scenario {
		return scenario{library: inRank1s("open", func(*process) error { return err })}
	}
	t.Run("a world", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			g, h := NewWithT(t), failing(errors.New("CUDA error 999")).open(t)
			_, err := h.run(2)
			g.Expect(failureOf(t, err).Unavailable).To(BeFalse())
			_, err = h.run(2)
			g.Expect(err).To(MatchError(pool.ErrGivenUp))
			expectGolden(t, "given up", err)
			g.Expect(h.run(1)).Error().NotTo(HaveOccurred())
		})
	})
	t.Run("a backend", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			g, h := NewWithT(t), failing(ccl.Errorf(ccl.ErrUnavailable, "no libfake.so: install it")).open(t)
			_, err := h.run(2)
			g.Expect(diagnose.IsUnavailable(err)).To(BeTrue())
			expectGolden(t, "unavailable", err)
			g.Expect(h.run(1)).Error().To(MatchError(pool.ErrGivenUp))
		})
	})
}

func oneGPU(*process) (ccl.Inventory, error) {
	return ccl.Inventory{GPUs: []ccl.Info{{Name: "mock GPU", UUID: "GPU-0", Hardware: true, Library: "libfake 1.0 from /lib/libfake.so"}}}, nil
}

func TestTheInventoryJoinsWhatMonitorsAndRanksSay(t *testing.T) {
	t.Setenv("NCCL_ALGO", "Ring")
	synctest.Test(t, func(t *testing.T) {
		g, h := NewWithT(t), scenario{survey: oneGPU}.open(t)
		surveys, err := h.Survey(t.Context(), "fake")
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(surveys[0].GPUs[0].Hardware).To(BeFalse(), "a GPU that is named as a mock")
		g.Expect(h.run(2)).Error().NotTo(HaveOccurred())
		g.Expect(h.Inventory().Hosts).To(ConsistOf(And(
			HaveField("Name", "node0"),
			HaveField("GPUs", []report.GPU{{Index: 0, UUID: "GPU-0", Model: "mock GPU"}, {Index: 1, UUID: "GPU-1", Model: "H100"}}),
			HaveField("Libraries", []report.Library{{Backend: "fake", Version: "libfake 1.0", Path: "/lib/libfake.so"}}),
			HaveField("Variables", HaveKeyWithValue("NCCL_ALGO", "Ring")),
		)))
	})
}

func TestASurveyThatFailsNamesItsHost(t *testing.T) {
	cases := map[string]func(*process) error{
		"survey with an error": func(*process) error { return errors.New("no CUDA driver") },
		"survey with no GPU":   func(*process) error { return nil },
		"survey that hangs":    hangs,
		"survey that crashes":  crashes,
	}
	for name, misbehave := range cases {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := NewWithT(t)
				h := scenario{hosts: []string{"node0", "node1"}, survey: func(p *process) (ccl.Inventory, error) {
					if p.rank == 1 {
						return ccl.Inventory{}, misbehave(p)
					}
					return oneGPU(p)
				}}.open(t)
				_, err := h.Survey(t.Context(), "fake")
				g.Expect(err).To(MatchError(ccl.ErrUnavailable))
				g.Expect(diagnose.AccuseHosts(err, nil)).To(ConsistOf(HaveField("Host", "node1")))
				g.Expect(h.liveJobs()).To(BeZero())
				expectGolden(t, name, err)
			})
		})
	}
}

// watching is a scenario with two tasks on one GPU, whose monitors each ask incidents.
func watching(incidents func(*process) []ccl.Incident) scenario {
	return scenario{hosts: []string{"node0", "node0"}, survey: func(p *process) (ccl.Inventory, error) {
		inventory, err := oneGPU(p)
		inventory.Incidents = func() []ccl.Incident { return incidents(p) }
		return inventory, err
	}}
}

func TestAnIncidentIsHeardOnceAndEvenAfterTheLastSpec(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		xid := ccl.Incident{GPU: "GPU-0", What: "Xid 79: the GPU has fallen off the bus"}
		benign := ccl.Incident{GPU: "GPU-0", What: "a corrected ECC error", Benign: true}
		h := watching(func(*process) []ccl.Incident { return []ccl.Incident{xid, benign} }).open(t)
		g.Expect(h.Survey(t.Context(), "fake")).To(HaveLen(2))
		g.Expect(h.Incidents(t.Context(), "fake")).To(Equal([]diagnose.Incident{
			{Incident: xid, Host: "node0"},
			{Incident: benign, Host: "node0"},
		}))
		err := h.Close(t.Context())
		g.Expect(err).To(MatchError(diagnose.ErrUnfit))
		expectGolden(t, "incidents", err)
	})
}

func TestTheLossOfAMonitorIsAnIncident(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		h := watching(func(p *process) []ccl.Incident {
			p.exit(fixtures.Exit{Code: 1})
			return nil
		}).open(t)
		g.Expect(h.Survey(t.Context(), "fake")).To(HaveLen(2))
		expectGolden(t, "lost monitor", diagnose.IncidentError(h.Incidents(t.Context(), "fake")))
		g.Expect(h.Incidents(t.Context(), "fake")).To(BeEmpty())
	})
}
