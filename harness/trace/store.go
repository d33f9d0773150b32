package trace

import (
	"context"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Store returns the store with its waits recorded, so that a rank in one counts as inside a call.
func (r *Recorder) Store(store ccl.Store) ccl.Store { return recordedStore{Store: store, recorder: r} }

type recordedStore struct {
	ccl.Store
	recorder *Recorder
}

func (s recordedStore) Get(ctx context.Context, keys ...string) ([][]byte, error) {
	s.recorder.enter(step{name: "a wait for other ranks"})
	values, err := s.Store.Get(ctx, keys...)
	s.recorder.leave(err)
	return values, err
}
