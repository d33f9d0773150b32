package report

import (
	"slices"

	"github.com/allcheck/allcheck/internal/verdict"
)

// Ledger is what a run was asked for and what it found, from which its verdict follows. Package ledger keeps it.
type Ledger struct {
	Entries []Entry `json:"entries"`
	// Findings are in the order in which they became known.
	Findings []Finding `json:"findings"`
}

// EntryKind says what sort of thing was asked for.
type EntryKind string

// The kinds of entry.
const (
	SpecsEntry       EntryKind = "specs"
	BackendEntry     EntryKind = "backend"
	RanksEntry       EntryKind = "ranks"
	AreaEntry        EntryKind = "area"
	FloorEntry       EntryKind = "floor"
	BaselineEntry    EntryKind = "baseline"
	ExpectationEntry EntryKind = "expectation"
	SoakEntry        EntryKind = "soak"
	TimingEntry      EntryKind = "timing"
	ProgramEntry     EntryKind = "program"
)

// EntryState is what became of something that was asked for.
type EntryState string

// The states of an entry.
const (
	Met        EntryState = "met"
	NotMet     EntryState = "failed"
	NotChecked EntryState = "not checked"
)

// Ask is one thing that the user asked for.
type Ask struct {
	Kind EntryKind `json:"kind"`
	// Name tells it from others of its kind, as the settings write it: "nccl", "8" or "all-reduce=200".
	Name string `json:"name"`
}

// String gives "floor all-reduce=200".
func (a Ask) String() string { return string(a.Kind) + " " + a.Name }

// Entry is something that was asked for, and what became of it.
type Entry struct {
	Ask
	State EntryState `json:"state"`
	// Reason says why it failed or was not checked, or why it counts as met all the same.
	Reason string `json:"reason,omitempty"`
}

// String gives "floor all-reduce=200: not checked: " and the reason.
func (e Entry) String() string { return joinNonEmpty(": ", e.Ask.String(), string(e.State), e.Reason) }

// Finding is something that keeps a run from passing. Nothing that comes later takes it back.
type Finding struct {
	// ExitStatus is what the run's would be if this were its only finding.
	ExitStatus verdict.Status `json:"exit_status"`
	// Spec and Outcome are empty for what went wrong outside any spec.
	Spec    string          `json:"spec,omitempty"`
	Outcome verdict.Outcome `json:"outcome,omitempty"`
	Message string          `json:"message"`
	Replay  string          `json:"replay,omitempty"`
}

// unendedFailures returns, for a checkpoint, the findings that its specs do not show yet, each as a spec.
func (r *Report) unendedFailures() []Spec {
	if r.Ledger == nil {
		return nil
	}
	var specs []Spec
	for _, finding := range slices.Backward(r.Ledger.Findings) { // a spec's latest says the most
		isIts := func(spec Spec) bool { return spec.Text == finding.Spec }
		if finding.Spec != "" && !slices.ContainsFunc(r.Specs, isIts) && !slices.ContainsFunc(specs, isIts) {
			specs = append(specs, Spec{Text: finding.Spec, Outcome: finding.Outcome, Message: finding.Message, Replay: finding.Replay})
		}
	}
	return specs
}
