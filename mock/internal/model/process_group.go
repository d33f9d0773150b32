package model

import (
	"slices"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// A process group is a communicator whose members have a [wire.ProcessGroup]. Its framework watches over its calls,
// which changes when a wait on it times out, and what becomes of a wait for a rank that is lost.

// joinGroup serves [wire.JoinGroup].
func (conn *connection) joinGroup(request wire.JoinGroup, site string) Reply {
	c := conn.client
	device := c.contextOn(request.GPU)
	if c.jobRank == noRank && !c.isInProcessGroup() && device.rank != request.JobRank {
		device.rank = noRank // a process may be in one job after another
		device.learnRank(request.JobRank)
	}
	id := conn.model.uniqueIDFor(request.Address)
	return conn.connect(wire.Connect{ID: id, Rank: request.Rank, Size: request.Size, GPU: request.GPU}, &request.Group, site)
}

// processGroup returns nil for a communicator of NCCL's own. It needs one that some rank has joined.
func (g *comm) processGroup() *wire.ProcessGroup { return g.anyMember().group }

func isProcessGroup(o object) bool {
	m, isMember := o.(*member)
	return isMember && m.group != nil
}

// noun is what messages call the member's communicator.
func (m *member) noun() string {
	if m.group != nil {
		return "process group"
	}
	return "communicator"
}

// hasFailedInProcessGroup reports whether a client that has just gone was in a process group, and did not succeed.
// An exception, or the launcher's answer to one, skips a program's teardown. To name that as a leak would bury the cause.
func (c *client) hasFailedInProcessGroup() bool {
	return !c.ending.isSuccess() && c.isInProcessGroup()
}

func (c *client) isInProcessGroup() bool {
	return slices.ContainsFunc(c.members, func(m *member) bool { return m.group != nil })
}

// A framework's ranks compute on the CPU between their calls, and so come further apart than others.
const processGroupGraces = 25

// mismatchGrace is how long a mismatch on the communicator waits for the remaining ranks' calls.
func (g *comm) mismatchGrace() time.Duration {
	if g.processGroup() != nil {
		return processGroupGraces * g.model.config.MismatchGrace
	}
	return g.model.config.MismatchGrace
}

// isExcusedBySlowness reports whether a wait that has lasted for the timeout may go on, since the rank that it needs may only be slow.
// A framework's kernels run on the CPU here, so that is so while the program computes, up to the process group's own timeout.
func (w *wait) isExcusedBySlowness(since time.Time) bool {
	m := w.connection.model
	if m.now.Sub(m.lastComputed) >= m.config.Timeout/2 {
		return false
	}
	stuck := w.holdup()
	if stuck.comm == nil || stuck.lost != nil {
		return false
	}
	group := stuck.comm.processGroup()
	return group != nil && m.now.Sub(since) < time.Duration(group.Timeout)
}

// failAsWatchdog ends the calls of a process group that has lost a rank, as its framework's watchdog would in the end.
// The program gets an error, and what it then does is its own affair.
func (h holdup) failAsWatchdog() {
	m := h.comm.model
	err := ccl.Errorf(ccl.ErrRemote, "%s", h.why)
	m.pardonDeathsIn(h.comm)
	m.remark(finding.Among(err, h.absent, h.absent))
	h.comm.fail(err)
}
