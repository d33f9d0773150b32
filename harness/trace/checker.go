package trace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/kv"
)

// Checker is one rank's side of the op checker, which has ranks agree on a collective before any of them makes it.
// It compares calls through the rendezvous store, so it needs nothing from the backend. It is used from one goroutine.
//
// Each rank publishes its call. Rank 0 reads them all and publishes the outcome, so that agreement costs each other
// rank one read. Only after a mismatch do the others read every call too.
type Checker struct {
	store      ccl.Store
	group      string
	rank, size int
	// calls counts those that this rank has published. The last is the current one.
	calls int
	// transfers counts those that it has announced, for each peer and direction.
	transfers map[transferEnd]int
	// open holds the announcements that have not been closed, oldest first.
	open       []*Announcement
	mismatches []error
}

// NewChecker returns a checker for one of size ranks. No other checker on the store may have the same group name.
func NewChecker(store ccl.Store, group string, rank, size int) *Checker {
	return &Checker{store: store, group: group, rank: rank, size: size, transfers: map[transferEnd]int{}}
}

// The outcomes that rank 0 publishes. Unless the calls are known to agree, each rank compares them for itself.
const (
	callsAgree     = "agree"
	callsMayDiffer = "differ"
)

// Agree waits for every rank's next call. Unless they all agree, it returns the
// same [*MismatchError] on every rank. It also compares the collectives that this rank has announced, which all ranks have then made.
// A nil Checker agrees to everything.
func (c *Checker) Agree(ctx context.Context, call Call) error {
	if c == nil || c.size == 1 {
		return nil
	}
	err := c.exchange(ctx, call)
	switch {
	case err == nil:
		return c.compareEach(ctx, c.openCollectives())
	case errors.Is(err, ccl.ErrMismatch):
		c.mismatches = append(c.mismatches, err)
		return err
	default:
		return fmt.Errorf("%s: the op checker was waiting for every rank to reach call %d: %w", call.Text, c.calls, err)
	}
}

// Mismatches returns those that the checker has found, so that a caller who drops one does not pass.
// After [Checker.Finish] it also has a [ccl.ErrLeak] for each announcement that was never closed.
func (c *Checker) Mismatches() []error { return slices.Clone(c.mismatches) }

// Finish says, without waiting, that this rank will make no more calls. A rank
// that does make another then gets its mismatch at once.
func (c *Checker) Finish(ctx context.Context) error {
	c.reportOpen()
	if c.size == 1 {
		return nil
	}
	if err := c.publishCall(ctx, Absent("finished", "")); err != nil {
		return err
	}
	if c.rank != 0 {
		return nil
	}
	// Only a rank that makes another call reads this.
	return c.publishOutcome(ctx, callsMayDiffer)
}

// exchange publishes this rank's call, and returns the mismatch among all ranks' calls, or the store's failure.
func (c *Checker) exchange(ctx context.Context, call Call) error {
	if err := c.publishCall(ctx, call); err != nil {
		return err
	}
	if c.rank == 0 {
		return c.decideOutcome(ctx)
	}
	return c.awaitOutcome(ctx)
}

func (c *Checker) decideOutcome(ctx context.Context) error {
	calls, err := c.readCalls(ctx, c.calls)
	if err != nil {
		return err
	}
	mismatch := Match(c.group, c.calls, calls)
	outcome := callsAgree
	if mismatch != nil {
		outcome = callsMayDiffer
	}
	if err := c.publishOutcome(ctx, outcome); err != nil {
		return err
	}
	return mismatch
}

func (c *Checker) awaitOutcome(ctx context.Context) error {
	values, err := c.store.Get(ctx, c.outcomeKey())
	if err != nil {
		return err
	}
	if string(values[0]) == callsAgree {
		return nil
	}
	calls, err := c.readCalls(ctx, c.calls)
	if err != nil {
		return err
	}
	return Match(c.group, c.calls, calls)
}

func (c *Checker) publishCall(ctx context.Context, call Call) error {
	c.calls++
	return c.publish(ctx, c.callPrefix(c.calls)+strconv.Itoa(c.rank), call)
}

func (c *Checker) publish(ctx context.Context, key string, call Call) error {
	encoded, err := json.Marshal(call)
	if err != nil {
		return err
	}
	return c.store.Set(ctx, key, encoded)
}

func (c *Checker) publishOutcome(ctx context.Context, outcome string) error {
	return c.store.Set(ctx, c.outcomeKey(), []byte(outcome))
}

// readCalls waits for every rank's call with that index.
func (c *Checker) readCalls(ctx context.Context, index int) (map[int]Call, error) {
	values, err := kv.Gather(ctx, c.store, c.callPrefix(index), c.size)
	if err != nil {
		return nil, err
	}
	calls := make(map[int]Call, c.size)
	decoded := map[string]Call{} // most ranks publish the same bytes
	for rank, value := range values {
		call, seen := decoded[string(value)]
		if !seen {
			if err := json.Unmarshal(value, &call); err != nil {
				return nil, err
			}
			decoded[string(value)] = call
		}
		calls[rank] = call
	}
	return calls, nil
}

// callPrefix is followed by a rank's number in the key of its call.
func (c *Checker) callPrefix(index int) string { return fmt.Sprintf("check/%s/%d/", c.group, index) }

func (c *Checker) outcomeKey() string { return fmt.Sprintf("check/%s/%d/verdict", c.group, c.calls) }
