package mock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
)

// side is one member's [group.Group].
type side struct {
	record     *record
	index      int
	device     *device
	comm       ccl.Comm
	send, recv ccl.Stream
}

func (s *side) ID() group.ID            { return s.record.id }
func (s *side) Members() []group.Member { return slices.Clone(s.record.Members) }
func (s *side) Size() int               { return len(s.record.Members) }
func (s *side) Rank() int               { return s.record.ranks[s.index] }
func (s *side) Transport() string       { return "mock" }
func (s *side) Device() ccl.Device      { return s.device }
func (s *side) Comm() ccl.Comm          { return s.comm }
func (s *side) SendStream() ccl.Stream  { return s.send }
func (s *side) RecvStream() ccl.Stream  { return s.recv }

func (s *side) RankOf(member group.Member) (int, error) {
	i := slices.Index(s.record.Members, member)
	if i < 0 {
		return 0, ccl.Errorf(ccl.ErrInvalidArgument, "%s is not in %s", names([]group.Member{member}), s.record.describe())
	}
	return s.record.ranks[i], nil
}

func (s *side) connect(ctx context.Context, id ccl.UniqueID) (err error) {
	if s.send, err = s.device.NewStream(); err != nil {
		return err
	}
	if s.recv, err = s.device.NewStream(); err != nil {
		return err
	}
	s.comm, err = s.device.Connect(ctx, id, s.Rank(), s.Size())
	return err
}

// disconnect releases whatever connect made. A communicator that cannot be destroyed is aborted.
func (s *side) disconnect(ctx context.Context) error {
	var failures []error
	if s.comm.Handle != 0 {
		if err := s.device.Destroy(ctx, s.comm); err != nil {
			failures = append(failures, err, s.device.Abort(s.comm))
		}
	}
	for _, stream := range []ccl.Stream{s.send, s.recv} {
		if stream.Handle != 0 {
			failures = append(failures, s.device.DestroyStream(stream))
		}
	}
	return errors.Join(failures...)
}

func (r *record) initialise(ctx context.Context, timeout time.Duration) error {
	id, err := r.sides[0].device.NewID()
	if err != nil {
		return err
	}
	if err := r.onEachSide(func(s *side) error { return s.connect(ctx, id) }); err != nil {
		return errors.Join(err, r.disconnect(ctx))
	}
	err = r.onEachMember(ctx, timeout, "initialise", func(ctx context.Context, s *side) error {
		member := r.Members[s.index]
		err := member.Join(ctx, s)
		if err == nil && ctx.Err() != nil { // too late: the group has been given up
			return errors.Join(context.Cause(ctx), member.Leave(context.WithoutCancel(ctx), r.id))
		}
		return err
	})
	if err != nil {
		return errors.Join(err, r.tearDown(context.WithoutCancel(ctx), timeout))
	}
	return nil
}

func (r *record) tearDown(ctx context.Context, timeout time.Duration) error {
	left := r.onEachMember(ctx, timeout, "leave", func(ctx context.Context, s *side) error {
		if member := r.Members[s.index]; slices.Contains(member.Groups(), r.id) {
			return member.Leave(ctx, r.id)
		}
		return nil
	})
	return errors.Join(left, r.disconnect(ctx))
}

func (r *record) disconnect(ctx context.Context) error {
	return r.onEachSide(func(s *side) error { return s.disconnect(ctx) })
}

func (r *record) onEachSide(do func(*side) error) error {
	var sides errgroup.Group
	for _, s := range r.sides {
		sides.Go(func() error { return do(s) })
	}
	return sides.Wait()
}

// onEachMember runs the members' own code, and so cannot count on its returning.
func (r *record) onEachMember(ctx context.Context, timeout time.Duration, verb string, do func(context.Context, *side) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, ccl.Errorf(ccl.ErrTimeout, "timed out after %s", timeout))
	defer cancel()
	results := make([]chan error, len(r.sides))
	for i, s := range r.sides {
		results[i] = make(chan error, 1)
		go func() { results[i] <- do(ctx, s) }()
	}
	var failures []error
	for i, result := range results {
		var err error
		select {
		case err = <-result:
		case <-ctx.Done():
			if err = context.Cause(ctx); len(result) > 0 {
				err = <-result
			}
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s did not %s: %w", r.Members[i].Name(), verb, err))
		}
	}
	return errors.Join(failures...)
}
