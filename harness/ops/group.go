package ops

import (
	"context"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Group issues together the asynchronous ops that add starts on the rank that it is given, as between ncclGroupStart and ncclGroupEnd.
// They make progress together, so sends and recvs among them cannot block each other. Wait for each after Group has returned.
//
// Nothing is issued before add returns, so a blocking op on its rank is a [ccl.ErrMisuse]. If add fails, nothing is issued at all,
// and no op needs a Wait. A group within a group becomes part of the outer one.
func Group(r Rank, add func(Rank) error) error {
	if openGroupOf(r) != nil {
		return add(r)
	}
	opened := &group{isOpen: true}
	err := add(groupRank{Rank: r, ctx: context.WithValue(r.Context(), groupKey{}, opened)})
	opened.isOpen = false
	if err == nil {
		err = opened.issue(r)
	}
	for _, w := range opened.held {
		w.isHeld = false
		w.groupErr = err
	}
	return err
}

// group collects the work of one call of [Group].
type group struct {
	isOpen bool
	held   batch
}

func (g *group) hold(w *work) {
	w.isHeld = true
	g.held = append(g.held, w)
}

func (g *group) issue(r Rank) error {
	if err := g.held.announce(); err != nil {
		return err
	}
	if err := g.held.enqueue(r); err != nil {
		g.held.close()
		return err
	}
	return nil
}

// groupRank is a rank inside a group. The group travels in its context, and so is still found if the caller wraps the rank.
type groupRank struct {
	Rank
	ctx context.Context
}

func (r groupRank) Context() context.Context { return r.ctx }

type groupKey struct{}

// openGroupOf returns nil for a rank that is in no group, or whose group has ended.
func openGroupOf(r Rank) *group {
	found, _ := r.Context().Value(groupKey{}).(*group)
	if found == nil || !found.isOpen {
		return nil
	}
	return found
}

// refuseInGroup returns the error of a blocking op, if the rank is in a group.
func refuseInGroup(r Rank, name string) error {
	if openGroupOf(r) == nil {
		return nil
	}
	return ccl.Errorf(ccl.ErrMisuse, "%s: an op that blocks cannot complete inside a group, which takes only the asynchronous forms", name)
}
