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
	switch {
	case call.Kind.HasPeer():
		return route{kind: call.Kind, peer: call.Peer}
	case call.Kind == ccl.Gather || call.Kind == ccl.Scatter:
		return route{kind: call.Kind, peer: call.Root}
	default:
		bytes := uint(call.Count * call.DType.Size())
		return route{kind: call.Kind, sizeClass: bits.Len(bytes) / 4}
	}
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

func newSetUps() *setUps {
	return &setUps{routes: map[uint64]map[route]bool{}, firstCalls: map[ccl.Stream]bool{}}
}

// noteCalls records the calls' routes, and reports whether any may need a connection that no earlier call did.
func (s *setUps) noteCalls(calls []ccl.Call) (anyIsNew bool) {
	for i := range calls {
		call := &calls[i]
		needed := routeOf(call)
		isRepeat := call.Comm.Handle == s.lastComm && needed == s.lastRoute
		if isRepeat || call.Kind == ccl.Copy || call.IsEmpty() {
			continue
		}
		s.lastComm = call.Comm.Handle
		s.lastRoute = needed

		taken := s.routes[call.Comm.Handle]
		if taken == nil {
			taken = map[route]bool{}
			s.routes[call.Comm.Handle] = taken
			s.firstCalls[call.Stream] = true
		}
		if !taken[needed] {
			taken[needed] = true
			anyIsNew = true
		}
	}
	return anyIsNew
}

// forget drops the routes of a communicator that has ended, whose handle a backend may use again.
func (s *setUps) forget(comm ccl.Comm) {
	delete(s.routes, comm.Handle)
	s.lastComm = 0
}
