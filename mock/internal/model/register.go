package model

import (
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// registration is a buffer that a communicator has been told of. It ends with the communicator, so it is never a leak.
type registration struct{ member *member }

func (*registration) resource() trace.Resource       { return trace.Resource{} }
func (*registration) context(*client) *deviceContext { return nil }

// register only checks its arguments, since a registration changes nothing but speed.
func (c *client) register(request wire.Register, site string) (uint64, error) {
	m, err := c.checkRegistration(request, site)
	if err != nil {
		return 0, err
	}
	return c.add(&registration{member: m}), nil
}

// registerWindow is register as a collective call, though the caller does not wait for the others.
func (c *client) registerWindow(request wire.RegisterWindow, site string) (uint64, error) {
	m, err := c.checkRegistration(wire.Register(request), site)
	if err != nil {
		return 0, err
	}
	m.callOnHost(newOperation(), &call{hostCall: "window-register", site: site})
	return c.add(&registration{member: m}), nil
}

func (c *client) checkRegistration(request wire.Register, site string) (*member, error) {
	act := action{name: "register", site: site}
	m, err := c.findReadyMember(request.Comm, act)
	if err != nil {
		return nil, err
	}
	if _, err := c.locate(request.Memory, "buffer", act); err != nil {
		return nil, err
	}
	return m, nil
}

func (c *client) deregister(request wire.Deregister, site string) error {
	act := action{name: "deregister", site: site}
	m, err := find[*member](c, request.Comm, "communicator", act)
	if err != nil {
		return err
	}
	registered, err := find[*registration](c, request.Registration, "registration", act)
	if err != nil {
		return err
	}
	if registered.member != m {
		return c.misuse(invalidArgument, act, "the registration is another communicator's, created%s", at(registered.member.site))
	}
	c.release(request.Registration, "withdrawn", site)
	return nil
}

// memberExtras is what a member has been given for its calls to use.
type memberExtras struct{}
