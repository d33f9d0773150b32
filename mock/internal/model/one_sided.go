package model

import (
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// A put or a signal runs as soon as its stream reaches it. A wait needs one of those, by number, and until that has started the two
// share a match. Such a match never runs: it is there so that a wait which cannot end is named as that of any other call is.

// maxLanded bounds how many puts a signal remembers for a wait that may never come.
const maxLanded = 1024

var windowGone = mistake{kind: ccl.ErrMisuse, title: "window gone before"}

// oneSided is what a put, a signal or a wait has besides the fields of a transfer.
type oneSided struct {
	wire.OneSided
	// target is the peer's side of a put's window.
	target *registration
	// isReached is set once a wait has started.
	isReached bool
}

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

func (o *oneSided) name() string {
	switch o.Kind {
	case wire.OneSidedPut:
		return "put-signal"
	case wire.OneSidedSignal:
		return "signal"
	default:
		return "wait-signal"
	}
}

func (c *call) describeOneSided() trace.Call {
	o := c.oneSided
	arguments := fmt.Sprintf("to %d", c.Peer)
	if o.Kind == wire.OneSidedPut {
		arguments = fmt.Sprintf("%s x %d, to %d", c.DType, c.Count, c.Peer)
	} else if c.Kind == ccl.Recv {
		arguments = fmt.Sprintf("%d from %d", o.Times, c.Peer)
	}
	return trace.Call{Text: o.name() + "(" + arguments + ")", Site: c.site, Terms: []trace.Term{{Name: "call", Value: "signal"}}}
}

// checkOneSided finds the target of a put, and returns the first thing that is wrong with a one-sided call.
func (c *client) checkOneSided(next *call) error {
	o, act := next.oneSided, action{call: next}
	isWait := o.Kind == wire.OneSidedWait
	switch {
	case o.Signal < 0 || isWait != (next.Kind == ccl.Recv) || isWait && o.Times < 1:
		return c.misuse(invalidArgument, act, "there is no such one-sided call")
	case o.Kind != wire.OneSidedPut && o.NeedsWindow && next.member.extras.windows == 0:
		return c.misuse(windowGone, act, "the communicator has no signals until a window is registered, unless NCCL_RMA_EAGER_INIT is 1")
	case o.Kind != wire.OneSidedPut:
		return nil
	}
	own, err := c.findRegistration(next.member.handle, o.Window, true, act)
	if err != nil {
		return err
	}
	o.target = own.window.sides[next.Peer]
	size := next.send.end - next.send.start
	switch {
	case size > 0 && !next.send.isInSymmetricWindow():
		return c.misuse(invalidArgument, act, "the send buffer is not in a symmetric window")
	case own.refusesPuts:
		return c.misuse(invalidArgument, act, "the window registered%s is for the device API alone", at(own.site))
	case o.target == nil:
		return c.misuse(invalidArgument, act, "the peer has yet to register its side of the window")
	case o.Offset < 0 || o.Offset > o.target.memory.Size-size:
		return c.misuse(overrun, act, "%d bytes at offset %d overrun the peer's window of %d bytes registered%s",
			size, o.Offset, o.target.memory.Size, at(o.target.site))
	}
	return nil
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

func (c *call) startOneSided() {
	if c.Kind == ccl.Recv {
		c.oneSided.isReached = true
		c.endWaitIfDue()
		return
	}
	written, err := c.findTarget()
	if err != nil {
		c.member.comm.fail(err)
	}
	if c.over {
		return // it was in a match, which has failed
	}
	if err := c.member.oneSidedFailure(); err != nil {
		c.finish(err)
		return
	}
	source, staged, target := c.send.bytes(), c.staged, written.bytes()
	run := func(Allocator) {
		if staged != nil {
			source = *staged
		}
		copy(target, source)
	}
	c.client().model.addWork(&Work{run: run, done: c.completeOneSided}, c.client(), c.member.comm.members[c.Peer].client())
	c.raiseSignal(written)
}

// oneSidedFailure returns why a put or a signal of the member's must not run, or nil.
func (m *member) oneSidedFailure() error {
	if m.departure.kind != nil || m.loss != nil {
		return ccl.Errorf(ccl.ErrAborted, "a one-sided call of %s was cut short", m.name())
	}
	return m.failure()
}

// findTarget returns the bytes that a put writes, unless the peer no longer has them in its window.
// A signal writes none, and nor does a put to a rank that has failed.
func (c *call) findTarget() (operand, error) {
	target, size := c.oneSided.target, c.send.end-c.send.start
	if size == 0 || target == nil || c.member.oneSidedFailure() != nil {
		return operand{}, nil
	}
	peer := target.member
	if peer.loss != nil || peer.departure.kind != nil && !peer.departure.isSkip() {
		return operand{}, nil
	}
	if peer.departure.kind != nil || target.allocation == nil || target.allocation.holders == 0 {
		rest := ccl.Errorf(windowGone.kind, " gave up the window registered%s before %s's %s had written to it: wait for the signal first",
			at(target.site), c.member.name(), c)
		return operand{}, c.client().model.record(finding.Of([]int{peer.label}, rest).Titled(windowGone.title + " " + c.brief()))
	}
	start := target.memory.Offset + c.oneSided.Offset
	return operand{allocation: target.allocation, access: access{start: start, end: start + size, mode: writing}}, nil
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

func (c *call) completeOneSided() {
	c.member.device.activity.Calls++
	c.finish(nil)
}
