package model

import (
	"fmt"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/mock/internal/faults"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// call is one of five things:
//   - a rank's part in a collective or a transfer, or a one-sided call, which has a member and a stream;
//   - a copy, which has a stream and no member;
//   - a fill, which is a copy with isFill set;
//   - a task, which has a stream;
//   - a call on the host, such as a split, which is matched like a collective. It has a member and no stream.
type call struct {
	ccl.Call
	site   string
	member *member
	stream *stream
	// position is the number of its operation in the stream.
	position  int
	operation *operation

	// send and recv are exactly the bytes that it reads and writes. It holds their allocations until it is over, and then forgets those.
	send, recv operand
	// scalar is that of a PreMulSum: in memory, or else in scalarBits.
	isPreMulSum bool
	scalar      operand
	scalarBits  uint64
	// staged is set where buffers overlap and that is allowed. The call then reads a copy, which is made as its operation starts.
	staged *[]byte
	// config is [wire.CallConfig.Terms].
	config   string
	oneSided *oneSided
	// words is nil unless a framework has made the call.
	words *wire.Words
	// effect is what an injected fault does around it, or nil.
	effect *faults.Effect

	isFill    bool
	fillValue []byte
	task      task
	// graph is 0 for a call that was not captured. Otherwise it numbers it among the captured calls of its channel.
	graph int
	// hostCall names a call on the host, and child is the member that it makes if it is a split.
	hostCall string
	child    *member
	// window is what a call on the host registers.
	window *registration
	// meeting is set for a call on the host that is one.
	meeting *meeting

	// launch tells its group from others, and mayBlock says that NCCL may hold the caller up until the other ranks launch theirs.
	launch   int
	mayBlock bool
	// isConcurrent is [wire.Enqueue.IsConcurrent].
	isConcurrent bool
	// inProgress is its group, from when that has returned ncclInProgress until the program has heard that it is launched.
	inProgress *groupInProgress
	// match is nil for a copy, and once the call is over.
	match        *match
	over, failed bool
}

// operand is the bytes that a call reads, or those that it writes. The zero operand is none.
type operand struct {
	allocation *allocation
	access
	// registration is one that covers the bytes, or nil. A symmetric window goes before any other.
	registration *registration
}

func (o operand) bytes() []byte {
	if o.allocation == nil {
		return nil
	}
	return o.allocation.bytes(o.access)
}

func (c *call) operands() [3]operand { return [...]operand{c.send, c.recv, c.scalar} }

func (c *call) client() *client {
	if c.stream == nil {
		return c.member.client()
	}
	return c.stream.device.client
}

// String is as in "all-reduce(sum, float32 x 8) at train.c:88".
func (c *call) String() string { return c.describe().Text + at(c.site) }

// brief is as in "all-reduce at train.c:88".
func (c *call) brief() string {
	switch {
	case c.words != nil:
		return c.words.Name + at(c.site)
	case c.hostCall != "":
		return c.hostCall + at(c.site)
	case c.task != nil:
		return c.task.name() + at(c.site)
	case c.oneSided != nil:
		return c.oneSided.name() + at(c.site)
	case c.isFill:
		return "fill" + at(c.site)
	default:
		return c.Kind.String() + at(c.site)
	}
}

// describe returns the call in the terms on which ranks must agree.
func (c *call) describe() trace.Call {
	switch {
	case c.meeting != nil:
		return c.describeMeeting()
	case c.words != nil:
		return c.inWords(c.describeCollectiveOrTransfer())
	case c.window != nil && c.window.isSymmetric:
		terms := []trace.Term{{Name: "call", Value: c.hostCall}, {Name: "flag", Value: "symmetric"}}
		return trace.Call{Text: c.hostCall + "(symmetric)", Site: c.site, Terms: terms}
	case c.hostCall != "":
		return trace.Call{Text: c.hostCall + "()", Site: c.site, Terms: []trace.Term{{Name: "call", Value: c.hostCall}}}
	case c.isFill:
		return trace.Call{Text: describeFill(c.Count), Site: c.site}
	case c.task != nil:
		return trace.Call{Text: c.task.name(), Site: c.site}
	case c.oneSided != nil:
		return c.describeOneSided()
	default:
		return c.describeCollectiveOrTransfer()
	}
}

func (c *call) describeCollectiveOrTransfer() trace.Call {
	described := trace.Describe(c.Call, c.site)
	described.Terms = append(described.Terms,
		trace.Term{Name: "op", Value: fmt.Sprint(c.isPreMulSum)},
		trace.Term{Name: "config", Value: c.config},
		trace.Term{Name: "graph", Value: fmt.Sprint(c.graph)})
	if c.isPreMulSum {
		described.Text = strings.Replace(described.Text, "(", "(premul", 1)
	}
	if c.config != "" {
		described.Text += " with " + c.config
	}
	if c.graph != 0 {
		described.Text += fmt.Sprintf(", captured call %d", c.graph)
	}
	return described
}

func describeFill(size int) string { return fmt.Sprintf("fill(%d bytes)", size) }

// isLaunched reports whether NCCL puts the call on its stream by a launch, which it orders after the communicator's last.
// A collective of one rank is a plain copy instead.
func (c *call) isLaunched() bool { return c.member != nil && (c.Comm.Size > 1 || c.Kind.HasPeer()) }

// isSynced reports whether the host has waited for a call on a stream.
func (c *call) isSynced() bool { return c.position <= c.stream.synced && !c.isInProgress() }

// isKnownOver reports whether the host may take it that a call on a stream no longer touches memory.
func (c *call) isKnownOver() bool { return c.failed || c.isSynced() }

// start is called when the call's operation starts.
func (c *call) start() {
	if c.staged != nil && c == c.operation.calls[0] {
		c.operation.stageInputs()
	}
	switch {
	case c.over:
		// It failed while it was queued.
	case c.oneSided != nil:
		c.startOneSided()
	case c.match != nil:
		c.match.start()
	case c.task != nil:
		c.task.start(c)
	default:
		c.client().model.addWork(&Work{run: copyWork(c), done: func() { c.finish(nil) }}, c.client())
	}
}

// finish ends the call. A failure is kept for the next sync of its stream, or for the communicator that it was to make.
func (c *call) finish(err error) {
	c.addSpan(err)
	c.over = true
	c.failed = err != nil
	c.match = nil
	for _, used := range c.operands() {
		used.allocation.drop()
	}
	c.send.allocation, c.recv.allocation, c.scalar.allocation = nil, nil, nil
	if c.child != nil {
		c.child.err = err
	}
	if c.stream != nil {
		c.stream.noteFailure(err)
	}
	c.client().model.finishPart(c.operation)
}
