package trace

import (
	"math/bits"

	"github.com/allcheck/allcheck/harness/ccl"
)

// A library sets itself up as the device opens, as a communicator forms, and in the first call on one. NCCL also
// connects two ranks only in the first call that needs them, and which ranks those are depends on the call's kind, peer and size.

// route is what decides the connections that a call needs.
type route struct {
	kind ccl.Kind
	peer int
	// sizeClass grows by one for each factor of 16.
	sizeClass int
}

func routeOf(call *ccl.Call) route {
	r := route{kind: call.Kind, sizeClass: bits.Len(uint(call.Count*call.DType.Size())) / 4}
	switch {
	case call.Kind.HasPeer():
		r.peer, r.sizeClass = call.Peer, 0
	case call.Kind == ccl.Gather || call.Kind == ccl.Scatter:
		r.peer, r.sizeClass = call.Root, 0
	}
	return r
}

// setUps remembers what a device has set up. Like the device, it is used from one goroutine.
type setUps struct {
	// routes holds, by communicator, those that calls have taken.
	routes map[uint64]map[route]bool
	// firstCalls holds the streams on which a communicator's first call is pending.
	firstCalls map[ccl.Stream]bool
	// lastComm and lastRoute spare a repeated call the look-ups.
	lastComm  uint64
	lastRoute route
}

// noteCalls reports whether any of the calls may need a connection that no earlier one did.
func (s *setUps) noteCalls(calls []ccl.Call) (isNew bool) {
	if s.routes == nil {
		s.routes, s.firstCalls = map[uint64]map[route]bool{}, map[ccl.Stream]bool{}
	}
	for i := range calls {
		call := &calls[i]
		r := routeOf(call)
		if call.Comm.Handle == s.lastComm && r == s.lastRoute || call.Kind == ccl.Copy || call.IsEmpty() {
			continue
		}
		s.lastComm, s.lastRoute = call.Comm.Handle, r
		taken := s.routes[call.Comm.Handle]
		if taken == nil {
			taken = map[route]bool{}
			s.routes[call.Comm.Handle], s.firstCalls[call.Stream] = taken, true
		}
		if !taken[r] {
			taken[r], isNew = true, true
		}
	}
	return isNew
}

// forget is for a communicator that has ended, whose handle a backend may use again.
func (s *setUps) forget(comm ccl.Comm) {
	delete(s.routes, comm.Handle)
	s.lastComm = 0
}

// Waiting reports whether the rank is inside a call, and whether that is one in which the library may be
// setting itself up: opening a device, forming a communicator, or making a first call of some kind on one.
func (r *Recorder) Waiting() (inside, settingUp bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.inside > 0, r.settingUp
}
