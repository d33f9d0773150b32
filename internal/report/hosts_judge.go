package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/internal/verdict"
)

// hostJudge is a report's evidence, sorted once so that judging a host takes a constant time.
type hostJudge struct {
	// accused has the suspects that are a host or a part of it, and served a suspect part of the fabric that it uses. Both are by host.
	accused map[string][]Suspect
	served  map[string]Suspect
	// loneFailure is what the only host of a job has failed, or "".
	loneFailure string
	// doubt says why no host can pass, or is "".
	doubt    string
	coverage coverage
	// passed is the reason of a host that passes.
	passed string
}

func newHostJudge(r *Report, hosts []Host) hostJudge {
	j := hostJudge{
		accused:  map[string][]Suspect{},
		served:   map[string]Suspect{},
		doubt:    r.doubt(),
		coverage: r.coverage(),
		passed:   r.reasonOfPass(),
	}
	if r.Verdict == Pass || r.ExitStatus == verdict.BadUsage { // the user has excused any suspect, or has made the mistake
		return j
	}
	for _, suspect := range r.Suspects {
		for _, name := range suspect.ownHosts() {
			j.accused[name] = append(j.accused[name], suspect)
		}
		for _, name := range suspect.Hosts {
			j.served[name] = suspect
		}
		if len(hosts) == 1 && suspect.IsOfFabric() { // it is the mock's, whose hosts are all on the one real host
			j.served[hosts[0].Name] = suspect
		}
	}
	if len(hosts) == 1 {
		j.loneFailure = r.loneFailure()
	}
	return j
}

func (j hostJudge) judge(host Host) (Result, string) {
	if suspects := j.accused[host.Name]; suspects != nil {
		return HostFailed, accusation(host, suspects)
	}
	if part, isServed := j.served[host.Name]; isServed {
		return HostNotChecked, fmt.Sprintf("it uses %s %s, which is suspect", part.Kind, part.Name)
	}
	if j.loneFailure != "" {
		return HostFailed, j.loneFailure
	}
	if doubt := cmp.Or(j.doubt, j.coverage.gap(host.Name)); doubt != "" {
		return HostNotChecked, doubt
	}
	return HostPassed, j.passed
}

// ownHosts returns the hosts that the suspect is, or is a part of. A link has one at each end, and a part of the fabric has none.
func (s Suspect) ownHosts() []string {
	switch {
	case s.Host == "":
		return nil
	case s.Peer != nil && s.Peer.Host != s.Host:
		return []string{s.Host, s.Peer.Host}
	default:
		return []string{s.Host}
	}
}

// accusation gives the first of a host's suspects with its first line of evidence, and counts the others.
func accusation(host Host, suspects []Suspect) string {
	first := suspects[0]
	var part, evidence string
	switch {
	case first.Peer != nil:
		part = fmt.Sprintf("the link between %s and %s", Peer{Rank: first.Rank, Host: first.Host}, Peer{Rank: first.Peer.Rank, Host: first.Peer.Host})
	case first.Kind == BadRank:
		part = host.nameOfRank(first)
	}
	if len(suspects) > 1 {
		part = joinNonEmpty(", ", part, fmt.Sprintf("the first of %d suspects", len(suspects)))
	}
	if len(first.Evidence) > 0 {
		evidence = first.Evidence[0]
	}
	return cmp.Or(joinNonEmpty(": ", part, evidence), "it is a suspect")
}

// nameOfRank goes by the GPU where it can, since a rank means nothing once the job has ended.
func (h Host) nameOfRank(suspect Suspect) string {
	for _, gpu := range h.GPUs {
		if suspect.GPU != "" && gpu.UUID == suspect.GPU {
			return fmt.Sprintf("GPU %d", gpu.Index)
		}
	}
	return fmt.Sprintf("rank %d", suspect.Rank)
}

// loneFailure returns the first failure that lies with the machine, or "". In a job of one host that needs no suspect.
func (r *Report) loneFailure() string {
	failsOnDefects := r.Settings["fail-on-known-defects"] == "true"
	isDefect := func(remark Remark) bool { return remark.Kind == verdict.DefectRemark }
	for _, spec := range r.Specs {
		isTheLibrarys := failsOnDefects && spec.Outcome == verdict.Failed && slices.ContainsFunc(spec.Remarks, isDefect)
		if spec.Backend != "" && isFault(spec.Outcome.Status()) && !isTheLibrarys {
			return spec.describeFailure()
		}
	}
	for _, spec := range r.unendedFailures() {
		mayBeTheLibrarys := failsOnDefects && spec.Outcome == verdict.Failed // a finding has no remarks
		if isFault(spec.Outcome.Status()) && !mayBeTheLibrarys {
			return spec.describeFailure()
		}
	}
	for _, finding := range r.findingsOutsideSpecs() {
		if finding.ExitStatus == verdict.Unfit {
			return firstLine(finding.Message)
		}
	}
	return ""
}

// isFault reports whether a status is that of a check which was made, and failed.
func isFault(status verdict.Status) bool { return status == verdict.Fail || status == verdict.Unfit }

// describeFailure runs the message's lines together, since its first seldom says what was wrong.
func (s Spec) describeFailure() string {
	var message string
	for line := range strings.Lines(s.Message) {
		separator := "; "
		if strings.HasSuffix(message, ":") {
			separator = " "
		}
		message = joinNonEmpty(separator, message, strings.TrimSpace(line))
	}
	return joinNonEmpty(": ", fmt.Sprintf("%s (%s)", s.Text, s.Outcome), message)
}

// findingsOutsideSpecs makes one of the reason, for a report of a release that kept no ledger.
func (r *Report) findingsOutsideSpecs() []Finding {
	if r.Ledger != nil {
		return slices.DeleteFunc(slices.Clone(r.Ledger.Findings), func(finding Finding) bool { return finding.Spec != "" })
	}
	if r.Reason != "" {
		return []Finding{{ExitStatus: r.ExitStatus, Message: r.Reason}}
	}
	return nil
}

// reasonOfPass says what a pass is worth.
func (r *Report) reasonOfPass() string {
	var checked, excused, idle int
	for _, spec := range r.Specs {
		switch {
		case spec.wasChecked():
			checked++
		case spec.Outcome == verdict.KnownFailure:
			excused++
		case spec.checkedNothing():
			idle++
		}
	}
	reason := fmt.Sprintf("%d specs passed", checked)
	if checked == 1 {
		reason = "1 spec passed"
	}
	if excused > 0 {
		reason += fmt.Sprintf(" and %d failed as known-failures allows", excused)
	}
	if idle > 0 {
		reason += fmt.Sprintf(" (%d more did not apply or did not fit)", idle)
	}
	isMock := func(gpu GPU) bool { return verdict.IsMock(gpu.Model) }
	switch {
	case r.Hardware:
		return reason
	case slices.ContainsFunc(r.Inventory.Hosts, func(host Host) bool { return slices.ContainsFunc(host.GPUs, isMock) }):
		return reason + ", on a mock: no real GPU was tested"
	default:
		return reason + ", but no real GPU was tested"
	}
}

// wasChecked reports whether the spec has held on every host that had a rank in it and is no suspect.
func (s Spec) wasChecked() bool {
	return s.Outcome == verdict.Passed || s.Outcome == verdict.KnownDefect || s.OthersPassed
}

// checkedNothing is true of a spec that is no failure, and was unsupported, skipped or not run.
func (s Spec) checkedNothing() bool {
	return !s.Failed() && !s.wasChecked() && s.Outcome != verdict.KnownFailure
}
