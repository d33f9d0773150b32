package ccl_test

import (
	"errors"
	"math"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
)

func TestValidate(t *testing.T) {
	one, other := ccl.Buffer{Handle: 1, Size: 64}, ccl.Buffer{Handle: 2, Size: 64}
	cases := []struct {
		name   string
		change func(*ccl.Call)
		want   string
	}{
		{"out of place", func(*ccl.Call) {}, ""},
		{"in place", func(c *ccl.Call) { c.Recv = one }, ""},
		{"adjacent", func(c *ccl.Call) { c.Recv = one.Slice(16, 16) }, ""},
		{"shifted", func(c *ccl.Call) { c.Recv = one.Slice(4, 16) }, "overlap"},
		{"all-gather in place", func(c *ccl.Call) { c.Kind, c.Send, c.Recv = ccl.AllGather, one.Slice(16, 16), one }, ""},
		{"all-gather from another rank's block", func(c *ccl.Call) { c.Kind, c.Recv = ccl.AllGather, one }, "overlap"},
		{"reduce-scatter in place", func(c *ccl.Call) { c.Kind, c.Recv = ccl.ReduceScatter, one.Slice(16, 16) }, ""},
		{"all-to-all in place", func(c *ccl.Call) { c.Kind, c.Recv = ccl.AllToAll, one }, "overlap"},
		{"no recv buffer off the root", func(c *ccl.Call) { c.Kind, c.Recv = ccl.Reduce, ccl.Buffer{} }, ""},
		{"no recv buffer on the root", func(c *ccl.Call) { c.Kind, c.Root, c.Recv = ccl.Reduce, 1, ccl.Buffer{} }, "recv buffer is too short"},
		{"short send", func(c *ccl.Call) { c.Send = one.Slice(0, 15) }, "15 bytes, want 16"},
		{"root", func(c *ccl.Call) { c.Kind, c.Root = ccl.Broadcast, 4 }, "root is not one of the 4 ranks"},
		{"peer", func(c *ccl.Call) { c.Kind, c.Peer = ccl.Send, -1 }, "peer is not one"},
		{"dtype", func(c *ccl.Call) { c.DType = 12 }, "no such dtype"},
		{"op", func(c *ccl.Call) { c.Op = 5 }, "no such op"},
		{"kind", func(c *ccl.Call) { c.Kind = 99 }, "no such kind"},
		{"no communicator", func(c *ccl.Call) { c.Comm = ccl.Comm{} }, "no communicator"},
		{"count that overflows", func(c *ccl.Call) { c.Count = math.MaxInt / 2 }, "count is out of range"},
	}
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			g := NewWithT(t)
			call := ccl.Call{Comm: ccl.Comm{Handle: 1, Rank: 1, Size: 4}, Send: one, Recv: other, Count: 4, DType: ccl.Float32}
			tc.change(&call)
			if tc.want == "" {
				g.Expect(call.Validate()).To(Succeed())
				return
			}
			g.Expect(call.Validate()).To(And(MatchError(ccl.ErrInvalidArgument), MatchError(ContainSubstring(tc.want))))
		})
	}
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
