package ccl_test

import (
	"cmp"
	"errors"
	"math"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/golden"
)

var (
	one   = ccl.Buffer{Handle: 1, Size: 64}
	other = ccl.Buffer{Handle: 2, Size: 64}
	block = one.Slice(16, 16) // rank 1's part of one
)

// namedCall is a call of 4 float32s on rank 1 of 4, unless it says otherwise.
type namedCall struct {
	name string
	call ccl.Call
}

func (n namedCall) validate() error {
	call := n.call
	call.Comm = cmp.Or(call.Comm, ccl.Comm{Handle: 1, Rank: 1, Size: 4})
	call.Count = cmp.Or(call.Count, 4)
	call.DType = cmp.Or(call.DType, ccl.Float32)
	return call.Validate()
}

func TestValidCallsAreAccepted(t *testing.T) {
	for _, tc := range []namedCall{
		{"out of place", ccl.Call{Send: one, Recv: other}},
		{"in place", ccl.Call{Send: one, Recv: one}},
		{"adjacent", ccl.Call{Send: one, Recv: block}},
		{"all-gather in place", ccl.Call{Kind: ccl.AllGather, Send: block, Recv: one}},
		{"reduce-scatter in place", ccl.Call{Kind: ccl.ReduceScatter, Send: one, Recv: block}},
		{"no recv buffer off the root", ccl.Call{Kind: ccl.Reduce, Send: one}},
	} {
		NewWithT(t).Expect(tc.validate()).To(Succeed(), tc.name)
	}
}

func TestInvalidCallsAreRefusedWithTheCause(t *testing.T) {
	var failures []string
	for _, tc := range []namedCall{
		{"shifted", ccl.Call{Send: one, Recv: one.Slice(4, 16)}},
		{"all-gather from another rank's block", ccl.Call{Kind: ccl.AllGather, Send: one, Recv: one}},
		{"all-to-all in place", ccl.Call{Kind: ccl.AllToAll, Send: one, Recv: one}},
		{"no recv buffer on the root", ccl.Call{Kind: ccl.Reduce, Root: 1, Send: one}},
		{"short send", ccl.Call{Send: one.Slice(0, 15), Recv: other}},
		{"root", ccl.Call{Kind: ccl.Broadcast, Root: 4, Send: one, Recv: other}},
		{"peer", ccl.Call{Kind: ccl.Send, Peer: -1, Send: one}},
		{"dtype", ccl.Call{DType: 12, Send: one, Recv: other}},
		{"op", ccl.Call{Op: 5, Send: one, Recv: other}},
		{"kind", ccl.Call{Kind: 99, Send: one, Recv: other}},
		{"no communicator", ccl.Call{Comm: ccl.Comm{Handle: 1}, Send: one, Recv: other}},
		{"count that overflows", ccl.Call{Count: math.MaxInt / 2, Send: one, Recv: other}},
	} {
		err := tc.validate()
		NewWithT(t).Expect(err).To(MatchError(ccl.ErrInvalidArgument), tc.name)
		failures = append(failures, "# "+tc.name, err.Error())
	}
	golden.Failure(t, "invalid-calls", strings.Join(failures, "\n"))
}

func TestADeviceTakesOnlyWhatItDeclares(t *testing.T) {
	g := NewWithT(t)
	info := ccl.Info{
		Library:      "Example 1.0",
		Capabilities: ccl.Declare([]ccl.Kind{ccl.AllReduce}, []ccl.DType{ccl.Int8}, []ccl.Op{ccl.Sum}),
	}
	g.Expect(info.Takes(ccl.Call{Kind: ccl.AllReduce, DType: ccl.Int8, Op: ccl.Sum})).To(Succeed())
	var failures []string
	for _, call := range []ccl.Call{{Kind: ccl.Barrier}, {Kind: ccl.Send}, {DType: ccl.Float16}, {Op: ccl.Avg}} {
		err := info.Takes(call)
		g.Expect(err).To(MatchError(ccl.ErrUnsupported))
		failures = append(failures, err.Error())
	}
	golden.Failure(t, "unsupported-calls", strings.Join(failures, "\n"))
}

func TestErrorKindsNest(t *testing.T) {
	g := NewWithT(t)
	cause := errors.New("cause")
	err := ccl.Errorf(ccl.ErrDeadlock, "stuck: %w", cause)
	g.Expect(err).To(And(MatchError("stuck: cause"), MatchError(ccl.ErrDeadlock), MatchError(ccl.ErrMisuse), MatchError(cause)))
	g.Expect(errors.Is(err, ccl.ErrMismatch)).To(BeFalse())
}

func TestSliceStaysInsideItsBuffer(t *testing.T) {
	g := NewWithT(t)
	part := ccl.Buffer{Handle: 1, Size: 16}.Slice(4, 8)
	g.Expect(part.Slice(2, 6)).To(Equal(ccl.Buffer{Handle: 1, Offset: 6, Size: 6}))
	g.Expect(func() { part.Slice(2, 7) }).To(Panic())
}
