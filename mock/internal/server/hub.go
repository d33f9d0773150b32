// Package server runs the mock's model as a hub: it gives the model its connections, its memory and its clock.
//
// One lock guards the model. Whichever goroutine has an input takes a step under it, and then, with the lock released, writes
// that step's replies and runs its work. The package knows no kind of request, so a new one needs no change here.
package server

import (
	"sync"
	"time"

	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/mock/internal/model"
	"github.com/allcheck/allcheck/mock/internal/schedule"
)

// Hub is the one server of a mock machine. Goroutines reach it by [Hub.Connect], and processes by [Hub.Serve].
// It is safe for concurrent use.
type Hub struct {
	timing   timing.Hub
	isSeeded bool
	memory   memoryPool
	// turnOffered wakes the goroutine that takes a seed's turns.
	turnOffered chan struct{}

	mu    sync.Mutex
	model *model.Model
	// idle is signalled when the model has no work or transfer in flight.
	idle      sync.Cond
	endpoints map[model.ConnectionID]endpoint
	lastID    model.ConnectionID
	// timer steps the model at wakeAt, unless that is zero.
	timer  *time.Timer
	wakeAt time.Time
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

// Abandon is a step with [model.Abandoned].
func (h *Hub) Abandon(mistake string) { h.step(model.Abandoned{Mistake: mistake}) }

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
		next.Run(&h.memory)
		work, _ = h.stepOnce(model.WorkDone{Work: next}, work[1:])
	}
	return result
}

// stepOnce takes one step, sends its replies, and appends its work to the list.
func (h *Hub) stepOnce(input model.Input, work []*model.Work) ([]*model.Work, turn) {
	unflushed := make([]endpoint, 0, 8)

	h.mu.Lock()
	output := h.model.Step(time.Now(), input)
	for _, reply := range output.Replies {
		if end := h.endpoints[reply.Connection]; end.deliver(reply) {
			unflushed = append(unflushed, end)
		}
	}
	work = append(work, output.Work...)
	result := turn{taken: output.TookTurn, resumedThread: output.ResumedThread}
	h.wakeBy(output.WakeAt)
	if output.OfferedTurn {
		h.signalTurn()
	}
	if !h.model.Busy() {
		h.idle.Broadcast()
	}
	h.mu.Unlock()

	for _, end := range unflushed {
		end.flush()
	}
	return work, result
}

// wakeBy sees that the timer fires no later than the deadline, unless that is zero. It needs the lock.
// A timer that is no longer needed is left to fire: most waits end in time, and the next then finds it set.
func (h *Hub) wakeBy(deadline time.Time) {
	if deadline.IsZero() || !h.wakeAt.IsZero() && !deadline.Before(h.wakeAt) {
		return
	}
	h.wakeAt = deadline
	if h.timer == nil {
		h.timer = time.AfterFunc(time.Until(deadline), h.wake)
	} else {
		h.timer.Reset(time.Until(deadline))
	}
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
