package faults

import "github.com/allcheck/allcheck/harness/ccl"

// history is what one rank has done on one communicator, before the call that is being issued.
type history struct {
	calls int
	// queued counts the calls since the host last waited for their stream.
	queued int
	// last is the latest call, and lastWay how that was made.
	last    ccl.Call
	lastWay Way
	// firstRegisteredUse holds, by allocation, the kind of the first call that used it while it was registered.
	firstRegisteredUse map[uint64]ccl.Kind
	// wasPreceded means that a child which shares its resources made a call before it did.
	wasPreceded bool
}

// historyOf returns that of the communicator with the handle, which is empty at first.
func (in *Injector) historyOf(comm uint64) *history {
	if in.histories[comm] == nil {
		in.histories[comm] = &history{firstRegisteredUse: map[uint64]ccl.Kind{}}
	}
	return in.histories[comm]
}

// remember adds a call to the history that it was given.
func (in *Injector) remember(c Call) {
	past := c.past
	past.calls++
	past.queued++
	if !c.Behind {
		past.queued = 1
	}
	past.last = *c.Call
	past.lastWay = c.Way
	if _, wasUsed := past.firstRegisteredUse[c.allocation()]; !wasUsed && c.isRegistered() {
		past.firstRegisteredUse[c.allocation()] = c.Kind
	}
	if c.Way.Parent != 0 {
		parent := in.historyOf(c.Way.Parent)
		parent.wasPreceded = parent.wasPreceded || parent.calls == 0
	}
}

// allocation returns the handle of the memory that [Way.Memory] is about.
func (c Call) allocation() uint64 { return BufferOf(c.Call).Handle }

// BufferOf returns the buffer that [Way.Memory] is about.
func BufferOf(call *ccl.Call) ccl.Buffer {
	if _, written := call.Bytes(); written > 0 {
		return call.Recv
	}
	return call.Send
}

func (c Call) isRegistered() bool { return c.Way.Memory == Registered || c.Way.Memory == InWindow }

// changesStream reports whether the communicator's last call was on another stream.
func (c Call) changesStream() bool { return c.past.calls > 0 && c.past.last.Stream != c.Stream }
