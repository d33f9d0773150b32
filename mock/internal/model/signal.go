package model

import "github.com/allcheck/allcheck/harness/ccl"

// A put or a signal runs as soon as its stream reaches it. A wait needs one of those, by number, and until that has started the two
// share a match. Such a match never runs: it is there so that a wait which cannot end is named as that of any other call is.

// maxLanded bounds how many puts a signal remembers for a wait that may never come.
const maxLanded = 1024

// signal is a counter that one rank raises and another waits on.
type signal struct {
	// raised counts the puts and signals that have started, and queued holds those that have been issued since.
	raised int
	queued []*call
	// awaited is how often it must be raised for all the waits so far, and waits holds those that it has yet to release.
	awaited int
	waits   []*call
	// landed holds the latest puts that have started with no wait for them.
	landed []landing
}

// landing is the bytes that a put has written.
type landing struct {
	operand
	number int
}

// signal returns the one that a one-sided call raises or waits on.
func (c *call) signal() (*signal, channel) {
	key := channel{from: c.member.rank, to: c.Peer, signal: 1 + c.oneSided.Signal}
	if c.Kind == ccl.Recv {
		key.from, key.to = key.to, key.from
	}
	receiver := &c.member.comm.members[key.to].extras
	if receiver.signals == nil {
		receiver.signals = map[channel]*signal{}
	}
	if receiver.signals[key] == nil {
		receiver.signals[key] = &signal{}
	}
	return receiver.signals[key], key
}

// joinSignal is [comm.join] for a one-sided call.
func (c *call) joinSignal() (isAwaited bool) {
	g := c.member.comm
	if g.err != nil {
		c.finish(g.err)
		return false
	}
	c.member.sufferFault(c)
	s, key := c.signal()
	if c.Kind == ccl.Recv {
		return s.addWait(c, key)
	}
	s.queued = append(s.queued, c)
	m := g.open[matchKey{channel: key, index: s.raised + len(s.queued) - 1}]
	if m != nil {
		m.addOneSided(sendSlot, c)
	}
	return m != nil
}

// addWait reports whether the call that the wait needs is queued.
func (s *signal) addWait(c *call, key channel) bool {
	s.awaited += c.oneSided.Times
	for len(s.landed) > 0 && s.landed[0].number <= s.awaited {
		s.landed[0].chargeTo(c)
		s.landed = dropFirst(s.landed)
	}
	missing := s.awaited - s.raised
	if missing <= 0 {
		return false
	}
	s.waits = append(s.waits, c)
	c.match = c.member.comm.openMatch(matchKey{channel: key, index: s.awaited - 1}, c)
	c.match.addOneSided(recvSlot, c)
	if missing > len(s.queued) || s.queued[missing-1].over {
		c.match.checkAbsentees()
		return false
	}
	c.match.addOneSided(sendSlot, s.queued[missing-1])
	return true
}

func (m *match) addOneSided(slot int, c *call) {
	m.calls[slot] = c
	m.arrived++
	c.member.owed--
	m.noteOrder(c.operation)
}

// chargeTo counts the bytes as written by the wait, so that whatever uses them must be ordered after that.
func (l landing) chargeTo(wait *call) {
	l.allocation.noteLateUse(use{access: l.access, call: wait})
}

// raiseSignal counts a put or a signal as started, and releases the wait that needs it.
func (c *call) raiseSignal(written operand) {
	s, key := c.signal()
	s.raised++
	s.queued = dropFirst(s.queued)
	for len(s.waits) > 0 && s.waits[0].over {
		s.waits = dropFirst(s.waits)
	}
	landed := landing{operand: written, number: s.raised}
	switch {
	case written.allocation == nil:
	case len(s.waits) > 0:
		landed.chargeTo(s.waits[0])
	case len(s.landed) == maxLanded:
		s.landed = append(dropFirst(s.landed), landed)
	default:
		s.landed = append(s.landed, landed)
	}
	m := c.member.comm.open[matchKey{channel: key, index: s.raised - 1}]
	if m == nil {
		return
	}
	m.close()
	if released := m.calls[recvSlot]; !released.over {
		s.waits = dropFirst(s.waits)
		released.match = nil
		released.endWaitIfDue()
	}
}

// endWaitIfDue ends a wait that has started and has its signals. Work of its client's goes behind that of the puts.
func (c *call) endWaitIfDue() {
	if c.oneSided.isReached && c.match == nil {
		c.client().model.addWork(&Work{run: func(Allocator) {}, done: c.completeOneSided}, c.client())
	}
}
