package model

import (
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// Activity is what has happened on one GPU. Its sensors' readings follow from it.
type Activity struct {
	// Used is the memory allocated, in bytes.
	Used int
	// Connected and Released count sides of communicators; Calls, their completed calls.
	Connected, Released, Calls int
}

// activityOn returns the counters of the GPUs with that ordinal. They leave Used at 0.
func (m *Model) activityOn(location ccl.Location) *Activity {
	if m.activity[location] == nil {
		m.activity[location] = &Activity{}
	}
	return m.activity[location]
}

func (c *client) readSensor(request wire.ReadSensor) Reply {
	m := c.model
	if m.config.Sensors == nil {
		return replyWith(fmt.Errorf("%w: this hub has no sensors", wire.ErrBadRequest))
	}
	activity := *m.activityOn(request.GPU)
	activity.Used = m.allocated[gpu{host: c.host, location: request.GPU}]
	return resultReply(wire.Result{Reading: m.config.Sensors(request, activity)})
}
