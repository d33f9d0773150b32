package model

import (
	"cmp"
	"slices"
)

// Two accesses race if they share a byte, either writes it, and nothing orders them. What orders them is what the program
// has asked for, by streams, events, syncs and the order of a communicator's calls, and never
// what happens to have run: a race is named on every run.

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
func (u use) String() string {
	if _, ok := u.call.task.(allocationTask); ok {
		return u.call.String() + " makes"
	}
	aside := ""
	if u.call.isInProgress() {
		aside = ", whose launch is still in progress,"
	}
	return u.call.String() + aside + " " + u.mode.String() + "s"
}

// streamUses is one stream's uses of an allocation, in the order of issue. Whatever runs after the last runs after them all.
type streamUses struct {
	stream *stream
	uses   []use
}

func (s streamUses) lastCall() *call { return s.uses[len(s.uses)-1].call }

// findRace returns a use that the access would race with, or nil. The access is the next on the stream, or with nil the host's.
func (a *allocation) findRace(wanted access, on *stream) *use {
	return a.findUse(wanted, on, func(earlier *call) bool { return on != nil && on.runsAfter(earlier) })
}

// findUse is findRace for an access that runs after the calls of which runsAfter is true, and after those that have been synced.
// Nothing runs after a call whose launch is in progress.
func (a *allocation) findUse(wanted access, on *stream, runsAfter func(*call) bool) *use {
	// The stream's own list is kept even if it is stale, since it is about to be used again.
	a.uses = slices.DeleteFunc(a.uses, func(s streamUses) bool { return s.stream != on && s.lastCall().isSynced() })
	isOrdered := func(earlier *call) bool { return earlier.isSynced() || runsAfter(earlier) && !earlier.isInProgress() }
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

// noteLateUse records a use by a call that was issued earlier, in its place among those of its stream.
func (a *allocation) noteLateUse(u use) {
	a.noteUse(u)
	for _, s := range a.uses {
		if s.stream == u.call.stream {
			slices.SortStableFunc(s.uses, func(a, b use) int { return cmp.Compare(a.call.position, b.call.position) })
		}
	}
}

// operandNouns are what findings call [call.operands].
var operandNouns = [...]string{"send buffer", "recv buffer", "scalar"}

// checkRaces returns a finding if a call of the group races with one that was issued before.
func (c *client) checkRaces(group []*call) error {
	order := launchOrderOf(group)
	for _, next := range group {
		runsAfter := func(earlier *call) bool { return next.stream.runsAfter(earlier) || order.puts(next, earlier) }
		for i, used := range next.operands() {
			if used.allocation == nil {
				continue
			}
			if rival := used.allocation.findUse(used.access, next.stream, runsAfter); rival != nil {
				return c.raceFinding(next, operandNouns[i], rival)
			}
		}
	}
	return nil
}

func (c *client) raceFinding(next *call, noun string, rival *use) error {
	if next.isFill {
		noun = "buffer"
	}
	if len(c.contexts) > 1 {
		c.subject = next.stream.device
	}
	act := action{call: next}
	if rival.call.isInProgress() {
		return c.misuse(launchInProgress, act, "%s its %s: %s", rival, noun, pollAdvice)
	}
	return c.misuse(syncMissing, act, "%s its %s on another stream, which has not been synced", rival, noun)
}

// launchOrder holds a call for each stream and communicator that a group launches on. NCCL starts a GPU's part of the group after
// what is in all those streams, and after each communicator's last launch, whatever its stream: see ncclLaunchPrepare in enqueue.cc.
type launchOrder []*call

func launchOrderOf(group []*call) launchOrder {
	if len(group) == 1 {
		return group
	}
	var order launchOrder
	for _, c := range group {
		isLike := func(other *call) bool { return other.stream == c.stream && other.member == c.member }
		if c.isLaunched() && !slices.ContainsFunc(order, isLike) {
			order = append(order, c)
		}
	}
	return order
}

// puts reports whether NCCL puts the next call, which is one of the group, after the earlier one.
func (order launchOrder) puts(next, earlier *call) bool {
	return next.isLaunched() && slices.ContainsFunc(order, func(c *call) bool {
		return c.stream.device == next.stream.device && (c.stream.runsAfter(earlier) || c.member.extras.launched.includes(earlier))
	})
}

// includes reports whether the call has happened by the point.
func (p point) includes(c *call) bool {
	return p.stream == c.stream && p.position >= c.position || p.after[c.stream] >= c.position
}
