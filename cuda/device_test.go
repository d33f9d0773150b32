//go:build linux && cgo

package cuda_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/golden"
)

func TestTheWholeContractWorksWithAThreadForEachRank(t *testing.T) {
	optional := []string{
		"ncclAlltoAll", "ncclGather", "ncclScatter", "ncclCommSplit", "ncclCommFinalize", "ncclCommInitRankConfig", "ncclGetLastError",
	}
	for name, tc := range map[string]struct {
		backend ccl.Backend
		variant variant
	}{
		"NCCL":                       {nccl, variant{}},
		"RCCL":                       {rccl, variant{}},
		"with no optional functions": {nccl, variant{shim: true, hidden: optional, env: []string{"SHIM_VERSION=21805"}}},
	} {
		t.Run(name, func(t *testing.T) {
			if onDropIn(t, tc.variant) {
				return
			}
			g := NewWithT(t)
			g.Expect(tourOn(t, tc.backend, 2)).To(Succeed())
			d := open(t, tc.backend, 0, 1, nil)
			g.Expect(d.Alloc(ccl.Local, 1<<50)).Error().To(MatchError(ccl.ErrOutOfMemory))
			g.Expect(d.Close()).To(Succeed())
		})
	}
}

func TestEveryFunctionsFailureIsReported(t *testing.T) {
	if onDropIn(t, variant{shim: true, messy: true}) {
		return
	}
	g := NewWithT(t)
	g.Expect(tourOn(t, nccl, 1)).To(Succeed())
	// These return text, serve only a message or the load, or have a fallback in their place.
	unchecked := regexp.MustCompile(`GetErrorString|GetLastError|Version|^cuInit$|^ncclCommInitRank$`)
	functions := regexp.MustCompile(`FUNCTION\([^,]+, ((?:nccl|cu)\w+)`).FindAllStringSubmatch(string(must(os.ReadFile("abi.h"))), -1)
	g.Expect(len(functions)).To(BeNumerically(">", 50))
	var failures []string
	for _, function := range functions {
		name := function[1]
		if unchecked.MatchString(name) {
			continue
		}
		t.Setenv("SHIM_FUNCTION", name)
		t.Setenv("SHIM_ACTION", "1")
		err := tourOn(t, nccl, 1)
		g.Expect(err).To(MatchError(ContainSubstring(" error 1 (")), name)
		// What follows the code is the mock's own text.
		headline, _, _ := strings.Cut(err.Error(), " (")
		failures = append(failures, fmt.Sprintf("%-30s %s", name, headline))
	}
	golden.Failure(t, "every-function", strings.Join(failures, "\n"))
}

func TestAWaitEndsAtItsDeadlineAndAbortsTheCommunicator(t *testing.T) {
	if onDropIn(t, variant{}) {
		return
	}
	g, d := NewWithT(t), open(t, nccl, 0, 2, nil)
	soon := func() context.Context {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		t.Cleanup(cancel)
		return ctx
	}
	initErr := errorOf(d.Connect(soon(), must(d.NewID()), 0, 2))
	g.Expect(initErr).To(MatchError(ccl.ErrTimeout))

	id, finished := must(d.NewID()), make(chan struct{})
	var absent errgroup.Group
	absent.Go(func() error {
		d := open(t, nccl, 1, 2, nil)
		comm := must(d.Connect(t.Context(), id, 1, 2))
		<-finished
		return errors.Join(d.Abort(comm), d.Close())
	})
	comm, stream := must(d.Connect(t.Context(), id, 0, 2)), must(d.NewStream())
	barrier := ccl.Call{Kind: ccl.Barrier, Comm: comm, Stream: stream}
	g.Expect(d.Enqueue(t.Context(), barrier)).To(Succeed())
	g.Expect(d.Destroy(soon(), comm)).To(MatchError(ccl.ErrTimeout))
	laterErr := d.Enqueue(t.Context(), barrier)
	g.Expect(laterErr).To(MatchError(ccl.ErrAborted))
	g.Expect(d.Extras().Finalize(t.Context(), comm)).To(MatchError(ccl.ErrAborted))
	close(finished)
	g.Expect(errors.Join(d.Abort(comm), d.DestroyStream(stream), d.Close(), absent.Wait())).To(Succeed())

	withTimeout := must(nccl.Open(t.Context(), ccl.Seat{Size: 1, LocalSize: 1, Timeout: 20 * time.Millisecond}))
	timeoutErr := errorOf(withTimeout.Connect(t.Context(), must(withTimeout.NewID()), 0, 2))
	g.Expect(withTimeout.Close()).To(Succeed())
	goldenErrors(t, "timeouts", initErr, timeoutErr, laterErr)
}

func TestAnAsyncErrorComesWithTheLibrarysExplanation(t *testing.T) {
	if onDropIn(t, variant{messy: true}) {
		return
	}
	var ranks errgroup.Group
	id := must(open(t, nccl, 0, 2, nil).NewID())
	for rank := range 2 {
		ranks.Go(func() error {
			d := open(t, nccl, rank, 2, nil)
			comm, stream, buffer := must(d.Connect(t.Context(), id, rank, 2)), must(d.NewStream()), must(d.Alloc(ccl.Local, 8))
			if err := d.Enqueue(t.Context(), ccl.Call{Comm: comm, Stream: stream, Send: buffer, Recv: buffer, Count: 1 + rank}); err != nil {
				return err
			}
			return d.Sync(t.Context(), stream)
		})
	}
	NewWithT(t).Expect(ranks.Wait()).To(And(MatchError(ccl.ErrMisuse), MatchError(ContainSubstring("last error: ranks disagree at call 1"))))
}

