package model

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// graphMemory is a buffer whose stream-ordered allocation was captured. It keeps its address and its bytes while any graph has that
// node. Each launch allocates it. From the end of the capture or a free, in a graph or not, its handle is hidden until the next.
type graphMemory struct {
	allocation *allocation
	handle     uint64
	// graphs counts those that allocate it, executable or not.
	graphs int
	// isAllocated is set from a launch until the free.
	isAllocated bool
	// isFreedByItsGraph is set if the free was captured too, so that no other graph may use it.
	isFreedByItsGraph bool
}

func (conn *connection) recordAlloc(request wire.AllocAsync, site string) Reply {
	c := conn.client
	act := action{name: "alloc", site: site}
	s, reply := c.capturingStream(request.Stream, act)
	if s == nil {
		return reply
	}
	p, err := c.poolToAllocateFrom(request, s, act)
	if err != nil {
		return replyWith(err)
	}
	a := c.newAllocation(p.memoryLocation(), request.Size, site)
	get := func(allocator Allocator) (Memory, error) { return a.junkFrom(allocator, a.gpu.location == ccl.Host) }
	return conn.allocate(a, get, func() Reply {
		reply := a.addAndShare()
		reply.Result.Number = int64(p.handle)
		reply.Result.Memory = p.describe()
		memory := &graphMemory{allocation: a, handle: reply.Result.Handle, graphs: 1}
		if c.captures.memory == nil {
			c.captures.memory = map[uint64]*graphMemory{}
		}
		c.captures.memory[memory.handle] = memory
		s.capture.graph.memory = append(s.capture.graph.memory, memory)
		appendNode([]*stream{s}, wire.NodeAlloc, captured{request: request, site: site, memory: memory})
		return reply
	})
}

func (c *client) recordFree(request wire.FreeAsync, site string) Reply {
	act := action{name: "stream-ordered free", site: site}
	s, reply := c.capturingStream(request.Stream, act)
	if s == nil {
		return reply
	}
	hide := c.showGraphMemory(request.Buffer)
	a, err := c.findToRelease(wire.Free{Buffer: request.Buffer, Offset: request.Offset}, act)
	hide()
	if err != nil {
		return replyWith(err)
	}
	memory := c.captures.memory[request.Buffer]
	if memory == nil {
		return replyWith(c.refusal(invalidArgument, act, "a graph can free only what a graph allocates, and not the buffer created%s", at(a.site)))
	}
	appendNode([]*stream{s}, wire.NodeFree, captured{request: request, site: site})
	if !memory.isAllocated && slices.Contains(s.capture.graph.memory, memory) {
		memory.isFreedByItsGraph = true
		c.release(memory.handle, "freed in its graph", site)
	}
	return keepAddresses
}

// showGraphMemory lets a capture name those of the buffers that a launch is yet to allocate, until hide is called.
// Each launch of that capture's graph checks that they are allocated by then.
func (c *client) showGraphMemory(buffers ...uint64) (hide func()) {
	var shown []uint64
	for _, handle := range buffers {
		if memory := c.captures.memory[handle]; memory != nil && !memory.isFreedByItsGraph && c.objects[handle] == nil {
			c.objects[handle] = memory.allocation
			shown = append(shown, handle)
		}
	}
	return func() {
		for _, handle := range shown {
			delete(c.objects, handle)
		}
	}
}

// hideMemory is called at the end of the graph's capture.
func (g *graph) hideMemory() {
	for _, memory := range g.memory {
		if !memory.isAllocated {
			g.device.client.release(memory.handle, "set aside for a graph, and no launch has run its alloc", memory.allocation.site)
		}
	}
}

// memoryNode returns a node of the graph's that allocates or frees, or nil.
func (g *graph) memoryNode() *node {
	for _, n := range g.nodes {
		if n.kind == wire.NodeAlloc || n.kind == wire.NodeFree {
			return n
		}
	}
	return nil
}

// allocateAgain is the launch of the node that allocates the memory. With freesFirst, it may be allocated still.
func (memory *graphMemory) allocateAgain(s *stream, freesFirst bool, site string) error {
	a := memory.allocation
	if memory.isAllocated && !freesFirst {
		return a.owner.refusal(invalidArgument, action{name: "alloc", site: site}, "what the launch before has allocated here was never freed")
	}
	memory.isAllocated = true
	a.owner.objects[memory.handle] = a
	a.issueWrite(s, allocationTask{}, site)
	return nil
}

// handleGraphMemory takes a free of memory that a graph can allocate again.
func (c *client) handleGraphMemory(r *request) Reply {
	switch request := r.Request.(type) {
	case wire.Free:
		return c.freeGraphMemory(request, nil, action{name: "free", site: r.Site})
	case wire.FreeAsync:
		if s, ok := c.objects[request.Stream].(*stream); ok && s.capture == nil {
			return c.freeGraphMemory(wire.Free{Buffer: request.Buffer, Offset: request.Offset}, s, action{name: "stream-ordered free", site: r.Site})
		}
	}
	return unhandled
}

// freeGraphMemory frees in the order of the stream, or with nil at once.
func (c *client) freeGraphMemory(request wire.Free, s *stream, act action) Reply {
	memory := c.captures.memory[request.Buffer]
	if memory == nil {
		return unhandled
	}
	a, err := c.findToRelease(request, act)
	if err != nil {
		return replyWith(err)
	}
	if rival := a.findRace(access{end: a.size, mode: writing}, s); rival != nil {
		return replyWith(c.misuse(syncMissing, act, "%s this buffer, and the free does not wait for that", rival))
	}
	if s != nil {
		a.issueWrite(s, instantTask(act.name), act.site)
	}
	memory.isAllocated = false
	c.release(memory.handle, "freed", act.site)
	return keepAddresses
}

// drop is called for each graph that goes. After the last, memory that is allocated is an ordinary buffer, and any other is gone.
func (memory *graphMemory) drop() {
	memory.graphs--
	c := memory.allocation.owner
	if memory.graphs > 0 || c.captures.memory[memory.handle] == nil {
		return
	}
	delete(c.captures.memory, memory.handle)
	if !memory.isAllocated {
		memory.allocation.free()
		c.release(memory.handle, "gone with its graph", "")
		c.endLater(memory.handle, memory.allocation)
	}
}

// endGraphMemory makes ordinary buffers of all the graphs' memory, so that it goes with the client's other.
func (c *client) endGraphMemory() {
	for handle, memory := range c.captures.memory {
		c.objects[handle] = memory.allocation
	}
	clear(c.captures.memory)
}
