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

// memoryKinds has the words for each kind of buffer, and for its release.
var memoryKinds = [...]struct{ noun, verb, participle, function string }{
	wire.MemoryAllocated:  {"buffer", "free", "freed", "cudaFree"},
	wire.MemoryOpened:     {"IPC mapping", "close", "closed", "cudaIpcCloseMemHandle"},
	wire.MemoryReserved:   {"address range", "free of addresses", "freed", "cuMemUnmap and cuMemAddressFree"},
	wire.MemoryRegistered: {"host registration", "unregister", "unregistered", "cudaHostUnregister"},
	wire.MemoryOfNCCL:     {"buffer", "free", "freed", "ncclMemFree"},
	wire.MemoryStatic:     {"variable", "free", "freed", "no free"},
}

// allocation is a buffer of device or pinned memory: anything that a pointer of the program's can point into.
type allocation struct {
	owner  *client
	kind   wire.MemoryKind
	gpu    gpu
	size   int
	site   string
	memory Memory
	// holders counts its handle, and the calls and transfers that use its bytes. The memory goes back when none is left.
	// A pending copy can outlive its client, and a transfer another thread's free.
	holders int
	// uses holds, for each stream, the accesses by calls that the host has not seen complete.
	uses []streamUses
	// isGone is set once it has no handle, and freed too if that was by a call of the program's.
	isGone bool
	freed  *action

	// Each of these is set only for a buffer that was made in that way.
	pool       *pool
	imported   *importedBuffer
	registered *registeredMemory
	// mappings are what is mapped into a reserved range, in the order of their addresses.
	mappings []*mapping
}

func (a *allocation) resource() trace.Resource {
	if a.kind == wire.MemoryStatic || a.registered != nil && a.registered.isLent {
		return trace.Resource{}
	}
	return trace.Resource{What: fmt.Sprintf("%s of %d bytes", memoryKinds[a.kind].noun, a.size), Site: a.site}
}

func (a *allocation) context(c *client) *deviceContext { return c.contexts[a.gpu.location] }

// isVirtual reports whether the buffer was made with CUDA's virtual memory calls, by the program or by NCCL.
func (a *allocation) isVirtual() bool {
	return a.kind == wire.MemoryReserved || a.kind == wire.MemoryOfNCCL
}

func (a *allocation) bytes(part access) []byte { return a.memory.Bytes()[part.start:part.end:part.end] }

func (c *client) newAllocation(location ccl.Location, size int, site string) *allocation {
	return &allocation{owner: c, gpu: gpu{host: c.host, location: location}, size: size, site: site, holders: 1}
}

func (conn *connection) alloc(request wire.Alloc, site string) Reply {
	a := conn.client.newAllocation(request.Location, request.Size, site)
	if request.Kind == wire.MemoryOfNCCL || request.Kind == wire.MemoryStatic {
		a.kind = request.Kind
	}
	get := func(allocator Allocator) (Memory, error) { return a.junkFrom(allocator, request.Share) }
	return conn.allocate(a, get, a.addAndShare)
}

// allocate sets the buffer's room aside on its GPU at once, and gets its memory as work. If that succeeds, finish makes the reply.
func (conn *connection) allocate(a *allocation, get func(Allocator) (Memory, error), finish func() Reply) Reply {
	m, c := conn.model, conn.client
	if a.size < 0 {
		return replyWith(c.misuse(invalidArgument, action{name: "alloc", site: a.site}, "the size is %d, which is negative", a.size))
	}
	if free := Capacity - m.allocated[a.gpu]; a.room() > free {
		return replyWith(ccl.Errorf(ccl.ErrOutOfMemory, "out of memory on mock %s: %d bytes wanted, %d free", a.gpu.location, a.size, free))
	}
	m.allocated[a.gpu] += a.room()

	var err error
	run := func(allocator Allocator) { a.memory, err = get(allocator) }
	done := func() {
		if err != nil {
			m.allocated[a.gpu] -= a.room()
			conn.answer(replyWith(err))
			return
		}
		conn.answer(finish())
	}
	m.addWork(&Work{run: run, done: done}, c)
	return replyLater
}

// junkFrom returns new memory for the buffer. It runs as work.
func (a *allocation) junkFrom(allocator Allocator, share bool) (Memory, error) {
	memory, err := allocator.Allocate(a.owner.token, a.size, share)
	if err == nil {
		repeat(memory.Bytes()[:min(a.size, junkBytes)], []byte{junk})
	}
	return memory, err
}

// addAndShare gives a new buffer its handle, and returns the reply that tells its client.
func (a *allocation) addAndShare() Reply {
	reply := handleReply(a.owner.add(a), nil)
	reply.Share = a.memory
	return reply
}

// room is how much of its GPU's capacity the buffer takes.
func (a *allocation) room() int {
	if a.imported != nil || a.kind == wire.MemoryReserved {
		return 0
	}
	return a.size
}
