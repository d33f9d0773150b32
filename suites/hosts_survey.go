package suites

import (
	"errors"
	"maps"
	"slices"

	. "github.com/onsi/ginkgo/v2"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/internal/hostcheck"
	"github.com/allcheck/allcheck/internal/ledger"
	"github.com/allcheck/allcheck/internal/live"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

// These labels are also the whole label filters of the bench and burn commands.
const (
	bandwidthLabel = "area:bandwidth"
	burnLabel      = "area:burn"
)

// survey declares specs in which each rank reads its own GPU or host, and the driver compares them. No rank sees another's reading.
type survey struct {
	world *World
	given *settings.Settings
	body  *Body[struct{}, hostcheck.Rank]
	// asks is what the user expects of the check, if anything.
	asks []ledger.Ask
}

// reader fills in what a check needs to know of a rank.
type reader func(r *Rank, given *settings.Settings, own *hostcheck.Rank)

func newSurvey(w *World, given *settings.Settings, read reader, requirements ...Requirement) survey {
	body := func(r *Rank, _ struct{}) hostcheck.Rank {
		own := describeRank(r)
		read(r, given, &own)
		return own
	}
	return survey{world: w, given: given, body: NewBody(w, body, requirements...)}
}

// expecting returns a survey whose specs answer the asks.
func (s survey) expecting(asks []ledger.Ask) survey {
	s.asks = asks
	return s
}

// spec declares one. If it answers an expectation, bench and burn run it too, since they could not pass without.
func (s survey) spec(text string, check func([]hostcheck.Host) hostcheck.Result) {
	GinkgoHelper()
	var labels Labels
	if filter := s.given.LabelFilter; s.asks != nil && (filter == bandwidthLabel || filter == burnLabel) {
		labels = Label(filter)
	}
	It(text, labels, func(ctx SpecContext) {
		hosts := s.gather(ctx)
		result := check(hosts)
		if s.asks != nil && isLargest(s.world) {
			result.AddAbsent(hostsBeside(hosts, live.From(ctx)))
		}
		s.conclude(ctx, result)
	})
}

func (s survey) gather(ctx SpecContext) []hostcheck.Host {
	return hostcheck.HostsOf(s.body.Run(ctx, struct{}{}))
}

// hostsBeside returns the names of the job's other hosts.
func hostsBeside(hosts []hostcheck.Host, run live.Run) []string {
	others := run.FirstPorts()
	for _, host := range hosts {
		delete(others, host.Name)
	}
	return slices.Sorted(maps.Keys(others))
}

// conclude tells the report of a result, and ends the spec as unhealthy or unsupported unless that is a pass.
func (s survey) conclude(ctx SpecContext, result hostcheck.Result) {
	run := live.From(ctx)
	for _, oddity := range result.Oddities() {
		run.Remark(verdict.Finding, oddity)
	}
	err := result.Err()
	reason, isPartial := result.NotChecked()
	mark := report.Mark{Suspects: result.Suspects(), OthersPassed: result.OthersPassed(), Unhealthy: err != nil}
	for _, ask := range s.asks {
		mark.Attempted = append(mark.Attempted, ask.Ask)
		switch {
		case err != nil:
			mark.Checks = append(mark.Checks, ask.Judged(errors.New(result.Summary())))
		case reason == "":
			mark.Checks = append(mark.Checks, ask.Met())
		case isPartial: // with nothing to check here, another backend may yet answer
			mark.Checks = append(mark.Checks, ask.NotChecked(reason))
		}
	}
	if err != nil && mark.Suspects == nil {
		mark.Unblamed = "no minority of the GPUs stands out in the check of health"
	}
	addMark(mark)

	switch {
	case err != nil:
		for _, gap := range result.Gaps() {
			run.Remark(verdict.NotChecked, gap)
		}
		run.Found(verdict.Unhealthy, err.Error())
		failInDriver(err.Error())
	case reason != "":
		run.Unsupported(reason)
	}
}
