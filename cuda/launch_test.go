//go:build linux && cgo

package cuda_test

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
)

// The mock refuses a read of the first call's result unless the sync of the second stream has waited for it.
func TestCallsOnTwoCommunicatorsAreOrderedInAWayThatTheReleaseHas(t *testing.T) {
	for name, tc := range map[string]struct {
		env      []string
		variable string
		read     OmegaMatcher
	}{
		"by events before 2.26":         {[]string{"SHIM_VERSION=22501"}, "", Succeed()},
		"by the library from 2.26":      {[]string{"SHIM_VERSION=22602"}, "1", HaveOccurred()},
		"by events if the user says so": {[]string{"SHIM_VERSION=22602", "NCCL_LAUNCH_ORDER_IMPLICIT=0"}, "0", Succeed()},
	} {
		t.Run(name, func(t *testing.T) {
			if onDropIn(t, variant{shim: true, env: tc.env, messy: true}) {
				return
			}
			g, ctx, d := NewWithT(t), t.Context(), open(t, nccl, 0, 1, nil)
			var calls [2]ccl.Call
			for i := range calls {
				buffer := must(d.Alloc(ccl.Local, 1))
				calls[i] = ccl.Call{Comm: must(d.Connect(ctx, must(d.NewID()), 0, 1)), Stream: must(d.NewStream()), Send: buffer, Recv: buffer, Count: 1}
			}
			g.Expect(errors.Join(d.Enqueue(ctx, calls[0]), d.Enqueue(ctx, calls[1]), d.Sync(ctx, calls[1].Stream))).To(Succeed())
			g.Expect(d.Read(calls[0].Recv, make([]byte, 1))).To(tc.read)
			g.Expect(os.Getenv("NCCL_LAUNCH_ORDER_IMPLICIT")).To(Equal(tc.variable))
		})
	}
}

func TestAGroupsFailureNamesTheCallThatFailed(t *testing.T) {
	if onDropIn(t, variant{shim: true, messy: true, env: []string{"SHIM_FUNCTION=ncclBroadcast", "SHIM_ACTION=3"}}) {
		return
	}
	ctx, d := t.Context(), open(t, nccl, 0, 1, nil)
	comm, stream := must(d.Connect(ctx, must(d.NewID()), 0, 1)), must(d.NewStream())
	var calls []ccl.Call
	for _, kind := range []ccl.Kind{ccl.AllReduce, ccl.Broadcast, ccl.AllGather} {
		buffer := must(d.Alloc(ccl.Local, 2))
		calls = append(calls, ccl.Call{Kind: kind, Comm: comm, Stream: stream, Send: buffer, Recv: buffer, Count: 2})
	}
	NewWithT(t).Expect(d.Enqueue(ctx, calls...)).To(MatchError(HavePrefix("broadcast(int8 x 2, root 0), call 2 of a group of 3: NCCL error 3")))
}

func TestARefusedCallNamesItsKnownDefect(t *testing.T) {
	if onDropIn(t, variant{shim: true, messy: true, env: []string{"SHIM_FUNCTION=ncclAllReduce", "SHIM_ACTION=4"}}) {
		return
	}
	ctx, d := t.Context(), open(t, nccl, 0, 1, nil)
	stream, buffer := must(d.NewStream()), must(d.Alloc(ccl.Local, 2))
	average := func(dtype ccl.DType) error {
		comm := must(d.Connect(ctx, must(d.NewID()), 0, 1))
		return d.Enqueue(ctx, ccl.Call{Comm: comm, Stream: stream, Send: buffer, Recv: buffer, Count: 1, DType: dtype, Op: ccl.Avg})
	}
	NewWithT(t).Expect(average(ccl.Float8E5M2)).To(MatchError(ContainSubstring("this is a known defect")))
	NewWithT(t).Expect(average(ccl.Float16)).To(MatchError(Not(ContainSubstring("known defect"))))
}

func TestAnAbortThatWaitsForOtherRanksHoldsUpNoFailure(t *testing.T) {
	if onDropIn(t, variant{shim: true, messy: true, env: []string{"SHIM_FUNCTION=ncclCommAbort", "SHIM_ACTION=hang"}}) {
		return
	}
	g, d := NewWithT(t), must(nccl.Open(t.Context(), ccl.Seat{Size: 1, LocalSize: 1, Timeout: time.Second}))
	ended, end := context.WithCancel(t.Context())
	end()
	g.Expect(d.Connect(ended, must(d.NewID()), 0, 2)).Error().To(MatchError(ccl.ErrTimeout))
	g.Expect(d.Abort(must(d.Connect(t.Context(), must(d.NewID()), 0, 1)))).To(MatchError(ContainSubstring("every rank that is alive must abort")))
}

func TestALoneTransferGoesInAGroup(t *testing.T) {
	if onDropIn(t, variant{shim: true, messy: true, env: []string{"SHIM_FUNCTION=ncclGroupStart", "SHIM_ACTION=3"}}) {
		return
	}
	g, ctx, d := NewWithT(t), t.Context(), open(t, nccl, 0, 1, nil)
	call := ccl.Call{Comm: must(d.Connect(ctx, must(d.NewID()), 0, 1)), Stream: must(d.NewStream())}
	call.Kind = ccl.Barrier
	g.Expect(d.Enqueue(ctx, call)).To(Succeed())
	call.Kind = ccl.Send
	g.Expect(d.Enqueue(ctx, call)).To(MatchError(ContainSubstring("send: NCCL error 3")))
}
