package model

import (
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// checkpoint ends the client's epoch: any call that still waits for it was skipped.
// It returns a finding if the client has a call that it never synced.
func (c *client) checkpoint() error {
	c.epoch++
	for _, m := range c.members {
		m.checkOwedMatches()
	}
	if pending := c.unsyncedCall(); pending != nil {
		return c.misuse(neverSynced, action{call: pending}, "finished without syncing its stream")
	}
	return nil
}

// unsyncedCall returns a call on a communicator whose completion the host has not waited for, or nil.
func (c *client) unsyncedCall() *call {
	for _, m := range c.members {
		if m.lastCall != nil && !m.lastCall.isKnownOver() {
			return m.lastCall
		}
	}
	return nil
}

// exit judges and forgets a client whose last connection has closed.
func (c *client) exit() {
	m := c.model
	switch {
	case c.supervised:
		c.giveUp("was ended")
	case m.findings.mistakes > 0 && c.jobRank < 0:
		// After a mistake, ranks give up or their launcher kills them. Neither is a further one.
		c.giveUp("exited after an error")
	default:
		_ = m.record(c.depart("exited")) // nobody is left to tell
	}
	delete(m.clients, c.token)
}

// giveUp releases everything, with no blame. The ranks that still need the client are told how it went.
func (c *client) giveUp(how string) { c.releaseAll(departure{how: how, kind: ccl.ErrRemote}) }

// depart releases everything, and returns a finding for the worst that the client left undone: a pending call, or else its leaks.
func (c *client) depart(how string) error {
	defer c.releaseAll(departure{how: how, kind: wire.ErrExited})
	pending := c.unsyncedCall()
	if pending == nil {
		return c.leaks(how)
	}
	rest := ccl.Errorf(ccl.ErrMisuse, " %s with calls pending: it never waited for %s", how, pending)
	found := finding.Of([]int{pending.member.label}, rest).Titled("exit without waiting for " + pending.brief())
	pending.member.comm.fail(ccl.Errorf(wire.ErrExited, "%w", c.model.record(found)))
	return found
}

// leaks returns a finding that lists what the client should have released, or nil.
func (c *client) leaks(how string) error {
	var leaked []trace.Resource
	var owners []*deviceContext
	for _, handle := range c.handles() {
		o := c.objects[handle]
		resource := o.resource()
		if resource.What == "" {
			continue
		}
		resource.Site = c.model.expand(resource.Site) // so that those of one line are counted together
		leaked = append(leaked, resource)
		owners = append(owners, o.context(c))
	}
	if len(leaked) == 0 {
		return nil
	}
	title := "leak of the " + leaked[0].What + " created" + at(leaked[0].Site)
	if len(leaked) > 1 {
		title += fmt.Sprintf(", and %d more", len(leaked)-1)
	}
	return finding.Of(c.ranksOf(owners), fmt.Errorf(" %s, and %w", how, trace.Leaked(leaked))).Titled(title)
}

func (c *client) releaseAll(why departure) {
	for _, m := range slices.Clone(c.members) {
		m.depart(why)
	}
	for _, handle := range c.handles() {
		if a, ok := c.objects[handle].(*allocation); ok {
			a.free()
		}
	}
	clear(c.objects)
}

// abandon records the mistake against each client that is still connected, other than the harness's own ranks.
func (m *Model) abandon(mistake string) {
	for _, c := range m.sortedClients() {
		if !c.supervised {
			found := finding.Of(c.ranks(), ccl.Errorf(ccl.ErrMisuse, " %s", mistake))
			_ = m.record(found.Titled("a process outlived the program")) // it has no request to answer
		}
	}
}
