package driver

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onsi/ginkgo/v2"

	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/plan"
	"github.com/allcheck/allcheck/harness/internal/pool"
	"github.com/allcheck/allcheck/harness/internal/protocol"
)

// maxSearches is how many of a world's failures are rerun while none has a culprit.
const maxSearches = 3

// findCulprit reruns on subgroups what has failed, if that is worth it, and adds the result to the spec.
// The invocation is nil if the ranks failed to start.
func (a *attempt) findCulprit(err error, invocation *pool.Invocation, needs plan.Needs) {
	failure, ok := errors.AsType[*diagnose.Failure](err)
	spec := ginkgo.CurrentSpecReport()
	if !ok || failure.Unavailable || !a.isWorthASearch(spec, needs) {
		return
	}
	search := diagnose.Search{
		Failure: failure,
		Spec:    textOf(spec),
		Places:  a.request.Places,
		Rerun:   func(round diagnose.Round) ([]bool, error) { return a.rerun(invocation, round) },
	}
	accusation := search.Culprit()
	a.driver.searches[a.world.world]++
	if accusation.Suspects != nil {
		a.driver.searches[a.world.world] = maxSearches
	}
	markAccusation(accusation)
}

func (a *attempt) isWorthASearch(spec ginkgo.SpecReport, needs plan.Needs) bool {
	d, world := a.driver, a.world.world
	isWanted := !d.settings.NoBlame && (d.options.BlameWithoutReport || d.recorder.folder != "")
	switch {
	case !isWanted, d.searches[world] >= maxSearches, knownReason(d.settings.KnownFailures, spec) != "":
		return false
	case needs.MinRanks > 2: // the search tries pairs
		return false
	default:
		// Fewer than 3 ranks cannot tell who is at fault. That is worth saying only if no larger world will.
		return world.Size >= 3 || world == d.plan.Largest(world.Backend)
	}
}

func (a *attempt) rerun(invocation *pool.Invocation, round diagnose.Round) ([]bool, error) {
	d := a.driver
	if d.options.AnnounceRounds {
		d.display.say(fmt.Sprintf("looking for the culprit, round %d: %d of %d ranks, in groups of %d\n",
			round.Number, len(slices.Concat(round.Groups...)), a.world.Size(), len(round.Groups[0])))
	}
	passed, err := d.pool.Rerun(d.ctx, a.request, invocation, round)
	if cut := d.cutShort(); cut != nil {
		return nil, cut
	}
	return passed, err
}

// accuseUnhealthy adds to the spec the suspects of a failed check of health, unless that is known to fail.
func (a *attempt) accuseUnhealthy(err error) {
	failure, ok := errors.AsType[*diagnose.Failure](err)
	spec := ginkgo.CurrentSpecReport()
	if ok && knownReason(a.driver.settings.KnownFailures, spec) == "" {
		markAccusation(diagnose.AccuseUnhealthy(failure, spec.LeafNodeText, a.needs.OnlySensors()))
	}
}

// accuseHosts records as suspects the hosts, if any, that an error outside the specs names.
func (d *driver) accuseHosts(err error) {
	var places []protocol.Place
	if world := d.plan.Largest(""); world.Size > 0 {
		places = d.plan.Places(world)
	}
	d.recorder.accuse(diagnose.AccuseHosts(err, places))
}
