package kv

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

// result is what a Get has returned.
type result struct {
	Values [][]byte
	Err    error
}

// startGet returns once the Get has returned or is waiting.
func startGet(ctx context.Context, store Interface, keys ...string) <-chan result {
	results := make(chan result, 1)
	go func() {
		values, err := store.Get(ctx, keys...)
		results <- result{Values: values, Err: err}
	}()
	synctest.Wait()
	return results
}

func TestGetWaitsForAllItsKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var store Store
		results := startGet(t.Context(), &store, "b", "a")
		g.Expect(store.Set(t.Context(), "b", []byte("2"))).To(Succeed())
		synctest.Wait()
		g.Expect(results).To(BeEmpty())
		g.Expect(store.Set(t.Context(), "a", nil)).To(Succeed())
		g.Expect(<-results).To(Equal(result{Values: [][]byte{[]byte("2"), {}}}))
	})
}

func TestGetNamesTheKeyThatItGaveUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var store Store
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		g.Expect(store.Set(ctx, "there", nil)).To(Succeed())
		g.Expect(store.Get(ctx, "there", "never")).Error().
			To(And(MatchError(context.DeadlineExceeded), MatchError(`waiting for key "never": context deadline exceeded`)))
	})
}

func TestTheLastValueCountsAndNobodySharesItsBytes(t *testing.T) {
	g := NewWithT(t)
	var store Store
	value := []byte("old")
	g.Expect(store.Set(t.Context(), "key", value)).To(Succeed())
	copy(value, "new")
	g.Expect(store.Set(t.Context(), "key", value)).To(Succeed())
	clear(value)
	for range 2 {
		values, err := store.Get(t.Context(), "key")
		g.Expect(values, err).To(Equal([][]byte{[]byte("new")}))
		clear(values[0])
	}
}

func TestForgetFailsOnlyTheWaitsUnderItsPrefix(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var store Store
		g.Expect(store.Set(t.Context(), "1/set", nil)).To(Succeed())
		forgotten := startGet(t.Context(), &store, "1/key")
		spared := startGet(t.Context(), &store, "2/key")
		store.Forget("1/")
		g.Expect(<-forgotten).To(HaveField("Err", MatchError(ErrForgotten)))
		g.Expect(startGet(t.Context(), &store, "1/set")).To(BeEmpty())
		g.Expect(spared).To(BeEmpty())
	})
}

func TestViewsWithDifferentPrefixesShareNoKey(t *testing.T) {
	g := NewWithT(t)
	var store Store
	outer := WithPrefix(&store, "a/")
	inner := WithPrefix(outer, "b/")
	g.Expect(outer.Set(t.Context(), "key", []byte("outer"))).To(Succeed())
	g.Expect(inner.Set(t.Context(), "key", []byte("inner"))).To(Succeed())
	g.Expect(inner.Get(t.Context(), "key")).To(Equal([][]byte{[]byte("inner")}))
	g.Expect(store.Get(t.Context(), "a/key", "a/b/key")).To(Equal([][]byte{[]byte("outer"), []byte("inner")}))
}
