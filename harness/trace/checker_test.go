package trace_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/kv"
	"github.com/allcheck/allcheck/internal/test/golden"
)

var reduce = ccl.Call{Kind: ccl.Reduce, DType: ccl.Float32, Count: 1024}

// agree has a rank make each call, or finish where that is nil, and returns what those that made one got.
func agree(t *testing.T, calls ...*ccl.Call) (results []error) {
	var store kv.Store
	var mu sync.Mutex
	var ranks sync.WaitGroup
	for rank, call := range calls {
		checker := trace.NewChecker(&store, "world", rank, len(calls))
		if call == nil {
			NewWithT(t).Expect(checker.Finish(t.Context())).To(Succeed())
			continue
		}
		ranks.Go(func() {
			err := checker.Agree(t.Context(), trace.Describe(*call, "train.go:88"))
			mu.Lock()
			defer mu.Unlock()
			results = append(results, err)
		})
	}
	ranks.Wait()
	return results
}

func TestEveryRankGetsTheSameMismatch(t *testing.T) {
	g := NewWithT(t)
	g.Expect(agree(t, &reduce, &reduce, &reduce)).To(HaveExactElements(Succeed(), Succeed(), Succeed()))

	changed := func(change func(*ccl.Call)) *ccl.Call {
		call := reduce
		change(&call)
		return &call
	}
	var failures []string
	for _, calls := range [][]*ccl.Call{
		{&reduce, changed(func(c *ccl.Call) { c.Kind = ccl.Barrier }), &reduce},
		{&reduce, changed(func(c *ccl.Call) { c.DType = ccl.Int32 }), &reduce},
		{&reduce, changed(func(c *ccl.Call) { c.Count = 1000 }), &reduce},
		{&reduce, changed(func(c *ccl.Call) { c.Op = ccl.Max }), &reduce},
		{&reduce, changed(func(c *ccl.Call) { c.Root = 1 }), &reduce},
		{&reduce, nil, &reduce},
		{nil, &reduce, &reduce},
	} {
		results := agree(t, calls...)
		failure := failureOf(t, results[0])
		g.Expect(results).To(HaveEach(And(MatchError(ccl.ErrMismatch), MatchError(failure))))
		failures = append(failures, failure)
	}
	golden.Failure(t, "mismatch", strings.Join(failures, "\n"))
}

// timingOutStore gives up on every wait.
type timingOutStore struct{ kv.Store }

func (*timingOutStore) Get(context.Context, ...string) ([][]byte, error) { return nil, ccl.ErrTimeout }

func TestAWaitThatFailsSaysWhichCallItWasFor(t *testing.T) {
	checker := trace.NewChecker(new(timingOutStore), "world", 0, 2)
	golden.Failure(t, "timeout", failureOf(t, checker.Agree(t.Context(), trace.Describe(reduce, "train.go:88"))))
	NewWithT(t).Expect(checker.Mismatches()).To(BeEmpty())
}
