//go:build linux && cgo

package cuda_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"

	"github.com/allcheck/allcheck/harness/ccl"
)

// tour uses every part of the contract on one of size ranks, and returns the first failure.
func tour(ctx context.Context, backend ccl.Backend, rank, size int, ids chan ccl.UniqueID) (err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = failure.(error)
		}
	}()
	check := func(err error) { must(0, err) }
	d := must(backend.Open(ctx, seat(rank, size, nil)))
	if rank == 0 {
		for _, id := range slices.Repeat([]ccl.UniqueID{must(d.NewID())}, size) {
			ids <- id
		}
	}
	comm, stream, events := must(d.Connect(ctx, <-ids, rank, size)), must(d.NewStream()), d.Extras().Events
	send, recv := must(d.Alloc(ccl.Local, size)), must(d.Alloc(ccl.Local, size))
	pinned, peer, samePeer := must(d.Alloc(ccl.Host, size)), must(d.Alloc(2, size)), must(d.Alloc(2, 0))
	expect := func(buffer ccl.Buffer, want []byte, calls ...ccl.Call) {
		check(d.Write(buffer, make([]byte, size)))
		for i := range calls {
			calls[i].Comm, calls[i].Stream, calls[i].DType = comm, stream, ccl.Uint8
		}
		check(d.Enqueue(ctx, calls...))
		check(d.Sync(ctx, stream))
		got := make([]byte, len(want))
		if check(d.Read(buffer, got)); !bytes.Equal(got, want) {
			panic(fmt.Errorf("%s on rank %d: got %v, want %v", calls[0], rank, got, want))
		}
	}
	each := func(value func(i int) int) (values []byte) {
		for i := range size {
			values = append(values, byte(value(i)))
		}
		return values
	}
	call := func(kind ccl.Kind) ccl.Call { return ccl.Call{Kind: kind, Send: send, Recv: recv, Count: 1} }
	own, firsts, sum := each(func(i int) int { return 10*(rank+1) + i }), each(func(i int) int { return 10 * (i + 1) }), 5*size*(size+1)
	check(d.Write(send, own))
	start := must(events.Record(stream))
	expect(recv, []byte{byte(sum)}, call(ccl.AllReduce), call(ccl.Barrier))
	expect(recv, []byte{byte(sum)}[:1-min(rank, 1)], call(ccl.Reduce))
	expect(recv, []byte{10}, call(ccl.Broadcast))
	expect(recv, firsts, call(ccl.AllGather))
	expect(recv, []byte{byte(sum + size*rank)}, call(ccl.ReduceScatter))
	expect(recv, each(func(i int) int { return 10*(i+1) + rank }), call(ccl.AllToAll))
	expect(recv, firsts[:size*(1-min(rank, 1))], call(ccl.Gather))
	expect(recv, []byte{byte(10 + rank)}, call(ccl.Scatter))
	expect(recv, own[:1], ccl.Call{Kind: ccl.Send, Send: send, Count: 1, Peer: rank}, ccl.Call{Kind: ccl.Recv, Recv: recv, Count: 1, Peer: rank})
	expect(pinned, own, ccl.Call{Kind: ccl.Copy, Send: send, Recv: pinned, Count: size})
	expect(peer, own, ccl.Call{Kind: ccl.Copy, Send: pinned, Recv: peer, Count: size})
	end := must(events.Record(stream))
	check(events.Wait(stream, start))
	must(events.Elapsed(ctx, start, end))
	check(errors.Join(events.Destroy(start), events.Destroy(end), d.Extras().AsyncError(comm)))
	if d.Info().Capabilities.Has(ccl.Split) {
		must(d.Split(ctx, comm, ccl.NoColor, 0))
		check(d.Abort(must(d.Split(ctx, comm, 0, 0))))
	}
	check(d.Enqueue(ctx, ccl.Call{Kind: ccl.Barrier, Comm: comm, Stream: stream}))
	check(d.Destroy(ctx, comm))
	return errors.Join(d.Free(send), d.Free(recv), d.Free(pinned), d.Free(peer), d.Free(samePeer), d.DestroyStream(stream), d.Close())
}

func tourOn(t *testing.T, backend ccl.Backend, size int) error {
	var ranks errgroup.Group
	ids := make(chan ccl.UniqueID, size)
	for rank := range size {
		ranks.Go(func() error { return tour(t.Context(), backend, rank, size, ids) })
	}
	return ranks.Wait()
}

