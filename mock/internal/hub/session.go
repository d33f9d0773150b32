package hub

import (
	"errors"
	"fmt"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// session is one thread's conversation with the hub.
type session struct {
	hub    *Hub
	client *client
	pid    int
	// request is the latest, which the thread made when it began.
	request Request
	thread  *thread
	began   time.Time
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
	s.begin(r)
	result := s.dispatch(r)
	if s.client != nil {
		s.client.subject = nil
	}
	s.hub.advance()
	if errors.Is(result.err, errWaiting) {
		return reply{}, false
	}
	s.end(result.err)
	return result, true
}

func (s *session) begin(r Request) {
	if s.hub.beats++; s.client == nil || s.waiting != nil {
		return
	}
	s.request, s.thread = r, s.client.thread(r.Thread)
	if s.hub.history != nil {
		s.began = time.Now()
	}
}

// end notes how the request was answered.
func (s *session) end(err error) {
	s.hub.beats++
	s.recordRequest(s.hub.found(err))
}

func (s *session) dispatch(r Request) reply {
	c, handle := s.client, uint64(r.Args[0])
	switch {
	case s.waiting != nil || (c == nil) != (r.Op == OpHello):
		return reply{err: fmt.Errorf("%w: operation %d is out of turn", errProtocol, r.Op)}
	case r.Op == OpHello:
		if s.client = s.hub.admit(r.Args[0], r.Args[1], int(r.Args[2])); s.client.sessions == 1 {
			s.client.supervised, s.client.pid = r.Args[3] != 0, s.pid
		}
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
	case OpReport:
		return reply{err: c.report(r)}
	case OpSensor:
		return c.sense(ccl.Location(r.Args[0]), int(r.Args[1]), int(r.Args[2]))
	case OpAlloc:
		return c.alloc(ccl.Location(r.Args[0]), int(r.Args[1]), r.Args[2] != 0, r.Site)
	case OpFree:
		return reply{err: c.free(handle, r.Args[1], r.Site)}
	case OpWrite, OpRead:
		return c.window(ccl.Buffer{Handle: handle, Offset: int(r.Args[1]), Size: int(r.Args[2])}, r.Op == OpWrite, r.Site)
	case OpNewStream:
		return handleReply(c.newStream(ccl.Location(r.Args[0]), r.Args[1], r.Site), nil)
	case OpSync:
		return s.sync(r)
	case OpSyncDevice:
		return s.syncDevice(r)
	case OpDestroyStream:
		return reply{err: destroy[*stream](c, handle, "stream", r.Site)}
	case OpNewEvent:
		return handleReply(c.add(&event{site: r.Site, location: ccl.Location(r.Args[0])}), nil)
	case OpRecord, OpWaitEvent:
		return reply{err: c.useEvent(r)}
	case OpSyncEvent:
		return s.syncEvent(r)
	case OpDestroyEvent:
		return reply{err: destroy[*event](c, handle, "event", r.Site)}
	case OpClaimHost:
		c.claimedHost = r.Args[0]
		return reply{}
	case OpNewID:
		return handleReply(s.hub.newID(), nil)
	case OpConnect:
		rank, location := int(r.Args[1]), ccl.Location(r.Args[3])
		return c.withLeak(handleReply(c.connect(handle, rank, int(r.Args[2]), location, r.Site)), rank, location)
	case OpSplit:
		return handleReply(c.split(handle, int(r.Args[1]), int(r.Args[2]), r.Site))
	case OpAwaitComm:
		return s.awaitComm(r)
	case OpFinalize, OpDestroy:
		return s.retire(r)
	case OpAbort:
		return reply{err: c.abort(handle, r.Site)}
	case OpEnqueue:
		return reply{err: c.enqueue(r.Calls, r.Args[0] != 0)}
	case OpRegister, OpRegisterWindow:
		return handleReply(c.register(r))
	case OpDeregister:
		return reply{err: c.deregister(r)}
	case OpReset:
		c.reset(ccl.Location(r.Args[0]), r.Site)
		return reply{}
	default:
		return reply{err: fmt.Errorf("%w: no operation %d", errProtocol, r.Op)}
	}
}

func (c *client) sense(location ccl.Location, sensor, index int) reply {
	if c.hub.Sensors == nil {
		return reply{err: fmt.Errorf("%w: this hub has no sensors", errProtocol)}
	}
	activity := c.hub.activity[location]
	activity.Used = c.hub.used[gpu{c.host, location}]
	return reply{values: c.hub.Sensors(int(location), sensor, index, activity)}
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
	if s.hub.beats++; s.waiting != nil {
		s.recordRequest(errors.New("it never returned"))
	}
	s.stopWaiting()
	if s.client.sessions--; s.client.sessions == 0 {
		if s.client.supervised {
			s.client.releaseAll(departure{how: "was ended", kind: ccl.ErrRemote})
		} else if s.hub.findings.mistakes > 0 && s.client.jobRank < 0 {
			// After a mistake, ranks give up or their launcher kills them. Neither is a further one.
			s.client.releaseAll(departure{how: "exited after an error", kind: ccl.ErrRemote})
		}
		_ = s.hub.found(s.client.depart("exited"))
		delete(s.hub.clients, s.client.token)
		s.hub.advance()
	}
	s.client = nil
}
