package model

import (
	"fmt"
	"maps"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/ranklist"
)

// A process is blocked if it can make no call until one of its waits in the hub ends. The model knows that only of a process with
// one thread, and is told it of others with [Blocked]. Some blocked processes are a knot if each of their waits needs a call from one
// of them. No other process can untie that, so it is a deadlock whatever a launcher, or any other rank, is doing.

// knot is a set of blocked clients, none of whose waits can end.
type knot map[*client]bool

// Knot returns, in order, those of the processes that would be in a deadlock if all of them were blocked. It changes nothing.
func (m *Model) Knot(pids []int) []int {
	var tied []int
	for c := range m.knotAmong(pids) {
		tied = append(tied, c.pid)
	}
	slices.Sort(tied)
	return tied
}

// knotAmong returns the largest knot among the processes, or nil if no wait is in one.
func (m *Model) knotAmong(pids []int) knot {
	k := knot{}
	for _, c := range m.clients {
		if !c.supervised && slices.Contains(pids, c.pid) {
			k[c] = true
		}
	}
	waiting := m.waitingThreads()
	for before := -1; len(k) != before; {
		before = len(k)
		for _, t := range waiting {
			if k[t.client] && k.callThatHolds(t.waiting.operation, map[*operation]bool{}) == nil {
				delete(k, t.client)
			}
		}
	}
	if !slices.ContainsFunc(waiting, func(t *thread) bool { return k[t.client] }) {
		return nil
	}
	return k
}

// callThatHolds returns a call that the operation depends on, and that a client of the knot has yet to match, or nil.
// A communicator that is still forming has no such call, since any process might join it.
func (k knot) callThatHolds(op *operation, seen map[*operation]bool) *call {
	if op.isDone() || seen[op] {
		return nil
	}
	seen[op] = true
	blockers := slices.Clone(op.before)
	for _, c := range op.calls {
		if c.match == nil {
			continue
		}
		if k.holdsUp(c.match) {
			return c
		}
		for _, other := range c.match.calls {
			if other != nil {
				blockers = append(blockers, other.operation.before...)
			}
		}
	}
	for _, blocker := range blockers {
		if held := k.callThatHolds(blocker, seen); held != nil {
			return held
		}
	}
	return nil
}

// holdsUp reports whether the match needs a client of the knot. One that has lost a rank is held up for good,
// unless a launcher may yet answer that rank's failure by ending the others.
func (k knot) holdsUp(m *match) bool {
	if lost := m.lostMember(); lost != nil {
		return k[lost.client()] || lost.client().ending.isSuccess()
	}
	return len(k.absentFrom(m)) > 0
}

// absentFrom returns the labels of the knot's members whose calls the match lacks.
func (k knot) absentFrom(m *match) []int {
	var ranks []int
	for slot, c := range m.calls {
		if needed := m.memberAt(slot); c == nil && k[needed.client()] {
			ranks = append(ranks, needed.label)
		}
	}
	return ranks
}

// breakKnot fails a wait in the knot, if there is one, of those processes that have done nothing since the pulse.
func (m *Model) breakKnot(pids []int, since Pulse) {
	now := m.Pulse()
	unchanged := slices.DeleteFunc(slices.Clone(pids), func(pid int) bool { return now.ProgressOf[pid] != since.ProgressOf[pid] })
	k := m.knotAmong(unchanged)
	switch {
	case k == nil:
	case len(k) == len(m.clients):
		m.breakStall(now)
	case len(m.mismatches) > 0:
		// That is the better explanation, and is reported at the end of its grace.
	case !m.breakCycleIn(k):
		m.failFirstWaitIn(k)
	}
}

// breakCycleIn reports whether it has failed a cycle through the knot's waits. It looks for one only if each client
// has one rank and at most one wait, since a cycle's finding says in which wait each rank is blocked.
func (m *Model) breakCycleIn(k knot) bool {
	waits := map[*client]*wait{}
	var first *wait
	for _, t := range m.waitingThreads() {
		if !k[t.client] {
			continue
		}
		if waits[t.client] != nil || len(slices.Compact(t.client.ranks())) > 1 {
			return false
		}
		waits[t.client] = t.waiting
		if first == nil {
			first = t.waiting
		}
	}
	if first == nil {
		return false
	}
	maps.DeleteFunc(waits, func(c *client, _ *wait) bool { return c.blocked != nil })
	for c, w := range waits {
		c.blocked = w
	}
	cycle := m.findCycle(first.operation)
	if cycle != nil {
		m.failCycle(cycle)
	}
	for c := range waits {
		c.blocked = nil
	}
	return cycle != nil
}

func (m *Model) failFirstWaitIn(k knot) {
	waiting := m.waitingThreads()
	w := waiting[slices.IndexFunc(waiting, func(t *thread) bool { return k[t.client] })].waiting
	held := k.callThatHolds(w.operation, map[*operation]bool{})
	var ranks []int
	for c := range k {
		ranks = append(ranks, c.ranks()...)
	}
	headline := fmt.Sprintf("deadlock: every thread of %s is blocked, and a %s cannot end", finding.Name(ranks), w.action)
	if held.match.lostMember() != nil {
		holdupOf(held).fail(ccl.ErrDeadlock, headline, "deadlock in "+held.brief())
		return
	}
	absent := k.absentFrom(held.match)
	err := ccl.Errorf(ccl.ErrDeadlock, "%s: %s never matched %s: %s", headline, ranklist.Format(absent...), held.match, held)
	g := held.member.comm
	g.fail(g.record(finding.Among(err, append(absent, held.member.label), nil).Titled("deadlock in " + held.brief())))
}
