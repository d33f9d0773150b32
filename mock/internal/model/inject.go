package model

import (
	"fmt"
	"slices"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/mock/internal/faults"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// injection is what the configured fault does to one request. The zero injection is nothing.
type injection struct {
	// delay, hang and crash befall the rank as it issues the calls.
	delay       time.Duration
	hang, crash bool
	// effects has one for each call.
	effects []faults.Effect
}

// inject lets the fault at the calls of a request, whose arguments it may change. It spares any that will be refused.
// Calls that are being captured meet it at each launch of their graph instead.
func (c *client) inject(r *request) {
	if c.model.config.Fault == nil {
		return
	}
	if enqueue, ok := r.Request.(wire.Enqueue); ok && !slices.ContainsFunc(enqueue.Calls, c.isForCapture) {
		r.Request, r.fault = c.injectInto(issuing{Enqueue: enqueue, thread: int(r.Thread)})
	}
}

func (c *client) isForCapture(requested wire.Call) bool {
	s, ok := c.objects[requested.Stream].(*stream)
	return ok && s.capture != nil
}

// enqueueUnderFault issues a group of a graph's. The rank crashes or hangs at the launch if the fault says so, but is not delayed.
func (c *client) enqueueUnderFault(group wire.Enqueue) error {
	if c.model.config.Fault == nil {
		return c.enqueue(group, nil)
	}
	struck, fault := c.injectInto(issuing{Enqueue: group, replay: c.captures.replay})
	switch {
	case fault.crash:
		return wire.ErrCrash
	case fault.hang:
		return errReplyLater
	default:
		return c.enqueue(struck, fault.effects)
	}
}

// injectInto returns the group as the fault leaves it, and what else the fault does.
func (c *client) injectInto(issued issuing) (wire.Enqueue, injection) {
	enqueue := issued.Enqueue
	var fault injection
	group := make([]ccl.Call, len(enqueue.Calls))
	for i, requested := range enqueue.Calls {
		group[i] = requested.ToCCL()
	}
	enqueue.Calls = slices.Clone(enqueue.Calls)
	fault.effects = make([]faults.Effect, len(group))
	for i := range group {
		struck, effect := c.strike(issued, group, i)
		enqueue.Calls[i] = enqueue.Calls[i].With(struck)
		fault.effects[i] = effect
		fault.delay = max(fault.delay, effect.Delay)
		fault.hang = fault.hang || effect.Hang
		fault.crash = fault.crash || effect.Crash
		if effect.Outage != faults.NoOutage {
			c.noteOutage(effect, action{call: &call{Call: struck, site: enqueue.Calls[i].Site, words: wordsIn(&enqueue.Calls[i])}})
		}
	}
	return enqueue, fault
}

// strike returns one call of a group as the fault leaves it, and what else the fault does to it.
func (c *client) strike(how issuing, group []ccl.Call, position int) (ccl.Call, faults.Effect) {
	target := group[position]
	m, ok := c.objects[target.Comm.Handle].(*member)
	if !ok || !m.isReady() || m.failure() != nil || m.device.injector == nil {
		return target, faults.Effect{}
	}
	target.Comm = m.asComm()
	if target.Validate() != nil {
		return target, faults.Effect{}
	}
	issued := faults.Call{Call: &target, Group: group, Position: position, Way: m.wayOf(how, position, &target)}
	for _, other := range m.comm.members {
		issued.Members = append(issued.Members, other.label)
	}
	for _, s := range c.unsynced {
		if s.handle == target.Stream.Handle {
			issued.Behind = true
		} else if s.device == m.device {
			issued.Beside = true
		}
	}
	effect := m.device.injector.Issue(issued)
	return target, effect
}

// noteOutage tells the user where an outage began. Whichever ranks die from now on may have died of it.
func (c *client) noteOutage(effect faults.Effect, act action) {
	m := c.objects[act.call.Comm.Handle].(*member) // or the fault would have spared the call
	c.model.hasInjectedLoss = true
	c.model.remark(finding.Of([]int{m.device.rank}, fmt.Errorf(" %s, at its %s", effect.Outage, act)))
}

// sufferFault loses the member, or all its GPU's, if an outage that has no end begins with the call.
// A stall that outlasts the timeout counts as one, since no rank may wait so long.
func (m *member) sufferFault(c *call) {
	timeout := m.comm.model.config.Timeout
	switch effect := c.effect; {
	case effect == nil:
	case effect.Outage == faults.Stalled && (effect.StallFor == 0 || 0 < timeout && timeout <= effect.StallFor):
		m.lose(&loss{how: effect.Outage.String(), kind: byStall})
	case effect.Outage == faults.CutOff:
		for _, cut := range m.client().members {
			if cut.device == m.device && cut.isReady() && cut.loss == nil {
				cut.lose(&loss{how: effect.Outage.String(), kind: byCutOff})
			}
		}
	}
}

// injectedStall returns how long the match must wait after its last call has started.
func (m *match) injectedStall() time.Duration {
	var longest time.Duration
	for _, c := range m.calls {
		if c.effect != nil {
			longest = max(longest, c.effect.StallFor)
		}
	}
	return longest
}

// faultEdits returns what a fault does to memory before the calls run, and after. Both are for the calls' work to run.
func faultEdits(calls []*call) (before, after []func()) {
	for _, c := range calls {
		effect := c.effect
		if effect == nil || effect.Before == nil && effect.After == nil {
			continue
		}
		memory := c.client().memoryForFault()
		if effect.Before != nil {
			before = append(before, func() { effect.Before(memory) })
		}
		if effect.After != nil {
			after = append(after, func() { effect.After(memory) })
		}
	}
	return before, after
}

// memoryForFault lets work of the client's edit any buffer that it has now. None can be freed until that work is done.
func (c *client) memoryForFault() faults.Memory {
	buffers := map[uint64][]byte{}
	for handle, o := range c.objects {
		if a, ok := o.(*allocation); ok {
			buffers[handle] = a.memory.Bytes()
		}
	}
	return func(buffer ccl.Buffer, change func([]byte)) {
		data := buffers[buffer.Handle]
		if buffer.Offset < 0 || buffer.Offset >= len(data) || buffer.Size <= 0 {
			return
		}
		data = data[buffer.Offset:]
		change(data[:min(buffer.Size, len(data))])
	}
}

// leaksAtConnect reports whether the fault has the context lose a descriptor as it joins a communicator with that rank.
func (d *deviceContext) leaksAtConnect(rank int) bool {
	if d.rank != noRank {
		rank = d.rank
	}
	return d.client.model.config.Fault.On(rank).LeaksAtConnect()
}
