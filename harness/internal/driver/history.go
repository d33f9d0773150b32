package driver

import (
	"errors"
	"slices"

	"github.com/onsi/ginkgo/v2"

	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/pool"
)

// history is what a rank group has run since it started. A failure may need all of that to show, as does one that
// strikes every hundredth call, so the command that replays it may have to repeat it.
type history struct {
	group *pool.RankGroup
	// specs are in order. The last is the latest to have run a body, and invocations are that spec's.
	specs       []ginkgo.SpecReport
	invocations []pool.Invocation
}

// noteRun adds to the history of the attempt's ranks that they are about to run its body.
func (a *attempt) noteRun(group *pool.RankGroup) {
	histories := a.driver.histories
	h := histories[a.request.World]
	if h == nil || h.group != group {
		h = &history{group: group}
		histories[a.request.World] = h
	}
	spec := ginkgo.CurrentSpecReport()
	if len(h.specs) == 0 || h.specs[len(h.specs)-1].FullText() != spec.FullText() {
		h.specs = append(h.specs, spec)
		h.invocations = nil
	}
	if isBurn(spec) || a.driver.options.ReplayCommand == nil { // these may run bodies without end, and are never repeated here
		h.invocations = slices.Delete(h.invocations, 0, max(len(h.invocations)-1, 0))
	}
	h.invocations = append(h.invocations, a.invocation)
	a.history = h
}

// earlierSpecs returns those that ran on the ranks before the latest. A nil history has none.
func (h *history) earlierSpecs() []ginkgo.SpecReport {
	if h == nil {
		return nil
	}
	return slices.Clone(h.specs[:len(h.specs)-1])
}

// surestReplay returns the command that is sure to repeat what the ranks did, without trying any.
func (a *attempt) surestReplay() string {
	return a.driver.replayCommand(a.world.world, a.history.earlierSpecs(), nil)
}

// shortestReplay returns the shortest command that brings the failure out on new ranks: with the settings that the ranks
// have suggested, or else the spec alone, or else with the specs before it. It tries the first two to find out.
func (a *attempt) shortestReplay(err error) string {
	d := a.driver
	failure, ok := errors.AsType[*diagnose.Failure](err)
	if !ok || a.history == nil || d.options.ReplayCommand == nil || failure.Cuts != nil || d.isKnownToFail() {
		return d.replayCommand(a.world.world, nil, nil)
	}
	if isBurn(ginkgo.CurrentSpecReport()) {
		return a.surestReplay()
	}
	reruns := d.pool.Reruns(a.request, failure)
	if failure.Replay != nil && reruns.FailsAfresh(d.ctx, a.history.invocations, failure.Replay) {
		return d.replayCommand(a.world.world, nil, failure.Replay)
	}
	if len(a.history.earlierSpecs()) > 0 && reruns.FailsAfresh(d.ctx, a.history.invocations, nil) {
		return d.replayCommand(a.world.world, nil, nil)
	}
	return a.surestReplay()
}
