//go:build linux && cgo

package cuda_test

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
)

// batchRank is a timed rank that is alone in its world.
type batchRank struct {
	ccl.Device
	prepare func(groups [][]ccl.Call) (func(context.Context) error, error)
	comm    ccl.Comm
	stream  ccl.Stream
}

func openBatchRank(t *testing.T) batchRank {
	timed := seat(0, 1, nil)
	timed.Timed = true
	d := must(nccl.Open(t.Context(), timed))
	preparer := d.(interface {
		PrepareBatch(groups [][]ccl.Call) (func(context.Context) error, error)
	})
	return batchRank{Device: d, prepare: preparer.PrepareBatch, comm: connectAlone(t.Context(), d), stream: must(d.NewStream())}
}

// call returns one that turns its output from 0 into the value.
func (r batchRank) call(kind ccl.Kind, value byte) ccl.Call {
	send, recv := must(r.Alloc(ccl.Local, 1)), must(r.Alloc(ccl.Local, 1))
	check(r.Write(send, []byte{value}))
	check(r.Write(recv, []byte{0}))
	return ccl.Call{Kind: kind, Comm: r.comm, Stream: r.stream, Send: send, Recv: recv, Count: 1}
}

// outputs waits for the stream, and reads the output of each call.
func (r batchRank) outputs(ctx context.Context, groups [][]ccl.Call) (values []byte) {
	check(r.Sync(ctx, r.stream))
	for _, group := range groups {
		for _, call := range group {
			var value [1]byte
			check(r.Read(call.Recv, value[:]))
			values = append(values, value[0])
		}
	}
	return values
}

func TestABatchIsIssuedWholeAndOnlyWhenAsked(t *testing.T) {
	for name, tc := range map[string]struct {
		env  []string
		want []byte
	}{
		"where every call succeeds":        {nil, []byte{1, 2, 3, 4}},
		"past a call that was in progress": {[]string{"SHIM_FUNCTION=ncclAllReduce", "SHIM_ACTION=7"}, []byte{0, 2, 3, 4}},
	} {
		t.Run(name, func(t *testing.T) {
			if onDropIn(t, variant{shim: true, messy: true, env: tc.env}) {
				return
			}
			g, r := NewWithT(t), openBatchRank(t)
			groups := [][]ccl.Call{{r.call(ccl.AllReduce, 1)}, {r.call(ccl.Broadcast, 2), r.call(ccl.AllGather, 3)}, {r.call(ccl.AllToAll, 4)}}
			issue := must(r.prepare(groups))
			g.Expect(r.outputs(t.Context(), groups)).To(Equal([]byte{0, 0, 0, 0}))
			g.Expect(issue(t.Context())).To(Succeed())
			g.Expect(r.outputs(t.Context(), groups)).To(Equal(tc.want))
		})
	}
}

func TestABatchStopsAtTheCallThatFailsAndNamesIt(t *testing.T) {
	if onDropIn(t, failing("ncclBroadcast", "3")) {
		return
	}
	g, r := NewWithT(t), openBatchRank(t)
	last := [][]ccl.Call{{r.call(ccl.AllReduce, 4)}}
	later := must(r.prepare(last))
	issue := must(r.prepare([][]ccl.Call{{r.call(ccl.AllReduce, 1)}, {r.call(ccl.AllGather, 2), r.call(ccl.Broadcast, 3)}, last[0]}))
	g.Expect(issue(t.Context())).To(MatchError(HavePrefix("broadcast(int8 x 1, root 0), call 2 of a group of 2: NCCL error 3")))
	g.Expect(later(t.Context())).To(MatchError(ccl.ErrAborted))
	g.Expect(r.outputs(t.Context(), last)).To(Equal([]byte{0}))
}

func TestABatchTakesOnlyValidCallsOfOneCommunicatorAndStream(t *testing.T) {
	if onDropIn(t, variant{messy: true}) {
		return
	}
	g, r := NewWithT(t), openBatchRank(t)
	first := r.call(ccl.AllReduce, 1)
	otherStream, otherComm, tooLong := first, first, first
	otherStream.Stream = must(r.NewStream())
	otherComm.Comm = connectAlone(t.Context(), r)
	tooLong.Count = 2
	for _, second := range [][]ccl.Call{{otherStream}, {otherComm}, {r.call(ccl.Copy, 2)}, {}} {
		g.Expect(r.prepare([][]ccl.Call{{first}, second})).To(BeNil())
	}
	g.Expect(r.prepare([][]ccl.Call{{first}, {tooLong}})).Error().To(MatchError(ccl.ErrInvalidArgument))
}
