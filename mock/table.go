package mock

import "sync"

// table holds what a device knows of its handles, beyond what the hub does. The zero table is empty. It is safe for concurrent use.
type table[T any] struct {
	mu      sync.Mutex
	entries map[uint64]T
}

func (t *table[T]) put(handle uint64, entry T) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.entries == nil {
		t.entries = map[uint64]T{}
	}
	t.entries[handle] = entry
}

func (t *table[T]) get(handle uint64) (entry T, exists bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	entry, exists = t.entries[handle]
	return entry, exists
}

func (t *table[T]) remove(handle uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.entries, handle)
}