func TestTheWholeContractWorksWithAThreadForEachRank(t *testing.T) {
	bare := []string{"ncclAlltoAll", "ncclGather", "ncclScatter", "ncclCommSplit", "ncclCommFinalize", "ncclCommInitRankConfig", "ncclGetLastError"}
	for name, tc := range map[string]struct {
		backend ccl.Backend
		variant variant
	}{
		"NCCL":                       {nccl, variant{}},
		"RCCL":                       {rccl, variant{}},
		"with no optional functions": {nccl, variant{shim: true, hidden: bare, env: []string{"SHIM_VERSION=21805"}}},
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
	for _, function := range functions {
		if name := function[1]; !unchecked.MatchString(name) {
			t.Setenv("SHIM_FUNCTION", name)
			t.Setenv("SHIM_ACTION", "1")
			g.Expect(tourOn(t, nccl, 1)).To(MatchError(ContainSubstring(" error 1 (")), name)
		}
	}
}

func TestAWaitEndsAtItsDeadlineAndAbortsTheCommunicator(t *testing.T) {
	if onDropIn(t, variant{}) {
		return
	}
	g, d := NewWithT(t), open(t, nccl, 0, 2, nil)
	soon := func() context.Context {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		t.Cleanup(cancel)
		return ctx
	}
	g.Expect(d.Connect(soon(), must(d.NewID()), 0, 2)).Error().To(And(MatchError(ccl.ErrTimeout), MatchError(ContainSubstring("aborted the communicator"))))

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
	g.Expect(d.Enqueue(t.Context(), barrier)).To(MatchError(ccl.ErrAborted))
	g.Expect(d.Extras().Finalize(t.Context(), comm)).To(MatchError(ccl.ErrAborted))
	close(finished)
	g.Expect(errors.Join(d.Abort(comm), d.DestroyStream(stream), d.Close(), absent.Wait())).To(Succeed())

	impatient := must(nccl.Open(t.Context(), ccl.Seat{Size: 1, LocalSize: 1, Timeout: 20 * time.Millisecond}))
	g.Expect(impatient.Connect(t.Context(), must(impatient.NewID()), 0, 2)).Error().To(MatchError(ContainSubstring("gave up waiting after 20ms")))
	g.Expect(impatient.Close()).To(Succeed())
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
	comm, stream, buffer := must(d.Connect(ctx, must(d.NewID()), 0, 1)), must(d.NewStream()), must(d.Alloc(ccl.Local, 8))
	enqueue := func(change func(*ccl.Call)) error {
		call := ccl.Call{Comm: comm, Stream: stream, Send: buffer, Recv: buffer, Count: 8}
		change(&call)
		return d.Enqueue(ctx, call)
	}
	second := func(_ any, err error) error { return err }
	events := d.Extras().Events
	for i, err := range []error{
		enqueue(func(c *ccl.Call) { c.Count++ }),
		enqueue(func(c *ccl.Call) { c.Stream.Handle = 99 }),
		enqueue(func(c *ccl.Call) { c.Comm.Handle = 99 }),
		enqueue(func(c *ccl.Call) { c.Send.Handle = 99 }),
		enqueue(func(c *ccl.Call) { c.Send.Offset, c.Recv.Offset = 1, 1 }),
		d.Write(buffer, make([]byte, 9)), d.Free(buffer.Slice(1, 1)), d.Free(ccl.Buffer{}),
		d.Sync(ctx, ccl.Stream{}), d.DestroyStream(ccl.Stream{}), d.Destroy(ctx, ccl.Comm{}), d.Abort(ccl.Comm{}),
		events.Wait(stream, ccl.Event{}), events.Destroy(ccl.Event{}), second(events.Record(ccl.Stream{})), second(events.Elapsed(ctx, ccl.Event{}, ccl.Event{})),
		second(d.Alloc(3, 1)), second(d.Connect(ctx, ccl.UniqueID{}, 1, 1)), second(d.Split(ctx, ccl.Comm{}, 0, 0)),
	} {
		g.Expect(err).To(MatchError(ccl.ErrInvalidArgument), "case %d", i)
	}
	g.Expect(enqueue(func(c *ccl.Call) { c.DType = ccl.Float8E4M3 })).To(MatchError(ccl.ErrUnsupported))

	elsewhere := make(chan []error)
	go func() {
		elsewhere <- []error{d.Enqueue(ctx), d.Close(), second(d.NewStream()), second(d.Alloc(0, 1)), second(d.Connect(ctx, ccl.UniqueID{}, 0, 1))}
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
	for rank, hot := range []bool{true, false} {
		d := open(t, nccl, rank, 2, nil)
		g.Expect(strings.HasPrefix(d.Info().UUID, "GPU-0002")).To(Equal(hot))
		g.Expect(d.Extras().Health().Temperature.Value.Now).To(Equal(map[bool]int{true: 93, false: 40}[hot]), "NVML must be asked about the same GPU")
		g.Expect(d.Close()).To(Succeed())
	}
	g.Expect(nccl.Open(t.Context(), seat(2, 3, nil))).Error().To(MatchError(ContainSubstring("3 ranks need a GPU each, and this host has 2")))
	shared := open(t, nccl, 2, 3, ccl.Settings{"nccl.share-gpus": "true"})
	g.Expect(shared.Info()).To(And(HaveField("Location", ccl.Location(0)), HaveField("Notes", ContainElement(ContainSubstring("shared GPUs")))))
	g.Expect(os.Getenv("NCCL_HOSTID")).To(HaveSuffix("2"))
	g.Expect(shared.Close()).To(Succeed())
	g.Expect(rccl.Survey(nil)).Error().To(MatchError(ContainSubstring("has loaded nccl")))
}
