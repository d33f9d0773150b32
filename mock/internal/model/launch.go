package model

import (
	"slices"

	"github.com/allcheck/allcheck/mock/internal/wire"
)

// memberExtras is what a member's calls need to know of each other.
type memberExtras struct {
	// launched is the point just after its last launch.
	launched point
	// inProgress is its group that has returned ncclInProgress, or nil. held has its calls in groups that are still open.
	inProgress *groupInProgress
	held       []heldCall
	// registrations holds those of each allocation, oldest first.
	registrations map[*allocation][]*registration
	// windows counts those that it has registered. registering is its call for the last, until the program has seen that end.
	windows     int
	registering *call
	// overlapTitles holds those of the remarks on its buffers.
	overlapTitles map[string]bool
	// signals holds those that other ranks raise for it.
	signals map[channel]*signal
	// graphUsage is known only for a member that an init has made.
	graphUsage wire.GraphUsage
	origin     origin
	// attended counts its meetings by topic, and meetings holds those that may not be over.
	attended map[string]int
	meetings []*operation
}

// issue puts a group's checked calls in their streams and their matches, and fails any deadlock that this makes.
func (m *Model) issue(calls []*call) {
	operations := launch(calls)
	for _, c := range calls {
		for _, used := range c.operands() {
			if used.allocation != nil {
				used.allocation.hold()
				used.allocation.noteUse(use{access: used.access, call: c})
			}
			if used.registration != nil {
				used.registration.lastUse = c
			}
		}
	}
	// Only a call that others wait for, and that is itself queued behind something, can close a cycle.
	mayCloseCycle := false
	for _, c := range calls {
		if c.member == nil {
			continue
		}
		c.member.lastCall = c
		isAwaited := c.join()
		if isAwaited && len(c.operation.before) > 0 {
			mayCloseCycle = true
		}
	}
	for _, op := range operations {
		op.checkOrderOfComms()
		m.submit(op)
		if mayCloseCycle {
			m.searchSoon(op)
		}
	}
}

// join adds a call on a communicator to its match. It reports whether another call was there first.
func (c *call) join() (isAwaited bool) {
	if c.oneSided != nil {
		return c.joinSignal()
	}
	isAwaited = c.member.comm.join(c)
	if m := c.match; m != nil && m.arrived == len(m.calls) && !m.mismatched {
		m.checkRegistrations()
	}
	return isAwaited
}

// launch makes one operation of a group's calls on each GPU, and puts it in all their streams.
func launch(calls []*call) []*operation {
	var operations []*operation
	for _, c := range calls {
		device := c.stream.device
		i := slices.IndexFunc(operations, func(op *operation) bool { return op.device() == device })
		if i < 0 {
			i = len(operations)
			operations = append(operations, newOperation())
		}
		op := operations[i]
		op.addCall(c)
		if c.member != nil && !c.isConcurrent {
			op.follow(device.lastLaunch)
			device.lastLaunch = op
		}
		c.stream.push(op)
		c.position = c.stream.issued
		c.followLastLaunch()
	}
	for _, op := range operations {
		op.joinStreams()
	}
	for _, c := range calls {
		if c.isLaunched() {
			c.member.extras.launched = c.stream.end()
		}
	}
	return operations
}

// followLastLaunch orders the call's stream after the last launch of its communicator, as NCCL does.
func (c *call) followLastLaunch() {
	if !c.isLaunched() || c.words != nil { // a framework says for itself what its calls run after
		return
	}
	last := c.member.extras.launched
	if last.stream != nil && last.stream != c.stream {
		c.stream.orderAfter(last)
		c.member.extras.launched = c.stream.end()
	}
}

func (c *client) checkLaunchEvent(request wire.CheckLaunchEvent, site string) error {
	act := action{name: "launch", site: site}
	e, err := find[*event](c, request.Event, "launchCompletionEvent", act)
	if err == nil && (!e.isUntimed || e.isInterprocess) {
		return c.misuse(invalidArgument, act,
			"the launchCompletionEvent created%s must have cudaEventDisableTiming, and must not be interprocess", at(e.site))
	}
	return err
}

// markLaunchesSynced records that the host has seen all the member's launches complete.
func (m *member) markLaunchesSynced() {
	if last := m.extras.launched; last.stream != nil {
		last.markSynced()
	}
}

// device returns the context of the streams that the operation's calls are in, or nil if it has no such call.
func (op *operation) device() *deviceContext {
	if len(op.calls) == 0 || op.calls[0].stream == nil {
		return nil
	}
	return op.calls[0].stream.device
}

// joinStreams orders each stream that the operation spans after all the others, by way of the first.
func (op *operation) joinStreams() {
	first := op.calls[0].stream
	for _, c := range op.calls {
		if c.stream != first {
			first.orderAfter(c.stream.end())
		}
	}
	for _, c := range op.calls {
		if c.stream != first {
			c.stream.orderAfter(first.end())
		}
	}
}
