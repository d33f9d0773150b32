package mock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
)

// createdGroup is one group of a [GroupSet].
type createdGroup struct {
	Creation
	id   group.ID
	site string
	// timeout bounds the members' own Join and Leave.
	timeout time.Duration
	// sides has one for each member, in the same order.
	sides       []*side
	isDestroyed atomic.Bool
}

func (g *createdGroup) describe() string {
	return fmt.Sprintf("%s of %s, created at %s", g.id, g.Creation, g.site)
}

// holders returns the members that say they are in the group.
func (g *createdGroup) holders() []group.Member {
	var holders []group.Member
	for _, s := range g.sides {
		if s.isHeld() {
			holders = append(holders, s.member)
		}
	}
	return holders
}

// initialise connects the sides and hands each to its member. If that fails, it undoes all of it.
func (g *createdGroup) initialise(ctx context.Context) error {
	id, err := g.sides[0].device.NewID()
	if err != nil {
		return err
	}
	err = g.onEachSide(func(s *side) error { return s.connect(ctx, id) })
	if err != nil {
		undoErr := g.disconnect(ctx)
		return errors.Join(err, undoErr)
	}
	err = g.askEachMember(ctx, "initialise", (*side).join)
	if err != nil {
		undoErr := g.tearDown(context.WithoutCancel(ctx))
		return errors.Join(err, undoErr)
	}
	return nil
}

// tearDown takes the sides from their members, and disconnects them even if that fails.
func (g *createdGroup) tearDown(ctx context.Context) error {
	leaveErr := g.askEachMember(ctx, "leave", (*side).leave)
	disconnectErr := g.disconnect(ctx)
	return errors.Join(leaveErr, disconnectErr)
}

func (g *createdGroup) disconnect(ctx context.Context) error {
	return g.onEachSide(func(s *side) error { return s.disconnect(ctx) })
}

// onEachSide runs do for all the sides at once, waits for them, and returns the first error.
func (g *createdGroup) onEachSide(do func(*side) error) error {
	var running errgroup.Group
	for _, s := range g.sides {
		running.Go(func() error { return do(s) })
	}
	return running.Wait()
}

// askEachMember is onEachSide for the members' own code, which may never return. It gives up on that at the timeout,
// and returns an error for each member that did not do what the verb says.
func (g *createdGroup) askEachMember(ctx context.Context, verb string, do func(*side, context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, g.timeout, ccl.Errorf(ccl.ErrTimeout, "timed out after %s", g.timeout))
	defer cancel()
	results := make([]chan error, len(g.sides))
	for i, s := range g.sides {
		results[i] = make(chan error, 1)
		go func() { results[i] <- do(s, ctx) }()
	}
	var failures []error
	for i, s := range g.sides {
		if err := awaitResult(ctx, results[i]); err != nil {
			failures = append(failures, fmt.Errorf("%s did not %s: %w", s.member.Name(), verb, err))
		}
	}
	return errors.Join(failures...)
}

// awaitResult returns the result, even if ctx has ended since it came, or else the cause of ctx.
func awaitResult(ctx context.Context, result <-chan error) error {
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-result:
		return err
	default:
		return context.Cause(ctx)
	}
}

// rankOf returns a [ccl.ErrInvalidArgument] for a member of another group.
func (g *createdGroup) rankOf(member group.Member) (int, error) {
	i := slices.Index(g.Members, member)
	if i < 0 {
		return 0, ccl.Errorf(ccl.ErrInvalidArgument, "%s is not in %s", names(member), g.describe())
	}
	return g.sides[i].rank, nil
}
