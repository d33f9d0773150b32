package model

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
)

// Buffers may overlap only in NCCL's in-place forms, and an all-to-all or a transfer has none. Any other overlap within a call or
// a group is a mistake. With [Config.AllowOverlap] it is a remark, and the group's calls read their inputs as they were before it.

// judgeOverlap returns the finding for an overlap in the member's call, or nil if that is allowed.
func (m *member) judgeOverlap(found *finding.Error) error {
	c := m.client()
	if c.model.config.AllowOverlap {
		m.remarkOnce(found)
		return nil
	}
	if c.isProgram {
		found.Err = fmt.Errorf("%w\n  if the result does not matter, as in nccl-tests' in-place alltoall and sendrecv, pass --allow-overlap", found.Err)
	}
	return found
}

// remarkOnce makes one remark for a source line, though a benchmark gives that line many sizes.
func (m *member) remarkOnce(found *finding.Error) {
	if m.extras.overlapTitles[found.Title] {
		return
	}
	if m.extras.overlapTitles == nil {
		m.extras.overlapTitles = map[string]bool{}
	}
	m.extras.overlapTitles[found.Title] = true
	m.client().model.remark(found)
}

// onlyOverlaps reports whether an invalid call would be valid if its buffers were apart.
func onlyOverlaps(arguments ccl.Call) bool {
	arguments.Recv.Handle = 0
	return arguments.Validate() == nil
}

// stageAll has each call of a group read a copy of its input.
func stageAll(group []*call) {
	for _, c := range group {
		c.staged = new([]byte)
	}
}

// stageInputs makes the copies for [stageAll]. A client's work runs in order, so that comes before any of the calls writes.
func (op *operation) stageInputs() {
	for _, c := range op.calls {
		input, staged := c.send.bytes(), c.staged
		if input != nil {
			run := withRegisteredMemory([]*call{c}, func(Allocator) { *staged = slices.Clone(input) })
			c.client().model.addWork(&Work{run: run}, c.client())
		}
	}
}

// stagedInputs returns, by slot, the copies that a match's calls read. Only their work may look into them.
func stagedInputs(calls []*call) map[int]*[]byte {
	var inputs map[int]*[]byte
	for slot, c := range calls {
		if c.staged == nil {
			continue
		}
		if inputs == nil {
			inputs = map[int]*[]byte{}
		}
		inputs[slot] = c.staged
		c.staged = nil // the call is remembered for longer than its input is needed
	}
	return inputs
}

// overlapInGroup returns a finding, and whose it is, if two calls of a group race. Copies do not count, since they are not part of NCCL's launch.
func overlapInGroup(calls []*call) (*finding.Error, *member) {
	if len(calls) < 2 {
		return nil, nil
	}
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
		if found, m := firstOverlap(uses[a]); found != nil {
			return found, m
		}
	}
	return nil, nil
}

// firstOverlap sweeps the uses of one allocation from its start. Reads may be many, so they are compared only with writes.
func firstOverlap(uses []use) (*finding.Error, *member) {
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
			if rival.call == next.call || isInPlaceTransfer(rival, next) || areRecvsFromOnePeer(rival.call, next.call) {
				continue
			}
			rest := ccl.Errorf(ccl.ErrInvalidArgument,
				": two calls of one group, which run in no fixed order, use the same bytes\n  %s\n  %s", rival, next)
			return finding.Of([]int{next.call.member.label}, rest).Titled("buffers overlap in the group of " + next.call.brief()), next.call.member
		}
	}
	return nil, nil
}

// isInPlaceTransfer reports whether the uses are a rank's send to itself and its recv into the same bytes, which move nothing.
func isInPlaceTransfer(a, b use) bool {
	isToSelf := func(u use) bool { return u.call.Kind.HasPeer() && u.call.Peer == u.call.member.rank }
	return isToSelf(a) && isToSelf(b) && a.mode != b.mode && a.start == b.start && a.end == b.end
}

// areRecvsFromOnePeer is true of the only calls of a group that may write the same bytes, since they run in order: see usage/p2p.rst.
func areRecvsFromOnePeer(a, b *call) bool {
	return a.Kind == ccl.Recv && b.Kind == ccl.Recv && a.member == b.member && a.Peer == b.Peer
}
