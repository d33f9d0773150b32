package model

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// pageSize is the unit in which NCCL registers memory, and the alignment that it demands of a window.
const pageSize = 4096

var (
	stillRegistered = mistake{kind: ccl.ErrLeak, title: "missing deregistration before"}
	unfitForWindow  = mistake{kind: ccl.ErrMisuse, title: "wrong kind of memory in"}
)

// registration is a buffer that a communicator has been told of. It ends with the communicator, so it is never a leak.
type registration struct {
	member *member
	handle uint64
	site   string
	memory wire.Range
	// allocation is nil for no bytes or host memory, which NCCL does not register, and once the registration has been withdrawn.
	allocation *allocation
	// lastUse is the latest call that uses it. A communicator's calls run in order.
	lastUse *call

	// window is nil unless this is a rank's side of one. The fields after it are those of [wire.RegisterWindow].
	window                   *window
	address                  int64
	isSymmetric, refusesPuts bool
}

// window is what the ranks of a communicator register together.
type window struct {
	// number counts the communicator's windows from 1.
	number int
	// sides holds each rank's registration, once it has made it.
	sides []*registration
}

func (*registration) resource() trace.Resource         { return trace.Resource{} }
func (r *registration) context(*client) *deviceContext { return r.member.device }

func (r *registration) noun() string {
	if r.window != nil {
		return "window"
	}
	return "registration"
}

// covers reports whether the bytes lie within the registration's pages.
func (r *registration) covers(start, end int) bool {
	return start/pageSize >= r.memory.Offset/pageSize && (end-1)/pageSize <= (r.memory.Offset+r.memory.Size-1)/pageSize
}

func (c *client) register(request wire.Register, site string) (uint64, error) {
	r, err := c.newRegistration(request.Comm, request.Memory, action{name: "register", site: site})
	if err != nil {
		return 0, err
	}
	if r.allocation.gpu.location == ccl.Host || request.Memory.Size == 0 {
		r.allocation = nil
	}
	return r.add(), nil
}

func (c *client) registerWindow(request wire.RegisterWindow, site string) (uint64, error) {
	act := action{name: "window-register", site: site}
	r, err := c.newRegistration(request.Comm, request.Memory, act)
	if err != nil {
		return 0, err
	}
	if !r.allocation.isVirtual() {
		return 0, c.refusal(unfitForWindow, act, "the buffer created%s is not from ncclMemAlloc or cuMemCreate", at(r.allocation.site))
	}
	if request.Memory.Offset%pageSize != 0 {
		return 0, c.refusal(invalidArgument, act, "the window starts %d bytes into its buffer, which is no multiple of %d", request.Memory.Offset, pageSize)
	}
	m := r.member
	m.extras.windows++
	r.address = request.Address
	r.isSymmetric = request.Symmetric
	r.refusesPuts = request.RefusesPuts
	r.window = &window{number: m.extras.windows, sides: make([]*registration, len(m.comm.members))}

	registering := &call{hostCall: act.name, site: site, window: r}
	m.extras.registering = registering
	m.callOnHost(newOperation(), registering)
	if registering.match != nil && registering.match.first.window != nil {
		r.window = registering.match.first.window.window
	}
	r.window.sides[m.rank] = r
	return r.add(), nil
}

func (c *client) newRegistration(comm uint64, memory wire.Range, act action) (*registration, error) {
	m, err := c.findReadyMember(comm, act)
	if err != nil {
		return nil, err
	}
	a, err := c.locate(memory, "buffer", act)
	if err != nil {
		return nil, err
	}
	if err := c.checkReach(a, access{start: memory.Offset, end: memory.Offset + memory.Size}, "buffer", act); err != nil {
		return nil, err
	}
	if location := a.gpu.location; location != ccl.Host && location != m.device.location {
		return nil, c.misuse(wrongGPU, act, "the buffer is on %s and the communicator on %s", location, m.device.location)
	}
	return &registration{member: m, site: act.site, memory: memory, allocation: a}, nil
}

// add puts the registration in force, and returns its handle.
func (r *registration) add() uint64 {
	extras := &r.member.extras
	if extras.registrations == nil {
		extras.registrations = map[*allocation][]*registration{}
	}
	if r.allocation != nil {
		extras.registrations[r.allocation] = append(extras.registrations[r.allocation], r)
	}
	r.handle = r.member.client().add(r)
	return r.handle
}

// findRegistration is [find] for one of a communicator's registrations, of the kind that is asked for.
func (c *client) findRegistration(comm, handle uint64, isWindow bool, act action) (*registration, error) {
	m, err := find[*member](c, comm, "communicator", act)
	if err != nil {
		return nil, err
	}
	noun := "registration"
	if isWindow {
		noun = "window"
	}
	r, err := find[*registration](c, handle, noun, act)
	switch {
	case err != nil:
		return nil, err
	case r.noun() != noun:
		return nil, c.misuse(invalidArgument, act, "the handle is that of the %s made%s, and not of a %s", r.noun(), at(r.site), noun)
	case r.member != m:
		return nil, c.misuse(invalidArgument, act, "the %s is another communicator's, created%s", noun, at(r.member.site))
	}
	return r, nil
}

func (c *client) windowAddress(request wire.WindowAddress, site string) Reply {
	r, err := c.findRegistration(request.Comm, request.Window, true, action{name: "query", site: site})
	if err != nil {
		return replyWith(err)
	}
	return resultReply(wire.Result{Number: r.address})
}

func (c *client) deregister(request wire.Deregister, site string) error {
	act := action{name: "deregister", site: site}
	r, err := c.findRegistration(request.Comm, request.Registration, request.IsWindow, act)
	if err != nil {
		return err
	}
	registrations := r.member.extras.registrations
	others := slices.DeleteFunc(slices.Clone(registrations[r.allocation]), func(other *registration) bool { return other == r })
	if r.lastUse != nil && !r.lastUse.isKnownOver() && !r.handOver(others) {
		return c.misuse(syncMissing, act, "%s uses this %s, and its stream has not been synced", r.lastUse, r.noun())
	}
	registrations[r.allocation] = others
	if len(others) == 0 {
		delete(registrations, r.allocation)
	}
	r.allocation, r.lastUse = nil, nil
	c.release(request.Registration, "withdrawn", site)
	return nil
}

// handOver gives the last use to another registration of the same pages, which NCCL only counts. It reports whether there is one.
func (r *registration) handOver(others []*registration) bool {
	i := slices.IndexFunc(others, func(other *registration) bool { return other.covers(r.memory.Offset, r.memory.Offset+r.memory.Size) })
	if i < 0 || r.isSymmetric {
		return false
	}
	if heir := others[i]; heir.lastUse == nil || heir.lastUse.launch < r.lastUse.launch {
		heir.lastUse = r.lastUse
	}
	return true
}

// reportIfRegistered is for a free, which succeeds all the same. A registration that outlives its buffer is a leak, and a harmful one:
// NCCL knows it by its addresses, and would take the next buffer that is given those for this one. After a failure nothing is reported.
func (c *client) reportIfRegistered(a *allocation, act action) {
	for _, m := range c.members {
		if registrations := m.extras.registrations[a]; len(registrations) > 0 && m.failure() == nil && !m.comm.hasLoss {
			_ = c.record(c.misuse(stillRegistered, act, "the buffer still has the %s made%s", registrations[0].noun(), at(registrations[0].site)))
			return
		}
	}
}
