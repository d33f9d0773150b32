package mock

import (
	"context"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/kv"
	"github.com/allcheck/allcheck/mock/internal/client"
)

// store is where goroutine ranks meet. A wait for a key that outlasts the timeout is a [ccl.ErrTimeout].
type store struct {
	kv.Store
	timeout time.Duration
}

func (s *store) Get(ctx context.Context, keys ...string) ([][]byte, error) {
	ctx, cancel := client.WithTimeout(ctx, s.timeout)
	defer cancel()
	values, err := s.Store.Get(ctx, keys...)
	if err != nil {
		return nil, ccl.Errorf(ccl.ErrTimeout, "%w", err)
	}
	return values, nil
}
