// Package report holds the record of a run, and writes it as report.json, junit.xml and report.html.
// docs/reports.md describes the format.
package report

import (
	"time"

	"github.com/allcheck/allcheck/internal/verdict"
)

// Version is the format of report.json. Adding a field does not change it.
const Version = 1

// Verdict is what a run amounts to, in one word.
type Verdict string

// The verdicts.
const (
	Pass Verdict = "pass"
	Fail Verdict = "fail"
	// Partial is a run that is still going on, or was cut short.
	Partial Verdict = "partial"
	// Error is a run that could not be made, or did not check all that was asked for.
	Error Verdict = "error"
)

// VerdictOf returns the verdict of a run that came to its end with this exit status.
func VerdictOf(status verdict.Status) Verdict {
	switch status {
	case verdict.Pass:
		return Pass
	case verdict.Fail, verdict.Unfit:
		return Fail
	default:
		return Error
	}
}

// Report is the content of report.json. Writing it fills in Version.
type Report struct {
	Version    int            `json:"version"`
	Verdict    Verdict        `json:"verdict"`
	ExitStatus verdict.Status `json:"exit_status"`
	// Reason says why the run did not pass, where no failed spec does.
	Reason string `json:"reason,omitempty"`
	// Hardware says whether any real GPU was tested.
	Hardware bool `json:"hardware"`
	// Hosts are [Report.HostResults], and Drain those that failed, as a Slurm host list. Writing a report fills in both.
	Drain string       `json:"drain,omitempty"`
	Hosts []HostResult `json:"hosts,omitempty"`

	Suspects []Suspect `json:"suspects"`
	// Unblamed says why a search for the culprit accused nobody.
	Unblamed string `json:"unblamed,omitempty"`
	// Ledger is nil in a report of a release that kept none.
	Ledger *Ledger `json:"ledger,omitempty"`

	// Run tells this run from others. The processes of one "ginkgo -p" must agree on it.
	Run         string            `json:"run,omitempty"`
	ToolVersion string            `json:"tool_version"`
	Seed        int64             `json:"seed"`
	Started     time.Time         `json:"started,omitzero"`
	Ended       time.Time         `json:"ended,omitzero"`
	Settings    map[string]string `json:"settings,omitempty"`
	Warnings    []string          `json:"warnings,omitempty"`

	Inventory Inventory `json:"inventory"`
	Worlds    []World   `json:"worlds,omitempty"`
	Specs     []Spec    `json:"specs"`
	Figures   []Figure  `json:"figures,omitempty"`
	Pairs     []Pair    `json:"pairs,omitempty"`
	Groups    []Group   `json:"groups,omitempty"`
	Burns     []Burn    `json:"burns,omitempty"`

	// Program and Misuse are those of "allcheck mock".
	Program *Program `json:"program,omitempty"`
	Misuse  []Misuse `json:"misuse,omitempty"`
}

// duration is how long the run took, or 0 if it has not ended.
func (r *Report) duration() time.Duration {
	if r.Started.IsZero() || r.Ended.IsZero() {
		return 0
	}
	return r.Ended.Sub(r.Started)
}

// Spec is what became of one spec.
type Spec struct {
	Text    string          `json:"text"`
	Backend string          `json:"backend,omitempty"`
	Ranks   int             `json:"ranks,omitempty"`
	Area    string          `json:"area,omitempty"`
	Outcome verdict.Outcome `json:"outcome"`
	Seconds float64         `json:"seconds"`
	// Declined is [verdict.Spec.Declined].
	Declined bool `json:"declined,omitempty"`
	// OthersPassed marks a failure that lies with suspects alone: all other ranks were shown to pass the spec.
	OthersPassed bool `json:"others_passed,omitempty"`
	// Message says why the spec did not pass. It does not hold the command that replays it: whoever shows both adds Replay.
	Message string `json:"message,omitempty"`
	Replay  string `json:"replay,omitempty"`
	// Output is what its ranks printed.
	Output  string   `json:"output,omitempty"`
	Remarks []Remark `json:"remarks,omitempty"`
	// Choices is what the library's own log showed on the spec's ranks.
	Choices verdict.Choices `json:"choices,omitzero"`
}

// Failed reports whether the spec keeps the run from passing by a failure of its own.
// An outcome that this release does not know counts as one.
func (s Spec) Failed() bool { return s.Outcome.Status() != verdict.Pass }

// Remark is a [verdict.Remark], and can be converted from one.
type Remark struct {
	Kind verdict.RemarkKind `json:"kind"`
	Text string             `json:"text"`
}

// Figure is the speed of one call at one size. Times are in microseconds, and bandwidths in 1e9 bytes a second.
// A number that is not finite is written as 0.
type Figure struct {
	Backend string `json:"backend"`
	Ranks   int    `json:"ranks"`
	Call    string `json:"call"`
	DType   string `json:"dtype"`
	Op      string `json:"op,omitempty"`
	// Root is -1 for a call that has none.
	Root    int   `json:"root"`
	InPlace bool  `json:"in_place"`
	Bytes   int64 `json:"bytes"`
	Count   int64 `json:"count"`

	Mean   float64 `json:"mean_us"`
	Median float64 `json:"median_us"`
	P99    float64 `json:"p99_us"`
	// Fastest and Slowest are the mean times of the fastest and the slowest rank.
	Fastest float64 `json:"fastest_us"`
	Slowest float64 `json:"slowest_us"`
	AlgBW   float64 `json:"algbw_gbps"`
	BusBW   float64 `json:"busbw_gbps"`
	Wrong   int64   `json:"wrong"`
	Mock    bool    `json:"mock"`
}

// Pair is the bandwidth between two ranks, in 1e9 bytes a second.
type Pair struct {
	Backend string `json:"backend"`
	Ranks   int    `json:"ranks"`
	// What is "all-reduce", "device-to-device", "host-to-device" and so on.
	What string `json:"what"`
	// From and To are ranks, and the same rank for a copy between a GPU and its host.
	From     int     `json:"from"`
	To       int     `json:"to"`
	FromHost string  `json:"from_host,omitempty"`
	ToHost   string  `json:"to_host,omitempty"`
	GBps     float64 `json:"gbps"`
	Mock     bool    `json:"mock"`
}

// Program is what "allcheck mock" ran.
type Program struct {
	Command    []string `json:"command"`
	ExitStatus int      `json:"exit_status"`
	// Timeline is the file of the ranks' calls.
	Timeline string `json:"timeline,omitempty"`
	// SkippedKernels counts the launches that were accepted and not run. If there were any, data was not checked.
	SkippedKernels int `json:"skipped_kernels,omitempty"`
	// Expected are the mistakes that its tests had declared, and which therefore fail nothing.
	Expected []Misuse `json:"expected,omitempty"`
}

// Misuse is one mistake that "allcheck mock" found in a program.
type Misuse struct {
	Kind  string `json:"kind"`
	Ranks []int  `json:"ranks,omitempty"`
	// Test names the program's test that was running, if that is known. The message and the title then begin with it.
	Test    string `json:"test,omitempty"`
	Message string `json:"message"`
	// Title names the mistake's JUnit case, as in "counts differ in all-reduce at train.py:88". If it is empty,
	// the kind and the first line of the message do. It is no part of report.json.
	Title string `json:"-"`
}
