package model

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// Activity is what has happened on one GPU. Its sensors' readings follow from it.
type Activity struct {
	// Used is the memory allocated, in bytes.
	Used int
	// Connected and Released count sides of communicators; Calls, their completed calls.
	Connected, Released, Calls int
	// Users are the processes that have used the GPU and are still there, by their ids.
	Users []User
}

// User is a process on one GPU.
type User struct {
	PID int
	// Used is the memory that it has allocated there, in bytes.
	Used int
	// IsBusy says that one of its streams there has work that is not complete.
	IsBusy bool
}

// activityOn returns the counters of the GPUs with that ordinal. They leave out Used and Users.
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
	if slices.Contains([]wire.Sensor{wire.SensorProcess, wire.SensorProcessMemory, wire.SensorBusy}, request.Sensor) {
		activity.Users = m.usersOf(gpu{host: c.host, location: request.GPU})
	}
	return resultReply(wire.Result{Reading: m.config.Sensors(request, activity)})
}

// usersOf looks at every object of every client, and so is only for the sensors that need it.
func (m *Model) usersOf(g gpu) []User {
	var users []User
	for _, c := range m.clients {
		if user, isUser := c.useOf(g); isUser {
			users = append(users, user)
		}
	}
	slices.SortFunc(users, func(a, b User) int { return cmp.Compare(a.PID, b.PID) })
	return users
}

func (c *client) useOf(g gpu) (user User, isUser bool) {
	if c.host != g.host {
		return User{}, false
	}
	user.PID = c.pid
	for _, object := range c.objects {
		switch o := object.(type) {
		case *allocation:
			if o.gpu == g {
				user.Used += o.room()
			}
		case *physicalHandle:
			if o.physical.bytes.gpu == g {
				user.Used += o.physical.bytes.size
			}
		case *stream:
			if o.device.location == g.location && !o.last.isDone() {
				user.IsBusy = true
			}
		}
	}
	return user, user.Used > 0 || c.contexts[g.location] != nil
}
