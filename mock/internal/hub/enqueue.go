package hub

import (
	"errors"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
)

// call is one rank's part in a collective, a transfer or a split, or a copy.
type call struct {
	Call
	member *member
	stream *stream
	task   *task
	// position is the task's number in the stream.
	position int
	// send and recv are exactly the bytes that the call uses.
	send, recv []byte
	// owners keep them mapped.
	owners []*allocation
	// fill is set for a copy with no source, which sets every byte to Root.
	fill bool
	// onHost names a call that is matched like a collective but is in no stream, and child is set if that is a split.
	onHost string
	child  *member
	// launch numbers its group, and mayBlock says that NCCL may hold the caller up until the other ranks launch theirs.
	launch   int
	mayBlock bool
	// match is nil for a copy, and once the call is over.
	match  *match
	over   bool
	failed bool
}

func (c *call) String() string { return c.describe().Text + at(c.Site) }

func (c *call) describe() trace.Call {
	switch {
	case c.onHost != "":
		return trace.Call{Text: c.onHost + "()", Site: c.Site, Terms: []trace.Term{{Name: "call", Value: c.onHost}}}
	case c.fill:
		return trace.Call{Text: fillText(c.Count), Site: c.Site}
	default:
		return trace.Describe(c.Call.Call, c.Site)
	}
}

// settled reports whether the host knows that the call no longer touches memory.
func (c *call) settled() bool { return c.failed || c.position <= c.stream.synced }

func (c *call) start() {
	switch {
	case c.over:
	case c.match != nil:
		c.match.started++
		c.match.tryToRun()
	case c.fill:
		fill(c.recv, byte(c.Root))
		c.finish(nil)
	default:
		copy(c.recv, c.send)
		c.finish(nil)
	}
}

func (c *call) finish(err error) {
	if c.onHost == "" {
		c.record(err)
	}
	c.over, c.failed, c.match, c.send, c.recv, c.owners = true, err != nil, nil, nil, nil, nil
	if c.child != nil {
		c.child.err = err
	}
	if c.onHost != "" {
		c.member.comm.hub.step(c.task)
		return
	}
	if c.stream.err == nil {
		c.stream.err = err
	}
	c.stream.seat.client.hub.step(c.task)
}

// access is one buffer of a call that has been checked but not yet issued.
type access struct {
	allocation *allocation
	use
}

// enqueue issues a group of calls: all of them, or none if any is wrong.
func (c *client) enqueue(requested []Call, mayBlock bool) error {
	calls := make([]*call, 0, len(requested))
	var accesses []access
	for _, r := range requested {
		next := &call{Call: r, fill: r.Kind == kindFill, launch: c.hub.beats, mayBlock: mayBlock}
		c.subject = nil
		if next.fill {
			next.Kind, next.Send = ccl.Copy, ccl.Buffer{Size: r.Count}
		}
		var err error
		if accesses, err = c.admitCall(next, accesses); err != nil {
			return err
		}
		if !r.IsEmpty() {
			calls = append(calls, next)
		}
	}
	if len(calls) > 1 {
		if err := overlapInGroup(accesses); err != nil {
			return err
		}
	}
	tasks := launch(calls)
	for _, a := range accesses {
		a.allocation.note(a.use)
	}
	mayCloseCycle := false
	for _, next := range calls {
		if next.member != nil {
			next.member.lastCall = next
			mayCloseCycle = next.member.comm.join(next) && len(next.task.before) > 0 || mayCloseCycle
		}
	}
	for _, t := range tasks {
		c.hub.submit(t)
		if mayCloseCycle {
			c.hub.breakDeadlock(t)
		}
	}
	return nil
}

// launch makes one task of a group's calls on each GPU. The streams that it spans wait for each other.
func launch(calls []*call) []*task {
	var tasks []*task
	bySeat := map[*seat]*task{}
	for _, c := range calls {
		where := c.stream.seat
		if c.task = bySeat[where]; c.task == nil {
			c.task = newTask()
			bySeat[where], tasks = c.task, append(tasks, c.task)
		}
		if c.member != nil {
			c.task.follow(where.lastLaunch)
			where.lastLaunch = c.task
		}
		c.stream.push(c.task)
		c.position = c.stream.issued
		c.task.calls = append(c.task.calls, c)
		c.task.pending++
	}
	for _, t := range tasks {
		first := t.calls[0].stream
		for _, c := range t.calls {
			if c.stream != first {
				first.runAfter(c.stream.now())
			}
		}
		for _, c := range t.calls {
			if c.stream != first {
				c.stream.runAfter(first.now())
			}
		}
	}
	return tasks
}

// admitCall resolves the call's handles, checks it, and adds its buffers to accesses.
func (c *client) admitCall(next *call, accesses []access) ([]access, error) {
	what := &next.Call.Call
	var err error
	if next.Kind != ccl.Copy {
		if next.member, err = c.readyMember(next.Comm.Handle, what, next.Site); err != nil {
			return nil, err
		}
		if next.member.finalized {
			return nil, c.misuse(ccl.ErrInvalidArgument, what.String(), next.Site, "the communicator has been finalized")
		}
		next.Comm.Rank, next.Comm.Size = next.member.rank, len(next.member.comm.members)
	}
	if next.stream, err = find[*stream](c, next.Stream.Handle, "stream", what, next.Site); err != nil {
		return nil, err
	}
	if m := next.member; m != nil && m.seat != next.stream.seat {
		return nil, c.misuse(ccl.ErrInvalidArgument, what.String(), next.Site,
			"the stream is on %s and the communicator on %s", next.stream.seat.location, m.seat.location)
	}
	if err := next.Validate(); err != nil {
		return nil, c.blame(ccl.Errorf(ccl.ErrInvalidArgument, "%s%s: %w", c.name(), at(next.Site), err))
	}
	sendSize, recvSize := next.Bytes()
	if next.fill {
		sendSize = 0
	}
	var sendErr, recvErr error
	next.send, accesses, sendErr = c.admitBuffer(next, next.Send, span{0, sendSize, false}, "send buffer", accesses)
	next.recv, accesses, recvErr = c.admitBuffer(next, next.Recv, span{0, recvSize, true}, "recv buffer", accesses)
	return accesses, errors.Join(sendErr, recvErr)
}

func (c *client) admitBuffer(next *call, buffer ccl.Buffer, used span, noun string, accesses []access) ([]byte, []access, error) {
	if used.end == 0 {
		return nil, accesses, nil
	}
	what := &next.Call.Call
	a, err := c.locate(buffer, noun, what, next.Site)
	if err != nil {
		return nil, nil, err
	}
	if m := next.member; m != nil && a.gpu.location != ccl.Host && a.gpu.location != m.seat.location {
		return nil, nil, c.misuse(ccl.ErrInvalidArgument, what.String(), next.Site,
			"the %s is on %s and the communicator on %s", noun, a.gpu.location, m.seat.location)
	}
	used.start, used.end = buffer.Offset, buffer.Offset+used.end
	if u := a.conflict(used, next.stream); u != nil {
		return nil, nil, c.misuse(ccl.ErrMisuse, what.String(), next.Site, "%s its %s on another stream, which has not been synced", u, noun)
	}
	next.owners = append(next.owners, a)
	return a.data[used.start:used.end], append(accesses, access{a, use{used, next}}), nil
}
