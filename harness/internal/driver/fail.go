package driver

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/internal/console"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

// skipAs ends the spec as one that Ginkgo calls skipped, and the verdict by that outcome.
func skipAs(outcome verdict.Outcome, message string) {
	ginkgo.GinkgoHelper()
	markOutcome(outcome)
	ginkgo.Skip(message)
}

// isTheMachines reports whether an error lies with the machine. No list of known failures excuses such a one, and it has no replay.
func isTheMachines(err error) bool {
	return diagnose.IsUnavailable(err) || errors.Is(err, diagnose.ErrUnfit)
}

// recordFailure puts the error in the ledger, before anything is done about it that could be interrupted.
func (a *attempt) recordFailure(outcome verdict.Outcome, err error) {
	switch {
	case isTheMachines(err):
		a.driver.record(finding{Outcome: outcome, Message: console.Clean(err.Error())})
	case !a.driver.isKnownToFail():
		a.driver.record(finding{Outcome: outcome, Message: console.Clean(err.Error()), Replay: console.Clean(a.surestReplay())})
	}
}

// record puts a failure of the running spec in this process's ledger, and in the spec's report for any other process.
func (d *driver) record(f finding) {
	addMark(mark{Findings: []finding{f}})
	d.recorder.found(f.of(ginkgo.CurrentSpecReport()))
}

// recordUnlessKnown is for a spec that finds a failure in the driver, and goes on.
func (d *driver) recordUnlessKnown(outcome verdict.Outcome, message string) {
	if !d.isKnownToFail() {
		d.record(finding{Outcome: outcome, Message: console.Clean(message), Replay: d.replayOfAssertion()})
	}
}

// fail ends the spec with the error and, unless the machine is at fault, a command that replays it.
func (a *attempt) fail(err error) {
	ginkgo.GinkgoHelper()
	message := console.Clean(err.Error())
	if isTheMachines(err) {
		ginkgo.Fail(message)
	}
	a.driver.failUnlessKnown(message, console.Clean(a.shortestReplay(err)), 0)
}

// failAssertion takes Gomega's failures in the driver.
func (d *driver) failAssertion(message string, skip int) {
	d.failUnlessKnown(message, d.replayOfAssertion(), skip+1)
}

// judgesInDriver reports whether the spec is of an area in which bodies may only take readings.
func judgesInDriver(spec ginkgo.SpecReport) bool {
	return slices.ContainsFunc(spec.Labels(), func(label string) bool { return label == BandwidthLabel || label == BurnLabel || label == healthLabel })
}

// replayOfAssertion returns the command for a failure in the driver of a spec that judges its ranks there, and "" for any other.
func (d *driver) replayOfAssertion() string {
	spec := ginkgo.CurrentSpecReport()
	if !judgesInDriver(spec) {
		return ""
	}
	for _, world := range d.plan.Worlds {
		if world.Backend == labelValue(spec, backendLabel) && strconv.Itoa(world.Size) == labelValue(spec, ranksLabel) {
			return console.Clean(d.replayCommand(world, nil, nil))
		}
	}
	return ""
}

// failUnlessKnown is Ginkgo's Fail, except that it skips a spec which the settings expect to fail.
// Ginkgo has only a message, so that ends with the replay command, if there is one. A mark keeps the two apart for the reports.
func (d *driver) failUnlessKnown(message, replay string, skip int) {
	ginkgo.GinkgoHelper()
	spec := ginkgo.CurrentSpecReport()
	end, state := ginkgo.Fail, types.SpecStateFailed
	if d.isKnownToFail() {
		end, state = ginkgo.Skip, types.SpecStateSkipped
		message = "known to fail: " + knownReason(d.settings.KnownFailures, spec) + "\n" + message
		markOutcome(verdict.KnownFailure)
	}
	if replay != "" {
		if !spec.Failed() { // Ginkgo reports a spec's first failure
			addMark(mark{Replayable: &replayable{Message: message, Command: replay, State: state, Attempt: spec.NumAttempts}})
		}
		message += "\n  replay: " + replay
	}
	end(message, skip+1)
}

// isKnownToFail reports whether the settings expect the running spec to fail.
func (d *driver) isKnownToFail() bool {
	spec := ginkgo.CurrentSpecReport()
	return spec.LeafNodeType == types.NodeTypeIt && knownReason(d.settings.KnownFailures, spec) != ""
}

// knownReason returns why the settings expect the spec to fail, or "" if they do not.
func knownReason(known []settings.KnownFailure, spec ginkgo.SpecReport) string {
	for _, entry := range known {
		if entry.Spec.MatchString(textOf(spec)) {
			return entry.Reason
		}
	}
	return ""
}

// textOf is the spec's full text, without the space that the nameless container of [EachWorld] puts first.
func textOf(spec ginkgo.SpecReport) string { return strings.TrimSpace(spec.FullText()) }

// failAs ends the spec with an error for which no culprit is sought.
func (a *attempt) failAs(outcome verdict.Outcome, err error) {
	ginkgo.GinkgoHelper()
	markOutcome(outcome)
	a.recordFailure(outcome, err)
	a.fail(err)
}

// recordWhatStands is for a run that is cut short. Ranks fail in every way when a host is lost or a signal
// reaches them, so only what they had found wrong by themselves counts.
func (a *attempt) recordWhatStands(err error) {
	if failure, ok := errors.AsType[*diagnose.Failure](err); ok && failure.HasOwnFailure && !a.mayFail {
		a.recordOwnFailure(failure)
	}
}

func (a *attempt) recordOwnFailure(failure *diagnose.Failure) {
	if a.isUnhealthy(failure) {
		a.recordFailure(verdict.Unhealthy, failure)
	} else {
		a.recordFailure(verdict.Failed, failure)
	}
}
