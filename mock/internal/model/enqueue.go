package model

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/mock/internal/faults"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// enqueue issues a group of calls: all of them, or none if any is wrong. The effects are an injected fault's, one for each call, or nil.
func (c *client) enqueue(request wire.Enqueue, effects []faults.Effect) error {
	_, err := c.issueGroup(request, effects)
	return err
}

// issueGroup is enqueue, and returns the calls.
func (c *client) issueGroup(request wire.Enqueue, effects []faults.Effect) ([]*call, error) {
	calls, err := c.resolveGroup(request, effects)
	if err != nil {
		return nil, err
	}
	if err := c.followEarlierStreams(calls, request.After); err != nil {
		return nil, err
	}
	if err := c.checkRaces(calls); err != nil {
		return nil, err
	}
	reportMixing(calls)
	c.model.issue(calls)
	return calls, nil
}

// followEarlierStreams has the stream of the calls wait for what is in the others now.
func (c *client) followEarlierStreams(calls []*call, earlier []wire.EarlierStream) error {
	if len(calls) == 0 {
		return nil
	}
	for _, listed := range earlier {
		other, err := find[*stream](c, listed.Stream, "stream", action{call: calls[0]})
		if err != nil {
			return err
		}
		calls[0].stream.pushMarker(other.last)
		calls[0].stream.orderAfter(other.end())
	}
	return nil
}

// checkCalls returns those of a group's calls that are not empty, unless something is wrong with the group whenever it may run.
// It issues and holds nothing.
func (c *client) checkCalls(request wire.Enqueue) ([]*call, error) {
	return c.resolveGroup(request, nil)
}

func (c *client) resolveGroup(request wire.Enqueue, effects []faults.Effect) ([]*call, error) {
	calls := make([]*call, 0, len(request.Calls))
	overlaps := false
	for i := range request.Calls {
		requested := &request.Calls[i]
		next := &call{Call: requested.ToCCL(), site: requested.Site, config: requested.Config.Terms, launch: c.model.progress, mayBlock: request.MayBlock}
		next.isConcurrent = request.IsConcurrent
		next.words = wordsIn(requested)
		if effects != nil {
			next.effect = &effects[i]
		}
		c.subject = nil // each call may be another rank's
		if err := c.checkCall(next, requested); err != nil {
			return nil, err
		}
		if graphOf := c.captures.graphOf; graphOf != nil && next.member != nil {
			next.graph = graphOf(next)
		}
		if !next.IsEmpty() || next.words != nil { // NCCL would pair the other ranks' calls with this one's next
			calls = append(calls, next)
		}
		overlaps = overlaps || next.staged != nil
	}
	if overlap, m := overlapInGroup(calls); overlap != nil {
		if err := m.judgeOverlap(overlap); err != nil {
			return nil, err
		}
		overlaps = true
	}
	if overlaps {
		stageAll(calls)
	}
	return calls, nil
}

func (c *client) enqueueFill(request wire.Fill, site string) error {
	next := &call{Call: ccl.Call{Kind: ccl.Copy, Count: request.Size}, site: site, isFill: true, fillValue: patternOf(request)}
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
	group := []*call{next}
	if err := c.checkRaces(group); err != nil {
		return err
	}
	c.model.issue(group)
	return nil
}

// checkCall finds the call's member, stream and operands, and returns the first thing that is wrong with it. It changes nothing else.
func (c *client) checkCall(next *call, requested *wire.Call) error {
	act := action{call: next}
	next.isPreMulSum = requested.Scalar.Kind != wire.ScalarNone && next.Kind.Reduces()
	if requested.OneSided.Kind != wire.OneSidedNone && next.Kind.HasPeer() {
		next.oneSided = &oneSided{OneSided: requested.OneSided}
	}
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
	if err := c.validate(next); err != nil {
		return err
	}
	if err := c.findOperands(next, requested.Scalar); err != nil {
		return err
	}
	if requested.Config.NeedsWindow && !next.send.isInSymmetricWindow() && !next.recv.isInSymmetricWindow() {
		return c.refusal(invalidArgument, act, "the config forces an algorithm for symmetric windows, and neither buffer is in one")
	}
	if next.oneSided != nil {
		return c.checkOneSided(next)
	}
	return nil
}

// validate holds the call against the contract.
func (c *client) validate(next *call) error {
	invalid := next.Validate()
	if invalid == nil {
		return nil
	}
	rest := ccl.Errorf(ccl.ErrInvalidArgument, "%s: %w", at(next.site), invalid)
	found := finding.Of(c.ranks(), rest).Titled(invalidArgument.title + " " + next.brief())
	if next.member == nil || !onlyOverlaps(next.Call) {
		return found
	}
	next.staged = new([]byte)
	return next.member.judgeOverlap(found)
}

func (c *client) findOperands(next *call, scalar wire.Scalar) error {
	var err error
	sendSize, recvSize := next.Bytes()
	next.send, err = c.checkOperand(next, wire.RangeOf(next.Send), sendSize, reading, "send buffer")
	if err != nil {
		return err
	}
	next.recv, err = c.checkOperand(next, wire.RangeOf(next.Recv), recvSize, writing, "recv buffer")
	if err != nil {
		return err
	}
	next.scalarBits = scalar.Bits
	if next.isPreMulSum && scalar.Kind == wire.ScalarInMemory && !next.IsEmpty() {
		scalar.Memory.Size = next.DType.Size()
		next.scalar, err = c.checkOperand(next, scalar.Memory, scalar.Memory.Size, reading, "scalar")
		if err != nil {
			return err
		}
	}
	return c.findRegistrations(next)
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
	wanted := access{start: buffer.Offset, end: buffer.Offset + size, mode: mode}
	if err := c.checkReach(a, wanted, noun, act); err != nil {
		return operand{}, err
	}
	return operand{allocation: a, access: wanted}, nil
}
