package model

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// An imported buffer has the bytes of its origin, and its own record of uses. So no race between processes is named:
// they order themselves by barriers and sockets that the model does not see.

// sharedMemory is what the clients of one machine have offered each other, and their pools. The zero value is ready.
type sharedMemory struct {
	// exported holds the buffers that have been exported and not freed, by their owners' handles. An owner may have exited.
	exported map[uint64]*allocation
	// physicals holds the exported physical memory, by its number. That which is lingering has no user, and is oldest first.
	physicals map[uint64]*physical
	lingering []*physical
	pools     map[*client]map[wire.PoolPlace]*poolChoice
}

// importedBuffer is a buffer's tie to the one that another client has exported. It holds that.
type importedBuffer struct {
	origin *allocation
	// opens counts the imports that have yet to be closed.
	opens int
	// isNamed is set once a finding has said that the origin was freed too soon.
	isNamed bool
}

var freedWhileImported = mistake{kind: ccl.ErrMisuse, title: "buffer open in another process during"}

func (c *client) exportBuffer(request wire.ExportBuffer, site string) error {
	act := action{name: "export", site: site}
	a, err := find[*allocation](c, request.Buffer, "buffer", act)
	switch {
	case err != nil:
		return err
	case a.imported != nil:
		return c.refusal(invalidArgument, act, "the buffer was imported%s, and only its owner can export it", at(a.site))
	case request.FromPool && (a.pool == nil || a.pool.properties&wire.PropertyShareable == 0):
		return c.refusal(invalidArgument, act, "the buffer created%s is not from a pool with a shareable type of handle", at(a.site))
	case !request.FromPool && (a.pool != nil || a.kind != wire.MemoryAllocated || a.gpu.location == ccl.Host):
		return c.refusal(invalidArgument, act, "only cudaMalloc's memory has an IPC handle, and that created%s is not", at(a.site))
	}
	shared := &c.model.shared
	if shared.exported == nil {
		shared.exported = map[uint64]*allocation{}
	}
	shared.exported[request.Buffer] = a
	return nil
}

func (c *client) importBuffer(request wire.ImportBuffer, site string) Reply {
	origin, err := c.findExported(request, action{name: "import", site: site})
	if err != nil {
		return replyWith(err)
	}
	result := wire.Result{Memory: wire.MemoryInfo{Location: origin.gpu.location, Size: origin.size}}
	a := c.newAllocation(request.GPU, origin.size, site)
	if request.Pool == 0 {
		a.kind = wire.MemoryOpened
		result.Handle = c.openAgain(origin, request.GPU)
	}
	if result.Handle == 0 {
		origin.hold()
		a.memory = plainBytes(origin.memory.Bytes())
		a.imported = &importedBuffer{origin: origin, opens: 1}
		result.Handle = c.add(a)
	}
	return resultReply(result)
}

// openAgain returns the handle by which the client has the buffer open on the GPU, and counts one more open. It returns 0 if there is none.
func (c *client) openAgain(origin *allocation, location ccl.Location) uint64 {
	for handle, o := range c.objects {
		a, ok := o.(*allocation)
		if ok && a.kind == wire.MemoryOpened && a.imported.origin == origin && a.gpu.location == location {
			a.imported.opens++
			return handle
		}
	}
	return 0
}

func (c *client) findExported(request wire.ImportBuffer, act action) (*allocation, error) {
	origin := c.model.shared.exported[request.Exported]
	switch {
	case origin == nil:
		return nil, c.misuse(useAfterRelease, act, "%s", c.model.fateOfExport(request.Exported))
	case origin.isGone: // the exporter's exit is judged by itself, and may be a failure that this process is to survive
		return nil, ccl.Errorf(wire.ErrBadHandle, "the process that exported the buffer has exited")
	case origin.owner == c:
		return nil, c.refusal(invalidArgument, act, "the buffer is this process's own, created%s", at(origin.site))
	case request.Pool == 0 && origin.pool == nil:
		return origin, nil
	}
	p, err := find[*pool](c, request.Pool, "pool", act)
	if err != nil {
		return nil, err
	}
	if origin.pool == nil || origin.pool.handle != p.importOf {
		return nil, c.refusal(invalidArgument, act, "the buffer created%s is not from the pool imported%s", at(origin.site), at(p.site))
	}
	return origin, nil
}

// fateOfExport says why no buffer is exported by that handle.
func (m *Model) fateOfExport(handle uint64) string {
	for _, owner := range m.clients {
		if note, ok := owner.released[handle]; ok {
			return "the buffer was already " + note.how + at(note.site) + ", by the process that exported it"
		}
	}
	return "the process that exported the buffer has freed it"
}

// checkStillExported returns a finding if the owner of an imported buffer has freed it.
func (c *client) checkStillExported(a *allocation, noun string, act action) error {
	origin := a.imported.origin
	if origin.freed == nil {
		return nil
	}
	a.imported.isNamed = true
	return c.misuse(useAfterRelease, act, "the %s was already freed%s by %s, which exported it", noun, at(origin.freed.site), origin.ownerName())
}

// checkClosedInTime records a finding against the owner of an imported buffer that is being closed, if that has freed it first.
//
// The free itself passes. Programs such as vLLM's custom all-reduce free their own buffer last of all, and never close or touch
// their imports again. That is a leak of the imports, and no more.
func (a *allocation) checkClosedInTime(closing action) {
	if a.imported == nil || a.imported.origin.freed == nil || a.imported.isNamed {
		return
	}
	origin := a.imported.origin
	rest := ccl.Errorf(freedWhileImported.kind, ": %s: %s still had the buffer open: its %s came later", origin.freed, a.ownerName(), closing)
	found := finding.Of(origin.ownerRanks(), rest).Titled(freedWhileImported.title + " " + origin.freed.brief())
	_ = origin.owner.record(found) // the free has returned long since, and the close succeeds
}

func (a *allocation) ownerRanks() []int {
	return a.owner.ranksOf([]*deviceContext{a.context(a.owner)})
}

func (a *allocation) ownerName() string { return finding.Name(a.ownerRanks()) }

func (c *client) exportPool(request wire.ExportPool, site string) Reply {
	act := action{name: "export", site: site}
	p, err := find[*pool](c, request.Pool, "pool", act)
	switch {
	case err != nil:
		return replyWith(err)
	case p.importOf != 0:
		return replyWith(c.refusal(invalidArgument, act, "the pool was imported%s, and only its owner can export it", at(p.site)))
	case p.properties&wire.PropertyShareable == 0:
		return replyWith(c.refusal(invalidArgument, act, "the pool was not created with a shareable type of handle"))
	}
	return resultReply(wire.Result{Memory: p.describe()})
}

func (c *client) importPool(request wire.ImportPool, site string) uint64 {
	p := c.newPool(wire.NewPool{Location: request.Location, Properties: wire.PropertyShareable}, site)
	p.importOf = request.Exported
	return p.handle
}
