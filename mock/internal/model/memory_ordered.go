package model

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// A stream-ordered buffer has its bytes from the request for it until the last call on them is over, whatever the streams do.
// Its order is checked as that of any other access: the allocation and the free each count as a write of all of it.

// allocationTask is the place in a stream from which a buffer exists.
type allocationTask struct{}

func (allocationTask) name() string  { return "stream-ordered allocation" }
func (allocationTask) start(c *call) { c.finish(nil) }

func (conn *connection) allocAsync(request wire.AllocAsync, site string) Reply {
	c := conn.client
	act := action{name: "alloc", site: site}
	s, err := find[*stream](c, request.Stream, "stream", act)
	if err != nil {
		return replyWith(err)
	}
	p, err := c.poolToAllocateFrom(request, s, act)
	if err != nil {
		return replyWith(err)
	}
	a := c.newAllocation(p.memoryLocation(), request.Size, site)
	share := a.gpu.location == ccl.Host || a.size >= wire.ShareFrom
	get := func(allocator Allocator) (Memory, error) { return a.junkFrom(allocator, share) }
	return conn.allocate(a, get, func() Reply {
		a.pool = p
		p.take(a.size)
		a.issueWrite(s, allocationTask{}, site)
		reply := a.addAndShare()
		reply.Result.Number = int64(p.handle)
		reply.Result.Memory = p.describe()
		return reply
	})
}

// issueWrite puts a task at the end of the stream, which counts as a write of the whole buffer and holds it until then.
func (a *allocation) issueWrite(s *stream, t task, site string) *call {
	next := &call{task: t, stream: s, site: site, recv: operand{allocation: a, access: access{end: a.size, mode: writing}}}
	a.owner.model.issue([]*call{next})
	return next
}

func (c *client) poolToAllocateFrom(request wire.AllocAsync, s *stream, act action) (*pool, error) {
	handle := request.Pool
	if handle == 0 {
		handle = c.findPool(wire.FindPool{Place: wire.PoolPlace{Location: s.device.location}}).handle
	}
	p, err := find[*pool](c, handle, "pool", act)
	if err != nil {
		return nil, err
	}
	if p.importOf != 0 {
		return nil, c.refusal(invalidArgument, act, "the pool was imported%s, so only its exporter can allocate from it", at(p.site))
	}
	if limit := p.attributes[wire.PoolMaxSize]; limit > 0 && request.Size > roundUpToGranularity(limit)-p.attributes[wire.PoolUsed] {
		return nil, ccl.Errorf(ccl.ErrOutOfMemory, "out of memory in a pool of at most %d bytes: %d wanted, %d in use",
			limit, request.Size, p.attributes[wire.PoolUsed])
	}
	return p, nil
}

func (c *client) freeAsync(request wire.FreeAsync, site string) Reply {
	act := action{name: "stream-ordered free", site: site}
	s, err := find[*stream](c, request.Stream, "stream", act)
	if err != nil {
		return replyWith(err)
	}
	a, err := c.findToRelease(wire.Free{Buffer: request.Buffer, Offset: request.Offset}, act)
	if err != nil {
		return replyWith(err)
	}
	if rival := a.findRace(access{end: a.size, mode: writing}, s); rival != nil {
		return replyWith(c.misuse(syncMissing, act, "%s this buffer on another stream, which the free's stream does not wait for", rival))
	}
	c.reportIfRegistered(a, act)
	task := a.issueWrite(s, instantTask(act.name), site)
	if a.pool != nil {
		a.pool.awaitFree(task)
	}
	a.checkClosedInTime(act)
	c.endBuffer(request.Buffer, a, act)
	if a.pool == nil || a.gpu.location != ccl.Host {
		return Reply{}
	}
	c.endLater(request.Buffer, a) // until the stream gets to the free, a host function may touch it
	return keepAddresses
}

// keepAddresses answers a free after which the library must keep the buffer's addresses, until [wire.NextEndedBuffer] gives it.
var keepAddresses = numberReply(1)

// endingBuffer has no handle any more, and the library still has its addresses.
type endingBuffer struct {
	handle     uint64
	allocation *allocation
}

func (c *client) endLater(handle uint64, a *allocation) {
	c.captures.ending = append(c.captures.ending, endingBuffer{handle: handle, allocation: a})
}

// nextEndedBuffer forgets an ending buffer whose last call is over, and returns its handle, or 0.
func (c *client) nextEndedBuffer() uint64 {
	state := &c.captures
	i := slices.IndexFunc(state.ending, func(b endingBuffer) bool { return b.allocation.holders == 0 })
	if i < 0 {
		return 0
	}
	handle := state.ending[i].handle
	state.ending = slices.Delete(state.ending, i, i+1)
	return handle
}
