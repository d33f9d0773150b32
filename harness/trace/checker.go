package trace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Checker is one rank's side of the op checker. It compares calls through the
// rendezvous store, so it needs nothing from the backend.
type Checker struct {
	store      ccl.Store
	group      string
	rank, size int
	calls      int
	mismatches []error
}

// NewChecker returns a checker for one of size ranks. No other checker on the store may have the same group name.
func NewChecker(store ccl.Store, group string, rank, size int) *Checker {
	return &Checker{store: store, group: group, rank: rank, size: size}
}

// Rank 0 reads every call and publishes a verdict, so that agreement costs each other rank one read.
const (
	agreed   = "agreed"
	disputed = "disputed"
)

// Agree waits for every rank's next call. Unless they all agree, it returns the
// same [*MismatchError] on every rank. A nil Checker agrees to everything.
func (c *Checker) Agree(ctx context.Context, call Call) error {
	if c == nil || c.size == 1 {
		return nil
	}
	err := c.publish(ctx, call)
	if err == nil {
		err = c.settle(ctx)
	}
	if errors.Is(err, ccl.ErrMismatch) {
		c.mismatches = append(c.mismatches, err)
	} else if err != nil {
		return fmt.Errorf("%s: the op checker was waiting for every rank to reach call %d: %w", call.Text, c.calls, err)
	}
	return err
}

// Mismatches returns those that [Checker.Agree] has, so that a caller who drops one does not pass.
func (c *Checker) Mismatches() []error { return slices.Clone(c.mismatches) }

// Finish says, without waiting, that this rank will make no more calls. A rank
// that does make another then gets its mismatch at once.
func (c *Checker) Finish(ctx context.Context) error {
	if c.size == 1 {
		return nil
	}
	err := c.publish(ctx, Absent("finished", ""))
	if err == nil && c.rank == 0 {
		err = c.store.Set(ctx, c.key("verdict"), []byte(disputed))
	}
	return err
}

func (c *Checker) publish(ctx context.Context, call Call) error {
	c.calls++
	encoded, err := json.Marshal(call)
	if err != nil {
		return err
	}
	return c.store.Set(ctx, c.key(c.rank), encoded)
}

func (c *Checker) settle(ctx context.Context) error {
	if c.rank != 0 {
		verdict, err := c.store.Get(ctx, c.key("verdict"))
		if err != nil || string(verdict[0]) == agreed {
			return err
		}
		return c.compare(ctx)
	}
	mismatch, verdict := c.compare(ctx), agreed
	if errors.Is(mismatch, ccl.ErrMismatch) {
		verdict = disputed
	} else if mismatch != nil {
		return mismatch
	}
	if err := c.store.Set(ctx, c.key("verdict"), []byte(verdict)); err != nil {
		return err
	}
	return mismatch
}

func (c *Checker) compare(ctx context.Context) error {
	keys := make([]string, c.size)
	for rank := range keys {
		keys[rank] = c.key(rank)
	}
	values, err := c.store.Get(ctx, keys...)
	if err != nil {
		return err
	}
	calls := make(map[int]Call, c.size)
	decoded := map[string]Call{} // most ranks publish the same bytes
	for rank, value := range values {
		call, seen := decoded[string(value)]
		if !seen {
			if err := json.Unmarshal(value, &call); err != nil {
				return err
			}
			decoded[string(value)] = call
		}
		calls[rank] = call
	}
	return Match(c.group, c.calls, calls)
}

func (c *Checker) key(last any) string { return fmt.Sprintf("check/%s/%d/%v", c.group, c.calls, last) }
