package model

import (
	"cmp"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
)

// Two accesses race if they share a byte, either writes it, and nothing orders them. What orders them is what the program
// has asked for, by streams, events and syncs, and never what happens to have run: a race is named on every run.

type accessMode bool

const (
	reading accessMode = false
	writing accessMode = true
)

func (mode accessMode) String() string {
	if mode == writing {
		return "write"
	}
	return "read"
}

// access is a read or a write of the bytes of an allocation from start up to end.
type access struct {
	start, end int
	mode       accessMode
}

func (a access) conflictsWith(other access) bool {
	overlaps := max(a.start, other.start) < min(a.end, other.end)
	return overlaps && (a.mode == writing || other.mode == writing)
}

// use is an access by a call.
type use struct {
	access
	call *call
}

// String is as in "all-reduce(sum, float32 x 8) at train.c:88 writes".
func (u use) String() string { return u.call.String() + " " + u.mode.String() + "s" }

// streamUses is one stream's uses of an allocation, in the order of issue. Whatever runs after the last runs after them all.
type streamUses struct {
	stream *stream
	uses   []use
}

func (s streamUses) lastCall() *call { return s.uses[len(s.uses)-1].call }

// findRace returns a use that the access would race with, or nil. The access is the next on the stream, or with nil the host's.
func (a *allocation) findRace(wanted access, on *stream) *use {
	// The stream's own list is kept even if it is stale, since it is about to be used again.
	a.uses = slices.DeleteFunc(a.uses, func(s streamUses) bool { return s.stream != on && s.lastCall().isSynced() })
	isOrdered := func(earlier *call) bool { return earlier.isSynced() || on != nil && on.runsAfter(earlier) }
	for _, s := range a.uses {
		if isOrdered(s.lastCall()) {
			continue
		}
		for i, u := range s.uses {
			if u.conflictsWith(wanted) && !u.call.failed && !isOrdered(u.call) {
				return &s.uses[i]
			}
		}
	}
	return nil
}

// noteUse records a use by a call that has just been issued.
func (a *allocation) noteUse(u use) {
	i := slices.IndexFunc(a.uses, func(s streamUses) bool { return s.stream == u.call.stream })
	if i < 0 {
		i = len(a.uses)
		a.uses = append(a.uses, streamUses{stream: u.call.stream})
	}
	s := &a.uses[i]
	if len(s.uses) == cap(s.uses) {
		s.compact()
	}
	s.uses = append(s.uses, u)
}

// compact keeps the latest of each access, so that a loop which never syncs stays small. It leaves room for as many again.
func (s *streamUses) compact() {
	s.uses = slices.DeleteFunc(s.uses, func(u use) bool { return u.call.isKnownOver() })
	latest := map[access]*call{}
	for _, u := range s.uses {
		latest[u.access] = u.call
	}
	s.uses = slices.DeleteFunc(s.uses, func(u use) bool { return latest[u.access] != u.call })
	s.uses = slices.Grow(s.uses, len(s.uses))
}

// raceInGroup returns a finding if two calls of a group race. Copies do not count, since they are not part of NCCL's launch.
func raceInGroup(calls []*call) error {
	var allocations []*allocation
	uses := map[*allocation][]use{}
	for _, c := range calls {
		if c.member == nil {
			continue
		}
		for _, operand := range c.operands() {
			a := operand.allocation
			if a == nil {
				continue
			}
			if uses[a] == nil {
				allocations = append(allocations, a)
			}
			uses[a] = append(uses[a], use{access: operand.access, call: c})
		}
	}
	for _, a := range allocations {
		if err := firstOverlap(uses[a]); err != nil {
			return err
		}
	}
	return nil
}

// firstOverlap sweeps the uses of one allocation from its start. Reads may be many, so they are compared only with writes.
func firstOverlap(uses []use) error {
	slices.SortStableFunc(uses, func(a, b use) int { return cmp.Compare(a.start, b.start) })
	var reads, writes []use
	for _, next := range uses {
		endsBefore := func(u use) bool { return u.end <= next.start }
		writes = slices.DeleteFunc(writes, endsBefore)
		rivals := writes
		if next.mode == writing {
			reads = slices.DeleteFunc(reads, endsBefore)
			rivals = slices.Concat(reads, writes)
			writes = append(writes, next)
		} else {
			reads = append(reads, next)
		}
		for _, rival := range rivals {
			if rival.call == next.call || isInPlaceTransfer(rival, next) {
				continue
			}
			rest := ccl.Errorf(ccl.ErrInvalidArgument,
				": two calls of one group, which run in no fixed order, use the same bytes\n  %s\n  %s", rival, next)
			return finding.Of([]int{next.call.member.label}, rest).Titled("buffers overlap in the group of " + next.call.brief())
		}
	}
	return nil
}

// isInPlaceTransfer reports whether the uses are a rank's send to itself and its recv into the same bytes, which move nothing.
func isInPlaceTransfer(a, b use) bool {
	isToSelf := func(u use) bool { return u.call.Kind.HasPeer() && u.call.Peer == u.call.member.rank }
	return isToSelf(a) && isToSelf(b) && a.mode != b.mode && a.start == b.start && a.end == b.end
}
