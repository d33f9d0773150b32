package suites

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"

	"github.com/allcheck/allcheck/harness/verify"
)

func (m modes) streamSpecs() {
	GinkgoHelper()
	m.declare(modeSpec{
		name:  "the default stream",
		text:  "calls may use the default stream, and change to and from it",
		needs: verify.OnDefaultStream,
		programs: func(c modeCalls) []verify.Program {
			return append(changingStreams(c, verify.OnDefaultStream, 0), eachIn(verify.OnDefaultStream, c.matrix())...)
		},
	})
	m.declare(modeSpec{
		name: "streams that are destroyed after use",
		text: "a stream may be destroyed after use, while its communicator goes on",
		programs: func(c modeCalls) []verify.Program {
			return append(changingStreams(c, verify.OnNewStream, 0), eachIn(verify.OnNewStream, c.matrix())...)
		},
	})
	m.declare(modeSpec{
		name:  "calls from another thread",
		text:  "calls may come from another thread than made the communicator",
		needs: verify.FromOtherThread,
		programs: func(c modeCalls) []verify.Program {
			return append(eachIn(verify.FromOtherThread, c.matrix()), in(verify.FromOtherThread, grouped(c.ofEachKind(small)...)...))
		},
	})
}

// changingStreams has one communicator go from a stream of that mode to the rank's own and back: with a sync between the calls,
// with none, and within a group. All the calls are in the other mode too.
func changingStreams(c modeCalls, stream, other verify.Mode) []verify.Program {
	var programs []verify.Program
	for _, step := range c.ofEachKind(small) {
		there := in(stream|other, step)
		home := in(other, c.Vary(step, small))
		back := in(stream|other, c.Step(small))
		programs = append(programs,
			slices.Concat(synced(there), synced(home), back),
			slices.Concat(there, home, back),
			grouped(slices.Concat(there, home)...))
	}
	return programs
}
