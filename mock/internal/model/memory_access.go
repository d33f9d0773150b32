package model

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

var inaccessible = mistake{kind: ccl.ErrInvalidArgument, title: "inaccessible memory in"}

// protection is what a GPU may do with memory.
type protection int

func (p protection) allows(mode accessMode) bool {
	return p == wire.ProtectionReadWrite || p == wire.ProtectionRead && mode == reading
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

// checkReach returns a finding if the action cannot reach those bytes of a buffer that it has located.
func (c *client) checkReach(a *allocation, wanted access, noun string, act action) error {
	switch {
	case a.kind == wire.MemoryReserved:
		return c.checkMapped(a, wanted, noun, act)
	case a.imported != nil:
		return c.checkStillExported(a, noun, act)
	case a.registered != nil && a.registered.isReadOnly && wanted.mode == writing && act.call != nil:
		return c.misuse(inaccessible, act, "the %s was registered as read-only%s", noun, at(a.site))
	}
	if act.call == nil || act.call.member == nil {
		return nil
	}
	location, commLocation := a.gpu.location, act.call.member.device.location
	if location == ccl.Host || location == commLocation || a.pool != nil && a.pool.access[commLocation].allows(wanted.mode) {
		return nil
	}
	return c.misuse(wrongGPU, act, "the %s is on %s and the communicator on %s", noun, location, commLocation)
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
	if err := c.checkReach(a, wanted, "buffer", act); err != nil {
		return replyWith(err)
	}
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
