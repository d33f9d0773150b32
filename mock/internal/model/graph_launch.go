package model

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// maxPendingLaunches is how far a stream's launches may run ahead before one waits, as on a GPU whose queue is full.
const maxPendingLaunches = 4096

// findExecAndStream is for an action that cannot be captured.
func (c *client) findExecAndStream(execHandle, streamHandle uint64, act action) (*executable, *stream, error) {
	e, err := find[*executable](c, execHandle, "executable graph", act)
	if err != nil {
		return nil, nil, err
	}
	s, err := find[*stream](c, streamHandle, "stream", act)
	if err != nil {
		return nil, nil, err
	}
	return e, s, s.checkNotCapturing(act)
}

// launchGraph makes the graph's requests again, and so checks each anew. If one is wrong, those before it still run.
func (conn *connection) launchGraph(request wire.LaunchGraph, site string) Reply {
	act := action{name: "graph launch", site: site}
	e, s, err := conn.client.findExecAndStream(request.Exec, request.Stream, act)
	if err != nil {
		return replyWith(err)
	}
	if e.plan == nil {
		e.plan = newPlan(e)
	}
	if e.lastLaunch.point.stream != s {
		s.waitFor(e.lastLaunch)
	}
	e.launches++
	conn.client.captures.replay = e.launches
	err = conn.runPlan(e.plan, s, site)
	e.lastLaunch = s.record()
	if err != nil {
		return replyWith(err)
	}

	s.launches = append(s.launches, e.lastLaunch.marker)
	for s.launches[0].isDone() {
		s.launches = dropFirst(s.launches)
	}
	if len(s.launches) <= maxPendingLaunches {
		return Reply{}
	}
	finish := func() Reply { return conn.client.wakingHost(Reply{}) }
	return conn.await(s.launches[0], request.Mode, wait{action: act, finish: finish})
}

func (conn *connection) runPlan(p *plan, s *stream, site string) error {
	lanes := s.lanesFor(p)
	if p.launchStream != s || p.launchSite != site {
		p.prepare(lanes, site)
		p.launchStream, p.launchSite = s, site
		conn.remarkOnSeveralRanks(p, site)
	}
	branches := slices.DeleteFunc(slices.Clone(lanes), func(lane *stream) bool { return lane == s })
	if len(branches) == 0 {
		return conn.runSteps(p, lanes)
	}
	start := s.record()
	for _, branch := range branches {
		branch.waitFor(start)
	}
	err := conn.runSteps(p, lanes)
	for _, branch := range branches {
		s.waitFor(branch.record())
	}
	s.issueTask(graphEnd{branches: branches}, site)
	return err
}

// lanesFor returns a stream for each lane of the plan: this one for the first on its GPU, and otherwise one that it keeps.
func (s *stream) lanesFor(p *plan) []*stream {
	lanes := make([]*stream, 0, len(p.lanes))
	for _, wanted := range p.lanes {
		isFree := func(lane *stream) bool { return lane.device == wanted.device && !slices.Contains(lanes, lane) }
		if isFree(s) {
			lanes = append(lanes, s)
			continue
		}
		i := slices.IndexFunc(s.lanes, isFree)
		if i < 0 {
			i = len(s.lanes)
			s.lanes = append(s.lanes, &stream{device: wanted.device, isLane: true})
			s.lanes[i].handle = s.device.client.add(s.lanes[i])
		}
		lanes = append(lanes, s.lanes[i])
	}
	return lanes
}

// prepare makes the steps' replays. Their sites name both the capture's line and the launch's.
func (p *plan) prepare(lanes []*stream, launchSite string) {
	siteOf := func(site string) string {
		if site == "" || launchSite == "" {
			return site
		}
		return site + " (launched at " + launchSite + ")"
	}
	for _, step := range p.steps {
		step.replays = slices.Clone(step.requests)
		for i, work := range step.requests {
			step.replays[i].request = onStream(work.request, lanes[step.lane].handle, siteOf)
			step.replays[i].site = siteOf(work.site)
		}
	}
}

func (conn *connection) runSteps(p *plan, lanes []*stream) error {
	state := &conn.client.captures
	state.isReplaying = true
	defer func() { state.isReplaying, state.graphOf = false, nil }()
	for _, step := range p.steps {
		lane := lanes[step.lane]
		for _, earlier := range step.waitsFor {
			lane.waitFor(earlier.end)
		}
		for i := range step.replays {
			conn.client.subject = lane.device
			if err := conn.replay(&step.replays[i], lane, p.freesFirst); err != nil {
				return err
			}
		}
		if step.isAwaited {
			step.end = lane.record()
		}
	}
	return nil
}

func (conn *connection) replay(work *captured, lane *stream, freesFirst bool) error {
	c := conn.client
	if work.memory != nil {
		return work.memory.allocateAgain(lane, freesFirst, work.site)
	}
	group, isGroup := work.request.(wire.Enqueue)
	if !isGroup {
		return conn.handle(&request{Envelope: wire.Envelope{Request: work.request, Site: work.site}}).Err
	}
	// NCCL's abort waits for the graph, whose kernels find the flag and return. A launch cannot help racing with a watchdog.
	if slices.ContainsFunc(work.members, (*member).isAborted) {
		return nil
	}
	for _, handle := range work.registrations {
		act := action{name: group.Calls[0].Kind.String(), site: work.site}
		if _, err := find[object](c, handle, "registration of its buffer", act); err != nil {
			return err
		}
	}
	numbers := work.numbers
	c.captures.graphOf = func(next *call) int {
		if next.IsEmpty() || len(numbers) == 0 {
			return 0
		}
		number := numbers[0]
		numbers = numbers[1:]
		return number
	}
	return c.enqueueUnderFault(group)
}

// remarkOnSeveralRanks passes on the warning of NCCL's guide, if the one thread of a process launches calls for one of several ranks.
func (conn *connection) remarkOnSeveralRanks(p *plan, site string) {
	c := conn.client
	if c.programThreads() > 1 {
		return
	}
	for _, step := range p.steps {
		for _, work := range step.requests {
			for _, m := range work.members {
				if slices.ContainsFunc(c.members, func(other *member) bool { return other != m && other.comm == m.comm }) {
					err := ccl.Errorf(ccl.ErrDeadlock, "one thread launches the graphs of several ranks%s: "+
						"NCCL's guide warns that the first launch may block, and advises one GPU for each process", commaAt(site))
					conn.model.remark(finding.Among(err, nil, nil).Titled("one thread launches several ranks' graphs" + at(site)))
					return
				}
			}
		}
	}
}

// graphEnd is the [task] that hands the failures of a launch's branches on to its stream.
type graphEnd struct{ branches []*stream }

func (graphEnd) name() string { return "end of a graph" }

func (end graphEnd) start(c *call) {
	for _, branch := range end.branches {
		c.stream.noteFailure(branch.err)
		branch.err = nil
	}
	c.finish(nil)
}
