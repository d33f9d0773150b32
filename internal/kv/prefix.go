package kv

import "context"

// Interface is any store: a [Store], or a rank's connection to one. It has the methods of ccl.Store.
type Interface interface {
	Set(ctx context.Context, key string, value []byte) error
	Get(ctx context.Context, keys ...string) ([][]byte, error)
}

// WithPrefix returns a view of the store that puts the prefix before every key.
// Two views share no key if neither prefix starts with the other.
func WithPrefix(store Interface, prefix string) Interface {
	return prefixed{store: store, prefix: prefix}
}

type prefixed struct {
	store  Interface
	prefix string
}

func (p prefixed) Set(ctx context.Context, key string, value []byte) error {
	return p.store.Set(ctx, p.prefix+key, value)
}

func (p prefixed) Get(ctx context.Context, keys ...string) ([][]byte, error) {
	full := make([]string, len(keys))
	for i, key := range keys {
		full[i] = p.prefix + key
	}
	return p.store.Get(ctx, full...)
}
