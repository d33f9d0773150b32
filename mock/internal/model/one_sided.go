package model

import (
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

var noWindow = mistake{kind: ccl.ErrMisuse, title: "missing window in"}

// oneSided is what a put, a signal or a wait has besides the fields of a transfer.
type oneSided struct {
	wire.OneSided
	// target is the peer's side of a put's window.
	target *registration
	// isReached is set once a wait has started.
	isReached bool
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
		return c.refusal(noWindow, act, "the communicator has no signals until a window is registered, unless NCCL_RMA_EAGER_INIT is 1")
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
		return c.refusal(invalidArgument, act, "the send buffer is not in a symmetric window")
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
	if peer.departure.kind != nil || target.allocation == nil || target.allocation.isGone {
		rest := ccl.Errorf(noWindow.kind, " gave up the window registered%s before %s's %s had written to it: wait for the signal first",
			at(target.site), c.member.name(), c)
		return operand{}, c.member.comm.record(finding.Of([]int{peer.label}, rest).Titled(noWindow.title + " " + c.brief()))
	}
	start := target.memory.Offset + c.oneSided.Offset
	return operand{allocation: target.allocation, access: access{start: start, end: start + size, mode: writing}}, nil
}

func (c *call) completeOneSided() {
	c.member.device.activity.Calls++
	c.finish(nil)
}
