package hub

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/proc"
)

// thread is one of a C program's that has made a request. A Go client's requests all count as thread 0's.
type thread struct {
	proc.Thread
	client  *client
	waiting *wait
	// joined are the seats for which it has joined a communicator. Only a hub with a history notes them.
	joined map[*seat]bool
	// These serve a seeded [order]. A thread is in the hub from its request until the reply is sent.
	inHub             bool
	turns, earlyTurns int
}

func (c *client) thread(id int64) *thread {
	if c.threads[id] == nil {
		c.threads[id] = &thread{Thread: proc.Thread{PID: c.pid, ID: int(id)}, client: c, joined: map[*seat]bool{}}
	}
	return c.threads[id]
}

// Pulse is a glimpse of what a hub's clients are doing.
type Pulse struct {
	// Beats rises with every request, reply and exit.
	Beats int
	// Processes are those that are connected, and Waiting their threads that only another's call can release.
	// The harness's own ranks are not among the processes, since it watches over those itself.
	Processes []int
	Waiting   []proc.Thread
}

// Pulse looks at the clients now.
func (h *Hub) Pulse() Pulse {
	h.mu.Lock()
	defer h.mu.Unlock()
	pulse := Pulse{Beats: h.beats}
	for _, c := range h.clients {
		if !c.supervised {
			pulse.Processes = append(pulse.Processes, c.pid)
		}
	}
	for _, t := range h.waitingThreads() {
		pulse.Waiting = append(pulse.Waiting, t.Thread)
	}
	return pulse
}

// waitingThreads finds none while a seed has something yet to choose.
func (h *Hub) waitingThreads() []*thread {
	var waiting []*thread
	for _, c := range h.clients {
		for _, t := range c.threads {
			if t.waiting != nil && (h.order == nil || len(h.order.turns) == 0) {
				waiting = append(waiting, t)
			}
		}
	}
	return waiting
}

// BreakStall fails one wait as a deadlock, unless anything has happened since the pulse.
// The caller has seen that no thread of the program can make another call.
func (h *Hub) BreakStall(since Pulse) {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer h.advance()
	if h.beats != since.Beats || h.settleDisputes() {
		return
	}
	// The lowest rank speaks, so that the message does not depend on timing.
	waiting, standing := h.waitingThreads(), map[*client]int{}
	for _, t := range waiting {
		standing[t.client] = t.client.standing()
	}
	slices.SortFunc(waiting, func(a, b *thread) int {
		return cmp.Or(cmp.Compare(standing[a.client], standing[b.client]), cmp.Compare(a.ID, b.ID))
	})
	for _, t := range waiting {
		w := t.waiting
		if stuck := w.explain(); stuck.comm != nil {
			if w.forming != nil {
				stuck.why += " (a thread that joins as several ranks must do so between ncclGroupStart and ncclGroupEnd)"
			}
			stuck.fail(ccl.ErrDeadlock, fmt.Sprintf("deadlock: every thread of the program is blocked, and a %s%s cannot end", w.what, at(w.site)))
			return
		}
	}
}

// checkGrouped fails a match that one thread has joined for two ranks in separate launches, the first of which NCCL may hold up for the second.
// In a process where several threads make calls that proves nothing: had the first been held up, a pool would have used another thread.
func (m *match) checkGrouped(second *call) {
	first, c := m.first, second.member.seat.client
	if !first.mayBlock || first.member.seat.client != c || first.member == second.member || first.launch == second.launch || len(c.threads) > 1 {
		return
	}
	a, b := first.member, second.member
	m.fail(finding.By(ccl.Errorf(ccl.ErrDeadlock,
		"deadlock: one thread drives %s and NCCL may block it in the first call, so both must be between ncclGroupStart and ncclGroupEnd\n  %s  %s\n  %s  %s",
		formatRanks(a.label, b.label), a.name(), first, b.name(), second), a.label, b.label))
}

// Abandon records, of each process that is still connected, what it has done wrong by being so.
func (h *Hub) Abandon(mistake string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range h.clients {
		if !c.supervised {
			_ = h.found(c.blame(ccl.Errorf(ccl.ErrMisuse, "%s %s", c.name(), mistake)))
		}
	}
}
