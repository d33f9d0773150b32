package model

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
)

// checkOrderOfComms fails a group that has collectives on two communicators in one order, if another rank's group has them in the other.
// NCCL launches a group one communicator at a time, so each rank's first kernel would wait for the other's second.
// Go's contract does not demand this of a group.
func (op *operation) checkOrderOfComms() {
	if len(op.calls) < 2 || !op.device().client.isProgram {
		return
	}
	firsts := op.firstCalls()
	for i, later := range firsts {
		for _, earlier := range firsts[:i] {
			if earlier.isOpenCollective() && later.isOpenCollective() {
				checkSameOrder(earlier, later)
			}
		}
	}
}

// firstCalls returns the operation's first call on each communicator, in order.
func (op *operation) firstCalls() []*call {
	var firsts []*call
	for _, c := range op.calls {
		if c.isLaunched() && !slices.ContainsFunc(firsts, func(first *call) bool { return first.member == c.member }) {
			firsts = append(firsts, c)
		}
	}
	return firsts
}

func (c *call) isOpenCollective() bool { return c.match != nil && !c.Kind.HasPeer() }

func checkSameOrder(earlier, later *call) {
	for _, theirs := range later.match.calls {
		if theirs == nil || theirs == later || len(theirs.operation.calls) < 2 {
			continue
		}
		firsts := theirs.operation.firstCalls()
		ofLater := slices.Index(firsts, theirs)
		ofEarlier := slices.IndexFunc(firsts, func(c *call) bool { return c.match == earlier.match })
		if ofLater >= 0 && ofLater < ofEarlier {
			failOppositeOrders([2]*call{earlier, later}, [2]*call{theirs, firsts[ofEarlier]})
			return
		}
	}
}

// failOppositeOrders is given two ranks' calls, each in its own order.
func failOppositeOrders(a, b [2]*call) {
	if b[0].member.label < a[0].member.label {
		a, b = b, a
	}
	const line = "\n  %s  %s on group %q, and then %s on group %q"
	err := ccl.Errorf(ccl.ErrDeadlock, "deadlock: the ranks' groups take two communicators in opposite orders"+line+line,
		a[0].member.name(), a[0], a[0].member.comm.name, a[1], a[1].member.comm.name,
		b[0].member.name(), b[0], b[0].member.comm.name, b[1], b[1].member.comm.name)
	found := finding.Among(err, []int{a[0].member.label, b[0].member.label}, nil).Titled("deadlock in " + a[0].brief())
	recorded := a[0].member.comm.record(found)
	for _, c := range a {
		c.member.comm.fail(recorded)
	}
}
