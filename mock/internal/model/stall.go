package model

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// A deadlock that passes through a program's own locks or barriers has no cycle that the
// model can see. Whoever watches the program's threads finds it, with a [Pulse] and then [Stalled].

// Thread is one thread of a process.
type Thread struct{ PID, ID int }

// Pulse is what the clients are doing at one moment.
type Pulse struct {
	// Progress rises with every request, reply and exit, and with each piece of work that is done.
	Progress int
	// Processes are those that are connected. The harness's own ranks are not among them, since it watches over those itself.
	Processes []int
	// ProgressOf holds, for each of them, the Progress of its own last request, reply or closed connection.
	ProgressOf map[int]int
	// Waiting are the threads that only another's call can release. There is none while there is work to do, or a turn to take.
	Waiting []Thread
	// Idle are the library's own threads that wait in the hub for a host function to run.
	Idle []Thread
}

// Pulse looks at the clients now.
func (m *Model) Pulse() Pulse {
	pulse := Pulse{Progress: m.progress, ProgressOf: map[int]int{}, Idle: m.idleHostThreads()}
	for _, c := range m.sortedClients() {
		if !c.supervised {
			pulse.Processes = append(pulse.Processes, c.pid)
			pulse.ProgressOf[c.pid] = max(pulse.ProgressOf[c.pid], c.progress)
		}
	}
	for _, t := range m.waitingThreads() {
		pulse.Waiting = append(pulse.Waiting, t.inKernel())
	}
	return pulse
}

func (t *thread) inKernel() Thread { return Thread{PID: t.client.pid, ID: t.id} }

// waitingThreads returns them lowest rank first, so that what is made of them does not depend on timing.
func (m *Model) waitingThreads() []*thread {
	if m.Busy() || m.order != nil && m.order.Len() > 0 {
		return nil
	}
	var waiting []*thread
	sortKeys := map[*client]int{}
	for _, c := range m.sortedClients() {
		sortKeys[c] = c.sortKey()
		for _, t := range c.sortedThreads() {
			if t.waiting != nil {
				waiting = append(waiting, t)
			}
		}
	}
	slices.SortStableFunc(waiting, func(a, b *thread) int { return cmp.Compare(sortKeys[a.client], sortKeys[b.client]) })
	return waiting
}

// breakStall fails a cycle of waits, or else the first wait that a rank is missing from, unless anything has happened since the pulse.
func (m *Model) breakStall(since Pulse) {
	if m.progress != since.Progress {
		return
	}
	if m.reportMismatches() || m.breakCycleIn(m.knotAmong(since.Processes)) {
		return
	}
	for _, t := range m.waitingThreads() {
		w := t.waiting
		stuck := w.holdup()
		if stuck.comm == nil {
			continue
		}
		if w.forming != nil && w.forming.parents == nil && w.forming.processGroup() == nil {
			stuck.why += " (a thread that joins as several ranks must do so between ncclGroupStart and ncclGroupEnd)"
		}
		headline := fmt.Sprintf("deadlock: every thread of the program is blocked, and a %s cannot end", w.action)
		stuck.fail(ccl.ErrDeadlock, headline, "deadlock in "+stuck.subject(w))
		return
	}
	if !m.failBlockedHostCall() {
		m.failBlockedAborts()
	}
}
