package mock

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// store is the rendezvous of goroutine ranks.
type store struct {
	timeout time.Duration
	entries sync.Map // string -> *entry
}

type entry struct {
	mu    sync.Mutex
	value []byte
	isSet chan struct{}
}

func (s *store) entry(key string) *entry {
	e, _ := s.entries.LoadOrStore(key, &entry{isSet: make(chan struct{})})
	return e.(*entry)
}

func (s *store) Set(_ context.Context, key string, value []byte) error {
	e := s.entry(key)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.value == nil {
		close(e.isSet)
	}
	e.value = append([]byte{}, value...)
	return nil
}

func (s *store) Get(ctx context.Context, keys ...string) ([][]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	values := make([][]byte, len(keys))
	for i, key := range keys {
		e := s.entry(key)
		select {
		case <-e.isSet:
		case <-ctx.Done():
			return nil, ccl.Errorf(ccl.ErrTimeout, "waiting for key %q: %w", key, context.Cause(ctx))
		}
		e.mu.Lock()
		values[i] = slices.Clone(e.value)
		e.mu.Unlock()
	}
	return values, nil
}
