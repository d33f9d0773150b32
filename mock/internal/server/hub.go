// Package server runs the mock's model as a hub: it gives the model its connections, its memory and its clock.
//
// One lock guards the model. Whichever goroutine has an input takes a step under it, and then, with the lock released, writes
// that step's replies and runs its work. The package knows no kind of request, so a new one needs no change here.
package server

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/allcheck/allcheck/internal/awake"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/mock/internal/model"
	"github.com/allcheck/allcheck/mock/internal/schedule"
)

// longestNap is the longest that the hub's clock may go unread.
var longestNap = timing.Default().Awake.Look

// Hub is the one server of a mock machine. Goroutines reach it by [Hub.Connect], and processes by [Hub.Serve].
// It is safe for concurrent use.
type Hub struct {
	timing   timing.Hub
	isSeeded bool
	memory   memoryPool
	// uncheckedBytes have been allocated since the process's limits were last checked.
	uncheckedBytes atomic.Int64
	// turnOffered wakes the goroutine that takes a seed's turns.
	turnOffered chan struct{}

	mu    sync.Mutex
	model *model.Model
	// idle is signalled when the model has no work or transfer in flight.
	idle      sync.Cond
	endpoints map[model.ConnectionID]endpoint
	lastID    model.ConnectionID
	// clock leaves out the time for which this process was stopped or starved, when no rank could be served.
	// It is nil until the hub serves other processes: goroutines stop with the hub, and time their own waits.
	clock *awake.Clock
	// timer steps the model at wakeAt, unless that is zero. It also keeps the clock running, which needs a reading after each nap.
	timer  *time.Timer
	wakeAt time.Time
	// sockets counts the connections from other processes.
	sockets  int
	shortage Shortage
	// unshared is why a buffer that was to be shared last could not be.
	unshared error
}

// endpoint is the hub's end of a connection.
type endpoint interface {
	// deliver is called under the hub's lock, and must not block. It reports whether a flush is due.
	deliver(model.Reply) (needsFlush bool)
	// flush is called outside the lock, by any goroutine.
	flush()
}

// New returns a hub with no clients. The config's MismatchGrace is taken from the timing.
func New(config model.Config, times timing.Hub) *Hub {
	config.MismatchGrace = times.MismatchGrace
	h := &Hub{
		timing:      times,
		isSeeded:    config.Seed != nil,
		turnOffered: make(chan struct{}, 1),
		model:       model.New(config),
		endpoints:   map[model.ConnectionID]endpoint{},
	}
	h.idle.L = &h.mu
	return h
}

// Findings is [model.Model.Findings].
func (h *Hub) Findings() []error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.model.Findings()
}

// Clients is [model.Model.Clients].
func (h *Hub) Clients() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.model.Clients()
}

// History is [model.Model.History].
func (h *Hub) History() (spans []schedule.Span, dropped int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.model.History()
}

// Pulse is [model.Model.Pulse].
func (h *Hub) Pulse() model.Pulse {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.model.Pulse()
}

// BreakStall is a step with [model.Stalled].
func (h *Hub) BreakStall(since model.Pulse) { h.step(model.Stalled{Since: since}) }

// Knot is [model.Model.Knot].
func (h *Hub) Knot(pids []int) []int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.model.Knot(pids)
}

// BreakKnot is a step with [model.Blocked].
func (h *Hub) BreakKnot(pids []int, since model.Pulse) {
	h.step(model.Blocked{Processes: pids, Since: since})
}

// Abandon is a step with [model.Abandoned].
func (h *Hub) Abandon(mistake string) { h.step(model.Abandoned{Mistake: mistake}) }

// NoteComputing is a step with [model.Computing].
func (h *Hub) NoteComputing() { h.step(model.Computing{}) }

// open starts a connection from the process, whose replies go to the endpoint.
func (h *Hub) open(end endpoint, pid int) model.ConnectionID {
	h.mu.Lock()
	h.lastID++
	id := h.lastID
	h.endpoints[id] = end
	h.mu.Unlock()
	h.step(model.Connected{Connection: id, PID: pid})
	return id
}

// disconnect ends a connection. Its endpoint gets no more replies, but may still be flushed.
func (h *Hub) disconnect(id model.ConnectionID) {
	h.step(model.Disconnected{Connection: id})
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.endpoints, id)
}

// turn is what a step says of a seeded order.
type turn struct{ taken, resumedThread bool }

// step gives the model the input, and carries out all that follows: it returns when the work, and the work that follows that, is done.
func (h *Hub) step(input model.Input) turn {
	work, result := h.stepOnce(input, make([]*model.Work, 0, 4))
	for len(work) > 0 {
		next := work[0]
		next.Run(allocator{hub: h})
		work, _ = h.stepOnce(model.WorkDone{Work: next}, work[1:])
	}
	return result
}

// stepOnce takes one step, sends its replies, and appends its work to the list.
func (h *Hub) stepOnce(input model.Input, work []*model.Work) ([]*model.Work, turn) {
	work, unflushed, result := h.stepUnderLock(input, work, make([]endpoint, 0, 8))
	for _, end := range unflushed {
		end.flush()
	}
	return work, result
}

// stepUnderLock takes the step, and appends its work and the endpoints that need a flush to the lists.
// If the model panics it still gives the lock up, so that the panic ends the process and does not hang it.
func (h *Hub) stepUnderLock(input model.Input, work []*model.Work, unflushed []endpoint) ([]*model.Work, []endpoint, turn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := h.now()
	output := h.model.Step(now, input)
	for _, reply := range output.Replies {
		if end := h.endpoints[reply.Connection]; end.deliver(reply) {
			unflushed = append(unflushed, end)
		}
	}
	for _, report := range output.Shortages {
		h.noteReportedShortage(report)
	}
	work = append(work, output.Work...)
	result := turn{taken: output.TookTurn, resumedThread: output.ResumedThread}
	h.wakeBy(now, output.WakeAt)
	if output.OfferedTurn {
		h.signalTurn()
	}
	if !h.model.Busy() {
		h.idle.Broadcast()
	}
	return work, unflushed, result
}

// now returns the model's time. It needs the lock.
func (h *Hub) now() time.Time {
	if h.clock == nil {
		return time.Now()
	}
	return h.clock.Now()
}

// wakeBy sees that the timer fires no later than the deadline, unless that is zero. It needs the lock.
// A timer that is no longer needed is left to fire: most waits end in time, and the next then finds it set.
//
// While there is a deadline, or another process whose waits the clock may come to time, the timer fires at least once in each nap.
func (h *Hub) wakeBy(now, deadline time.Time) {
	if deadline.IsZero() && h.sockets == 0 {
		return
	}
	if afterNap := now.Add(longestNap); deadline.IsZero() || deadline.After(afterNap) {
		deadline = afterNap
	}
	if !h.wakeAt.IsZero() && !deadline.Before(h.wakeAt) {
		return
	}
	h.wakeAt = deadline
	if h.timer == nil {
		h.timer = time.AfterFunc(deadline.Sub(now), h.wake)
	} else {
		h.timer.Reset(deadline.Sub(now))
	}
}

// countSocket adds to the count of connections from other processes.
func (h *Hub) countSocket(change int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sockets += change
}

func (h *Hub) wake() {
	h.mu.Lock()
	h.wakeAt = time.Time{}
	h.mu.Unlock()
	h.step(model.TimerFired{})
}

// awaitIdle returns when no work or transfer is in flight.
func (h *Hub) awaitIdle() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for h.model.Busy() {
		h.idle.Wait()
	}
}
