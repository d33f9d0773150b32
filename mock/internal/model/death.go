package model

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
)

// A rank that dies releases nothing, and that is no mistake of its own. But the hub sees only a connection close, whether
// the process was killed or called _exit at the end of its work, as the children of Python's multiprocessing do.
// So the other ranks decide. If they treat it as a failure it has died. Otherwise it is judged like any exit, once they are gone.

// ending is what is known of how a client's process went.
type ending struct {
	// status is nil unless it has called exit.
	status *int
	// wasWaiting says that one of its threads was in a wait.
	wasWaiting bool
	// hasCutCallShort says that it has aborted a call that was pending.
	hasCutCallShort bool
}

func (e ending) isSuccess() bool { return e.status != nil && *e.status == 0 }

func (c *client) noteExitStatus(status int) { c.ending.status = &status }

// death is a process that went while it was in communicators with others, and did not say that it had succeeded.
type death struct {
	client *client
	comms  []*comm
	// verdict stands unless the death is pardoned.
	verdict error
}

// mayHaveDied reports whether a client that has just gone is to be judged by what the other ranks do.
func (c *client) mayHaveDied() bool {
	if !c.isProgram || c.ending.isSuccess() {
		return false
	}
	hasCompany := func(m *member) bool { return m.comm != nil && (m.comm.pardonsDeaths || m.comm.hasOtherClientThan(c)) }
	return c.model.hasInjectedLoss || c.isCasualty() || slices.ContainsFunc(c.members, hasCompany)
}

// hasOtherClientThan reports whether any other client is still in the communicator.
func (g *comm) hasOtherClientThan(c *client) bool {
	return slices.ContainsFunc(g.members, func(m *member) bool { return m != nil && m.client() != c && m.departure.kind == nil })
}

// isCasualty reports whether a client that has not succeeded went as ranks do before a launcher starts their job afresh:
// it failed after a call that could not complete, or was killed while it waited for one.
func (c *client) isCasualty() bool {
	isStranded := slices.ContainsFunc(c.members, func(m *member) bool { return len(m.strandedCalls()) > 0 })
	if c.ending.status != nil {
		return isStranded || c.ending.hasCutCallShort
	}
	return isStranded && c.ending.wasWaiting
}

// die releases everything that the client holds, and strands the calls that need it. The verdict may be nil.
func (c *client) die(verdict error) {
	m := c.model
	d := &death{client: c, verdict: verdict}
	for _, left := range c.members {
		if left.comm != nil {
			d.comms = append(d.comms, left.comm)
		}
	}
	isCasualty := c.isCasualty()
	if !m.hasInjectedLoss && !isCasualty {
		m.deaths = append(m.deaths, d)
	}
	const how = "exited or was killed"
	c.releaseAll(departure{how: how, kind: ccl.ErrRemote, loss: &loss{how: how, kind: byDeath}})
	for _, g := range d.comms {
		if isCasualty || g.pardonsDeaths {
			m.pardonDeathsIn(g)
		}
	}
}

// pardonDeathsIn is called when a rank treats the communicator, which may be nil, as having failed.
// That covers later deaths too, since a rank that hangs is often killed only after the others have gone on without it.
func (m *Model) pardonDeathsIn(g *comm) {
	if g == nil {
		return
	}
	g.pardonsDeaths = true
	m.deaths = slices.DeleteFunc(m.deaths, func(d *death) bool {
		if !slices.Contains(d.comms, g) {
			return false
		}
		m.remark(finding.Of(d.client.ranks(), ccl.Errorf(ccl.ErrRemote, " died while in group %q", g.name)))
		return true
	})
}

// judgeDeaths records the verdict of each death that no rank is left to pardon.
func (m *Model) judgeDeaths() {
	m.deaths = slices.DeleteFunc(m.deaths, func(d *death) bool {
		if slices.ContainsFunc(d.comms, func(g *comm) bool { return g.hasOtherClientThan(nil) }) {
			return false
		}
		_ = d.client.record(d.verdict) // nobody is left to tell
		return true
	})
}
