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

// checkInProgress refuses the launching thread what would tell it of a call's end: see "Nonblocking Group Operation" in usage/groups.rst.
// A query, another thread's sync, or one that is a step of a copy or a free may be about other work, and merely proves nothing.
func (m *member) checkInProgress(t *thread, r *request) error {
	if poll, ok := r.Request.(wire.AsyncError); ok && poll.Comm == m.handle {
		m.seeLaunch()
		return nil
	}
	name, isOn := reliance(r.Request)
	if name == "" || m.extras.inProgress.thread != t {
		return nil
	}
	for _, c := range m.extras.inProgress.calls {
		if isOn(c.stream) && c.isInProgress() {
			t.client.subject = c.member.device
			return t.client.misuse(launchInProgress, action{name: name, site: r.Site},
				"%s may not be on the stream yet, since its launch returned ncclInProgress: %s", c, pollAdvice)
		}
	}
	return nil
}

// reliance returns the name of a request that stands for the end of what is in some streams, and which those are. Otherwise it is "".
func reliance(request wire.Request) (name string, isOn func(*stream) bool) {
	only := func(handle uint64) func(*stream) bool { return func(s *stream) bool { return s.handle == handle } }
	switch request := request.(type) {
	case wire.SyncStream:
		if request.Explicit && request.Mode != wire.ModePoll {
			return "sync", only(request.Stream)
		}
	case wire.SyncDevice:
		if request.Explicit {
			return "sync", func(s *stream) bool { return s.device.location == request.GPU }
		}
	case wire.RecordEvent:
		return "record", only(request.Stream)
	case wire.EnqueueHostCall:
		if request.Call.Kind != wire.HostCopy {
			return "host function", only(request.Stream)
		}
	}
	return "", nil
}
