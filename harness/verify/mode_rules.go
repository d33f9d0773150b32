package verify

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Any program must be one that a healthy library runs right, even after a user has typed it or the shrinker has cut it.
// So the modes that NCCL's guide does not allow together are taken out of a batch before it is run.

// modes returns all that any step has.
func (p Program) modes() Mode {
	var all Mode
	for i := range p {
		all |= p[i].Mode
	}
	return all
}

// legalOn returns the batch as it is run on so many ranks. It leaves the given one as it is.
func (p Program) legalOn(ranks int) Program {
	all := p.modes()
	if all == 0 {
		return p
	}
	// A step can use another's buffers only if all ranks make both in one stream, and a graph is launched on that of its first call.
	hasOtherStreams := slices.ContainsFunc(p, func(s Step) bool { return s.Stream != 0 })
	isGraphOnSeveralStreams := all.has(InGraph) && hasOtherStreams
	allowsLinks := all&^(memoryModes|InGraph) == 0 && !isGraphOnSeveralStreams
	steps := slices.Clone(p)
	for i := range steps {
		s := &steps[i]
		s.Mode = s.Mode&^memoryModes | legalMemory(all)
		s.keepToItsCall()
		s.keepToItsComm(ranks)
		s.keepToItsBatch(all, ranks)
		if !allowsLinks {
			s.From = 0
			s.Onto = 0
		}
		if s.Grouped && i > 0 {
			s.keepToItsGroup(steps[i-1])
		}
	}
	return steps
}

// legalMemory returns the one kind of memory, and of registration, that a batch with those modes has.
func legalMemory(all Mode) Mode {
	switch {
	case all.has(InWindow):
		return all & (InWindow | Deregistered)
	case all.has(Registered):
		return all & (Registered | Deregistered | InLibraryMemory)
	default:
		return firstOf(all & (InLibraryMemory | InPinnedMemory | InManagedMemory))
	}
}

// firstOf returns the first of the ways, if there is any.
func firstOf(choices Mode) Mode { return choices & -choices }

// keepToItsCall drops the ways that mean nothing for such a call, and all but one of those that exclude each other.
func (s *Step) keepToItsCall() {
	scalar := firstOf(s.Mode & scalarModes)
	stream := firstOf(s.Mode & streamModes)
	s.Mode = s.Mode&^(scalarModes|streamModes) | stream
	if scalar != 0 && s.Kind.Reduces() && s.Op == ccl.Sum {
		s.Mode |= scalar
		s.Values = Exact
	}
	switch {
	case s.Kind != ccl.Send:
		s.Mode &^= Uneven | Sparse
	case s.Mode.has(Sparse):
		s.Mode |= Uneven
	}
	if s.Mode.has(OnThreadStream) {
		s.Mode = s.Mode&^(commModes|FromOtherThread) | Blocking
	}
}

// keepToItsComm leaves the step one communicator.
func (s *Step) keepToItsComm(ranks int) {
	if ranks == 1 {
		s.Mode &^= Shrunk
	}
	switch {
	case s.Mode.has(Shrunk):
		s.Mode = s.Mode&^commModes | Shrunk
		s.Comm = World
	case s.Mode.has(OnChild | Orphaned):
		s.Mode = s.Mode&^(Blocking|OnParent) | OnChild
	case s.Mode.has(OnParent):
		s.Mode = s.Mode&^commModes | OnParent
		s.Comm = World
	}
	// The halves of a world may differ in size, and their buffers' offsets with that.
	if s.Mode.has(InWindow) && s.Comm == Halves {
		s.Comm = World
	}
}

// keepToItsBatch makes the step fit a batch whose steps have all those modes.
func (s *Step) keepToItsBatch(all Mode, ranks int) {
	if all.has(Orphaned) {
		s.Mode &^= OnParent
	}
	// Communicators that share resources must not be busy at once, so they keep to one stream.
	if all.has(familyModes) {
		s.Mode &^= streamModes
		s.Stream = 0
	}
	s.Mode &^= InOneProcess
	if all.has(InOneProcess) && ranks > 1 {
		s.Mode = s.Mode&(Uneven|Sparse) | InOneProcess
		s.Comm = World
		s.Stream = 0
	}
}

// keepToItsGroup gives the step the ways of the one before it that hold for a whole group.
func (s *Step) keepToItsGroup(before Step) {
	const ofGroups = InGraph | FromOtherThread
	s.Mode = s.Mode&^ofGroups | before.Mode&ofGroups
	// A graph keeps to one communicator and stream. A group may not mix communicators that block with others.
	if s.Mode.has(InGraph) || (s.Mode | before.Mode).has(Blocking) {
		s.Mode = s.Mode&^(commModes|streamModes) | before.Mode&(commModes|streamModes)
		s.Comm = before.Comm
		s.Stream = before.Stream
	}
}
