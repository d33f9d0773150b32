package kv_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/kv"
)

// measured counts the bytes that a store has given its readers.
type measured struct {
	kv.Interface
	bytes *int
}

func (m measured) Get(ctx context.Context, keys ...string) ([][]byte, error) {
	values, err := m.Interface.Get(ctx, keys...)
	for _, value := range values {
		*m.bytes += len(value)
	}
	return values, err
}

func TestAFamilyOfLikeValuesIsReadInFewBytes(t *testing.T) {
	const ranks = 1 << 14
	g := NewWithT(t)
	var bytes int
	store := kv.WithPrefix(measured{Interface: new(kv.Store), bytes: &bytes}, "run 1/")
	want := make([][]byte, ranks)
	for rank := range want {
		want[rank] = []byte(map[int]string{7: "odd", ranks - 1: "odd", 8: "other"}[rank] + "call")
		g.Expect(store.Set(t.Context(), fmt.Sprint("calls/", rank), want[rank])).To(Succeed())
	}
	g.Expect(kv.Gather(t.Context(), kv.Folding{Interface: store}, "calls/", ranks)).To(Equal(want))
	g.Expect(bytes).To(BeNumerically("<", 256))

	g.Expect(kv.Gather(t.Context(), store, "calls/", ranks)).To(Equal(want), "from a store that is not known to fold")
	g.Expect(bytes).To(BeNumerically(">", 4*ranks))
}

func TestAllReadersOfAFamilyWaitForItsLastMember(t *testing.T) {
	for name, tc := range map[string]struct {
		end  func(*kv.Store)
		want OmegaMatcher
	}{
		"it is set":       {func(s *kv.Store) { _ = s.Set(context.Background(), "f/1", nil) }, Succeed()},
		"it is forgotten": {func(s *kv.Store) { s.Forget("f/") }, MatchError(kv.ErrForgotten)},
	} {
		synctest.Test(t, func(t *testing.T) {
			g := NewWithT(t)
			var store kv.Store
			g.Expect(store.Set(t.Context(), "f/0", []byte("first"))).To(Succeed())
			const readers = 3
			results := make(chan error, readers)
			for range readers {
				go func() {
					_, err := kv.Gather(t.Context(), kv.Folding{Interface: &store}, "f/", 2)
					results <- err
				}()
			}
			synctest.Wait()
			g.Expect(results).To(BeEmpty(), name)
			tc.end(&store)
			for range readers {
				g.Expect(<-results).To(tc.want, name)
			}
		})
	}
}
