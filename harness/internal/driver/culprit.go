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
	"github.com/allcheck/allcheck/internal/console"
	"github.com/allcheck/allcheck/internal/report"
)

// maxFutileSearches is how many of a world's failures may be searched in vain before its later ones are left alone.
const maxFutileSearches = 3

// inquiry is what the searches in one world have come to.
type inquiry struct {
	suspects []report.Suspect
	futile   int
}

// inquiryInto needs the driver's lock.
func (d *driver) inquiryInto(world protocol.World) *inquiry {
	if d.inquiries[world] == nil {
		d.inquiries[world] = &inquiry{}
	}
	return d.inquiries[world]
}

// culpritsIn returns the suspects that searches have found in a world.
func (d *driver) culpritsIn(backend string, ranks int) []report.Suspect {
	d.mu.Lock()
	defer d.mu.Unlock()
	for world, found := range d.inquiries {
		if world.Backend == backend && world.Size == ranks {
			return slices.Clone(found.suspects)
		}
	}
	return nil
}

// findCulprits reruns on subgroups what has failed, if that is worth it, and adds the result to the spec.
// The invocation is nil if the ranks failed to start.
func (a *attempt) findCulprits(err error, invocation *pool.Invocation, needs plan.Needs) {
	failure, ok := errors.AsType[*diagnose.Failure](err)
	spec := ginkgo.CurrentSpecReport()
	if !ok || failure.Unavailable || !a.isWorthASearch(spec, failure, needs) {
		return
	}
	d := a.driver
	soFar := d.inquiryInto(a.world.world)
	reruns := d.pool.Reruns(a.request, failure)
	accusation := diagnose.Search{
		Failure:     failure,
		Spec:        textOf(spec),
		Places:      a.request.Places,
		Known:       soFar.suspects,
		CanRunAlone: needs.MinRanks <= 1,
		Rerun:       func(round diagnose.Round) ([]bool, error) { return a.rerun(reruns, invocation, round) },
		Found:       d.announceCulprits,
	}.Culprits()
	soFar.suspects = append(soFar.suspects, accusation.Suspects...)
	if accusation.Unblamed != "" {
		soFar.futile++
	}
	markAccusation(accusation)
}

func (a *attempt) isWorthASearch(spec ginkgo.SpecReport, failure *diagnose.Failure, needs plan.Needs) bool {
	d, world := a.driver, a.world.world
	isWanted := !d.settings.NoBlame && (d.options.BlameWithoutReport || d.recorder.folder != "")
	switch {
	case !isWanted, d.inquiryInto(world).futile >= maxFutileSearches, knownReason(d.settings.KnownFailures, spec) != "":
		return false
	case needs.MinRanks > 2 && failure.Cuts == nil: // the search tries pairs
		return false
	default:
		// Fewer than 3 ranks cannot tell who is at fault. That is worth saying only if no larger world will.
		return world.Size >= 3 || world == d.plan.Largest(world.Backend)
	}
}

func (a *attempt) rerun(reruns *pool.Reruns, invocation *pool.Invocation, round diagnose.Round) ([]bool, error) {
	d := a.driver
	switch {
	case !d.options.AnnounceRounds, round.IsGlance:
	case round.IsWithoutSuspects:
		d.display.say(fmt.Sprintf("trying %d of %d ranks without the culprits so far\n", len(round.Groups[0]), a.world.Size()))
	default:
		d.display.say(fmt.Sprintf("looking for the culprit, round %d: %d of %d ranks, in groups of %d\n",
			round.Number, len(slices.Concat(round.Groups...)), a.world.Size(), len(round.Groups[0])))
	}
	passed, err := reruns.Round(d.ctx, invocation, round)
	if cut := d.cutShort(); cut != nil {
		return nil, cut
	}
	return passed, err
}

// announceCulprits records suspects while the search goes on for others.
func (d *driver) announceCulprits(suspects []report.Suspect) {
	d.recorder.accuse(suspects)
	if !d.options.AnnounceRounds {
		return
	}
	for _, suspect := range suspects {
		d.display.say(console.Clean("found a culprit: "+suspect.String()) + "\n")
	}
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
	d.recorder.Accuse(diagnose.AccuseHosts(err, places)...)
}
