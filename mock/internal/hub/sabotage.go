package hub

import (
	"os"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/faults"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// errCrash tells a client that an injected fault has killed it.
var errCrash = wire.ErrCrash

func (s *seat) saboteur() *faults.Injector {
	if !s.hasInjector && s.rank >= 0 {
		s.injector, s.hasInjector = s.client.hub.Fault.On(s.rank), true
	}
	return s.injector
}

// sabotage lets the hub's fault at the calls of a request, and returns what befalls the rank as it issues them.
func (s *session) sabotage(r Request) (worst faults.Effect) {
	h := s.hub
	if r.Op != OpEnqueue || h.Fault == (faults.Choice{}) || s.client == nil {
		return worst
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	group := make([]ccl.Call, len(r.Calls))
	for i := range group {
		group[i] = r.Calls[i].Call
	}
	for i := range r.Calls {
		c := &r.Calls[i]
		m, _ := s.client.objects[c.Comm.Handle].(*member)
		if m == nil || m.comm == nil || !m.ready.done() || m.failure() != nil || m.seat.saboteur() == nil {
			continue
		}
		if c.Comm.Rank, c.Comm.Size = m.rank, len(m.comm.members); c.Validate() != nil {
			continue
		}
		issued := faults.Call{Call: &c.Call, Group: group, Position: i}
		for _, other := range m.comm.members {
			issued.Members = append(issued.Members, other.label)
		}
		for busy := range s.client.unsynced {
			isOwn := s.client.objects[c.Stream.Handle] == object(busy)
			issued.Behind, issued.Beside = issued.Behind || isOwn, issued.Beside || !isOwn && busy.seat == m.seat
		}
		c.effect = m.seat.saboteur().Issue(issued)
		worst.Delay, worst.Hang, worst.Crash = max(worst.Delay, c.effect.Delay), worst.Hang || c.effect.Hang, worst.Crash || c.effect.Crash
	}
	return worst
}

// executeSabotaged is execute, between what a fault does before and after.
func executeSabotaged(calls []*call) {
	for _, c := range calls {
		if c.effect.Before != nil {
			c.effect.Before(c.member.seat.client.edit)
		}
	}
	execute(calls)
	for _, c := range calls {
		if c.effect.After != nil {
			c.effect.After(c.member.seat.client.edit)
		}
	}
}

func (c *client) edit(buffer ccl.Buffer, change func([]byte)) {
	if a, ok := c.objects[buffer.Handle].(*allocation); ok && buffer.Offset >= 0 && buffer.Offset < len(a.data) && buffer.Size > 0 {
		change(a.data[buffer.Offset:][:min(buffer.Size, len(a.data)-buffer.Offset)])
	}
}

// withLeak adds to the reply to a connect a descriptor that the client will never close, if that is the fault.
func (c *client) withLeak(r reply, rank int, location ccl.Location) reply {
	if known := c.seat(location).rank; known >= 0 {
		rank = known
	}
	if r.err == nil && c.hub.Fault.On(rank).LeaksAtConnect() {
		r.shared, _ = os.Open(os.DevNull)
	}
	return r
}
