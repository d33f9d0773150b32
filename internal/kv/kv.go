// Package kv is the key-value store in which ranks meet, and a view of a store under a prefix.
package kv

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// ErrForgotten ends a wait for a key that [Store.Forget] removed before anyone had set it.
var ErrForgotten = errors.New("the store has forgotten the key")

// Store is a table in memory whose readers wait for their keys.
// It is safe for concurrent use, and the zero value is an empty store.
type Store struct {
	mu      sync.Mutex
	entries map[string]*entry
}

type entry struct {
	// value is nil until the key is set. Its bytes never change: Set replaces the slice.
	value []byte
	// ready is closed when the key is first set, or is forgotten.
	ready chan struct{}
}

// Set stores a copy of the value, in place of any earlier one, and wakes those that wait for the key. It never fails.
func (s *Store) Set(_ context.Context, key string, value []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entry(key)
	if e.value == nil {
		close(e.ready)
	}
	e.value = append([]byte{}, value...)
	return nil
}

// Get waits until all the keys are set, and returns copies of their values in order.
// Its error names the first key that is missing, and wraps the cause of ctx or [ErrForgotten].
func (s *Store) Get(ctx context.Context, keys ...string) ([][]byte, error) {
	values := make([][]byte, len(keys))
	for i, key := range keys {
		value, err := s.await(ctx, key)
		if err != nil {
			return nil, fmt.Errorf("waiting for key %q: %w", key, err)
		}
		values[i] = slices.Clone(value)
	}
	return values, nil
}

func (s *Store) await(ctx context.Context, key string) ([]byte, error) {
	s.mu.Lock()
	isFirstReader := s.entries[key] == nil
	e := s.entry(key)
	s.mu.Unlock()

	if isFirstReader {
		if err := s.gatherInto(ctx, key, e); err != nil {
			return nil, err
		}
	}
	select {
	case <-e.ready:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if e.value == nil {
		return nil, ErrForgotten
	}
	return e.value, nil
}

// Forget removes every key with the prefix, and fails the waits for them that are under way.
func (s *Store) Forget(prefix string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, e := range s.entries {
		if !strings.HasPrefix(key, prefix) {
			continue
		}
		if e.value == nil {
			close(e.ready)
		}
		delete(s.entries, key)
	}
}

// entry returns the key's entry, and makes it if there is none. The caller holds the lock.
func (s *Store) entry(key string) *entry {
	if s.entries == nil {
		s.entries = map[string]*entry{}
	}
	e := s.entries[key]
	if e == nil {
		e = &entry{ready: make(chan struct{})}
		s.entries[key] = e
	}
	return e
}
