package model

import (
	"cmp"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// On a communicator that does not block, NCCL launches a group in a thread of its own and returns ncclInProgress. The model issues the
// calls at once, so that they hold no other rank up. But until the program has polled, nothing counts as ordered after them.

var launchInProgress = mistake{kind: ccl.ErrMisuse, title: "launch still in progress at"}

const pollAdvice = "first poll ncclCommGetAsyncError until it gives ncclSuccess"

// groupInProgress is a launch of which the program has yet to hear the end.
type groupInProgress struct {
	thread *thread
	calls  []*call
}

func (t *thread) leaveInProgress(calls []*call) {
	group := &groupInProgress{thread: t}
	for _, c := range calls {
		if c.isLaunched() {
			group.calls = append(group.calls, c)
			c.inProgress = group
			c.member.extras.inProgress = group
		}
	}
}

// isInProgress is false once the communicator has failed or been given up, since either ends the launch.
func (c *call) isInProgress() bool {
	return c.inProgress != nil && c.member.departure.kind == nil && c.member.loss == nil && c.member.failure() == nil
}

// seeLaunch notes that some thread has polled the member. NCCL launches a whole group before any of its communicators says so.
func (m *member) seeLaunch() {
	group := m.extras.inProgress
	if group == nil {
		return
	}
	for _, c := range group.calls {
		if c.isInProgress() && c.position <= c.stream.synced {
			c.forgetSync()
		}
		c.inProgress = nil
		c.member.extras.inProgress = nil
	}
}

// forgetSync moves the call past the last sync of its stream, which came too early to prove anything of it.
func (c *call) forgetSync() {
	if c.stream.synced == c.stream.issued {
		c.stream.pushMarker(nil)
	}
	c.position = c.stream.issued
	c.member.extras.launched = c.stream.end()
}

// awaitLaunch answers with the communicator's failure only if that has kept a window from being registered.
func (conn *connection) awaitLaunch(request wire.AwaitLaunch, site string) Reply {
	act := action{name: "window-register", site: site}
	m, ok := conn.client.objects[request.Comm].(*member)
	if !ok {
		return Reply{} // another thread has aborted it
	}
	m.seeLaunch()
	registering := m.extras.registering
	if registering == nil {
		return Reply{}
	}
	finish := func() Reply {
		m.extras.registering = nil
		if !registering.failed {
			return Reply{}
		}
		return replyWith(cmp.Or(m.failure(), ccl.Errorf(ccl.ErrAborted, "%s was cut short", registering)))
	}
	return conn.await(registering.operation, request.Mode, wait{action: act, finish: finish})
}

// checkInProgress refuses the launching thread a sync of a call's stream, or an event on it: see "Nonblocking Group Operation" in
// usage/groups.rst. Any other sync may be about other work, as that of the default stream in a copy is, and merely proves nothing.
func (m *member) checkInProgress(t *thread, r *request) error {
	var name string
	var handle uint64
	switch request := r.Request.(type) {
	case wire.AsyncError:
		if request.Comm == m.handle {
			m.seeLaunch()
		}
	case wire.SyncStream:
		if s, ok := t.client.objects[request.Stream].(*stream); ok && !s.isImplicit() && request.Mode != wire.ModePoll {
			name, handle = "sync", request.Stream
		}
	case wire.RecordEvent:
		name, handle = "record", request.Stream
	}
	if name == "" || m.extras.inProgress.thread != t {
		return nil
	}
	for _, c := range m.extras.inProgress.calls {
		if c.stream.handle == handle && c.isInProgress() {
			t.client.subject = c.member.device
			return t.client.misuse(launchInProgress, action{name: name, site: r.Site},
				"%s may not be on the stream yet, since its launch returned ncclInProgress: %s", c, pollAdvice)
		}
	}
	return nil
}
