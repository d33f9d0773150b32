// Package faults says what each injected fault does to a call. Package fault applies
// that to any device, and the hub to the programs that use the drop-in libraries.
package faults

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Variable holds, under "allcheck mock", the fault that the hub injects. A wrapper must not inject it again.
const Variable = "_ALLCHECK_MOCK_FAULT"

// Call is one rank's call on a communicator, as it is issued. A fault may change its arguments.
type Call struct {
	*ccl.Call
	// Members are the communicator's ranks in the job, in its own order.
	Members []int
	// Group is all that is issued with it, itself included at Position.
	Group    []ccl.Call
	Position int
	// Behind is true if its stream has earlier calls that the host has not waited for; Beside, if another stream has.
	Behind, Beside bool
	Way            Way
	// past is set by the injector.
	past *history
}

// Memory lets change edit as much of the buffer as lies within its allocation.
type Memory func(buffer ccl.Buffer, change func(data []byte))

// Effect is what becomes of a call. The zero Effect leaves it alone.
type Effect struct {
	// Delay, Hang and Crash befall the rank as it issues the call.
	Delay       time.Duration
	Hang, Crash bool
	// Outage begins with the call. A stall ends after StallFor, or never if that is 0.
	Outage   Outage
	StallFor time.Duration
	// Before and After run in the stream's order, on either side of the call.
	Before, After func(Memory)
}

// Injector is a fault on one rank. A nil Injector leaves everything alone. It is not safe for concurrent use.
type Injector struct {
	choice Choice
	// rank is in the job.
	rank   int
	random *rand.Rand
	// selected counts the calls that the parameters have selected.
	selected int
	// heat counts those of them that have warmed the GPU.
	heat int
	// kept is what a fault remembers from one call to the next.
	kept []byte
	// histories is by the handle of a communicator.
	histories map[uint64]*history
}

// On returns the injector for a rank of the job, or nil if the fault spares that rank.
func (c Choice) On(rank int) *Injector {
	isSpared := c.rank != anyRank && c.rank != rank
	if c.fault == nil || isSpared || c.fault.Part != "" && !c.isInPart(rank) {
		return nil
	}
	return &Injector{choice: c, rank: rank, random: rand.New(rand.NewPCG(uint64(rank), 1)), histories: map[uint64]*history{}}
}

// Issue decides what becomes of a call, which must be valid. The same calls in the same order get the same effects.
func (in *Injector) Issue(call Call) Effect {
	if in == nil || in.choice.fault.strike == nil {
		return Effect{}
	}
	if in.choice.fault.IsOfMode {
		call.past = in.historyOf(call.Comm.Handle)
		defer in.remember(call)
	}
	if !in.choice.selects(call) {
		return Effect{}
	}
	in.selected++
	if in.selected < in.choice.at || in.random.IntN(in.choice.every) != 0 {
		return Effect{}
	}
	if once := in.choice.hasStruck; once != nil && once.Swap(true) {
		return Effect{}
	}
	return in.choice.fault.strike(in, call)
}

// LeaksAtConnect reports whether the rank is to lose a descriptor with each communicator.
func (in *Injector) LeaksAtConnect() bool { return in != nil && in.choice.fault.strike == nil }

// selects reports whether the parameters let the fault at the call.
func (c Choice) selects(call Call) bool {
	switch size := call.blockSize(); {
	case call.IsEmpty() || size < c.from || size > c.to:
		return false
	case c.peer != anyRank && !slices.Contains(call.Members, c.peer):
		return false
	case c.op.isSet && !call.Kind.Reduces():
		return false
	default:
		return c.kind.admits(call.Kind) && c.dtype.admits(call.DType) && c.op.admits(call.Op)
	}
}
