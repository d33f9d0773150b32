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
				calls[i] = ccl.Call{Comm: connectAlone(ctx, d), Stream: must(d.NewStream()), Send: buffer, Recv: buffer, Count: 1}
			}
			g.Expect(errors.Join(d.Enqueue(ctx, calls[0]), d.Enqueue(ctx, calls[1]), d.Sync(ctx, calls[1].Stream))).To(Succeed())
			g.Expect(d.Read(calls[0].Recv, make([]byte, 1))).To(tc.read)
			g.Expect(os.Getenv("NCCL_LAUNCH_ORDER_IMPLICIT")).To(Equal(tc.variable))
		})
	}
}

func TestAGroupsFailureNamesTheCallThatFailed(t *testing.T) {
	if onDropIn(t, failing("ncclBroadcast", "3")) {
		return
	}
	ctx, d := t.Context(), open(t, nccl, 0, 1, nil)
	comm, stream := connectAlone(ctx, d), must(d.NewStream())
	var calls []ccl.Call
	for _, kind := range []ccl.Kind{ccl.AllReduce, ccl.Broadcast, ccl.AllGather} {
		buffer := must(d.Alloc(ccl.Local, 2))
		calls = append(calls, ccl.Call{Kind: kind, Comm: comm, Stream: stream, Send: buffer, Recv: buffer, Count: 2})
	}
	goldenErrors(t, "call-in-group", d.Enqueue(ctx, calls...))
}

func TestARefusedCallNamesItsKnownDefect(t *testing.T) {
	if onDropIn(t, failing("ncclAllReduce", "4")) {
		return
	}
	ctx, d := t.Context(), open(t, nccl, 0, 1, nil)
	stream, buffer := must(d.NewStream()), must(d.Alloc(ccl.Local, 2))
	average := func(dtype ccl.DType) error {
		comm := connectAlone(ctx, d)
		return d.Enqueue(ctx, ccl.Call{Comm: comm, Stream: stream, Send: buffer, Recv: buffer, Count: 1, DType: dtype, Op: ccl.Avg})
	}
	// Only the first is one.
	goldenErrors(t, "refused-call", average(ccl.Float8E5M2), average(ccl.Float16))
}

func TestAnAbortThatWaitsForOtherRanksHoldsUpNoFailure(t *testing.T) {
	if onDropIn(t, failing("ncclCommAbort", "hang")) {
		return
	}
	g, d := NewWithT(t), must(hasty().Open(t.Context(), ccl.Seat{Size: 1, LocalSize: 1, Timeout: 200 * time.Millisecond}))
	ended, end := context.WithCancel(t.Context())
	end()
	g.Expect(d.Connect(ended, must(d.NewID()), 0, 2)).Error().To(MatchError(ccl.ErrTimeout))
	goldenErrors(t, "abort-hangs", d.Abort(connectAlone(t.Context(), d)))
}

func TestALoneTransferGoesInAGroup(t *testing.T) {
	if onDropIn(t, failing("ncclGroupStart", "3")) {
		return
	}
	g, ctx, d := NewWithT(t), t.Context(), open(t, nccl, 0, 1, nil)
	call := ccl.Call{Comm: connectAlone(ctx, d), Stream: must(d.NewStream())}
	call.Kind = ccl.Barrier
	g.Expect(d.Enqueue(ctx, call)).To(Succeed())
	call.Kind = ccl.Send
	g.Expect(d.Enqueue(ctx, call)).To(MatchError(ContainSubstring("send: NCCL error 3")))
}
