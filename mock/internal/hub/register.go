package hub

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
)

// registration is a buffer that a communicator has been told of. It ends with the communicator, so it is never a leak.
type registration struct{ member *member }

func (*registration) resource() trace.Resource { return trace.Resource{} }

// register checks the buffer. A window's registration is also a collective call, though the caller does not wait for the others.
func (c *client) register(r Request) (uint64, error) {
	what := verb("register")
	m, err := c.readyMember(uint64(r.Args[0]), what, r.Site)
	if err == nil {
		_, err = c.locate(ccl.Buffer{Handle: uint64(r.Args[1]), Offset: int(r.Args[2]), Size: int(r.Args[3])}, "buffer", what, r.Site)
	}
	if err != nil {
		return 0, err
	}
	if r.Op == OpRegisterWindow {
		m.callOnHost(&call{Call: Call{Site: r.Site}, onHost: "window-register", task: newTask()})
	}
	return c.add(&registration{m}), nil
}

func (c *client) deregister(r Request) error {
	what, handle := verb("deregister"), uint64(r.Args[1])
	m, err := find[*member](c, uint64(r.Args[0]), "communicator", what, r.Site)
	if err != nil {
		return err
	}
	made, err := find[*registration](c, handle, "registration", what, r.Site)
	if err != nil {
		return err
	}
	if made.member != m {
		return c.misuse(ccl.ErrInvalidArgument, string(what), r.Site, "the registration is another communicator's, created%s", at(made.member.site))
	}
	c.release(handle, "withdrawn", r.Site)
	return nil
}
