package model

import (
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// maxLingering bounds the exported physical memory that is kept after its last user has gone. On a GPU, an open descriptor keeps
// it for a later import. The model cannot see descriptors close, so it keeps the latest few, and does not count them as in use.
const maxLingering = 64

// physical is memory from cuMemCreate. Several clients may have handles for it, and map it.
type physical struct {
	// bytes has no handle. Its first hold is the physical memory's.
	bytes      *allocation
	properties int
	// users counts the handles that are not released, and the mappings.
	users int
	// exportedAs is 0 until it is exported.
	exportedAs uint64
}

// physicalHandle is a client's handle for physical memory. A mapping keeps it, since it can be retained again after its release.
type physicalHandle struct {
	physical   *physical
	handle     uint64
	site       string
	references int
}

func (h *physicalHandle) resource() trace.Resource {
	return trace.Resource{What: fmt.Sprintf("physical memory of %d bytes", h.physical.bytes.size), Site: h.site}
}

func (h *physicalHandle) context(c *client) *deviceContext { return h.physical.bytes.context(c) }

func (p *physical) describe() wire.MemoryInfo {
	return wire.MemoryInfo{Location: p.bytes.gpu.location, Size: p.bytes.size, Properties: p.properties}
}

func (conn *connection) newPhysical(request wire.NewPhysical, site string) Reply {
	c := conn.client
	if request.Size <= 0 || request.Size%wire.Granularity != 0 {
		c.subject = c.contexts[request.GPU]
		act := action{name: "create", site: site}
		return replyWith(c.refusal(misaligned, act, "the size is %d, which is no multiple of the granularity, %d", request.Size, wire.Granularity))
	}
	a := c.newAllocation(request.GPU, request.Size, site)
	get := func(allocator Allocator) (Memory, error) { return a.junkFrom(allocator, true) }
	return conn.allocate(a, get, func() Reply {
		reply := handleReply(c.addPhysical(&physical{bytes: a, properties: request.Properties}, site), nil)
		reply.Share = a.memory // so that the hub does not keep the descriptor
		return reply
	})
}

func (c *client) addPhysical(p *physical, site string) uint64 {
	h := &physicalHandle{physical: p, site: site, references: 1}
	p.users++
	h.handle = c.add(h)
	return h.handle
}

// retain adds a reference, and brings the handle back if it had none.
func (h *physicalHandle) retain(c *client, site string) {
	h.references++
	if h.references > 1 {
		return
	}
	h.site = site
	h.physical.users++
	c.objects[h.handle] = h
}

func (c *client) releasePhysical(request wire.ReleasePhysical, site string) error {
	h, err := find[*physicalHandle](c, request.Physical, "memory handle", action{name: "release", site: site})
	if err != nil {
		return err
	}
	h.references--
	if h.references == 0 {
		c.release(h.handle, "released", site)
		h.physical.leave()
	}
	return nil
}

// leave counts one user less. With the last, the memory's room on its GPU is free.
func (p *physical) leave() {
	p.users--
	if p.users > 0 {
		return
	}
	m := p.bytes.owner.model
	m.allocated[p.bytes.gpu] -= p.bytes.size
	if p.exportedAs == 0 || len(m.clients) == 0 {
		p.drop()
		return
	}
	m.shared.lingering = append(m.shared.lingering, p)
	m.shared.dropLingering(maxLingering)
}

func (p *physical) drop() {
	delete(p.bytes.owner.model.shared.physicals, p.exportedAs)
	p.bytes.drop()
}

// dropLingering keeps only so many of the latest.
func (s *sharedMemory) dropLingering(keep int) {
	for len(s.lingering) > keep {
		s.lingering[0].drop()
		s.lingering = dropFirst(s.lingering)
	}
}

func (c *client) describePhysical(request wire.DescribePhysical, site string) Reply {
	h, err := find[*physicalHandle](c, request.Physical, "memory handle", action{name: "query", site: site})
	if err != nil {
		return replyWith(err)
	}
	return resultReply(wire.Result{Memory: h.physical.describe()})
}

func (c *client) exportPhysical(request wire.ExportPhysical, site string) (uint64, error) {
	act := action{name: "export", site: site}
	h, err := find[*physicalHandle](c, request.Physical, "memory handle", act)
	if err != nil {
		return 0, err
	}
	p, shared := h.physical, &c.model.shared
	if p.properties&wire.PropertyShareable == 0 {
		return 0, c.refusal(invalidArgument, act, "the memory was created%s without that type of handle in requestedHandleTypes", at(p.bytes.site))
	}
	if shared.physicals == nil {
		shared.physicals = map[uint64]*physical{}
	}
	if p.exportedAs == 0 {
		p.exportedAs = c.model.newHandle()
		shared.physicals[p.exportedAs] = p
	}
	return p.exportedAs, nil
}

func (c *client) importPhysical(request wire.ImportPhysical, site string) (uint64, error) {
	shared := &c.model.shared
	p := shared.physicals[request.Exported]
	if p == nil {
		report := wire.ReportUnsupported{Feature: "an import of memory that was released long before", Advice: "release it after the import"}
		return 0, c.reportUnsupported(report, site)
	}
	if i := slices.Index(shared.lingering, p); i >= 0 {
		shared.lingering = slices.Delete(shared.lingering, i, i+1)
		c.model.allocated[p.bytes.gpu] += p.bytes.size
	}
	return c.addPhysical(p, site), nil
}
