package model

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/mock/internal/faults"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// enqueue issues a group of calls: all of them, or none if any is wrong. The effects are an injected fault's, one for each call, or nil.
func (c *client) enqueue(request wire.Enqueue, effects []faults.Effect) error {
	calls := make([]*call, 0, len(request.Calls))
	for i, requested := range request.Calls {
		next := &call{Call: requested.ToCCL(), site: requested.Site, launch: c.model.progress, mayBlock: request.MayBlock}
		if effects != nil {
			next.effect = &effects[i]
		}
		c.subject = nil // each call may be another rank's
		if err := c.checkCall(next); err != nil {
			return err
		}
		if graphOf := c.captures.graphOf; graphOf != nil && next.member != nil {
			next.graph = graphOf(next)
		}
		if !next.IsEmpty() {
			calls = append(calls, next)
		}
	}
	if len(calls) > 1 {
		if err := raceInGroup(calls); err != nil {
			return err
		}
	}
	c.model.issue(calls)
	return nil
}

func (c *client) enqueueFill(request wire.Fill, site string) error {
	next := &call{Call: ccl.Call{Kind: ccl.Copy, Count: request.Size}, site: site, isFill: true, fillValue: request.Value}
	act := action{call: next}
	var err error
	next.stream, err = find[*stream](c, request.Stream, "stream", act)
	if err != nil {
		return err
	}
	switch {
	case request.Size < 0:
		return c.misuse(invalidArgument, act, "the size is negative")
	case request.Size > request.Target.Size:
		return c.misuse(overrun, act, "the buffer is too short: %d bytes, want %d", request.Target.Size, request.Size)
	case request.Size == 0:
		return nil
	}
	next.recv, err = c.checkOperand(next, request.Target, request.Size, writing, "buffer")
	if err != nil {
		return err
	}
	c.model.issue([]*call{next})
	return nil
}

// checkCall finds the call's member, stream and operands, and returns the first thing that is wrong with it. It changes nothing else.
func (c *client) checkCall(next *call) error {
	act := action{call: next}
	var err error
	if next.Kind != ccl.Copy {
		next.member, err = c.findReadyMember(next.Comm.Handle, act)
		if err != nil {
			return err
		}
		if next.member.finalized {
			return c.misuse(unusableComm, act, "the communicator has been finalized")
		}
		next.Comm = next.member.asComm()
	}
	next.stream, err = find[*stream](c, next.Stream.Handle, "stream", act)
	if err != nil {
		return err
	}
	if m := next.member; m != nil && m.device != next.stream.device {
		return c.misuse(wrongGPU, act, "the stream is on %s and the communicator on %s", next.stream.device.location, m.device.location)
	}
	if err := next.Validate(); err != nil {
		rest := ccl.Errorf(ccl.ErrInvalidArgument, "%s: %w", at(next.site), err)
		return finding.Of(c.ranks(), rest).Titled(invalidArgument.title + " " + next.brief())
	}
	sendSize, recvSize := next.Bytes()
	next.send, err = c.checkOperand(next, wire.RangeOf(next.Send), sendSize, reading, "send buffer")
	if err != nil {
		return err
	}
	next.recv, err = c.checkOperand(next, wire.RangeOf(next.Recv), recvSize, writing, "recv buffer")
	return err
}

func (m *member) asComm() ccl.Comm {
	return ccl.Comm{Handle: m.handle, Rank: m.rank, Size: len(m.comm.members)}
}

// checkOperand returns the first size bytes of the buffer, if the call may use them so. A buffer of which it uses nothing may be anything.
func (c *client) checkOperand(next *call, buffer wire.Range, size int, mode accessMode, noun string) (operand, error) {
	if size == 0 {
		return operand{}, nil
	}
	act := action{call: next}
	a, err := c.locate(buffer, noun, act)
	if err != nil {
		return operand{}, err
	}
	location := a.gpu.location
	if m := next.member; m != nil && location != ccl.Host && location != m.device.location {
		return operand{}, c.misuse(wrongGPU, act, "the %s is on %s and the communicator on %s", noun, location, m.device.location)
	}
	wanted := access{start: buffer.Offset, end: buffer.Offset + size, mode: mode}
	if rival := a.findRace(wanted, next.stream); rival != nil {
		return operand{}, c.misuse(syncMissing, act, "%s its %s on another stream, which has not been synced", rival, noun)
	}
	return operand{allocation: a, access: wanted}, nil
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
		}
	}
	// Only a call that others wait for, and that is itself queued behind something, can close a cycle.
	mayCloseCycle := false
	for _, c := range calls {
		if c.member == nil {
			continue
		}
		c.member.lastCall = c
		isAwaited := c.member.comm.join(c)
		if isAwaited && len(c.operation.before) > 0 {
			mayCloseCycle = true
		}
	}
	for _, op := range operations {
		m.submit(op)
		if mayCloseCycle {
			m.breakDeadlock(op)
		}
	}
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
		if c.member != nil {
			op.follow(device.lastLaunch)
			device.lastLaunch = op
		}
		c.stream.push(op)
		c.position = c.stream.issued
	}
	for _, op := range operations {
		op.joinStreams()
	}
	return operations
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
