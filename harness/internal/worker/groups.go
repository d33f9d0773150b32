package worker

import (
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/kv"
	"github.com/allcheck/allcheck/internal/partition"
)

// World is the ranks that a body works with: all those of its rank group or, within [Session.InGroups], some of them.
type World struct {
	Comm    ccl.Comm
	Store   ccl.Store
	Checker *trace.Checker
	Peer    *group.Peer

	// first is the number, among all ranks, of this world's rank 0.
	first int
	// scope is put before the name of a kept communicator. It is "" for all ranks.
	scope string
	// groupsEntered counts the times that this world has been cut into groups, each of which has keys of its own.
	groupsEntered int
}

// enter makes the communicator's ranks the session's world, with a store that is theirs alone.
func (s *Session) enter(name string, comm ccl.Comm, store ccl.Store) {
	s.Comm = comm
	s.Store = kv.Folding{Interface: store}
	s.Checker = trace.NewChecker(s.Store, name, comm.Rank, comm.Size)
	s.Peer = group.NewPeer(s.Device, s.Store, comm.Rank, comm.Size)
	s.checkers = append(s.checkers, s.Checker)
}

// InGroups is harness.Rank.InGroups. A group's communicator is kept for later bodies.
func (s *Session) InGroups(most int, do func()) {
	outer := s.World
	if most < 2 {
		s.Fail(fmt.Sprintf("the groups are to have up to %d ranks, want 2 or more", most))
	}
	if outer.Comm.Size <= most {
		do()
		return
	}
	own := partition.GroupOf(outer.Comm.Rank, outer.Comm.Size, most)
	first := outer.first + own.First
	name := fmt.Sprintf("ranks %d-%d", first, first+own.Size-1)
	comm, err := s.KeptComm(name, outer.Comm.Rank-own.First, own.Size)
	if err != nil {
		s.Fail(fmt.Sprintf("forming the group of %s: %v", name, err))
	}

	outer.groupsEntered++
	s.enter(name, comm, kv.WithPrefix(outer.Store, fmt.Sprintf("group %d of %s/", outer.groupsEntered, name)))
	s.groupsEntered = 0
	s.first = first
	s.scope = name + "/"
	outerNote := s.reporter.swapNote(fmt.Sprintf("this was in the group of %s, which numbers them from 0", name))
	defer func() {
		s.World = outer
		s.reporter.swapNote(outerNote)
	}()
	do()
}
