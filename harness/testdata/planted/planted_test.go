// Package planted_test is a suite with faults planted in it, which the harness's tests run and read.
package planted_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/bridge"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
	"github.com/allcheck/allcheck/harness/internal/driver"
	"github.com/allcheck/allcheck/harness/ops"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/internal/verdict"
	"github.com/allcheck/allcheck/mock"
	"github.com/allcheck/allcheck/mock/fault"
	"github.com/allcheck/allcheck/suites"
)

func TestPlanted(t *testing.T) {
	if os.Getenv("PLANTED_SUITES") != "" {
		suites.Register()
	} else {
		harness.EachWorld(func(w *harness.World) {
			Describe("correct:", func() { correctSpecs(w) })
			Describe("fault:", func() { faultySpecs(w) })
			Describe("later:", func() { It("runs on new ranks", w.OnRanks(sum)) })
		})
	}
	if os.Getenv("PLANTED_BLOCKS") != "" {
		It("blocks in the driver", func() { select {} })
	}
	backends := append(faultyBackends(), fault.Wrap(mock.Backend()), bridge.Gloo())
	if os.Getenv("PLANTED_SHORT_GRACES") != "" && !driver.IsRank() {
		runWithShortGraces(t, backends)
		return
	}
	harness.Run(t, "planted", backends...)
}

// runWithShortGraces is for runs that would wait a grace out, and whose test does not care what the other ranks say in it.
func runWithShortGraces(t *testing.T, backends []ccl.Backend) {
	s, err := settings.Load(nil)
	if err != nil {
		t.Fatal(err)
	}
	short := timing.Default().Driver
	short.FailureGrace = 20 * time.Millisecond
	short.CrashGrace = 20 * time.Millisecond
	short.AbortGrace = 100 * time.Millisecond
	short.RerunTime = 20 * time.Millisecond
	short.SlowRerunTime = 20 * time.Millisecond
	result := driver.Run(driver.Options{
		Context:     t.Context(),
		Description: "planted",
		Backends:    backends,
		Settings:    s,
		Timing:      short,
		RankArgs:    []string{"-test.run=^TestPlanted$"},
		Output:      os.Stdout,
	})
	if result.Status != verdict.Pass {
		t.Errorf("%+v", result)
	}
}

var _ = ReportAfterSuite("a user's report", func(Report) { fmt.Println("the report node ran") })

func sum(r *harness.Rank) {
	Expect(ops.Reduce(r, r.Tensor(1), ops.Sum)).To(harness.HaveValues(r.Size()))
}

func barrier(r *harness.Rank) error {
	if err := r.Device().Enqueue(r.Context(), ccl.Call{Kind: ccl.Barrier, Comm: r.Comm(), Stream: r.Stream()}); err != nil {
		return err
	}
	return r.Device().Sync(r.Context(), r.Stream())
}

