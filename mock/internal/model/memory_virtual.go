package model

import (
	"cmp"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// Reserver is an [Allocator] that has virtual memory too.
type Reserver interface {
	// Reserve returns a range in which nothing is mapped, or a [ccl.ErrOutOfMemory].
	Reserve(size int) (AddressRange, error)
}

// AddressRange is memory whose parts can be made to be other memory. The rest may be touched, and has any content.
// Both methods are called as work.
type AddressRange interface {
	Memory
	// Map has the range show the first size bytes of shared memory from the same allocator, at the offset.
	Map(offset, size int, physical Memory) error
	Unmap(offset, size int)
}

// mapping is physical memory at a part of a reserved range. It is one of that memory's users.
type mapping struct {
	start, end int
	handle     *physicalHandle
	site       string
	access     map[ccl.Location]protection
}

var misaligned = mistake{kind: ccl.ErrInvalidArgument, title: "misalignment in"}

func (conn *connection) reserveAddresses(request wire.ReserveAddresses, site string) Reply {
	c := conn.client
	a := c.newAllocation(request.GPU, request.Size, site)
	a.kind = wire.MemoryReserved
	get := func(allocator Allocator) (Memory, error) {
		reserver, ok := allocator.(Reserver)
		if !ok {
			return nil, ccl.Errorf(ccl.ErrOutOfMemory, "this hub has no virtual memory")
		}
		return reserver.Reserve(request.Size)
	}
	return conn.allocate(a, get, func() Reply { return handleReply(c.add(a), nil) })
}

// locateReserved returns the reserved range that holds the part, and those of its mappings that share a byte with the part.
func (c *client) locateReserved(part wire.Range, act action) (*allocation, []*mapping, error) {
	a, err := c.locate(part, "address range", act)
	switch {
	case err != nil:
		return nil, nil, err
	case a.kind != wire.MemoryReserved:
		return nil, nil, c.refusal(invalidArgument, act, "the buffer created%s is not from cuMemAddressReserve", at(a.site))
	case part.Size == 0 || part.Offset%wire.Granularity != 0 || part.Size%wire.Granularity != 0:
		return nil, nil, c.refusal(misaligned, act, "%d bytes at offset %d of the range are not whole units of the granularity, %d",
			part.Size, part.Offset, wire.Granularity)
	}
	return a, a.mappingsIn(part.Offset, part.Offset+part.Size), nil
}

// mappingsIn returns the part of the range's mappings that share a byte with those from start up to end.
func (a *allocation) mappingsIn(start, end int) []*mapping {
	first, _ := slices.BinarySearchFunc(a.mappings, start+1, func(m *mapping, offset int) int { return cmp.Compare(m.end, offset) })
	last := first
	for last < len(a.mappings) && a.mappings[last].start < end {
		last++
	}
	return a.mappings[first:last]
}

func (conn *connection) mapPhysical(request wire.MapPhysical, site string) Reply {
	c, part := conn.client, request.Target
	act := action{name: "map", site: site}
	a, rivals, err := c.locateReserved(part, act)
	if err != nil {
		return replyWith(err)
	}
	h, err := find[*physicalHandle](c, request.Physical, "memory handle", act)
	switch {
	case err != nil:
		return replyWith(err)
	case len(rivals) > 0:
		return replyWith(c.refusal(invalidArgument, act, "offset %d of the range was already mapped%s", max(part.Offset, rivals[0].start), at(rivals[0].site)))
	case part.Size > h.physical.bytes.size:
		return replyWith(c.refusal(overrun, act, "%d bytes overrun the %s created%s", part.Size, h.resource().What, at(h.site)))
	}

	addresses, bytes := a.memory.(AddressRange), h.physical.bytes
	memory := bytes.memory
	run := func(Allocator) { err = addresses.Map(part.Offset, part.Size, memory) }
	done := func() {
		if err == nil {
			a.addMapping(&mapping{start: part.Offset, end: part.Offset + part.Size, handle: h, site: site, access: map[ccl.Location]protection{}})
		}
		conn.answer(replyWith(err))
	}
	conn.model.addWork(&Work{run: run, done: done}, c)
	return replyLater
}

// addMapping also makes the range count as being on the GPU of its latest mapping.
func (a *allocation) addMapping(added *mapping) {
	added.handle.physical.users++
	a.gpu = added.handle.physical.bytes.gpu
	i, _ := slices.BinarySearchFunc(a.mappings, added.start, func(m *mapping, start int) int { return cmp.Compare(m.start, start) })
	a.mappings = slices.Insert(a.mappings, i, added)
}

// locateMappings is locateReserved for a part that must have mappings, and cut none.
func (c *client) locateMappings(part wire.Range, act action) (*allocation, []*mapping, error) {
	a, mappings, err := c.locateReserved(part, act)
	if err != nil {
		return nil, nil, err
	}
	if len(mappings) == 0 {
		return nil, nil, c.refusal(invalidArgument, act, "nothing is mapped at offset %d of the range reserved%s", part.Offset, at(a.site))
	}
	for _, m := range mappings {
		if m.start < part.Offset || m.end > part.Offset+part.Size {
			return nil, nil, c.refusal(invalidArgument, act, "this is only a part of the %d bytes mapped%s", m.end-m.start, at(m.site))
		}
	}
	return a, mappings, nil
}

// unmapPhysical waits for no stream, and CUDA's need not either: PyTorch syncs before it unmaps an expandable segment for that reason.
func (c *client) unmapPhysical(request wire.UnmapPhysical, site string) error {
	part := request.Target
	act := action{name: "unmap", site: site}
	a, mappings, err := c.locateMappings(part, act)
	if err != nil {
		return err
	}
	if rival := a.findRace(access{start: part.Offset, end: part.Offset + part.Size, mode: writing}, nil); rival != nil {
		return c.misuse(syncMissing, act, "%s these bytes, and its stream has not been synced", rival)
	}
	removed := slices.Clone(mappings)
	first := slices.Index(a.mappings, removed[0])
	a.mappings = slices.Delete(a.mappings, first, first+len(removed))
	addresses := a.memory.(AddressRange)
	run := func(Allocator) { addresses.Unmap(part.Offset, part.Size) }
	c.model.addWork(&Work{run: run, done: func() { leaveAll(removed) }}, c)
	return nil
}

// dropMappings is for a range that its client has left mapped, once the range itself is gone.
func (a *allocation) dropMappings() {
	leaveAll(a.mappings)
	a.mappings = nil
}

func leaveAll(mappings []*mapping) {
	for _, m := range mappings {
		m.handle.physical.leave()
	}
}

func (c *client) setAccess(request wire.SetAccess, site string) error {
	part := request.Target
	act := action{name: "set access", site: site}
	a, mappings, err := c.locateMappings(part, act)
	if err != nil {
		return err
	}
	if hole, found := firstHole(mappings, part.Offset, part.Offset+part.Size); found {
		return c.refusal(invalidArgument, act, "nothing is mapped at offset %d of the range reserved%s", hole, at(a.site))
	}
	for _, m := range mappings {
		m.access[request.GPU] = protection(request.Protection)
	}
	return nil
}

// firstHole returns the first offset from start up to end that is in none of the mappings, which are those that mappingsIn gives.
func firstHole(mappings []*mapping, start, end int) (offset int, found bool) {
	for _, m := range mappings {
		if m.start > start {
			break
		}
		start = m.end
	}
	return start, start < end
}

// checkMapped is checkReach for a reserved range.
func (c *client) checkMapped(a *allocation, wanted access, noun string, act action) error {
	mappings := a.mappingsIn(wanted.start, wanted.end)
	if hole, found := firstHole(mappings, wanted.start, wanted.end); found {
		return c.misuse(inaccessible, act, "the %s reaches offset %d of the range reserved%s, where nothing is mapped", noun, hole, at(a.site))
	}
	for _, m := range mappings {
		if user, mayUse := m.admits(act.call, wanted.mode); !mayUse {
			return c.misuse(inaccessible, act, "cuMemSetAccess has not let %s %s the %s, which was mapped%s", user, wanted.mode, noun, at(m.site))
		}
	}
	return nil
}

// admits reports whether the call, or with nil the host, may use the mapping, and names the GPU that would need the access.
// NCCL's kernels run on the communicator's GPU. For a copy, CUDA chooses one that has access.
func (m *mapping) admits(user *call, mode accessMode) (name string, mayUse bool) {
	if user != nil && user.member != nil {
		location := user.member.device.location
		return location.String(), m.access[location].allows(mode)
	}
	for _, granted := range m.access {
		mayUse = mayUse || granted.allows(mode)
	}
	return "any GPU", mayUse
}

// mappingAt returns nil if nothing is mapped there.
func (c *client) mappingAt(buffer uint64, offset int, site string) (*mapping, error) {
	a, err := find[*allocation](c, buffer, "address range", action{name: "query", site: site})
	if err != nil {
		return nil, err
	}
	if mappings := a.mappingsIn(offset, offset+1); len(mappings) > 0 {
		return mappings[0], nil
	}
	return nil, nil //nolint:nilnil // a hole is no error
}

func (c *client) findMapping(request wire.FindMapping, site string) Reply {
	m, err := c.mappingAt(request.Buffer, request.Offset, site)
	if m == nil {
		return replyWith(err)
	}
	if request.Retain {
		m.handle.retain(c, site)
	}
	info := m.handle.physical.describe()
	info.Size = m.end - m.start
	return resultReply(wire.Result{Handle: m.handle.handle, Memory: info, Number: int64(m.start)})
}

func (c *client) accessAt(request wire.GetAccess, site string) Reply {
	m, err := c.mappingAt(request.Buffer, request.Offset, site)
	if m == nil {
		return replyWith(err)
	}
	return numberReply(int(m.access[request.GPU]))
}
