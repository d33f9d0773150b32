package model

import "github.com/allcheck/allcheck/mock/internal/wire"

// task is an entry of a stream that is no collective, transfer, copy or fill, such as a kernel or a host function.
type task interface {
	// name is as in "kernel launch".
	name() string
	// start is called when the stream has reached the task. It must see that the call is finished, at once or later.
	start(*call)
}

// issueTask puts the task at the end of the stream.
func (s *stream) issueTask(t task, site string) {
	s.device.client.model.issue([]*call{{task: t, stream: s, site: site}})
}

// endTasks ends the tasks, the captures and the graphs of a client which is going.
func (c *client) endTasks() {
	c.endGraphMemory()
	c.captures.host.end()
	c.captures.active = nil
	for _, abort := range c.captures.aborts {
		c.model.stopTimer(abort.timer)
	}
}

// skippedKernel takes its place in a stream, and does nothing there.
const skippedKernel = instantTask("kernel launch")

const kernelAdvice = "it runs no kernels, so do the same work on the host when testing, or check only the communication with --skip-kernels"

func (c *client) needKernels(request wire.NeedKernels, site string) error {
	if c.model.config.SkipKernels {
		return nil
	}
	return c.reportUnsupported(wire.ReportUnsupported{GPU: request.GPU, Feature: request.Feature, Advice: kernelAdvice}, site)
}

func (c *client) launchKernel(request wire.LaunchKernel, site string) error {
	s, err := find[*stream](c, request.Stream, "stream", action{name: skippedKernel.name(), site: site})
	if err != nil {
		return err
	}
	if err := c.needKernels(wire.NeedKernels{GPU: s.device.location, Feature: "a kernel launch"}, site); err != nil {
		return err
	}
	c.model.skippedKernels++
	s.issueTask(skippedKernel, site)
	return nil
}