func correctSpecs(w *harness.World) {
	type answer struct {
		Rank, PID int
		Value     float64
	}
	echo := harness.NewBody(w, func(r *harness.Rank, in float64) answer { return answer{r.ID(), os.Getpid(), in * float64(r.ID())} })
	It("passes values in and results back, on the same processes", func(ctx SpecContext) {
		first, second := echo.Run(ctx, 1.5), echo.Run(ctx, math.NaN())
		Expect(first).To(HaveLen(w.Size()))
		for rank := range first {
			Expect(first[rank]).To(Equal(answer{rank, second[rank].PID, 1.5 * float64(rank)}))
			Expect(first[rank].PID).NotTo(Equal(os.Getpid()))
			Expect(math.IsNaN(second[rank].Value)).To(BeTrue())
		}
	})

	failOne := harness.NewBody(w, func(r *harness.Rank, rank int) bool { return Expect(r.ID()).NotTo(Equal(rank)) })
	It("expects a failure on one rank", func(ctx SpecContext) {
		_, err := failOne.Try(ctx, 1)
		Expect(err).To(And(harness.FailOn("not to equal", 1), Not(harness.FailOn("not to equal", 0)), Not(harness.FailOn("other words"))))
		Expect(failOne.Try(ctx, -1)).Error().NotTo(HaveOccurred())
	})

	It("expects an error on one rank", w.OnRanks(func(r *harness.Rank) {
		var err error
		if r.ID() == 1 {
			_, err = r.Device().Alloc(ccl.Local, -1)
		}
		r.ExpectError(err, ccl.ErrInvalidArgument, 1)

		// Misuse that the code under test has reduced to its words is expected all the same.
		misuse := r.Device().DestroyStream(ccl.Stream{})
		r.ExpectError(errors.New("closing: "+misuse.Error()), ContainSubstring("closing"))

		// Errors may be expected in another order than they came.
		_, earlier := r.Device().Alloc(ccl.Local, -2)
		_, later := r.Device().Alloc(ccl.Local, -3)
		r.ExpectError(later, ccl.ErrInvalidArgument)
		r.ExpectError(earlier, ccl.ErrInvalidArgument)
	}))

	It("releases the world's stream", w.OnRanks(func(r *harness.Rank) { Expect(r.Device().DestroyStream(r.Stream())).To(Succeed()) }))
	It("runs after that", w.OnRanks(sum))
	It("skips", w.OnRanks(func(r *harness.Rank) { r.Skip("not today") }))
	It("skips through Ginkgo", w.OnRanks(func(*harness.Rank) { Skip("nor today") }))
	It("needs more ranks", w.OnRanks(func(r *harness.Rank) { r.Fail("ran") }, harness.MinRanks(99)))
	It("needs a capability", w.OnRanks(func(r *harness.Rank) { r.Fail("ran") }, harness.Needs(ccl.Feature("levitation"))))
}

// onRank1 has one rank misbehave after a barrier, while the others wait for it in a second.
func onRank1(misbehave func(*harness.Rank)) func(*harness.Rank) {
	return func(r *harness.Rank) {
		Expect(barrier(r)).To(Succeed())
		if r.ID() == 1 {
			fmt.Println("last words")
			misbehave(r)
		}
		Expect(barrier(r)).To(Succeed())
	}
}

func sleepForEver(*harness.Rank) { time.Sleep(time.Hour) }

func signalSelf(signal syscall.Signal) func(*harness.Rank) {
	return func(r *harness.Rank) {
		Expect(syscall.Kill(os.Getpid(), signal)).To(Succeed())
		sleepForEver(r)
	}
}

