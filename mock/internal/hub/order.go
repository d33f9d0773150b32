package hub

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/mock/internal/procs"
)

// order lets one thing happen at a time, as a seed chooses: a request is heard, a reply is
// sent, or a stream starts its next task. It chooses only when the program has come to rest,
// and by the candidates' identities rather than their arrival, so that timing plays no part.
type order struct {
	hub  *Hub
	seed uint64
	// arrived wakes the chooser.
	arrived chan struct{}
	// These are under the hub's lock.
	turns   []*turn
	stopped bool
}

type turn struct {
	// Either thread or seat is set. The count numbers the turns of that one.
	thread *thread
	seat   *seat
	count  int
	// isReply lets the thread go on with the program.
	isReply bool
	// urgent is a step of joining a communicator. All ranks then leave it together, however they were started.
	urgent bool
	passed int
	take   func()
}

const (
	// maxPassed keeps a thread that polls from starving an unlucky turn.
	maxPassed = 256
	// Threads that go to sleep outside the hub give no sign, so they are looked at this often.
	lookEvery = 500 * time.Microsecond
	// restLimit bounds the wait for threads that get no CPU time.
	restLimit = 5 * time.Second
)

// Reorder has the seed choose the order in which the threads and streams of C programs advance. Call it before [Hub.Serve].
func (h *Hub) Reorder(seed uint64) {
	h.order = &order{hub: h, seed: seed, arrived: make(chan struct{}, 1)}
}

// isOrdered exempts the harness's own ranks, whose specs have a seed of their own.
func (c *client) isOrdered() bool { return c != nil && c.hub.order != nil && !c.supervised }

// offer needs the hub's lock, and reports whether the turn will be taken.
func (o *order) offer(t *turn) bool {
	if o.stopped {
		return false
	}
	o.turns = append(o.turns, t)
	select {
	case o.arrived <- struct{}{}:
	default:
	}
	return true
}

// turn counts from the thread's first communicator, since what comes before that depends on the launcher.
func (t *thread) turn(urgent bool, take func()) *turn {
	next := &turn{thread: t, urgent: urgent, take: take}
	switch {
	case urgent:
	case len(t.client.ranks()) == 0:
		t.earlyTurns--
		next.count = t.earlyTurns
	default:
		t.turns++
		next.count = t.turns
	}
	return next
}

// inTurn hears a request when its turn comes.
func (s *session) inTurn(r Request, hear func()) {
	h, heard := s.hub, make(chan struct{})
	h.mu.Lock()
	t := s.client.thread(r.Thread)
	t.inHub = true
	offered := h.order.offer(t.turn(r.Op == OpConnect || r.Op == OpAwaitComm, func() {
		defer close(heard)
		hear()
	}))
	h.mu.Unlock()
	if offered {
		<-heard
	} else {
		hear()
	}
}

// replyInTurn needs the hub's lock.
func (s *session) replyInTurn(send func()) {
	t := s.thread.turn(s.request.Op == OpConnect, send)
	if t.isReply = true; !s.hub.order.offer(t) {
		send()
	}
}

// holdBack reports whether the task must wait for its turn.
func (h *Hub) holdBack(t *task) bool {
	if h.order == nil || len(t.calls) == 0 || t.calls[0].stream == nil || !t.calls[0].stream.seat.client.isOrdered() {
		return false
	}
	where := t.calls[0].stream.seat
	where.turns++
	t.held = h.order.offer(&turn{seat: where, count: where.turns, take: func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.start(t)
		h.advance()
	}})
	return t.held
}

func (o *order) run(ctx context.Context) {
	var calm procs.Calm
	for atRest := false; ctx.Err() == nil; {
		if !atRest {
			o.awaitRest(ctx, &calm)
		}
		next := o.choose()
		if atRest = next != nil && !next.isReply; next == nil {
			select {
			case <-o.arrived:
			case <-ctx.Done():
			}
			continue
		}
		if next.take(); next.isReply {
			calm.Disturb()
			o.pause()
		}
	}
	o.hub.mu.Lock()
	left := o.turns
	o.turns, o.stopped = nil, true
	o.hub.mu.Unlock()
	for _, t := range left {
		t.take()
	}
}

func (o *order) pause() {
	select {
	case <-o.arrived:
	case <-time.After(lookEvery):
	}
}

func (o *order) awaitRest(ctx context.Context, calm *procs.Calm) {
	for start := time.Now(); ctx.Err() == nil && time.Since(start) < restLimit; o.pause() {
		var pids []int
		inHub := map[proc.Thread]bool{}
		o.hub.mu.Lock()
		for _, c := range o.hub.clients {
			if c.isOrdered() {
				pids = append(pids, c.pid)
			}
			for _, t := range c.threads {
				inHub[t.Thread] = t.inHub
			}
		}
		o.hub.mu.Unlock()
		if calm.Reached(pids, inHub) {
			return
		}
	}
}

// choose removes the turn whose draw is highest. A turn keeps its draw, so some wait for many others.
func (o *order) choose() *turn {
	o.hub.mu.Lock()
	defer o.hub.mu.Unlock()
	select {
	case <-o.arrived:
	default:
	}
	var best *turn
	var highest []uint64
	for _, t := range o.turns {
		t.passed++
		if draw := o.draw(t); slices.Compare(draw, highest) > 0 {
			best, highest = t, draw
		}
	}
	o.turns = slices.DeleteFunc(o.turns, func(t *turn) bool { return t == best })
	if best != nil && best.isReply {
		best.thread.inHub = false
	}
	return best
}

// draw names a thread by its rank and its place among its process's threads, whose ids rise as they are made.
func (o *order) draw(t *turn) []uint64 {
	var c *client
	var rank, place int
	if t.seat != nil {
		c, rank, place = t.seat.client, t.seat.rank, -1-int(t.seat.location)
	} else {
		c = t.thread.client
		rank, place = c.standing(), countIf(c.threads, func(other *thread) bool { return other.ID < t.thread.ID })
	}
	first := uint64(0)
	if t.urgent || t.passed > maxPassed {
		first = 1
	}
	who := rand.NewPCG(o.seed, uint64(rank)<<32^uint64(uint32(place))).Uint64()
	return []uint64{first, rand.NewPCG(who, uint64(t.count)).Uint64(), uint64(c.pid)}
}

// standing is the client's lowest rank, or else a negative number that follows the order of the processes.
func (c *client) standing() int {
	if ranks := c.ranks(); len(ranks) > 0 {
		return slices.Min(ranks)
	}
	return -1 - countIf(c.hub.clients, func(other *client) bool { return other.pid < c.pid })
}

func countIf[V any](values map[int64]V, holds func(V) bool) (n int) {
	for _, value := range values {
		if holds(value) {
			n++
		}
	}
	return n
}
