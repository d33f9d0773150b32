package model

import "github.com/allcheck/allcheck/mock/internal/wire"

func (c *client) free(request wire.Free, site string) Reply {
	if int(request.Kind) >= len(memoryKinds) || request.Kind < 0 {
		return replyWith(wire.ErrBadRequest)
	}
	words := memoryKinds[request.Kind]
	act := action{name: words.verb, site: site}
	a, err := c.findToRelease(request, act)
	if err != nil {
		return replyWith(err)
	}
	if a.imported != nil && a.imported.opens > 1 && !request.IsReset {
		a.imported.opens--
		return numberReply(a.imported.opens)
	}
	if len(a.mappings) > 0 {
		return replyWith(c.misuse(invalidArgument, act, "what was mapped into the range%s has not been unmapped", at(a.mappings[0].site)))
	}
	if rival := a.findRace(access{end: a.size, mode: writing}, nil); rival != nil {
		return replyWith(c.misuse(syncMissing, act, "%s this buffer, and its stream has not been synced", rival))
	}
	if !request.IsReset {
		c.reportIfRegistered(a, act)
		a.checkClosedInTime(act)
	}
	c.endBuffer(request.Buffer, a, act)
	return Reply{}
}

func numberReply(number int) Reply { return resultReply(wire.Result{Number: int64(number)}) }

// findToRelease returns the buffer, if the pointer is its start and the function the right one for its kind.
func (c *client) findToRelease(request wire.Free, act action) (*allocation, error) {
	a, err := find[*allocation](c, request.Buffer, "buffer", act)
	if err != nil {
		return nil, err
	}
	if a.kind != request.Kind {
		words := memoryKinds[a.kind]
		return nil, c.refusal(invalidArgument, act, "the %s created%s needs %s", words.noun, at(a.site), words.function)
	}
	if request.Offset != 0 {
		return nil, c.refusal(invalidArgument, act, "this is %d bytes into the buffer created%s", request.Offset, at(a.site))
	}
	return a, nil
}

// endBuffer releases a buffer at the program's request.
func (c *client) endBuffer(handle uint64, a *allocation, act action) {
	a.freed = &act
	delete(c.model.shared.exported, handle)
	a.free()
	c.release(handle, memoryKinds[a.kind].participle, act.site)
}

// free gives the buffer's room on the GPU back, and drops the hold of its handle.
func (a *allocation) free() {
	a.owner.model.allocated[a.gpu] -= a.room()
	a.isGone = true
	if a.pool != nil {
		a.pool.giveBack(a.size)
	}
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
	if a.imported != nil {
		a.imported.origin.drop()
		return
	}
	a.owner.model.addWork(&Work{run: func(Allocator) { memory.Release() }, done: a.dropMappings}, a.owner)
}

// freeAll frees the memory of a client that is going.
func (c *client) freeAll() {
	shared := &c.model.shared
	for _, handle := range c.handles() {
		switch o := c.objects[handle].(type) {
		case *allocation:
			o.free()
		case *physicalHandle:
			o.physical.leave()
		}
	}
	delete(shared.pools, c)
	if len(c.model.clients) == 1 {
		shared.dropLingering(0)
	}
}
