package model

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// capturedChannel is a sequence of a member's captured calls that its peers must capture in the same order.
// Transfers are counted for each peer, since two ranks may have captured different numbers of them with others.
type capturedChannel struct {
	kind       ccl.Kind
	peer       int
	isOneSided bool
}

var mixedGroup = mistake{kind: ccl.ErrMisuse, title: "partly captured group of"}

// groupPart is the calls of a group that are for one capture and one GPU, or with no capture those that run now.
type groupPart struct {
	capture *capture
	device  *deviceContext
	streams []*stream
	request wire.Enqueue
	calls   []*call
}

// recordGroup makes a node of a group's calls for each capture and GPU, and issues any others.
func (c *client) recordGroup(request wire.Enqueue) Reply {
	isCaptured := false
	for _, requested := range request.Calls {
		s, reply := c.capturingStream(requested.Stream, action{name: requested.Kind.String(), site: requested.Site})
		if s == nil && !isUnhandled(reply) {
			return reply
		}
		isCaptured = isCaptured || s != nil
	}
	if !isCaptured {
		return unhandled
	}
	parts, err := c.splitGroup(request)
	if err != nil {
		return replyWith(err)
	}
	for _, part := range parts {
		if part.capture != nil {
			c.recordPart(part, request.InProgress)
		} else if err := c.enqueue(part.request, nil); err != nil {
			return replyWith(err)
		}
	}
	return Reply{}
}

// splitGroup returns the parts of a group, if nothing is wrong with it.
func (c *client) splitGroup(request wire.Enqueue) ([]*groupPart, error) {
	var buffers []uint64
	for _, requested := range request.Calls {
		buffers = append(buffers, requested.Send.Buffer, requested.Recv.Buffer, requested.Scalar.Memory.Buffer)
	}
	hide := c.showGraphMemory(buffers...)
	calls, err := c.checkCalls(request)
	hide()
	if err != nil {
		return nil, err
	}
	if err := c.checkAllOrNone(calls); err != nil {
		return nil, err
	}
	var parts []*groupPart
	partOf := func(s *stream) *groupPart {
		i := slices.IndexFunc(parts, func(p *groupPart) bool { return p.capture == s.capture && (s.capture == nil || p.device == s.device) })
		if i < 0 {
			i = len(parts)
			parts = append(parts, &groupPart{capture: s.capture, device: s.device, request: wire.Enqueue{MayBlock: request.MayBlock}})
		}
		return parts[i]
	}
	for _, requested := range request.Calls {
		s, _ := c.objects[requested.Stream].(*stream) // it has been checked
		part := partOf(s)
		part.streams = withNew(part.streams, []*stream{s})
		part.request.Calls = append(part.request.Calls, requested)
	}
	for _, next := range calls {
		part := partOf(next.stream)
		part.calls = append(part.calls, next)
	}
	return parts, nil
}

// checkAllOrNone has NCCL's two rules for a group: one rank's streams are all in one capture or in none, and so are, in any captures,
// the ranks that one process has of a communicator.
func (c *client) checkAllOrNone(calls []*call) error {
	firstOfMember, firstOfComm := map[*member]*call{}, map[*comm]*call{}
	for _, next := range calls {
		m := next.member
		if m == nil {
			continue
		}
		c.subject = m.device
		if first := firstOfMember[m]; first != nil && first.stream.capture != next.stream.capture {
			return c.refusal(mixedGroup, action{call: next}, "its stream and that of the group's %s are not in the same capture", first)
		}
		if first := firstOfComm[m.comm]; first != nil && (first.stream.capture == nil) != (next.stream.capture == nil) {
			return c.refusal(mixedGroup, action{call: next}, "only one of it and the group's %s, of %s, is captured", first, first.member.name())
		}
		firstOfMember[m], firstOfComm[m.comm] = next, next
	}
	return nil
}

func (c *client) recordPart(part *groupPart, isInProgress bool) {
	if len(part.calls) == 0 {
		return
	}
	work := captured{request: part.request, site: part.calls[0].site}
	kind := wire.NodeCopy
	for _, next := range part.calls {
		if next.member != nil {
			kind = wire.NodeKernel
			reportForbiddenCapture(next)
			work.numbers = append(work.numbers, c.captures.count(next))
			work.members = withNew(work.members, []*member{next.member})
			work.registrations = withNew(work.registrations, next.registrations())
		}
	}
	appendNode(part.streams, kind, work)
	if isInProgress && kind == wire.NodeKernel {
		part.capture.inProgress = append(part.capture.inProgress, part.calls...)
	}
}

// seeCapturedLaunch notes a poll of the communicator. NCCL launches a whole group before any of its communicators says so.
func (c *client) seeCapturedLaunch(commHandle uint64) {
	polled := map[int]bool{}
	for _, capturing := range c.captures.active {
		for _, pending := range capturing.inProgress {
			polled[pending.launch] = polled[pending.launch] || pending.Comm.Handle == commHandle
		}
	}
	for _, capturing := range c.captures.active {
		capturing.inProgress = slices.DeleteFunc(capturing.inProgress, func(pending *call) bool { return polled[pending.launch] })
	}
}

// checkLaunched returns a finding if NCCL may have yet to put a call on one of the capture's streams.
func (capturing *capture) checkLaunched(act action) error {
	c := capturing.origin.device.client
	for _, pending := range capturing.inProgress {
		if slices.Contains(c.members, pending.member) && pending.member.failure() == nil {
			return c.misuse(launchInProgress, act, "%s may not be captured yet, since its launch returned ncclInProgress: %s", pending, pollAdvice)
		}
	}
	for _, m := range c.members {
		for _, held := range m.extras.held {
			if held.stream.capture == capturing {
				return c.misuse(groupStillOpen, act, "%s is not captured until ncclGroupEnd", held.call)
			}
		}
	}
	return nil
}

// count returns the number of a call that is being captured, from 1, within its channel.
func (state *captures) count(next *call) int {
	key := capturedChannel{kind: ccl.AllReduce} // which stands for every collective
	if next.Kind.HasPeer() {
		key = capturedChannel{kind: next.Kind, peer: next.Peer, isOneSided: next.oneSided != nil}
	}
	if state.counts == nil {
		state.counts = map[*member]map[capturedChannel]int{}
	}
	if state.counts[next.member] == nil {
		state.counts[next.member] = map[capturedChannel]int{}
	}
	state.counts[next.member][key]++
	return state.counts[next.member][key]
}
