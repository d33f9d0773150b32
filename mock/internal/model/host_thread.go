package model

import (
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// hostThread is the thread that a drop-in library starts for host calls. It makes them one at a time, as CUDA's may.
type hostThread struct {
	// thread is nil until it first asks for a call.
	thread *thread
	// expected counts the calls that it has yet to be given. Those in due have nothing more to wait for.
	expected int
	due      []*hostCall
	// running is the call that it was given last, until it asks for the next. timer looks at one that takes long.
	running *hostCall
	timer   *timer
	// idle is the connection on which it waits for a call, or nil.
	idle     *connection
	hasEnded bool
}

// hostCall is a [task] for the host thread, or the destructor of a user object.
type hostCall struct {
	wire.HostCall
	site string
	// call is nil for a destructor, and once the call is over. before is what its stream does before it.
	call   *call
	before point
}

func (h *hostCall) name() string {
	if h.Kind == wire.HostCopy {
		return "copy with pageable memory"
	}
	return "host function"
}

func (h *hostCall) start(c *call) { c.client().captures.host.add(h) }

func (h *hostCall) finish(err error) {
	if c := h.call; c != nil {
		h.call = nil
		c.finish(err)
	}
}

var badHostMemory = mistake{kind: ccl.ErrMisuse, title: "bad host pointer in"}

// failCopy ends a copy that the library could not make with a finding.
func (h *hostCall) failCopy(fault wire.CopyFault) {
	c := h.call.client()
	c.subject = h.call.stream.device
	side, access := "source", "readable"
	if fault == wire.FaultInTarget {
		side, access = "destination", "writable"
	}
	h.finish(c.record(c.misuse(badHostMemory, action{call: h.call}, "its %s of %d bytes is not all %s memory", side, h.Size, access)))
}

func (c *client) enqueueHostCall(request wire.EnqueueHostCall, site string) error {
	h := &hostCall{HostCall: request.Call, site: site}
	next := &call{task: h, site: site}
	var err error
	next.stream, err = find[*stream](c, request.Stream, "stream", action{call: next})
	if err != nil {
		return err
	}
	switch {
	case request.Memory.Buffer == 0:
	case request.Writes:
		next.recv, err = c.checkOperand(next, request.Memory, request.Memory.Size, writing, "destination")
	default:
		next.send, err = c.checkOperand(next, request.Memory, request.Memory.Size, reading, "source")
	}
	if err != nil {
		return err
	}
	if err := c.checkRaces([]*call{next}); err != nil {
		return err
	}
	c.captures.host.expected++
	c.model.issue([]*call{next})
	h.call = next
	h.before = point{stream: next.stream, position: next.position - 1, after: next.stream.after}
	return nil
}

// add takes an expected call that has nothing more to wait for.
func (t *hostThread) add(h *hostCall) {
	if t.hasEnded {
		h.finish(nil)
		return
	}
	t.due = append(t.due, h)
	if conn := t.idle; conn != nil {
		t.idle = nil
		conn.answer(t.giveNext())
	}
}

func (conn *connection) nextHostCall(request wire.NextHostCall) Reply {
	t := &conn.client.captures.host
	if t.idle != nil {
		return replyWith(fmt.Errorf("%w: another request waits for a host call", wire.ErrBadRequest))
	}
	t.thread = conn.thread
	if h := t.running; h != nil && h.call != nil && request.Fault != wire.FaultNone {
		h.failCopy(request.Fault)
	}
	t.finishRunning()
	switch {
	case len(t.due) > 0:
		return t.giveNext()
	case t.expected == 0 || t.hasEnded:
		return Reply{}
	default:
		t.idle = conn
		return replyLater
	}
}

// giveNext returns the reply that starts the first due call. As in CUDA, the start of a function is a sync of all that is before it.
func (t *hostThread) giveNext() Reply {
	h := t.due[0]
	t.due = dropFirst(t.due)
	t.expected--
	t.running = h
	result := wire.Result{HostCall: h.HostCall}
	if h.call != nil && h.Kind != wire.HostCopy {
		h.before.markSynced()
		result.Number = int64(wire.StatusOf(h.call.stream.err))
		t.watchRunning()
	}
	return resultReply(result)
}

func (t *hostThread) finishRunning() {
	h := t.running
	if h == nil {
		return
	}
	t.running = nil
	t.thread.client.model.stopTimer(t.timer)
	h.finish(nil)
}

// end finishes the calls of a client that is going, and has any later one finish as it starts.
func (t *hostThread) end() {
	t.hasEnded = true
	t.idle = nil
	t.finishRunning()
	for _, h := range t.due {
		h.finish(nil)
	}
	t.due = nil
}

// reserve keeps the thread asking for calls until the function that it returns has been called.
func (t *hostThread) reserve() (release func()) {
	t.expected++
	return func() {
		t.expected--
		if conn := t.idle; conn != nil && t.expected == 0 {
			t.idle = nil
			conn.answer(Reply{})
		}
	}
}

// wakingHost returns the reply, with word of any host call that is to come.
func (c *client) wakingHost(reply Reply) Reply {
	reply.Result.WakesHost = c.captures.host.expected > 0
	return reply
}

// programThreads counts the threads that have made a request, other than the library's own.
func (c *client) programThreads() int {
	if c.captures.host.thread != nil {
		return len(c.threads) - 1
	}
	return len(c.threads)
}
