package model

import (
	"github.com/allcheck/allcheck/mock/internal/schedule"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// With a seed, three things do not happen when they can, but are offered as turns: the serving
// of a request, the sending of a reply, and the start of an operation. Each [NextTurn] takes one.

// isOrdered reports whether the client takes turns. The harness's own ranks do not, since their specs have a seed of their own.
func (c *client) isOrdered() bool { return c.model.order != nil && !c.supervised }

func (op *operation) isOrdered() bool {
	device := op.device()
	return device != nil && device.client.isOrdered()
}

func (m *Model) offer(turn schedule.Turn) {
	m.order.Offer(turn)
	m.output.OfferedTurn = true
}

// offerRequest has the inbox served in its turn. The steps of joining a
// communicator are urgent, so that all ranks come out of that together however they were started.
func (conn *connection) offerRequest(envelope wire.Envelope) {
	t := conn.client.threadOf(envelope.Thread)
	t.inHub = true
	isUrgent := is[wire.Connect](envelope.Request) || is[wire.AwaitComm](envelope.Request)
	conn.model.offer(t.newTurn(isUrgent, conn.serveInbox))
}

// offerReply has the reply to the current request sent in its turn, which lets the thread go on with the program.
func (conn *connection) offerReply(reply Reply) {
	m, t := conn.model, conn.thread
	// A transfer that waits for its turn is not under way, and must not keep the caller from taking turns.
	isTransfer := reply.Transfer != nil && reply.Transfer.holder != nil
	if isTransfer {
		m.inFlight--
	}
	m.offer(t.newTurn(is[wire.Connect](conn.current.Request), func() {
		if isTransfer {
			m.inFlight++
		}
		t.inHub = false
		m.output.ResumedThread = true
		conn.send(reply)
	}))
}

func (m *Model) offerOperation(op *operation) {
	device := op.device()
	device.turns++
	op.offered = true
	m.offer(schedule.Turn{Actor: device, Count: device.turns, Take: func() { m.startOperation(op) }})
}

// newTurn counts up from the thread's first communicator, and down before it, since what comes before depends on the launcher.
func (t *thread) newTurn(isUrgent bool, take func()) schedule.Turn {
	turn := schedule.Turn{Actor: t, Urgent: isUrgent, Take: take}
	switch {
	case isUrgent:
	case len(t.client.ranks()) == 0:
		t.earlyTurns--
		turn.Count = t.earlyTurns
	default:
		t.turns++
		turn.Count = t.turns
	}
	return turn
}

// Identity implements [schedule.Actor]. A thread's place is that among its process's threads, whose ids rise as they are made.
func (t *thread) Identity() schedule.Identity {
	identity := schedule.Identity{Rank: t.client.sortKey(), PID: t.client.pid}
	for _, other := range t.client.threads {
		if other.id < t.id {
			identity.Place++
		}
	}
	return identity
}

// Identity implements [schedule.Actor]. A GPU's place is negative, and so never a thread's.
func (d *deviceContext) Identity() schedule.Identity {
	return schedule.Identity{Rank: d.rank, Place: -1 - int(d.location), PID: d.client.pid}
}

func (m *Model) takeTurn() {
	if m.order == nil {
		return
	}
	if turn, ok := m.order.Choose(); ok {
		m.output.TookTurn = true
		turn.Take()
	}
}

func (m *Model) endOrder() {
	order := m.order
	m.order = nil
	for order != nil && order.Len() > 0 {
		turn, _ := order.Choose()
		turn.Take()
		m.startRunnable()
	}
}

// OrderedThreads returns the processes that take turns, and those of their threads that are in the hub: they have made a request
// whose reply has not been sent. Any other thread may be on its way to a request, which the next turn must wait for.
func (m *Model) OrderedThreads() (pids []int, inHub []Thread) {
	for _, c := range m.sortedClients() {
		if !c.isOrdered() {
			continue
		}
		pids = append(pids, c.pid)
		for _, t := range c.sortedThreads() {
			if t.inHub {
				inHub = append(inHub, t.inKernel())
			}
		}
	}
	return pids, inHub
}
