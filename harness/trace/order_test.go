package trace_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/mock"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// traced runs the steps, which are words, on one rank, and returns its log. The gradient is 8 bytes.
func traced(t *testing.T, steps string) (entries []trace.Entry) {
	NewWithT(t).Expect(mock.Run(t.Context(), 1, func(r *mock.Rank) error {
		device, events, log := r.Device(), r.Device().Extras().Events, r.Trace()
		gradient := must(r.Tensors().Empty(ccl.Uint8, 8)).Buffer()
		otherStream := must(device.NewStream())
		var event ccl.Event
		reduce := func(part ccl.Buffer) error {
			return device.Enqueue(r.Context(), ccl.Call{Comm: r.Comm(), Stream: r.Stream(), Send: part, Recv: part, Count: part.Size})
		}
		updateOn := func(on ccl.Stream) func() error {
			return func() error {
				log.Note(trace.Entry{Name: "sgd", Stream: on, Parameter: gradient, Gradient: gradient, LearningRate: gradient})
				return nil
			}
		}
		actions := map[string]func() error{
			"write": func() (err error) {
				log.As(trace.Backward, func() { err = device.Write(gradient, make([]byte, 8)) })
				return err
			},
			"record": func() (err error) {
				event, err = events.Record(r.Stream())
				return err
			},
			"other-waits":    func() error { return errors.Join(events.Wait(otherStream, event), events.Destroy(event)) },
			"reduce":         func() error { return reduce(gradient) },
			"reduce-head":    func() error { return reduce(gradient.Slice(0, 5)) },
			"reduce-tail":    func() error { return reduce(gradient.Slice(5, 3)) },
			"sync":           func() error { return device.Sync(r.Context(), r.Stream()) },
			"host-updates":   updateOn(ccl.Stream{}),
			"stream-updates": updateOn(r.Stream()),
			"other-updates":  updateOn(otherStream),
		}
		for step := range strings.FieldsSeq(steps + " sync") {
			if err := actions[step](); err != nil {
				return err
			}
		}
		entries = log.Entries()
		return device.DestroyStream(otherStream)
	})).To(Succeed())
	return entries
}

var lineNumber = regexp.MustCompile(`_test\.go:\d+`)

// failureOf returns the message of an error, which there must be, without the line numbers of this package's tests.
func failureOf(t *testing.T, err error) string {
	t.Helper()
	NewWithT(t).Expect(err).To(HaveOccurred())
	return lineNumber.ReplaceAllString(err.Error(), "_test.go:N")
}

func TestAnUpdateMustFollowItsGradientsAllReduce(t *testing.T) {
	for _, steps := range []string{
		"write reduce sync host-updates",
		"write reduce-head reduce-tail sync host-updates",
		"write reduce stream-updates",
		"write reduce sync host-updates write reduce sync host-updates",
		"write reduce record other-waits other-updates",
	} {
		NewWithT(t).Expect(trace.CheckGradientsReduced(traced(t, steps))).To(Succeed(), steps)
	}
	var failures []string
	for _, steps := range []string{
		"write host-updates reduce sync",
		"write reduce sync host-updates write host-updates",
		"write reduce-head sync host-updates",
		"reduce-head sync host-updates",
		"write reduce host-updates",
		"write record reduce other-waits other-updates",
		"write reduce record other-waits host-updates",
		"write reduce sync",
	} {
		failures = append(failures, "# "+steps, failureOf(t, trace.CheckGradientsReduced(traced(t, steps))))
	}
	golden.Failure(t, "gradients", strings.Join(failures, "\n"))
}

func TestOrderIsCheckedBothWays(t *testing.T) {
	check := func(steps string) error {
		return trace.CheckOrder(traced(t, steps), trace.Entry.IsBackward, trace.Entry.IsUpdate)
	}
	NewWithT(t).Expect(check("write host-updates")).To(Succeed())
	var failures []string
	for _, steps := range []string{"host-updates write", "host-updates", "write"} {
		failures = append(failures, "# "+steps, failureOf(t, check(steps)))
	}
	golden.Failure(t, "order", strings.Join(failures, "\n"))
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
