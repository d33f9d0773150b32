package model

import (
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// Capacity is the memory of one mock GPU, and the pinned memory of one host.
const Capacity = 16 << 30

// New memory starts with junk, as a GPU's does. Past junkBytes it is left untouched, and costs nothing until it is used.
const (
	junk      = 0xa5
	junkBytes = 1 << 20
)

// allocation is a buffer of device or pinned memory.
type allocation struct {
	owner  *client
	gpu    gpu
	size   int
	site   string
	memory Memory
	// holders counts its handle, and the calls and transfers that use its bytes. The memory goes back when none is left.
	// A pending copy can outlive its client, and a transfer another thread's free.
	holders int
	// uses holds, for each stream, the accesses by calls that the host has not seen complete.
	uses []streamUses
}

func (a *allocation) resource() trace.Resource {
	return trace.Resource{What: fmt.Sprintf("buffer of %d bytes", a.size), Site: a.site}
}

func (a *allocation) context(c *client) *deviceContext { return c.contexts[a.gpu.location] }

func (a *allocation) bytes(part access) []byte { return a.memory.Bytes()[part.start:part.end:part.end] }

// alloc sets the size aside on the GPU at once, and answers when the work of getting the memory is done.
func (conn *connection) alloc(request wire.Alloc, site string) Reply {
	m, c := conn.model, conn.client
	a := &allocation{owner: c, gpu: gpu{host: c.host, location: request.Location}, size: request.Size, site: site, holders: 1}
	if a.size < 0 {
		return replyWith(c.misuse(invalidArgument, action{name: "alloc", site: site}, "the size is %d, which is negative", a.size))
	}
	if free := Capacity - m.allocated[a.gpu]; a.size > free {
		return replyWith(ccl.Errorf(ccl.ErrOutOfMemory, "out of memory on mock %s: %d bytes wanted, %d free", request.Location, a.size, free))
	}
	m.allocated[a.gpu] += a.size

	var err error
	run := func(allocator Allocator) {
		a.memory, err = allocator.Allocate(c.token, a.size, request.Share)
		if err == nil {
			fill(a.memory.Bytes()[:min(a.size, junkBytes)], junk)
		}
	}
	done := func() {
		if err != nil {
			m.allocated[a.gpu] -= a.size
			conn.answer(replyWith(err))
			return
		}
		reply := handleReply(c.add(a), nil)
		reply.Share = a.memory
		conn.answer(reply)
	}
	m.addWork(&Work{run: run, done: done}, c)
	return replyLater
}

func (c *client) free(request wire.Free, site string) error {
	act := action{name: "free", site: site}
	a, err := find[*allocation](c, request.Buffer, "buffer", act)
	if err != nil {
		return err
	}
	if request.Offset != 0 {
		return c.misuse(invalidArgument, act, "this is %d bytes into the buffer created%s", request.Offset, at(a.site))
	}
	if rival := a.findRace(access{end: a.size, mode: writing}, nil); rival != nil {
		return c.misuse(syncMissing, act, "%s this buffer, and its stream has not been synced", rival)
	}
	a.free()
	c.release(request.Buffer, "freed", site)
	return nil
}

// free gives the buffer's room on the GPU back, and drops the hold of its handle.
func (a *allocation) free() {
	a.owner.model.allocated[a.gpu] -= a.size
	a.drop()
}

// hold keeps the memory until a matching drop. Both do nothing to a nil allocation.
func (a *allocation) hold() {
	if a != nil {
		a.holders++
	}
}

func (a *allocation) drop() {
	if a == nil {
		return
	}
	a.holders--
	if a.holders > 0 {
		return
	}
	memory := a.memory
	a.memory = nil
	a.owner.model.addWork(&Work{run: func(Allocator) { memory.Release() }}, a.owner)
}

// locate returns the allocation that holds all of the range. The noun is what a finding calls it, as in "send buffer".
func (c *client) locate(part wire.Range, noun string, act action) (*allocation, error) {
	if part.Buffer == 0 {
		return nil, c.misuse(pageableMemory, act, "the %s is not device or pinned memory", noun)
	}
	a, err := find[*allocation](c, part.Buffer, noun, act)
	if err != nil {
		return nil, err
	}
	if part.Offset < 0 || part.Size < 0 || part.Size > a.size-part.Offset {
		return nil, c.misuse(overrun, act, "%d bytes at offset %d overrun the %s of %d bytes created%s",
			part.Size, part.Offset, noun, a.size, at(a.site))
	}
	return a, nil
}

// Transfer is the bytes of a read or a write that travel over a connection. The caller moves them, outside any step, and
// then sends a [TransferDone]. Unlike work, a transfer holds up no other request, since a client may be slow to take part.
type Transfer struct {
	// Bytes is the device memory to fill or to send. It is nil if the request was refused.
	Bytes  []byte
	holder *allocation
}

// hostAccess lets the host read or write device memory, unless a call that it has not waited for also uses those bytes.
// If the buffer is mapped, the model only checks the access, and the client copies.
func (c *client) hostAccess(part wire.Range, mode accessMode, isMapped bool, site string) Reply {
	act := action{name: mode.String(), site: site}
	a, err := c.locate(part, "buffer", act)
	if err != nil {
		return replyWith(err)
	}
	wanted := access{start: part.Offset, end: part.Offset + part.Size, mode: mode}
	if rival := a.findRace(wanted, nil); rival != nil {
		return replyWith(c.misuse(syncMissing, act, "%s these bytes, and its stream has not been synced", rival))
	}
	if isMapped || part.Size == 0 {
		return Reply{View: a.bytes(wanted)}
	}
	a.hold()
	c.model.inFlight++
	return Reply{Transfer: &Transfer{Bytes: a.bytes(wanted), holder: a}}
}

// refusedTransfer returns an empty transfer if the request has a payload, and otherwise nil.
func refusedTransfer(request wire.Request) *Transfer {
	if afterRequest, afterReply := wire.Payload(request); afterRequest > 0 || afterReply > 0 {
		return &Transfer{}
	}
	return nil
}

// finishTransfer does nothing for a nil or a refused transfer.
func (m *Model) finishTransfer(transfer *Transfer) {
	if transfer != nil && transfer.holder != nil {
		m.inFlight--
		transfer.holder.drop()
	}
}

// freeAll frees the memory of a client that is going.
func (c *client) freeAll() {
	for _, handle := range c.handles() {
		if a, ok := c.objects[handle].(*allocation); ok {
			a.free()
		}
	}
}

// sharedMemory is what the clients of one machine have offered each other.
type sharedMemory struct{}