func faultySpecs(w *harness.World) {
	plant := func(name string, body func(*harness.Rank)) { It(name, w.OnRanks(body)) }
	plant("one wrong value", func(r *harness.Rank) {
		r.By("comparing")
		Expect(r.Tensor([][]int{{1, 2}, {3, 4 + r.ID()/2%2}})).To(harness.HaveValues([]int{1, 2, 3, 4}))
	})
	plant("all fail alike", func(*harness.Rank) { Expect(fmt.Errorf("wrapped: %w", os.ErrClosed)).To(Succeed()) })
	plant("all fail differently", func(r *harness.Rank) { Expect(r.ID()).To(Equal(-1)) })
	plant("panic", onRank1(func(r *harness.Rank) { _ = []int{}[r.ID()] }))
	plant("panic on another goroutine", onRank1(func(r *harness.Rank) {
		go panic("from afar")
		sleepForEver(r)
	}))
	plant("exit", onRank1(func(*harness.Rank) { os.Exit(7) }))
	plant("clean exit", onRank1(func(*harness.Rank) { syscall.Exit(0) }))
	plant("kill", onRank1(signalSelf(syscall.SIGKILL)))
	plant("hang", onRank1(sleepForEver))
	plant("freeze", signalSelf(syscall.SIGSTOP))
	plant("wait to be killed", func(r *harness.Rank) {
		child := exec.Command("sleep", "3600")
		Expect(child.Start()).To(Succeed())
		Expect(os.WriteFile(fmt.Sprintf("%s/%d %d", os.Getenv("PLANTED_PIDS"), os.Getpid(), child.Process.Pid), nil, 0o600)).To(Succeed())
		sleepForEver(r)
	})
	plant("assertion behind a recover", func(*harness.Rank) {
		var wg sync.WaitGroup
		wg.Go(func() {
			defer func() { _ = recover() }()
			Expect("swallowed").To(BeEmpty())
		})
		wg.Wait()
	})
	plant("cleanup after a failure", func(r *harness.Rank) {
		r.Cleanup(func() { fmt.Println("cleaned up") })
		r.Fail("first")
	})
	plant("skipped call", func(r *harness.Rank) {
		if r.ID() != 1 {
			Expect(barrier(r)).To(Succeed())
		}
	})
	plant("skipped op", func(r *harness.Rank) {
		if r.ID() != 0 {
			sum(r)
		}
	})
	plant("dropped misuse", func(r *harness.Rank) { _ = r.Device().DestroyStream(ccl.Stream{}) })
	plant("misuse beside an expected error", func(r *harness.Rank) {
		r.ExpectError(os.ErrClosed, os.ErrClosed)
		_ = r.Device().DestroyStream(ccl.Stream{})
	})
	plant("dropped mismatch", func(r *harness.Rank) { _, _ = ops.Gather(r, r.Tensor(make([]int, r.ID()))) })
	plant("late assertion", func(r *harness.Rank) {
		r.Go(func() {
			time.Sleep(50 * time.Millisecond)
			Expect("late").To(BeEmpty())
		})
	})
	plant("lone call", func(r *harness.Rank) {
		if r.ID() == 0 {
			Expect(r.Device().Enqueue(r.Context(), ccl.Call{Kind: ccl.Barrier, Comm: r.Comm(), Stream: r.Stream()})).To(Succeed())
		}
	})
	plant("error that never came", func(r *harness.Rank) { r.ExpectError(barrier(r), ccl.ErrMismatch) })
	plant("missing sync", func(r *harness.Rank) {
		Expect(r.Device().Enqueue(r.Context(), ccl.Call{Kind: ccl.Barrier, Comm: r.Comm(), Stream: r.Stream()})).To(Succeed())
	})
	plant("missing wait", func(r *harness.Rank) {
		Expect(ops.ReduceAsync(r, r.Tensor(1), ops.Sum)).Error().NotTo(HaveOccurred())
		Expect(ops.Barrier(r)).To(Succeed())
	})
	plant("leaks", func(r *harness.Rank) {
		Expect(r.Device().Alloc(ccl.Local, 64)).Error().NotTo(HaveOccurred())
		Expect(r.Device().NewStream()).Error().NotTo(HaveOccurred())
		Expect(r.Device().Split(r.Context(), r.Comm(), 0, 0)).Error().NotTo(HaveOccurred())
	})
	plant("leaked group", func(r *harness.Rank) {
		set := mock.NewGroupSet(r)
		Expect(set.Create(r.Context(), []group.Member{set.NewWorker("a")}, nil)).Error().NotTo(HaveOccurred())
	})
	plant("Ginkgo's Fail", func(*harness.Rank) {
		By("stepping")
		Fail("as in any spec")
	})
	plant("panic behind GinkgoRecover", func(*harness.Rank) {
		var wg sync.WaitGroup
		wg.Go(func() {
			defer GinkgoRecover()
			panic("recovered")
		})
		wg.Wait()
	})
	plant("Ginkgo's DeferCleanup", func(*harness.Rank) { DeferCleanup(func() {}) })
	plant("matcher on the wrong shape", func(r *harness.Rank) { Expect(r.Tensor([]int{1, 2})).To(harness.HaveShape(2, 1)) })
	plant("negated matcher", func(r *harness.Rank) { Expect(r.Tensor([]int{1, 2})).NotTo(harness.HaveDType(ccl.Int64)) })
	It("error in the driver", func() { Expect(fmt.Errorf("wrapped: %w", os.ErrClosed)).NotTo(HaveOccurred()) })
	failOnAll := harness.NewBody(w, func(r *harness.Rank, message string) bool {
		r.Fail(message)
		return false
	})
	It("other failure than was expected", func(ctx SpecContext) {
		_, err := failOnAll.Try(ctx, "out of cheese")
		Expect(err).To(harness.FailOn("out of memory"))
	})
	It("body declared inside an It", func() { w.OnRanks(sum) })
	if os.Getenv("PLANTED_UNSTABLE_TREE") != "" {
		plant(fmt.Sprint("made by process ", os.Getpid()), sum)
	}
}
