package model

// task is an entry of a stream that is no collective, transfer, copy or fill, such as a kernel or a host function.
type task interface {
	// name is as in "kernel launch".
	name() string
	// start is called when the stream has reached the task. It must see that the call is finished, at once or later.
	start(*call)
}

// issueTask puts the task at the end of the stream.
func (s *stream) issueTask(t task, site string) *call {
	next := &call{task: t, stream: s, site: site}
	s.device.client.model.issue([]*call{next})
	return next
}

// endTasks ends the tasks that need a client which is going.
func (c *client) endTasks() {}
