package model

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// A host function is the one entry of a stream that runs the program's code, and so may never end though no rank is missing.

// idleHostThreads returns those that wait for a stream to reach a host call. As with [Model.waitingThreads], there is none
// while there is work to do, or a turn to take.
func (m *Model) idleHostThreads() []Thread {
	if m.Busy() || m.order != nil && m.order.Len() > 0 {
		return nil
	}
	var idle []Thread
	for _, c := range m.sortedClients() {
		if t := &c.captures.host; t.idle != nil {
			idle = append(idle, t.thread.inKernel())
		}
	}
	return idle
}

// failBlockedHostCall is for a program whose threads are all blocked. It fails a running host function that one of them waits for,
// and reports whether there was one.
func (m *Model) failBlockedHostCall() bool {
	for _, c := range m.sortedClients() {
		h := c.captures.host.running
		if h == nil || h.call == nil {
			continue
		}
		for _, t := range m.waitingThreads() {
			if w := t.waiting; w.operation.dependsOn(h.call.operation, false) {
				h.fail(ccl.Errorf(ccl.ErrDeadlock, "deadlock: every thread of the program is blocked, and a %s cannot end", w.action), "deadlock in ")
				return true
			}
		}
	}
	return false
}

// watchRunning fails the running function once it has kept another rank waiting for the whole timeout. Its own rank may wait for any time.
func (t *hostThread) watchRunning() {
	c := t.thread.client
	m, h := c.model, t.running
	if m.config.Timeout == 0 || c.supervised || h.call == nil {
		return
	}
	t.timer = m.after(m.config.Timeout, func() {
		for _, waiter := range m.waitingThreads() {
			w := waiter.waiting
			hasWaitedLong := m.now.Sub(w.connection.began) >= m.config.Timeout
			if hasWaitedLong && h.call != nil && w.operation.dependsOn(h.call.operation, true) {
				h.fail(ccl.Errorf(wire.ErrHang, "a %s waited for %s", w.action, m.config.Timeout), "timeout in ")
			}
		}
		t.watchRunning()
	})
}

// fail ends the function's call with a finding that opens with the headline, though the function itself may go on.
func (h *hostCall) fail(headline error, titleStart string) {
	c := h.call.client()
	ranks := c.ranksOf([]*deviceContext{h.call.stream.device})
	err := ccl.Errorf(headline, "%s: the %s of %s has not returned", headline.Error(), h.call.brief(), finding.Name(ranks))
	h.finish(c.record(finding.By(err, ranks...).Titled(titleStart + h.call.brief())))
}

// dependsOn reports whether the operation waits for the other. With throughPeer, only a wait by way of another rank's call counts.
func (op *operation) dependsOn(other *operation, throughPeer bool) bool {
	type visit struct {
		op     *operation
		counts bool
	}
	seen := map[visit]bool{}
	for todo := []visit{{op: op, counts: !throughPeer}}; len(todo) > 0; {
		next := todo[0]
		todo = todo[1:]
		if seen[next] {
			continue
		}
		seen[next] = true
		if next.op == other && next.counts {
			return true
		}
		for _, earlier := range next.op.before {
			todo = append(todo, visit{op: earlier, counts: next.counts})
		}
		for _, peer := range next.op.peers() {
			todo = append(todo, visit{op: peer, counts: true})
		}
	}
	return false
}

// peers returns the other operations that have a call in one of the matches of this one, if it has started.
func (op *operation) peers() []*operation {
	var peers []*operation
	for _, c := range op.calls {
		if c.match == nil || !op.started {
			continue
		}
		for _, other := range c.match.calls {
			if other != nil && other.operation != op && !slices.Contains(peers, other.operation) {
				peers = append(peers, other.operation)
			}
		}
	}
	return peers
}
