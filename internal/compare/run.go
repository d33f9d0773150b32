package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/internal/hostlist"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

// run is what a comparison keeps of one report. Whatever other reports have too is kept once for all, so thousands of runs take little memory.
type run struct {
	Report
	id string
	// status is what the run's own verdict makes of the comparison, and reason says why if that is no pass.
	status verdict.Status
	reason string
	// kind is the same for machines whose bandwidths can be held against each other.
	kind        string
	facts       facts
	hosts       []host
	failedHosts []string
	figures     []figure
	// hostOfBand has, in a job of several hosts, the one that a rank's or a host's figures belong to.
	hostOfBand  map[band]string
	hasSettings bool
	isBaseline  bool

	// goesByPath marks a run that its hosts do not tell from another.
	goesByPath bool
	// hasEarlier marks a run that was set against an earlier one, and isSlow one that was slower than that or than its fleet.
	hasEarlier bool
	isSlow     bool
}

// host is what a comparison keeps of one host of a run.
type host struct {
	name  string
	facts facts
	parts []part
}

func summarize(path string, r *report.Report) *run {
	results := r.HostResults()
	summary := &run{
		Report:      Report{Path: path, Started: r.Started, Verdict: r.Verdict, ExitStatus: r.ExitStatus, Hardware: r.Hardware},
		id:          r.Run,
		status:      statusOf(r),
		kind:        kindOf(r),
		facts:       factsOfRun(r),
		hosts:       hostsOf(r, results),
		failedHosts: report.HostsWith(report.HostFailed, results),
		hasSettings: len(r.Settings) > 0,
		isBaseline:  r.IsBaseline(),
	}
	if summary.status != verdict.Pass {
		summary.reason = fmt.Sprintf("the verdict is %s: %s", r.Verdict, causeOfFailure(r, results))
	}
	summary.Hosts = hostlist.Format(spots{{run: summary}}.hostNames())
	summary.addFigures(r)
	return summary
}

// hostsOf returns each host of the inventory once, and then those that never arrived.
func hostsOf(r *report.Report, results []report.HostResult) []host {
	var byName folding[string, host]
	for _, listed := range r.Inventory.Hosts {
		listed.GPUs = testedGPUs(r, listed)
		*byName.at(listed.Name) = host{facts: factsOfHost(listed), parts: partsOf(listed)}
	}
	for _, result := range results {
		byName.at(result.Name).facts.add(HostKind, "result", string(result.Result))
	}
	var hosts []host
	for name, h := range byName.all() {
		h.name = name
		if name != "" {
			hosts = append(hosts, *h)
		}
	}
	return hosts
}

// testedGPUs leaves out the mock's, if the run had real ones too.
func testedGPUs(r *report.Report, h report.Host) []report.GPU {
	gpus := slices.DeleteFunc(slices.Clone(h.GPUs), func(gpu report.GPU) bool { return r.Hardware && verdict.IsMock(gpu.Model) })
	slices.SortStableFunc(gpus, func(a, b report.GPU) int { return cmp.Compare(a.Index, b.Index) })
	return gpus
}

// kindOf gives "8 × NVIDIA H100", or "4 hosts with 32 × NVIDIA H100".
func kindOf(r *report.Report) string {
	var gpus []report.GPU
	for _, h := range r.Inventory.Hosts {
		gpus = append(gpus, testedGPUs(r, h)...)
	}
	kind := cmp.Or(countModels(gpus, func(gpu report.GPU) string { return gpu.Model }), "no GPU")
	if hosts := len(r.Inventory.Hosts); hosts > 1 {
		return fmt.Sprintf("%d hosts with %s", hosts, kind)
	}
	return kind
}

// statusOf gives a run's verdict as one of a comparison's statuses. A run that was refused could not be made, and a program's own failure is a failed check.
func statusOf(r *report.Report) verdict.Status {
	hasFailedSpec := slices.ContainsFunc(r.Specs, func(spec report.Spec) bool { return spec.Outcome == verdict.Failed })
	switch {
	case r.Verdict == report.Pass:
		return verdict.Pass
	case r.Verdict == report.Fail && r.ExitStatus == verdict.Unfit && r.Program == nil:
		return verdict.Unfit
	case r.Verdict == report.Fail, r.ExitStatus == verdict.Fail, hasFailedSpec:
		return verdict.Fail
	default:
		return verdict.NoRun
	}
}

// causeOfFailure says in one line why a run did not pass.
func causeOfFailure(r *report.Report, results []report.HostResult) string {
	cause := cmp.Or(r.Reason, "the report does not say why")
	failed := slices.IndexFunc(r.Specs, report.Spec.Failed)
	switch {
	case len(results) == 1 && results[0].Result == report.HostFailed:
		cause = results[0].Reason
	case failed >= 0:
		cause = fmt.Sprintf("%s: %s", r.Specs[failed].Outcome, r.Specs[failed].Text)
	case len(r.Misuse) > 0:
		cause = r.Misuse[0].Message
	}
	line, _, _ := strings.Cut(strings.TrimSpace(cause), "\n")
	return line
}
