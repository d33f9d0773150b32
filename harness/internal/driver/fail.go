package driver

import (
	"errors"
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

// fail ends the spec with the error and, unless the machine is at fault, a command that replays it.
func (a *attempt) fail(err error) {
	ginkgo.GinkgoHelper()
	message := console.Clean(err.Error())
	if diagnose.IsUnavailable(err) || errors.Is(err, diagnose.ErrUnfit) {
		ginkgo.Fail(message) // no list of known failures excuses these
	}
	var sooner map[string]string
	if failure, ok := errors.AsType[*diagnose.Failure](err); ok {
		sooner = failure.Replay
	}
	a.driver.failUnlessKnown(message, console.Clean(a.replayCommand(sooner)), 0)
}

// failAssertion takes Gomega's failures in the driver.
func (d *driver) failAssertion(message string, skip int) {
	d.failUnlessKnown(message, "", skip+1)
}

// failUnlessKnown is Ginkgo's Fail, except that it skips a spec which the settings expect to fail.
// Ginkgo has only a message, so that ends with the replay command, if there is one. A mark keeps the two apart for the reports.
func (d *driver) failUnlessKnown(message, replay string, skip int) {
	ginkgo.GinkgoHelper()
	spec := ginkgo.CurrentSpecReport()
	end, state := ginkgo.Fail, types.SpecStateFailed
	if reason := knownReason(d.settings.KnownFailures, spec); reason != "" && spec.LeafNodeType == types.NodeTypeIt {
		end, state = ginkgo.Skip, types.SpecStateSkipped
		message = "known to fail: " + reason + "\n" + message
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
