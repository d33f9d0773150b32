package model

import (
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// suspend starts a suspend or a resume. Each is a barrier among the communicator's ranks.
func (c *client) suspend(request wire.SuspendComm, site string) error {
	act := action{name: "suspend", site: site}
	suspendedAt := &site
	if request.IsResume {
		act.name, suspendedAt = "resume", nil
	}
	m, err := c.findFormedMember(request.Comm, act)
	if err != nil {
		return err
	}
	m.demandQuiet(act)
	m.suspendedAt = suspendedAt
	m.transition = newOperation()
	m.callOnHost(m.transition, &call{hostCall: act.name, site: site})
	return nil
}
