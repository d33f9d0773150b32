package driver

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/pool"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

// markName is the name of the Ginkgo report entries that hold a [mark].
const markName = "allcheck"

// mark is something that the driver notes of the running spec, and for which Ginkgo has no field.
// It travels in a hidden report entry, and so reaches the process that judges under "ginkgo -p".
type mark struct {
	// Ran says on what a body is about to run. It cancels the outcome of an earlier one.
	Ran *verdict.Platform `json:",omitempty"`
	// Outcome refines the failure or the skip that is about to end the spec. Declined is [verdict.Spec.Declined].
	Outcome  verdict.Outcome `json:",omitempty"`
	Declined bool            `json:",omitempty"`
	// Findings, Remarks and Choices add up.
	Findings   []finding        `json:",omitempty"`
	Remarks    []verdict.Remark `json:",omitempty"`
	Choices    verdict.Choices  `json:",omitzero"`
	Replayable *replayable      `json:",omitempty"`
}

// finding is a failure that went into the ledger while its spec was running.
type finding struct {
	Outcome verdict.Outcome
	Message string
	Replay  string
}

// replayable is a failure that has a replay command.
type replayable struct {
	// Message is the failure's, without the command.
	Message string
	Command string
	// State and Attempt are what the spec's report will have if this is the failure that Ginkgo keeps.
	State   types.SpecState
	Attempt int
}

func addMark(m mark) {
	encoded, _ := json.Marshal(m) // it holds nothing that JSON cannot carry
	ginkgo.AddReportEntry(markName, string(encoded), ginkgo.ReportEntryVisibilityNever)
}

// addMarkIfNew leaves out a mark that adds nothing to the spec's, so that a spec may run any number of bodies in the same memory.
func addMarkIfNew(m mark) {
	spec := ginkgo.CurrentSpecReport()
	with := marksOf(spec)
	with.add(m)
	if !reflect.DeepEqual(with, marksOf(spec)) {
		addMark(m)
	}
}

func markOutcome(outcome verdict.Outcome) { addMark(mark{Outcome: outcome}) }

func markDeclined() { addMark(mark{Outcome: verdict.NotRun, Declined: true}) }

func markRan(identities []protocol.Identity) {
	first := identities[0]
	platform := verdict.Platform{
		Ranks:    len(identities),
		Device:   first.Name,
		Library:  first.Library,
		Hardware: first.Hardware,
		Notes:    slices.Clone(first.Notes),
	}
	if len(first.Emulated) > 0 {
		platform.Notes = append(platform.Notes, "emulated: "+strings.Join(first.Emulated, "; "))
	}
	addMarkIfNew(mark{Ran: &platform})
}

// markFindings keeps what a body has found besides its outcome, if anything.
func markFindings(outcome pool.Outcome) {
	c := outcome.Choices
	if len(outcome.Remarks)+len(c.Releases)+len(c.Networks)+len(c.Transports)+len(c.Algorithms) > 0 {
		addMarkIfNew(mark{Remarks: outcome.Remarks, Choices: c})
	}
}

// markAccusation uses a [report.Mark], as the suites do for the suspects that they find.
func markAccusation(accusation diagnose.Accusation) {
	m := report.Mark{Suspects: accusation.Suspects, Unblamed: accusation.Unblamed, OthersPassed: accusation.OthersPassed}
	ginkgo.AddReportEntry(report.MarkName, m.Encode(), ginkgo.ReportEntryVisibilityNever)
}

// marksOf returns the sum of the driver's marks on a spec.
func marksOf(spec ginkgo.SpecReport) mark {
	var sum mark
	for _, entry := range spec.ReportEntries {
		var m mark
		if entry.Name == markName && json.Unmarshal([]byte(entry.StringRepresentation()), &m) == nil {
			sum.add(m)
		}
	}
	return sum
}

func (m *mark) add(later mark) {
	if later.Ran != nil {
		m.Ran = later.Ran
		m.Outcome = ""
	}
	if later.Outcome != "" {
		m.Outcome = later.Outcome
		m.Declined = later.Declined
	}
	if later.Replayable != nil && (m.Replayable == nil || later.Replayable.Attempt > m.Replayable.Attempt) { // Ginkgo keeps an attempt's first failure
		m.Replayable = later.Replayable
	}
	m.Findings = append(m.Findings, later.Findings...)
	m.Remarks = verdict.AddRemarks(m.Remarks, later.Remarks...)
	m.Choices = m.Choices.With(later.Choices)
}

// reportMarksOf returns the figures and the suspects that the driver or the spec itself has added.
func reportMarksOf(spec ginkgo.SpecReport) []report.Mark {
	var marks []report.Mark
	for _, entry := range spec.ReportEntries {
		if entry.Name != report.MarkName {
			continue
		}
		if m, err := report.DecodeMark(entry.StringRepresentation()); err == nil {
			marks = append(marks, m)
		}
	}
	return marks
}
