package compare

import (
	"time"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

// version is the format of a comparison's JSON. Adding a field does not change it.
const version = 1

// Comparison is all that was found. Its texts are as the reports have them, and only [Comparison.Text] and [Comparison.JSON] make them safe to print.
type Comparison struct {
	Version    int            `json:"version"`
	ExitStatus verdict.Status `json:"exit_status"`
	// Findings say why the status is not 0, the gravest first.
	Findings []Finding `json:"findings,omitempty"`
	// Outliers and Drain are Slurm host lists: of the hosts that are slower than their fleet, and of those that their own latest report fails.
	Outliers string   `json:"outliers"`
	Drain    string   `json:"drain"`
	Notes    []string `json:"notes,omitempty"`
	Reports  []Report `json:"reports"`
	// Steps sets each machine's second report against its first, then its third, and so on.
	Steps []Step `json:"steps,omitempty"`
	// Fleets has one for each kind of machine, the largest first.
	Fleets   []Fleet   `json:"fleets,omitempty"`
	Baseline *Baseline `json:"baseline,omitempty"`

	options  Options
	machines []machine
	causes   folding[cause, spots]
}

// Report is one of those that were compared.
type Report struct {
	Path string `json:"path"`
	// Hosts is a Slurm host list.
	Hosts      string         `json:"hosts"`
	Started    time.Time      `json:"started,omitzero"`
	Verdict    report.Verdict `json:"verdict"`
	ExitStatus verdict.Status `json:"exit_status"`
	Hardware   bool           `json:"hardware"`
}

// Where says which hosts something is true of.
type Where struct {
	// Hosts is a Slurm host list, and HostCount its length.
	Hosts     string `json:"hosts"`
	HostCount int    `json:"host_count"`
	// Reports has the paths of those reports that their hosts do not tell apart.
	Reports []string `json:"reports,omitempty"`
}

// Finding is one reason why the exit status is not 0.
type Finding struct {
	// ExitStatus is what the comparison's would be if this were its only finding.
	ExitStatus verdict.Status `json:"exit_status"`
	Reason     string         `json:"reason"`
	Where
}

// Step is a later report of each of some machines, set against their first.
type Step struct {
	// Before and After are the paths of the reports, machine by machine.
	Before []string `json:"before"`
	After  []string `json:"after"`
	Differences
}

// Fleet is the latest reports of machines of one kind, each set against what is usual among them.
type Fleet struct {
	// Machine says what they are, as in "8 × NVIDIA H100".
	Machine string `json:"machine"`
	Size    int    `json:"size"`
	// Usual has the commonest version of allcheck, the driver, the firmware and each library.
	Usual []Version `json:"usual,omitempty"`
	Differences
	// Outliers has the slowest first.
	Outliers []Outlier `json:"outliers,omitempty"`
}

// Version is that of one thing on a machine.
type Version struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Differences are those of some reports from their reference, which is an earlier report or what is usual in a fleet.
type Differences struct {
	// Where has all the hosts that were compared.
	Where
	Changes   []Change    `json:"changes,omitempty"`
	Bandwidth []Shift     `json:"bandwidth,omitempty"`
	Unmatched []Unmatched `json:"unmatched,omitempty"`
}

// Change is things of one kind that went from one value to another on the same hosts. A value is "" on a side that lacks the thing.
type Change struct {
	Kind Kind `json:"kind"`
	// Names has several only for specs.
	Names []string `json:"names"`
	From  string   `json:"from"`
	To    string   `json:"to"`
	Where
}

// Direction says what became of a bandwidth.
type Direction string

// The directions, in the order in which they are listed.
const (
	Slower Direction = "slower"
	// Unsure fell beyond the tolerance, but chance can explain it: the figures around it did not fall, or the runs are too noisy.
	Unsure Direction = "unsure"
	Faster Direction = "faster"
	Same   Direction = "same"
)

// Shift is one bandwidth, on the hosts where it took one direction.
type Shift struct {
	// World is as in "nccl, 8 ranks", and What as in "all-reduce float sum, over 8 MiB".
	World string `json:"world"`
	What  string `json:"what"`
	Mock  bool   `json:"mock"`
	// Parts names the ranks or the groups that have moved, for a bandwidth that each has its own of.
	Parts     string    `json:"parts,omitempty"`
	Direction Direction `json:"direction"`
	// From and To are in 1e9 bytes a second, and are the best figure of each side. Over several hosts or parts they are the median of those.
	From float64 `json:"from_gbps"`
	To   float64 `json:"to_gbps"`
	// Percent is the median change of the figures. Least and Most are its range over the hosts and the parts.
	Percent   float64 `json:"percent"`
	Least     float64 `json:"least_percent"`
	Most      float64 `json:"most_percent"`
	Tolerance float64 `json:"tolerance_percent"`
	Where
}

// Unmatched is figures that only one side has, and which therefore were not compared.
type Unmatched struct {
	World string   `json:"world"`
	Calls []string `json:"calls"`
	// IsLost means that only the reference has them. Otherwise only the reports that were set against it do.
	IsLost bool `json:"lost"`
	Where
}

// Outlier is a report that is slower than its fleet, with the bandwidth in which it is furthest behind.
type Outlier struct {
	Where
	World string `json:"world"`
	What  string `json:"what"`
	// Usual and GBps are the best figure of that band, in the fleet's medians and in this report. Percent is the median change of its figures.
	Usual   float64 `json:"usual_gbps"`
	GBps    float64 `json:"gbps"`
	Percent float64 `json:"percent"`
	// Others counts the further bands of figures in which it is slow.
	Others int `json:"others"`
}

// Baseline says what a baseline was made of.
type Baseline struct {
	Path    string `json:"path"`
	Figures int    `json:"figures"`
	// Used and LeftOut are paths of reports.
	Used    []string  `json:"used"`
	LeftOut []LeftOut `json:"left_out,omitempty"`
}

// LeftOut is the reports that a baseline was not made of, for one reason.
type LeftOut struct {
	Reason  string   `json:"reason"`
	Reports []string `json:"reports"`
}
