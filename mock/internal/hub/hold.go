package hub

import (
	"cmp"
	"net"
	"sync"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// holdFor is the longest that a call waits for the sync that is likely to follow it.
const holdFor = time.Millisecond

// holder halves the round trips of a loop of calls and syncs, by sending each call with its sync. It holds back only a call
// that is valid, and uses what the last one did. Should the hub refuse that after all, the error comes at the sync, as NCCL's would.
type holder struct {
	conn *net.UnixConn
	// last is the call that the hub last accepted, if the client has since only synced and used its memory.
	last     ccl.Call
	isSynced bool
	// isOwed means that the held call's reply will come before the next. refusal is its error.
	isOwed  bool
	refusal error

	mu    sync.Mutex
	held  []byte
	timer *time.Timer
}

func (r Request) isHeld() bool { return r.Op == OpEnqueue && r.Args[1] == 1 }

// hold reports whether it has taken the request.
func (h *holder) hold(r Request) bool {
	if r.Op != OpEnqueue || len(r.Calls) != 1 || !h.isSynced || h.last == (ccl.Call{}) {
		return false
	}
	c := r.Calls[0].Call
	if c.Comm != h.last.Comm || c.Stream != h.last.Stream || c.Send.Handle != h.last.Send.Handle || c.Recv.Handle != h.last.Recv.Handle ||
		c.Kind != h.last.Kind || c.Validate() != nil {
		return false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	r.Args[1], h.isSynced, h.isOwed = 1, false, true
	if h.held = appendRequest(h.held, r); h.timer == nil {
		h.timer = time.AfterFunc(holdFor, func() { _ = h.send() }) // a broken socket fails the next request too
	} else {
		h.timer.Reset(holdFor)
	}
	return true
}

// send writes the message, after whatever is held.
func (h *holder) send(message ...[]byte) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	all := append(net.Buffers{h.held}, message...)
	if len(h.held) > 0 {
		h.timer.Stop()
	}
	h.held = h.held[:0]
	_, err := all.WriteTo(h.conn)
	return err
}

// settle notes how a request was answered, and returns the error for its caller.
func (h *holder) settle(r Request, err error) error {
	switch {
	case err == nil && r.Op == OpEnqueue && len(r.Calls) == 1:
		h.last, h.isSynced = r.Calls[0].Call, false
	case err == nil && r.Op == OpSync && uint64(r.Args[0]) == h.last.Stream.Handle && h.refusal == nil:
		h.isSynced = true
	case err != nil || r.Op != OpRead && r.Op != OpWrite:
		h.last = ccl.Call{}
	}
	switch r.Op {
	case OpSync, OpSyncEvent, OpFinalize, OpDestroy, OpCheckpoint, OpGoodbye:
		err, h.refusal = cmp.Or(h.refusal, err), nil
	}
	return err
}
