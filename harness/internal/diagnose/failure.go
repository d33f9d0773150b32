// Package diagnose says what a failure means: which ranks caused it and which only waited, whether the
// hardware is unfit, and who is the suspect.
//
// It works on what the driver has heard, and starts no process and reads no clock.
package diagnose

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/internal/verdict"
)

// Observation is what the driver heard from one rank during one command. A pointer is nil if no such thing came.
type Observation struct {
	Failure  *protocol.Failure
	Wrong    *protocol.Failure
	Snapshot *protocol.Snapshot
	Done     *protocol.Done
	// Exit stays nil for a rank that had said that it would crash.
	Exit *fixtures.Exit
	// Output is what the process printed.
	Output string
	// Interrupted means that the rank was still running when the driver gave up.
	Interrupted bool
	// Stall is set if it had by then made no progress for as long as it was allowed.
	Stall *Stall
}

// Stall is the limit that a rank ran into.
type Stall struct {
	Limit time.Duration
	// IsInitTimeout means that the limit is the init-timeout.
	IsInitTimeout bool
	// Extended means that the rank was given longer, while another's library was setting itself up.
	Extended bool
}

func (s Stall) String() string {
	switch {
	case s.IsInitTimeout:
		return s.Limit.String() + " (the init-timeout)"
	case s.Extended:
		return "over " + s.Limit.String()
	default:
		return s.Limit.String()
	}
}

// Evidence is all that is known of one command.
type Evidence struct {
	// What opens the message, as in "starting mock with 4 ranks".
	What string
	// Ranks is by rank, and so is Identities, which is nil if they are not known.
	Ranks      []Observation
	Identities []protocol.Identity
	// Outline is the driver's spec tree.
	Outline []string
	// Cuts is nil unless the links between the hosts were tried, and some are cut.
	Cuts *Cuts
}

// Failure is what went wrong on a rank group during one command. Its text accounts for every rank that did not simply finish.
type Failure struct {
	// Causes holds, by rank, the account of each rank that failed of itself, and not merely because another did.
	Causes map[int]Account
	// Identities is by rank, and nil if they are not known.
	Identities []protocol.Identity
	// Unavailable means that the backend cannot run here, or that the machine has run out of something, and that nothing else is wrong.
	Unavailable bool
	// Asserted means that every cause is a failed assertion, with no crash, hang or error from a device.
	Asserted bool
	// OthersFinished means that every rank but the causes came to its end, and found nothing wrong.
	OthersFinished bool
	// HasOwnFailure means that some rank found something wrong while its device worked.
	HasOwnFailure bool
	// FromOutside means that the causes are some of the ranks, all killed or frozen from outside, which no spec does by accident.
	FromOutside bool
	// HasStall means that some rank ran out of the driver's time. OnlyTimedOut means that ranks failed only for their libraries' timeouts.
	HasStall     bool
	OnlyTimedOut bool
	// Cuts is that of the evidence.
	Cuts *Cuts
	// Replay holds the settings, if any, with which a rank says that the failure shows sooner.
	Replay map[string]string
	// Choices is what the library had logged on the ranks that could still say.
	Choices verdict.Choices

	text string
}

func (f *Failure) Error() string { return f.text }

// IsUnavailable reports whether the error says that a backend cannot run here, in the driver or on its ranks.
func IsUnavailable(err error) bool {
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Unavailable {
		return true
	}
	return errors.Is(err, ccl.ErrUnavailable)
}

// Explain returns the failure that the evidence shows, or nil if every rank did as it was told.
// Its causes are the ranks with the highest degree of blame.
func Explain(e Evidence) *Failure {
	accounts := accountsOf(e)
	if len(accounts) == 0 {
		return nil
	}
	degrees := slices.Sorted(maps.Keys(accounts))
	slices.Reverse(degrees)
	f := &Failure{Causes: accounts[degrees[0]], Identities: e.Identities, Asserted: true, Cuts: e.Cuts}
	f.OthersFinished = len(degrees) == 1 && degrees[0] == culpable

	var text strings.Builder
	text.WriteString(e.What + ": failed on " + ranklist.Count(len(f.Causes)))
	for _, d := range degrees {
		writeFolded(&text, accounts[d], e.Identities)
		for rank := range accounts[d] {
			if d != bystander && !e.Ranks[rank].failedAssertion() {
				f.Asserted = false
			}
		}
	}
	if e.Cuts != nil {
		text.WriteString("\n" + e.Cuts.String())
	}
	f.text = text.String()

	f.FromOutside = len(f.Causes) < len(e.Ranks) || len(e.Ranks) == 1
	for rank := range f.Causes {
		f.FromOutside = f.FromOutside && e.Ranks[rank].endedFromOutside()
	}
	for _, o := range e.Ranks {
		f.addReported(o)
	}
	f.HasOwnFailure = slices.ContainsFunc(e.Ranks, func(o Observation) bool { return o.ownFailure() != nil })
	hasTimeout := slices.ContainsFunc(e.Ranks, func(o Observation) bool { return o.Failure != nil && o.Failure.TimedOut })
	f.Unavailable = slices.ContainsFunc(e.Ranks, Observation.isUnavailable) && !f.HasOwnFailure
	f.OnlyTimedOut = hasTimeout && !f.HasOwnFailure
	return f
}

// ExplainCutShort is [Explain] for a command that was stopped by an interrupt, or by the loss of a host. Either makes ranks fail in
// every way, so it counts only what ranks had found wrong while their devices worked. It returns a [*Failure], or nil if there is none.
func ExplainCutShort(e Evidence) error {
	heard := e.Ranks
	e.Ranks = make([]Observation, len(heard))
	for rank, o := range heard {
		e.Ranks[rank].Failure = o.ownFailure()
	}
	if failure := Explain(e); failure != nil {
		return failure
	}
	return nil
}

// addReported takes what a rank has said besides its message.
func (f *Failure) addReported(o Observation) {
	if o.Done != nil {
		f.Choices = f.Choices.With(o.Done.Choices)
	}
	if o.Stall != nil {
		f.HasStall = true
	}
	if o.Failure != nil && f.Replay == nil {
		f.Replay = o.Failure.Replay
	}
}

// ownFailure returns what the rank has found wrong while its device worked, or nil. No trouble elsewhere explains that.
func (o Observation) ownFailure() *protocol.Failure {
	hasEndedWell := o.Failure == nil && o.Done != nil && !o.Interrupted
	switch {
	case o.Failure != nil && !o.Failure.AfterError && !o.Failure.Remote && !o.Failure.TimedOut && !o.Failure.Unavailable:
		return o.Failure
	case hasEndedWell:
		return nil
	default:
		return o.Wrong
	}
}

func (o Observation) isUnavailable() bool {
	if o.Failure != nil {
		return o.Failure.Unavailable
	}
	return o.Exit != nil && (o.Exit.OutOfMemory || shortageIn(o.Output) != nil)
}

func (o Observation) hasDeviceError() bool { return o.Done != nil && o.Done.DeviceError != "" }

func (o Observation) failedAssertion() bool {
	return o.Failure != nil && !o.Failure.Panic && !o.hasDeviceError()
}

func (o Observation) endedFromOutside() bool {
	switch {
	case o.Failure != nil:
		return false
	case o.Exit != nil:
		return slices.Contains([]syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGBUS}, o.Exit.Signal)
	default:
		return o.Stall != nil && o.Snapshot == nil && o.Done == nil
	}
}
