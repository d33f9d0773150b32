package trace_test

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/mock"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// traced runs steps, each a letter, on one rank, and returns its log. The gradient is 8 bytes.
func traced(t *testing.T, steps string) (entries []trace.Entry) {
	NewWithT(t).Expect(mock.Run(t.Context(), 1, func(r *mock.Rank) error {
		made, err := r.Tensors().Empty(ccl.Uint8, 8)
		gradient, log := made.Buffer(), r.Trace()
		reduce := func(part ccl.Buffer) error {
			return r.Device().Enqueue(r.Context(), ccl.Call{Comm: r.Comm(), Stream: r.Stream(), Send: part, Recv: part, Count: part.Size})
		}
		update := func(on ccl.Stream) {
			log.Note(trace.Entry{Name: "sgd", Stream: on, Parameter: gradient, Gradient: gradient, LearningRate: gradient})
		}
		var event ccl.Event
		events, other := r.Device().Extras().Events, must(r.Device().NewStream())
		actions := map[rune]func() error{
			'e': func() (err error) { event, err = events.Record(r.Stream()); return err },
			'v': func() error { return errors.Join(events.Wait(other, event), events.Destroy(event)) },
			'w': func() (err error) {
				log.As(trace.Backward, func() { err = r.Device().Write(gradient, make([]byte, 8)) })
				return err
			},
			'r': func() error { return reduce(gradient) },
			'a': func() error { return reduce(gradient.Slice(0, 5)) },
			'b': func() error { return reduce(gradient.Slice(5, 3)) },
			's': func() error { return r.Device().Sync(r.Context(), r.Stream()) },
		}
		updates := map[rune]ccl.Stream{'u': {}, 'k': r.Stream(), 'o': other} // on the host, and as kernels
		for _, step := range steps + "s" {
			if stream, isUpdate := updates[step]; isUpdate {
				update(stream)
			} else {
				err = errors.Join(err, actions[step]())
			}
		}
		entries = log.Entries()
		return errors.Join(err, r.Device().DestroyStream(other))
	})).To(Succeed())
	return entries
}

func TestAnUpdateMustFollowItsGradientsAllReduce(t *testing.T) {
	g := NewWithT(t)
	for _, steps := range []string{"wrsu", "wabsu", "wrk", "wrsuwrsu", "wrevo"} {
		g.Expect(trace.CheckGradientsReduced(traced(t, steps))).To(Succeed(), steps)
	}
	for steps, want := range map[string]string{
		"wurs":   `sgd at order_test.go:\d+ uses a gradient that was last written by write \[backward\] at order_test.go:\d+`,
		"wrsuwu": "last written by write",
		"wasu":   "last written by write",
		"asu":    "never all-reduced",
		"wru":    "that stream is not synced",
		"wervo":  "that stream is not synced",
		"wrevu":  "that stream is not synced",
		"wrs":    "no update, so nothing was checked",
	} {
		g.Expect(trace.CheckGradientsReduced(traced(t, steps))).To(MatchError(MatchRegexp(want)), steps)
	}
}

func TestOrderIsCheckedBothWays(t *testing.T) {
	g := NewWithT(t)
	g.Expect(trace.CheckOrder(traced(t, "wu"), trace.Entry.IsBackward, trace.Entry.IsUpdate)).To(Succeed())
	g.Expect(trace.CheckOrder(traced(t, "uw"), trace.Entry.IsBackward, trace.Entry.IsUpdate)).To(MatchError(ContainSubstring("no call of the earlier kind")))
	g.Expect(trace.CheckOrder(traced(t, "w"), trace.Entry.IsBackward, trace.Entry.IsUpdate)).To(MatchError(ContainSubstring("nothing was checked")))
}

func TestRolesAreFlags(t *testing.T) {
	some := ccl.Buffer{Handle: 1}
	for want, entry := range map[[4]bool]trace.Entry{
		{}:                         {Role: trace.Forward | trace.Loss, Parameter: some, Gradient: some},
		{true}:                     {Role: trace.Backward},
		{true, false, true}:        {Role: trace.Backward | trace.Loss},
		{false, true}:              {Role: trace.Optimize},
		{false, true, false, true}: {Role: trace.Optimize, Parameter: some, Gradient: some, LearningRate: some},
	} {
		NewWithT(t).Expect([4]bool{entry.IsBackward(), entry.IsOptimizer(), entry.IsLossGradient(), entry.IsUpdate()}).To(Equal(want), "%s", entry.Role)
	}
}
