package model

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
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
		if m.lastCall != nil && !m.lastCall.isKnownOver() && !c.isExcused(m.handle) {
			return m.lastCall
		}
	}
	return nil
}

// exit judges and forgets a client whose last connection has closed.
func (c *client) exit() {
	m := c.model
	c.beforeExit()
	switch {
	case c.supervised:
		c.giveUp("was ended")
	case c.tests.isMeantToDie:
		c.giveUp("died in a death test")
	case c.mayGiveUp():
		// After a mistake, ranks give up or their launcher kills them. Neither is a further one.
		c.giveUp("exited after an error")
	case c.hasFailedInProcessGroup():
		c.die(nil)
	case c.mayHaveDied():
		c.die(c.leftUndone("exited"))
	default:
		_ = c.record(c.depart("exited")) // nobody is left to tell
	}
	c.endExpectations()
	delete(m.clients, c.token)
	m.judgeDeaths()
}

// giveUp releases everything, with no blame. The ranks that still need the client are told how it went.
func (c *client) giveUp(how string) { c.releaseAll(departure{how: how, kind: ccl.ErrRemote}) }

// depart releases everything, and returns a finding for the worst that the client left undone: a pending call, or else its leaks.
func (c *client) depart(how string) error {
	defer c.releaseAll(departure{how: how, kind: wire.ErrExited})
	found := c.leftUndone(how)
	if pending := c.unsyncedCall(); pending != nil {
		pending.member.comm.fail(ccl.Errorf(wire.ErrExited, "%w", c.record(found)))
	}
	return found
}

// leftUndone returns the finding of [client.depart], and changes nothing.
func (c *client) leftUndone(how string) error {
	pending := c.unsyncedCall()
	if pending == nil {
		return c.leaks(how)
	}
	rest := ccl.Errorf(ccl.ErrMisuse, " %s with calls pending: it never waited for %s", how, pending)
	return finding.Of([]int{pending.member.label}, rest).Titled("exit without waiting for " + pending.brief()).In(c.testOf(pending.member.handle))
}

func (c *client) releaseAll(why departure) {
	for _, m := range slices.Clone(c.members) {
		m.depart(why)
	}
	c.endTasks()
	c.freeAll()
	clear(c.objects)
}

// abandon records the mistake against each client that is still connected, other than the harness's own ranks.
func (m *Model) abandon(mistake string) {
	for _, c := range m.sortedClients() {
		if !c.supervised {
			found := finding.Of(c.ranks(), ccl.Errorf(ccl.ErrMisuse, " %s", mistake))
			_ = c.record(found.Titled("a process outlived the program")) // it has no request to answer
		}
	}
}
