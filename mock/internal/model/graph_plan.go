package model

import (
	"slices"

	"github.com/allcheck/allcheck/mock/internal/wire"
)

// plan says how a graph is launched: as steps in a few streams, its lanes, with an event for each edge between two of them.
// Two steps are ordered by those just if they are in the graph, so that a race within it is named like any other.
type plan struct {
	// steps are in an order that the graph allows, and otherwise in that of their capture, which is NCCL's.
	steps []*planStep
	lanes []*planLane
	// freesFirst lets a launch allocate what the one before has left allocated.
	freesFirst bool
	// launchSite and launchStream are those of the launch for which the steps' replays were made.
	launchSite   string
	launchStream *stream
}

type planLane struct {
	device *deviceContext
	// length counts its steps.
	length int
}

type planStep struct {
	requests []captured
	lane     int
	// waitsFor are the steps of other lanes that it runs after. isAwaited is set if it is among those of another.
	waitsFor  []*planStep
	isAwaited bool
	// reached has, for each lane, how many of its steps are done once this one is.
	reached []int

	// replays are the requests as the latest launch has made them, and end is where that launch's step has ended.
	replays []captured
	end     recording
}

func newPlan(e *executable) *plan {
	p := &plan{freesFirst: e.flags&wire.AutoFreeOnLaunch != 0}
	p.addGraph(e.graph, nil)
	return p
}

// addGraph adds the graph's steps after those given, and returns steps that are done only when all of those are.
func (p *plan) addGraph(g *graph, after []*planStep) []*planStep {
	ends := map[*node][]*planStep{}
	all := after
	for _, n := range g.inOrder() {
		var before []*planStep
		if len(n.before) == 0 {
			before = after
		}
		for _, earlier := range n.before {
			before = withNew(before, ends[earlier])
		}
		switch {
		case n.child != nil:
			ends[n] = p.addGraph(n.child, before)
		case n.isDisabled || len(n.requests) == 0:
			ends[n] = before
		default:
			ends[n] = []*planStep{p.addStep(n, before)}
		}
		all = slices.DeleteFunc(slices.Clone(all), func(s *planStep) bool { return slices.Contains(before, s) })
		all = withNew(all, ends[n])
	}
	return all
}

// addStep puts the node in the first lane of its GPU that has nothing but steps which it runs after anyway.
func (p *plan) addStep(n *node, before []*planStep) *planStep {
	step := &planStep{requests: n.requests, reached: make([]int, len(p.lanes), len(p.lanes)+1)}
	for _, earlier := range before {
		for lane, count := range earlier.reached {
			step.reached[lane] = max(step.reached[lane], count)
		}
	}
	for step.lane < len(p.lanes) && (p.lanes[step.lane].device != n.device || p.lanes[step.lane].length != step.reached[step.lane]) {
		step.lane++
	}
	if step.lane == len(p.lanes) {
		p.lanes = append(p.lanes, &planLane{device: n.device})
		step.reached = append(step.reached, 0)
	}
	p.lanes[step.lane].length++
	step.reached[step.lane]++
	for _, earlier := range before {
		if earlier.lane != step.lane {
			earlier.isAwaited = true
			step.waitsFor = append(step.waitsFor, earlier)
		}
	}
	p.steps = append(p.steps, step)
	return step
}

// inOrder returns the nodes in the order of their making, but each after those that it depends on, unless that is by a cycle.
func (g *graph) inOrder() []*node {
	var ordered []*node
	seen := map[*node]bool{}
	var visit func(*node)
	visit = func(n *node) {
		if seen[n] {
			return
		}
		seen[n] = true
		for _, earlier := range n.before {
			visit(earlier)
		}
		ordered = append(ordered, n)
	}
	for _, n := range g.nodes {
		visit(n)
	}
	return ordered
}

// nodeInCycle returns a node, of the graph or of one within it, that depends on itself, or nil.
func (g *graph) nodeInCycle() *node {
	isPlaced := map[*node]bool{}
	for _, n := range g.inOrder() {
		if slices.ContainsFunc(n.before, func(earlier *node) bool { return !isPlaced[earlier] }) {
			return n
		}
		isPlaced[n] = true
		if n.child == nil {
			continue
		}
		if within := n.child.nodeInCycle(); within != nil {
			return within
		}
	}
	return nil
}
