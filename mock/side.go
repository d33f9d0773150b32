package mock

import (
	"context"
	"errors"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
)

// side is one member's [group.Group].
type side struct {
	group      *createdGroup
	member     group.Member
	rank       int
	device     *device
	comm       ccl.Comm
	send, recv ccl.Stream
}

func (s *side) ID() group.ID                            { return s.group.id }
func (s *side) Members() []group.Member                 { return slices.Clone(s.group.Members) }
func (s *side) Size() int                               { return len(s.group.Members) }
func (s *side) Rank() int                               { return s.rank }
func (s *side) RankOf(member group.Member) (int, error) { return s.group.rankOf(member) }
func (s *side) Transport() string                       { return "mock" }
func (s *side) Device() ccl.Device                      { return s.device }
func (s *side) Comm() ccl.Comm                          { return s.comm }
func (s *side) SendStream() ccl.Stream                  { return s.send }
func (s *side) RecvStream() ccl.Stream                  { return s.recv }

// connect makes the side's streams, and joins the communicator with the other sides.
func (s *side) connect(ctx context.Context, id ccl.UniqueID) error {
	var err error
	s.send, err = s.device.NewStream()
	if err != nil {
		return err
	}
	s.recv, err = s.device.NewStream()
	if err != nil {
		return err
	}
	s.comm, err = s.device.Connect(ctx, id, s.rank, s.Size())
	return err
}

// disconnect releases whatever connect made. A communicator that cannot be destroyed is aborted.
func (s *side) disconnect(ctx context.Context) error {
	var failures []error
	if s.comm.Handle != 0 {
		if err := s.device.Destroy(ctx, s.comm); err != nil {
			abortErr := s.device.Abort(s.comm)
			failures = append(failures, err, abortErr)
		}
	}
	for _, stream := range []ccl.Stream{s.send, s.recv} {
		if stream.Handle != 0 {
			failures = append(failures, s.device.DestroyStream(stream))
		}
	}
	return errors.Join(failures...)
}

// join hands the side to its member. If the member takes it only after ctx has ended, the group has been given up, so it is taken back.
func (s *side) join(ctx context.Context) error {
	if err := s.member.Join(ctx, s); err != nil {
		return err
	}
	if ctx.Err() != nil {
		leaveErr := s.member.Leave(context.WithoutCancel(ctx), s.ID())
		return errors.Join(context.Cause(ctx), leaveErr)
	}
	return nil
}

// leave takes the side from its member, if that has it.
func (s *side) leave(ctx context.Context) error {
	if !s.isHeld() {
		return nil
	}
	return s.member.Leave(ctx, s.ID())
}

func (s *side) isHeld() bool { return slices.Contains(s.member.Groups(), s.ID()) }
