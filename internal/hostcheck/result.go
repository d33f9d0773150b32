package hostcheck

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/internal/hostlist"
	"github.com/allcheck/allcheck/internal/partition"
	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/internal/report"
)

// Result is what a check has found. The check has passed if [Result.Err] is nil and [Result.NotChecked] is empty.
type Result struct {
	// faults fail the check, oddities fail nothing, and gaps could not be checked.
	faults, oddities, gaps []note
	// lack says why there was nothing to check on any host.
	lack string
}

// subject is a host, or one GPU of it.
type subject struct {
	// suspect has no evidence.
	suspect report.Suspect
	// gpu is such as "GPU 2 (0000:5d:00.0)", or is "" for a host.
	gpu string
}

func (h Host) subject() subject {
	return subject{suspect: report.Suspect{Kind: report.BadHost, Rank: h.Ranks[0].ID, Host: h.Name}}
}

func (r Rank) subject() subject {
	return subject{suspect: report.Suspect{Kind: report.BadRank, Rank: r.ID, Host: r.Host, GPU: r.UUID}, gpu: r.gpuName()}
}

func (r Rank) gpuName() string {
	if r.PCIAddress == "" {
		return fmt.Sprint("GPU ", r.Index)
	}
	return fmt.Sprintf("GPU %d (%s)", r.Index, r.PCIAddress)
}

// note is one line about a subject. A fault also has advice, which is a sentence that says what to do next.
type note struct {
	subject
	text, advice string
	// isTie marks a fault that shows a difference, but not on which side the mistake is.
	isTie bool
}

func (r *Result) fault(of subject, advice, format string, args ...any) {
	r.difference(of, false, advice, format, args...)
}

// difference is a fault of a value that has no better and no worse. In a tie it accuses nobody.
func (r *Result) difference(of subject, isTie bool, advice, format string, args ...any) {
	r.faults = append(r.faults, note{subject: of, text: fmt.Sprintf(format, args...), advice: advice, isTie: isTie})
}

func (r *Result) oddity(of subject, format string, args ...any) {
	r.oddities = append(r.oddities, note{subject: of, text: fmt.Sprintf(format, args...)})
}

func (r *Result) gap(of subject, format string, args ...any) {
	r.gaps = append(r.gaps, note{subject: of, text: fmt.Sprintf(format, args...)})
}

// AddAbsent records hosts of the job that had no rank, and so were not read.
func (r *Result) AddAbsent(hosts []string) {
	for _, name := range hosts {
		r.gap(subject{suspect: report.Suspect{Kind: report.BadHost, Host: name}}, "no rank ran there")
	}
}

// Err names every host that has a fault, says what the faults are and what to do next, or is nil if there is none.
func (r Result) Err() error {
	if len(r.faults) == 0 {
		return nil
	}
	var advice []string
	for _, fault := range r.faults {
		if !slices.Contains(advice, fault.advice) {
			advice = append(advice, fault.advice)
		}
	}
	lines := slices.Concat([]string{r.heading()}, fold(r.faults))
	return errors.New(strings.Join(lines, "\n  ") + "\n" + strings.Join(advice, "\n"))
}

// Summary is one line for a result that has a fault: the first of them, and where the others are.
func (r Result) Summary() string {
	lines := fold(r.faults)
	if len(lines) == 1 {
		return lines[0]
	}
	return r.heading() + "; first " + lines[0]
}

func (r Result) heading() string {
	suspects := suspectsOf(r.faults)
	hosts := map[string]bool{}
	var names []string
	for _, suspect := range suspects {
		hosts[suspect.Host] = true
		names = append(names, suspect.Host)
	}
	switch {
	case len(hosts) > 1:
		return fmt.Sprintf("failed on %d hosts: %s", len(hosts), hostlist.Format(names))
	case slices.ContainsFunc(suspects, func(s report.Suspect) bool { return s.Kind == report.BadHost }):
		return "failed on host " + names[0]
	default:
		return "failed on " + ranklist.Count(len(suspects))
	}
}

// Suspects returns each host or rank that has a fault, once. Its evidence is a line for each fault, and then the advice.
// A tie has no suspect.
func (r Result) Suspects() []report.Suspect {
	return suspectsOf(slices.DeleteFunc(slices.Clone(r.faults), isTie))
}

// OthersPassed reports whether the check has failed for its suspects alone, and holds for everyone else.
// It does not after a tie, which is a difference with no telling which side is the wrong one.
func (r Result) OthersPassed() bool {
	reason, _ := r.NotChecked()
	return r.Suspects() != nil && reason == "" && !slices.ContainsFunc(r.faults, isTie)
}

func isTie(fault note) bool { return fault.isTie }

func suspectsOf(faults []note) []report.Suspect {
	type key struct {
		kind report.SuspectKind
		rank int
	}
	var suspects []report.Suspect
	for _, own := range partition.By(faults, func(n note) key { return key{n.suspect.Kind, n.suspect.Rank} }) {
		suspect := own[0].suspect
		for _, fault := range own[:min(len(own), maxEvidence)] {
			suspect.Evidence = append(suspect.Evidence, fault.text)
		}
		suspect.Evidence = append(suspect.Evidence, own[0].advice)
		suspects = append(suspects, suspect)
	}
	return suspects
}

// Oddities has a line for each thing that is worth a look, and that a healthy machine can have.
func (r Result) Oddities() []string { return fold(r.oddities) }

// Gaps has a line for each part of the job that could not be checked.
func (r Result) Gaps() []string { return fold(r.gaps) }

// NotChecked says why the check does not hold for the whole job, or is "". isPartial is true if there was something to check.
func (r Result) NotChecked() (reason string, isPartial bool) {
	if gaps := r.Gaps(); gaps != nil {
		return strings.Join(gaps, "; "), r.lack == ""
	}
	return r.lack, false
}

const (
	// maxLines bounds a list of notes, and maxEvidence those of one suspect.
	maxLines    = 32
	maxEvidence = 8
)

// fold gives one line to the notes that differ only in their hosts.
func fold(notes []note) []string {
	groups := partition.By(notes, func(n note) [2]string { return [2]string{n.gpu, n.text} })
	var lines []string
	for _, alike := range groups[:min(len(groups), maxLines)] {
		first := alike[0]
		var hosts []string
		for _, n := range alike {
			hosts = append(hosts, n.suspect.Host)
		}
		parts := []string{hostlist.Format(hosts), first.gpu, first.text}
		if len(alike) == 1 && first.gpu != "" {
			parts[0] = first.suspect.String()
		}
		lines = append(lines, strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": "))
	}
	if more := len(groups) - maxLines; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return lines
}
