package suites

import (
	"encoding/json"
	"fmt"
	"slices"

	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/internal/kv"
)

// What ranks tell each other here goes through the store, which works even if the backend does not.
// Within one body, each exchange and each signal has a name of its own.

// exchange gives every rank the values of all, by rank. The driver sends each rank every distinct value, so this is
// for values of which there are few. Have a body return those that differ from rank to rank.
func exchange[T any](r *Rank, name string, own T) []T {
	prefix := name + "/"
	publish(r, fmt.Sprint(prefix, r.ID()), own)
	encoded, err := kv.Gather(r.Context(), r.Store(), prefix, r.Size())
	Expect(err).NotTo(HaveOccurred())
	return decodeEach[T](encoded)
}

// fromFirstRank gives every rank the value of rank 0.
func fromFirstRank[T any](r *Rank, name string, own T) T {
	if r.ID() == 0 {
		publish(r, name, own)
	}
	return fetch[T](r, name)[0]
}

// onAnyRank tells every rank whether something holds on any.
func onAnyRank(r *Rank, name string, holds bool) bool {
	return slices.Contains(exchange(r, name, holds), true)
}

// signal releases the ranks that await the name, now or later.
func signal(r *Rank, name string) {
	ExpectWithOffset(1, r.Store().Set(r.Context(), name, nil)).To(Succeed())
}

// await returns when a rank has signalled the name.
func await(r *Rank, name string) {
	_, err := r.Store().Get(r.Context(), name)
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
}

// publish stores a value as JSON.
func publish(r *Rank, key string, value any) {
	encoded, err := json.Marshal(value)
	Expect(err).NotTo(HaveOccurred())
	Expect(r.Store().Set(r.Context(), key, encoded)).To(Succeed())
}

// fetch waits until a value has been published under each key, and returns them in order.
func fetch[T any](r *Rank, keys ...string) []T {
	encoded, err := r.Store().Get(r.Context(), keys...)
	Expect(err).NotTo(HaveOccurred())
	return decodeEach[T](encoded)
}

func decodeEach[T any](encoded [][]byte) []T {
	values := make([]T, len(encoded))
	for i := range values {
		Expect(json.Unmarshal(encoded[i], &values[i])).To(Succeed())
	}
	return values
}
