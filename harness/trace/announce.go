package trace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Announcement is a call that a rank has published without waiting for the other ranks. It stands for an op that is under way,
// and must be closed when the rank has waited for that. A nil Announcement agrees to everything.
type Announcement struct {
	checker    *Checker
	call       Call
	isTransfer bool
	// awaited completes "the op checker was waiting for".
	awaited string
	// compare waits for the other ranks' calls, and returns their mismatch or the store's failure.
	compare    func(context.Context) error
	isCompared bool
	mismatch   error
}

// Announce publishes this rank's next collective, and does not wait. The other ranks may announce theirs, or pass them to [Checker.Agree].
// A nil Checker returns nil.
func (c *Checker) Announce(ctx context.Context, call Call) (*Announcement, error) {
	if c == nil {
		return nil, nil
	}
	if err := c.publishCall(ctx, call); err != nil {
		return nil, err
	}
	// The others must not have to wait until rank 0 compares.
	if c.rank == 0 {
		if err := c.publishOutcome(ctx, callsMayDiffer); err != nil {
			return nil, err
		}
	}
	index := c.calls
	return c.keepOpen(call, fmt.Sprint("every rank to reach call ", index), func(ctx context.Context) error {
		calls, err := c.readCalls(ctx, index)
		if err != nil {
			return err
		}
		return Match(c.group, index, calls)
	}), nil
}

// transferEnd is one rank's end of the transfers in one direction between it and a peer.
type transferEnd struct {
	// kind is Send or Recv.
	kind       ccl.Kind
	rank, peer int
}

func (e transferEnd) opposite() transferEnd {
	kind := ccl.Send
	if e.kind == ccl.Send {
		kind = ccl.Recv
	}
	return transferEnd{kind: kind, rank: e.peer, peer: e.rank}
}

func (e transferEnd) route() string {
	if e.kind == ccl.Recv {
		return e.opposite().route()
	}
	return fmt.Sprintf("from rank %d to rank %d", e.rank, e.peer)
}

// AnnounceTransfer is [Checker.Announce] for a [ccl.Send] or a [ccl.Recv], which involves only the peer.
// A rank's nth send to a peer is compared with that peer's nth recv from it.
func (c *Checker) AnnounceTransfer(ctx context.Context, call Call, kind ccl.Kind, peer int) (*Announcement, error) {
	if c == nil {
		return nil, nil
	}
	own := transferEnd{kind: kind, rank: c.rank, peer: peer}
	c.transfers[own]++
	index := c.transfers[own]
	if err := c.publish(ctx, c.transferKey(own, index), call); err != nil {
		return nil, err
	}
	awaited := fmt.Sprintf("the %s of rank %d", own.opposite().kind, peer)
	announced := c.keepOpen(call, awaited, func(ctx context.Context) error { return c.compareTransfer(ctx, own, index, call) })
	announced.isTransfer = true
	return announced, nil
}

func (c *Checker) compareTransfer(ctx context.Context, own transferEnd, index int, call Call) error {
	values, err := c.store.Get(ctx, c.transferKey(own.opposite(), index))
	if err != nil {
		return err
	}
	var other Call
	if err := json.Unmarshal(values[0], &other); err != nil {
		return err
	}
	send, recv := call, other
	if own.kind == ccl.Recv {
		send, recv = other, call
	}
	differs := Difference(send, recv)
	if differs == "" {
		return nil
	}
	calls := map[int]Call{own.rank: call, own.peer: other}
	if own.peer == own.rank {
		calls[own.rank] = Call{Text: fmt.Sprintf("%s  %s, and %s", send.Text, send.Site, recv.Text), Site: recv.Site}
	}
	return &MismatchError{Group: c.group, Index: index, Differs: differs, Calls: calls, route: own.route()}
}

func (c *Checker) transferKey(end transferEnd, index int) string {
	return fmt.Sprintf("check/%s/%s/%d/%d/%d", c.group, end.kind, end.rank, end.peer, index)
}

func (c *Checker) keepOpen(call Call, awaited string, compare func(context.Context) error) *Announcement {
	announced := &Announcement{checker: c, call: call, awaited: awaited, compare: compare}
	c.open = append(c.open, announced)
	return announced
}

// Agree waits for the other ranks' calls, and returns a [*MismatchError] unless they agree with this one. It does the same for the rank's
// other open announcements, since a wait for one op is a wait for the stream that holds them all.
func (a *Announcement) Agree(ctx context.Context) error {
	if a == nil {
		return nil
	}
	if err := a.checker.compareEach(ctx, a.checker.open); err != nil {
		return err
	}
	return a.mismatch
}

// Close says that the rank has waited for the op, with whatever result.
func (a *Announcement) Close() {
	if a != nil {
		a.checker.open = slices.DeleteFunc(a.checker.open, func(open *Announcement) bool { return open == a })
	}
}

func (c *Checker) openCollectives() []*Announcement {
	return slices.DeleteFunc(slices.Clone(c.open), func(a *Announcement) bool { return a.isTransfer })
}

// compareEach compares each announcement that has not been yet, up to the first that fails.
func (c *Checker) compareEach(ctx context.Context, announcements []*Announcement) error {
	for _, a := range announcements {
		if a.isCompared {
			continue
		}
		err := a.compare(ctx)
		if err != nil && !errors.Is(err, ccl.ErrMismatch) {
			return fmt.Errorf("%s: the op checker was waiting for %s: %w", a.call.Text, a.awaited, err)
		}
		a.isCompared = true
		if err != nil {
			a.mismatch = err
			c.mismatches = append(c.mismatches, err)
			return err
		}
	}
	return nil
}

// reportOpen turns the announcements that are still open into mistakes.
func (c *Checker) reportOpen() {
	for _, a := range c.open {
		c.mismatches = append(c.mismatches, ccl.Errorf(ccl.ErrLeak, "%s, started at %s, was never waited for", a.call.Text, a.call.Site))
	}
	c.open = nil
}
