// Package hub is the mock itself. One hub holds every mock GPU's memory and
// sees every rank's calls, so it can name a mistake where a real library hangs.
//
// A client is a process, or a goroutine that stands for one. It talks to the
// hub over one session for each thread, a request at a time. One lock guards
// everything, and a call runs as soon as all its ranks' streams have reached it.
package hub

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/allcheck/allcheck/harness/ccl"
)

const maxFindings = 100

// Hub is a set of mock GPUs.
type Hub struct {
	mu         sync.Mutex
	lastHandle uint64
	clients    map[int64]*client
	used       map[gpu]int
	// ids holds each id that is not yet spent; the value is nil until a rank connects.
	ids       map[uint64]*comm
	commCount int
	// disputes are matches whose ranks disagree, and which wait briefly to hear from the rest.
	disputes []*match
	runnable []*task
	searches int
	findings []error
}

type gpu struct {
	host     int64
	location ccl.Location
}

// New returns a hub with no clients.
func New() *Hub {
	return &Hub{clients: map[int64]*client{}, used: map[gpu]int{}, ids: map[uint64]*comm{}}
}

// Findings returns the misuse seen so far, whether or not its callers took notice.
func (h *Hub) Findings() []error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.findings)
}

// found records err, if it is misuse that has not been recorded, and returns it.
func (h *Hub) found(err error) error {
	same := func(other error) bool { return other.Error() == err.Error() }
	if errors.Is(err, ccl.ErrMisuse) && len(h.findings) < maxFindings && !slices.ContainsFunc(h.findings, same) {
		h.findings = append(h.findings, err)
	}
	return err
}

func (h *Hub) newHandle() uint64 {
	h.lastHandle++
	return h.lastHandle
}

// session is one thread's conversation with the hub.
type session struct {
	hub    *Hub
	client *client
	// wake delivers the reply to a request that had to wait. It is called with the lock held.
	wake    func(reply)
	waiting *wait
}

// errWaiting is not a failure: the reply will come through wake.
var errWaiting = errors.New("waiting")

// handle returns false if there is no reply yet.
func (s *session) handle(r Request) (reply, bool) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	if r.Op == OpCancel {
		s.cancel()
		return reply{}, false
	}
	result := s.dispatch(r)
	s.hub.advance()
	if errors.Is(result.err, errWaiting) {
		return reply{}, false
	}
	_ = s.hub.found(result.err)
	return result, true
}

func (s *session) dispatch(r Request) reply {
	c, handle := s.client, uint64(r.Args[0])
	switch {
	case s.waiting != nil || (c == nil) != (r.Op == OpHello):
		return reply{err: fmt.Errorf("%w: operation %d is out of turn", errProtocol, r.Op)}
	case r.Op == OpHello:
		s.client = s.hub.admit(r.Args[0], r.Args[1], int(r.Args[2]))
		return reply{}
	}
	switch r.Op {
	case OpGoodbye:
		return reply{err: c.depart("closed its device")}
	case OpGiveUp:
		c.releaseAll(departure{how: "failed", kind: ccl.ErrRemote})
		return reply{}
	case OpCheckpoint:
		return reply{err: c.checkpoint()}
	case OpAlloc:
		return handleReply(c.alloc(ccl.Location(r.Args[0]), int(r.Args[1]), r.Site))
	case OpFree:
		return reply{err: c.free(handle, r.Args[1], r.Site)}
	case OpWrite, OpRead:
		window, err := c.window(ccl.Buffer{Handle: handle, Offset: int(r.Args[1]), Size: int(r.Args[2])}, r.Op == OpWrite, r.Site)
		return reply{window: window, err: err}
	case OpNewStream:
		return handleReply(c.newStream(ccl.Location(r.Args[0]), r.Site), nil)
	case OpSync:
		return s.sync(r)
	case OpDestroyStream:
		return reply{err: c.destroyStream(handle, r.Site)}
	case OpNewID:
		return handleReply(s.hub.newID(), nil)
	case OpConnect:
		return handleReply(c.connect(handle, int(r.Args[1]), int(r.Args[2]), ccl.Location(r.Args[3]), r.Site))
	case OpSplit:
		return handleReply(c.split(handle, int(r.Args[1]), int(r.Args[2]), r.Site))
	case OpAwaitComm:
		return s.awaitComm(r)
	case OpDestroy:
		return s.destroy(r)
	case OpAbort:
		return reply{err: c.abort(handle, r.Site)}
	case OpEnqueue:
		return reply{err: c.enqueue(r.Calls)}
	default:
		return reply{err: fmt.Errorf("%w: no operation %d", errProtocol, r.Op)}
	}
}

func handleReply(handle uint64, err error) reply {
	return reply{values: Values{int64(handle)}, err: err}
}

// close ends the session, and with the last one its client.
func (s *session) close() {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	if s.client == nil {
		return
	}
	s.stopWaiting()
	if s.client.sessions--; s.client.sessions == 0 {
		_ = s.hub.found(s.client.depart("exited"))
		delete(s.hub.clients, s.client.token)
		s.hub.advance()
	}
	s.client = nil
}

func at(site string) string {
	if site == "" {
		return ""
	}
	return " at " + site
}
