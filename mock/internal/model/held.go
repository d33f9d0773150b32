package model

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// A call between ncclGroupStart and ncclGroupEnd is not on its stream yet. Its thread may still fill its input, which can take a sync.
// The mistake is to wait for the call and then read its result, or to enqueue the read behind it.

var groupStillOpen = mistake{kind: ccl.ErrMisuse, title: "missing ncclGroupEnd before"}

// heldCall is a call in a thread's open group.
type heldCall struct {
	*call
	thread        *thread
	input, result wire.Range
	// isAwaited is set once the thread has synced the call's stream, or recorded an event on it.
	isAwaited bool
}

// holdCalls passes over a call that is wrong, which the end of its group will name.
func (t *thread) holdCalls(calls []wire.Call) {
	for _, requested := range calls {
		m, isMember := t.client.objects[requested.Comm].(*member)
		s, isStream := t.client.objects[requested.Stream].(*stream)
		if !isMember || !isStream || !m.isReady() {
			continue
		}
		c := &call{Call: requested.ToCCL(), site: requested.Site, member: m, stream: s, isPreMulSum: requested.Scalar.Kind != wire.ScalarNone}
		c.Comm = m.asComm()
		if c.Validate() != nil {
			continue
		}
		held := heldCall{call: c, thread: t, input: requested.Send, result: requested.Recv}
		held.input.Size, held.result.Size = c.Bytes()
		if held.result.Size > 0 {
			m.extras.held = append(m.extras.held, held)
		}
	}
}

func (t *thread) dropHeldCalls(isDropped func(heldCall) bool) {
	for _, m := range t.client.members {
		m.extras.held = slices.DeleteFunc(m.extras.held, func(held heldCall) bool { return held.thread == t && isDropped(held) })
	}
}

// checkHeld follows what the thread does while its group is open, and refuses a read of a result.
func (m *member) checkHeld(t *thread, r *request) error {
	switch request := r.Request.(type) {
	case wire.SyncStream:
		m.awaitHeld(t, func(s *stream) bool { return s.isSyncedBy(request.Stream) })
	case wire.RecordEvent:
		m.awaitHeld(t, func(s *stream) bool { return s.isSyncedBy(request.Stream) })
	case wire.SyncDevice:
		m.awaitHeld(t, func(s *stream) bool { return s.device.location == request.GPU })
	case wire.Write:
		t.noteInputWritten(request.Target)
	case wire.Fill:
		request.Target.Size = request.Size
		t.noteInputWritten(request.Target)
	case wire.Read:
		return m.checkReadOfHeld(t, request.Source, 0, action{name: "read", site: r.Site})
	case wire.EnqueueHostCall:
		if !request.Writes {
			return m.checkReadOfHeld(t, request.Memory, request.Stream, action{name: "copy", site: r.Site})
		}
		t.noteInputWritten(request.Memory)
	case wire.Enqueue:
		if len(request.Calls) != 1 || request.Calls[0].Kind != ccl.Copy {
			return nil
		}
		copied := request.Calls[0]
		copied.Send.Size, copied.Recv.Size = copied.ToCCL().Bytes()
		t.noteInputWritten(copied.Recv)
		return m.checkReadOfHeld(t, copied.Send, copied.Stream, action{name: "copy", site: copied.Site})
	}
	return nil
}

// isSyncedBy reports whether a sync of the stream with that handle waits for this one too.
func (s *stream) isSyncedBy(handle uint64) bool {
	other, ok := s.device.client.objects[handle].(*stream)
	return other == s || ok && other.kind == wire.StreamDefault && other.device == s.device && s.kind != wire.StreamIndependent
}

func (m *member) awaitHeld(t *thread, isAwaited func(*stream) bool) {
	for i, held := range m.extras.held {
		if held.thread == t && isAwaited(held.stream) {
			m.extras.held[i].isAwaited = true
		}
	}
}

// noteInputWritten forgets each call in place whose input this is. A later read may well be of what the thread has written.
func (t *thread) noteInputWritten(written wire.Range) {
	t.dropHeldCalls(func(held heldCall) bool { return shareBytes(written, held.input) && shareBytes(written, held.result) })
}

// checkReadOfHeld is given the handle of the stream that the read is enqueued on, or 0 if the host reads.
func (m *member) checkReadOfHeld(t *thread, read wire.Range, on uint64, act action) error {
	for _, held := range m.extras.held {
		if held.thread == t && shareBytes(read, held.result) && (held.isAwaited || held.stream.isSyncedBy(on)) {
			t.client.subject = m.device
			return t.client.misuse(groupStillOpen, act, "%s writes these bytes, and is not launched until ncclGroupEnd", held.call)
		}
	}
	return nil
}

func shareBytes(a, b wire.Range) bool {
	return a.Buffer == b.Buffer && max(a.Offset, b.Offset) < min(a.Offset+a.Size, b.Offset+b.Size)
}
