package model

import (
	"maps"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// pool is a CUDA memory pool. It keeps the accounts that CUDA's does, but no memory: each buffer has its own,
// so that a use after a free is never hidden by the next allocation.
type pool struct {
	handle     uint64
	location   ccl.Location
	properties int
	site       string
	isDefault  bool
	// importOf is the exporter's handle for a pool that is another client's, and otherwise 0.
	importOf uint64

	attributes [wire.PoolUsedHigh + 1]int
	access     map[ccl.Location]protection
	// lastFrees holds each stream's latest free, until the host has seen it complete.
	lastFrees map[*stream]*call
}

// poolChoice is the pools of one place.
type poolChoice struct{ byDefault, current *pool }

func (p *pool) resource() trace.Resource {
	if p.isDefault {
		return trace.Resource{}
	}
	return trace.Resource{What: "memory pool", Site: p.site}
}

func (p *pool) context(c *client) *deviceContext { return c.contexts[p.location] }

func (p *pool) describe() wire.MemoryInfo {
	return wire.MemoryInfo{Location: p.location, Properties: p.properties}
}

func (p *pool) place() wire.PoolPlace {
	return wire.PoolPlace{Location: p.location, Properties: p.properties & (wire.PropertyManaged | wire.PropertyNUMA)}
}

// memoryLocation is where the pool's buffers are. To the model, managed memory is pinned memory.
func (p *pool) memoryLocation() ccl.Location {
	if p.properties&wire.PropertyManaged != 0 {
		return ccl.Host
	}
	return p.location
}

func (c *client) newPool(request wire.NewPool, site string) *pool {
	p := &pool{
		location:   request.Location,
		properties: request.Properties,
		site:       site,
		access:     map[ccl.Location]protection{request.Location: wire.ProtectionReadWrite},
		lastFrees:  map[*stream]*call{},
	}
	p.attributes[wire.PoolMaxSize] = min(request.MaxSize, Capacity)
	p.attributes[wire.PoolReuseAfterEvents] = 1
	p.attributes[wire.PoolReuseOpportunistic] = 1
	p.attributes[wire.PoolReuseWithDependencies] = 1
	p.handle = c.add(p)
	return p
}

// poolsOf returns the client's pools of that place, and makes the default one if it is new.
func (c *client) poolsOf(place wire.PoolPlace) *poolChoice {
	shared := &c.model.shared
	if shared.pools == nil {
		shared.pools = map[*client]map[wire.PoolPlace]*poolChoice{}
	}
	if shared.pools[c] == nil {
		shared.pools[c] = map[wire.PoolPlace]*poolChoice{}
	}
	if shared.pools[c][place] == nil {
		p := c.newPool(wire.NewPool{Location: place.Location, Properties: place.Properties}, "")
		p.isDefault = true
		shared.pools[c][place] = &poolChoice{byDefault: p, current: p}
	}
	return shared.pools[c][place]
}

func (c *client) findPool(request wire.FindPool) *pool {
	choice := c.poolsOf(request.Place)
	if request.IsDefault {
		return choice.byDefault
	}
	return choice.current
}

func (c *client) setCurrentPool(request wire.SetCurrentPool, site string) error {
	act := action{name: "choice of a pool", site: site}
	p, err := find[*pool](c, request.Pool, "pool", act)
	switch {
	case err != nil:
		return err
	case p.importOf != 0:
		return c.refusal(invalidArgument, act, "the pool was imported%s, so only its exporter can allocate from it", at(p.site))
	case p.location != request.Place.Location:
		return c.refusal(wrongGPU, act, "the pool is on %s, and cannot serve %s", p.location, request.Place.Location)
	case p.place() != request.Place:
		return c.refusal(invalidArgument, act, "the pool has another type of memory")
	}
	c.poolsOf(request.Place).current = p
	return nil
}

func (c *client) destroyPool(request wire.DestroyPool, site string) error {
	act := action{name: "destroy", site: site}
	p, err := find[*pool](c, request.Pool, "pool", act)
	if err != nil {
		return err
	}
	if p.isDefault {
		return c.refusal(invalidArgument, act, "a default pool cannot be destroyed")
	}
	if choice := c.poolsOf(p.place()); choice.current == p {
		choice.current = choice.byDefault
	}
	c.release(request.Pool, "destroyed", site)
	return nil
}

// setPoolAccess leaves the pool's own location its access. cuda.core takes it from every GPU before it destroys a pool.
func (c *client) setPoolAccess(request wire.SetPoolAccess, site string) error {
	p, err := find[*pool](c, request.Pool, "pool", action{name: "set access", site: site})
	if err == nil && request.Location != p.location {
		p.access[request.Location] = protection(request.Protection)
	}
	return err
}

func (c *client) poolAccess(request wire.GetPoolAccess, site string) Reply {
	p, err := find[*pool](c, request.Pool, "pool", action{name: "query", site: site})
	if err != nil {
		return replyWith(err)
	}
	return numberReply(int(p.access[request.Location]))
}

// findCountedPool returns the pool with its accounts up to date.
func (c *client) findCountedPool(handle uint64, attribute wire.PoolAttribute, act action) (*pool, error) {
	if attribute < 0 || attribute > wire.PoolUsedHigh {
		return nil, wire.ErrBadRequest
	}
	p, err := find[*pool](c, handle, "pool", act)
	if err == nil {
		p.releaseAfterSyncs()
	}
	return p, err
}

func (c *client) poolAttribute(request wire.GetPoolAttribute, site string) Reply {
	p, err := c.findCountedPool(request.Pool, request.Attribute, action{name: "query", site: site})
	if err != nil {
		return replyWith(err)
	}
	return resultReply(wire.Result{Number: int64(p.attributes[request.Attribute]), Memory: p.describe()})
}

func (c *client) setPoolAttribute(request wire.SetPoolAttribute, site string) error {
	act := action{name: "setting of a pool", site: site}
	p, err := c.findCountedPool(request.Pool, request.Attribute, act)
	if err != nil {
		return err
	}
	switch request.Attribute {
	case wire.PoolMaxSize, wire.PoolReserved, wire.PoolUsed:
		return c.refusal(invalidArgument, act, "the attribute can only be read")
	case wire.PoolReservedHigh, wire.PoolUsedHigh:
		if request.Value != 0 {
			return c.refusal(invalidArgument, act, "a high-water mark can only be reset, with 0")
		}
	default:
	}
	p.attributes[request.Attribute] = int(request.Value)
	p.raiseHighMarks()
	return nil
}

func (c *client) trimPool(request wire.TrimPool, site string) error {
	p, err := c.findCountedPool(request.Pool, wire.PoolReserved, action{name: "trim", site: site})
	if err == nil && len(p.lastFrees) == 0 {
		p.trimTo(request.Keep)
	}
	return err
}

func (p *pool) take(size int) {
	p.releaseAfterSyncs()
	p.attributes[wire.PoolUsed] += size
	p.attributes[wire.PoolReserved] = max(p.attributes[wire.PoolReserved], roundUpToGranularity(p.attributes[wire.PoolUsed]))
	p.raiseHighMarks()
}

// awaitFree keeps what the pool has reserved until the host has seen the task complete.
func (p *pool) awaitFree(task *call) {
	p.releaseAfterSyncs()
	p.lastFrees[task.stream] = task
}

func (p *pool) giveBack(size int) {
	p.releaseAfterSyncs()
	p.attributes[wire.PoolUsed] -= size
	if len(p.lastFrees) == 0 {
		p.trimTo(p.attributes[wire.PoolReleaseThreshold])
	}
}

// releaseAfterSyncs does what CUDA does in a sync, if there has been one since the latest frees. It must precede any use of the accounts.
func (p *pool) releaseAfterSyncs() {
	hadFrees := len(p.lastFrees) > 0
	maps.DeleteFunc(p.lastFrees, func(_ *stream, free *call) bool { return free.isSynced() })
	if hadFrees && len(p.lastFrees) == 0 {
		p.trimTo(p.attributes[wire.PoolReleaseThreshold])
	}
}

// trimTo takes a negative size for one of the largest that C's unsigned types can hold.
func (p *pool) trimTo(keep int) {
	if keep >= 0 && keep < p.attributes[wire.PoolReserved] {
		p.attributes[wire.PoolReserved] = roundUpToGranularity(max(keep, p.attributes[wire.PoolUsed]))
	}
}

func (p *pool) raiseHighMarks() {
	p.attributes[wire.PoolUsedHigh] = max(p.attributes[wire.PoolUsedHigh], p.attributes[wire.PoolUsed])
	p.attributes[wire.PoolReservedHigh] = max(p.attributes[wire.PoolReservedHigh], p.attributes[wire.PoolReserved])
}

func roundUpToGranularity(size int) int {
	return (size + wire.Granularity - 1) / wire.Granularity * wire.Granularity
}
