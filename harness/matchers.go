package harness

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/ranklist"
)

// HaveValues matches a tensor that holds exactly want: one number for every element,
// a flat slice, nested slices or another tensor. See [tensor.Compare].
func HaveValues(want any) types.GomegaMatcher {
	return onTensor("have those values", func(t *tensor.Tensor) error { return tensor.Compare(t, want) })
}

// roundingError is a few units in the last place of each float type.
var roundingError = map[ccl.DType]float64{
	ccl.Float64:    1e-12,
	ccl.Float32:    1e-5,
	ccl.Float16:    4e-3,
	ccl.BFloat16:   3e-2,
	ccl.Float8E4M3: 0.125,
	ccl.Float8E5M2: 0.25,
}

// BeCloseTo is [HaveValues] with room for rounding. By default an element may be off by a share of its wanted
// value that suits the dtype: 1e-5 for float32, nothing for integers. A tolerance, if given, is absolute and replaces that.
func BeCloseTo(want any, tolerance ...float64) types.GomegaMatcher {
	return onTensor("be close to those values", func(t *tensor.Tensor) error {
		switch len(tolerance) {
		case 0:
			return tensor.CompareWithin(t, want, 0, roundingError[t.DType()])
		case 1:
			return tensor.CompareWithin(t, want, tolerance[0], 0)
		default:
			return errors.New("BeCloseTo takes at most one tolerance")
		}
	})
}

// HaveShape matches a tensor with exactly these dimensions.
func HaveShape(shape ...int) types.GomegaMatcher {
	return withProperty("shape", fmt.Sprint(shape), func(t *tensor.Tensor) string { return fmt.Sprint(t.Shape()) })
}

// HaveDType matches a tensor with this element type.
func HaveDType(dtype ccl.DType) types.GomegaMatcher {
	return withProperty("dtype", dtype, (*tensor.Tensor).DType)
}

// BeOn matches a tensor whose elements are at this location.
func BeOn(location ccl.Location) types.GomegaMatcher {
	return withProperty("location", location, (*tensor.Tensor).Location)
}

// withProperty matches a tensor of which the named property is want.
func withProperty[P comparable](name string, want P, of func(*tensor.Tensor) P) types.GomegaMatcher {
	return onTensor(fmt.Sprintf("have %s %v", name, want), func(t *tensor.Tensor) error {
		if got := of(t); got != want {
			return ccl.Errorf(tensor.ErrDiffers, "%s: the %s is %v, want %v", t, name, got, want)
		}
		return nil
	})
}

// onTensor matches a tensor that passes the check. An error other than [tensor.ErrDiffers] fails even a negated assertion.
func onTensor(claim string, check func(*tensor.Tensor) error) types.GomegaMatcher {
	return &matcher{claim: claim, differs: func(actual any) (string, error) {
		t, ok := actual.(*tensor.Tensor)
		if !ok || t == nil {
			return "", fmt.Errorf("want a *tensor.Tensor, not %T(%[1]v)", actual)
		}
		err := check(t)
		if errors.Is(err, tensor.ErrDiffers) {
			return err.Error(), nil
		}
		return "", err
	}}
}

// ReduceGradientsBeforeUpdates matches a [*trace.Log] in which every gradient is all-reduced,
// and waited for, before the update that uses it.
func ReduceGradientsBeforeUpdates() types.GomegaMatcher {
	return onTrace("reduce its gradients before its updates", trace.CheckGradientsReduced)
}

// HaveInOrder matches a [*trace.Log] in which some call is `then`, and one that is `first` comes before
// all such. Tests like [trace.Entry.IsBackward] will do for either.
func HaveInOrder(first, then func(trace.Entry) bool) types.GomegaMatcher {
	return onTrace("have those calls in that order", func(entries []trace.Entry) error {
		return trace.CheckOrder(entries, first, then)
	})
}

// onTrace matches a log whose entries pass the check.
func onTrace(claim string, check func([]trace.Entry) error) types.GomegaMatcher {
	return &matcher{claim: claim, differs: func(actual any) (string, error) {
		log, ok := actual.(*trace.Log)
		if !ok || log == nil {
			return "", fmt.Errorf("want a *trace.Log, not %T", actual)
		}
		if err := check(log.Entries()); err != nil {
			return err.Error(), nil
		}
		return "", nil
	}}
}

// FailOn matches the error of a [Body.Try] that failed on exactly the listed ranks, or with none listed on any.
// Each one's message must contain want, a string, or satisfy it, a matcher. Ranks that only waited for those do not count.
func FailOn(want any, ranks ...int) types.GomegaMatcher {
	message, isMatcher := want.(types.GomegaMatcher)
	if !isMatcher {
		message = gomega.ContainSubstring(fmt.Sprint(want))
	}
	return &matcher{claim: "be that failure", differs: func(actual any) (string, error) {
		err, _ := actual.(error)
		failure, ok := errors.AsType[*diagnose.Failure](err)
		if !ok {
			return fmt.Sprintf("want a failure on the ranks, got %v", actual), nil
		}
		failed := slices.Sorted(maps.Keys(failure.Causes))
		if len(ranks) > 0 && !slices.Equal(failed, slices.Sorted(slices.Values(ranks))) {
			return fmt.Sprintf("want a failure on %s, got:\n%v", ranklist.Format(ranks...), failure), nil
		}
		for _, rank := range failed {
			cause := failure.Causes[rank].String()
			if matches, err := message.Match(cause); err != nil || !matches {
				return fmt.Sprintf("on rank %d: %s", rank, message.FailureMessage(cause)), err
			}
		}
		return "", nil
	}}
}

// matcher matches where differs finds nothing to say.
type matcher struct {
	// claim completes "expected it not to".
	claim string
	// differs says how the value differs from what is wanted. Its error means that it cannot tell.
	differs func(actual any) (string, error)
	// difference is what it said last.
	difference string
}

func (m *matcher) Match(actual any) (matches bool, err error) {
	m.difference, err = m.differs(actual)
	return m.difference == "" && err == nil, err
}

func (m *matcher) FailureMessage(any) string { return m.difference }

func (m *matcher) NegatedFailureMessage(actual any) string {
	return fmt.Sprintf("expected %v not to %s", actual, m.claim)
}