// The mock sees no misuse here, so none of it has reached the library.
func TestMisuseIsRefusedBeforeItReachesTheLibrary(t *testing.T) {
	if onDropIn(t, variant{shim: true, env: []string{"SHIM_VERSION=22000"}}) {
		return
	}
	g, ctx, d := NewWithT(t), t.Context(), open(t, nccl, 0, 1, nil)
	comm, stream, buffer := connectAlone(ctx, d), must(d.NewStream()), must(d.Alloc(ccl.Local, 8))
	enqueue := func(change func(*ccl.Call)) error {
		call := ccl.Call{Comm: comm, Stream: stream, Send: buffer, Recv: buffer, Count: 8}
		change(&call)
		return d.Enqueue(ctx, call)
	}
	events := d.Extras().Events
	invalid := []error{
		enqueue(func(c *ccl.Call) { c.Count++ }),
		enqueue(func(c *ccl.Call) { c.Stream.Handle = 99 }),
		enqueue(func(c *ccl.Call) { c.Comm.Handle = 99 }),
		enqueue(func(c *ccl.Call) { c.Send.Handle = 99 }),
		enqueue(func(c *ccl.Call) { c.Send.Offset, c.Recv.Offset = 1, 1 }),
		d.Write(buffer, make([]byte, 9)),
		d.Write(buffer.Slice(0, 2), make([]byte, 3)),
		d.Free(buffer.Slice(1, 1)),
		d.Free(ccl.Buffer{}),
		d.Sync(ctx, ccl.Stream{}),
		d.DestroyStream(ccl.Stream{}),
		d.Destroy(ctx, ccl.Comm{}),
		d.Abort(ccl.Comm{}),
		events.Wait(stream, ccl.Event{}),
		events.Wait(ccl.Stream{}, ccl.Event{}),
		events.Destroy(ccl.Event{}),
		errorOf(events.Record(ccl.Stream{})),
		errorOf(events.Elapsed(ctx, ccl.Event{}, ccl.Event{})),
		errorOf(d.Alloc(3, 1)),
		errorOf(d.Connect(ctx, ccl.UniqueID{}, 1, 1)),
		errorOf(d.Split(ctx, ccl.Comm{}, 0, 0)),
	}
	g.Expect(invalid).To(HaveEach(MatchError(ccl.ErrInvalidArgument)))
	unsupported := enqueue(func(c *ccl.Call) { c.DType = ccl.Float8E4M3 })
	g.Expect(unsupported).To(MatchError(ccl.ErrUnsupported))
	goldenErrors(t, "mistakes", append(invalid, unsupported)...)

	elsewhere := make(chan []error)
	go func() {
		elsewhere <- []error{
			d.Enqueue(ctx),
			d.Close(),
			d.Write(buffer, nil),
			errorOf(d.NewStream()),
			errorOf(d.Alloc(0, 1)),
			errorOf(d.Connect(ctx, ccl.UniqueID{}, 0, 1)),
		}
	}()
	g.Expect(<-elsewhere).To(HaveEach(MatchError(ContainSubstring("the goroutine that opened it"))))

	g.Expect(d.Extras().Finalize(ctx, comm)).To(Succeed())
	g.Expect(d.Extras().Finalize(ctx, comm)).To(MatchError(ContainSubstring("already finalized")))
	g.Expect(errors.Join(d.Destroy(ctx, comm), d.Free(buffer), d.DestroyStream(stream), d.Close())).To(Succeed())
}

func TestRanksFollowTheVisibleGPUs(t *testing.T) {
	if onDropIn(t, variant{fault: "hot:gpu=2", env: []string{"CUDA_VISIBLE_DEVICES=GPU-0002,0"}}) {
		return
	}
	g := NewWithT(t)
	for rank, want := range []struct {
		uuid    string
		celsius int
	}{{uuid: "GPU-0002", celsius: 93}, {uuid: "GPU-0000", celsius: 40}} {
		d := open(t, nccl, rank, 2, nil)
		g.Expect(d.Info().UUID).To(HavePrefix(want.uuid))
		g.Expect(d.Extras().Health().Temperature.Value.Now).To(Equal(want.celsius), "NVML must be asked about the same GPU")
		g.Expect(d.Close()).To(Succeed())
	}
	tooFewGPUs := errorOf(nccl.Open(t.Context(), seat(2, 3, nil)))
	shared := open(t, nccl, 2, 3, ccl.Settings{"nccl.share-gpus": "true"})
	g.Expect(shared.Info()).To(And(HaveField("Location", ccl.Location(0)), HaveField("Notes", ContainElement(ContainSubstring("shared GPUs")))))
	g.Expect(os.Getenv("NCCL_HOSTID")).To(HaveSuffix("2"))
	g.Expect(shared.Close()).To(Succeed())
	goldenErrors(t, "cannot-open", tooFewGPUs, errorOf(rccl.Survey(nil)))
}
