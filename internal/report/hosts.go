package report

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/allcheck/allcheck/internal/hostlist"
)

// Result is what a run has shown of one host.
type Result string

// The results.
const (
	// HostPassed means that all that was asked for was checked on the host and on each of its GPUs, and held.
	HostPassed Result = "pass"
	// HostFailed means that the evidence lies against the host itself. It is one to drain.
	HostFailed Result = "fail"
	// HostNotChecked is any other host: the run neither accuses nor clears it.
	HostNotChecked Result = "not checked"
)

// Results are all of them, in the order in which hosts are listed.
var Results = []Result{HostFailed, HostNotChecked, HostPassed}

// HostResult is one host's row in the reports.
type HostResult struct {
	Name   string `json:"name"`
	Result Result `json:"result"`
	// Reason is one line, with no control character.
	Reason string `json:"reason"`
	// Serial is the chassis's. GPUs has each GPU's serial number or else its UUID, and NICs each NIC's GUID.
	Serial string   `json:"serial,omitempty"`
	GPUs   []string `json:"gpus,omitempty"`
	NICs   []string `json:"nics,omitempty"`
}

// HostResults judges each host of the inventory, and each suspect host that is not in it. Those that failed come first, then
// those that were not checked, each in the inventory's order. docs/operating.md has the rules.
//
// It works from the evidence alone, and not from [Report.Hosts], so it serves for a checkpoint and for a report of any release.
// A report of "allcheck mock" judges a program, and has no results.
func (r *Report) HostResults() []HostResult {
	if r.Program != nil {
		return nil
	}
	hosts := r.allHosts()
	judge := newHostJudge(r, hosts)
	var results []HostResult
	for _, host := range hosts {
		result, reason := judge.judge(host)
		results = append(results, host.row(result, reason))
	}
	slices.SortStableFunc(results, func(a, b HostResult) int {
		return cmp.Compare(slices.Index(Results, a.Result), slices.Index(Results, b.Result))
	})
	return results
}

// HostsWith returns the names of the hosts that have the result.
func HostsWith(result Result, hosts []HostResult) []string {
	var names []string
	for _, host := range hosts {
		if host.Result == result {
			names = append(names, host.Name)
		}
	}
	return names
}

// withHosts returns a copy that has its Hosts and Drain.
func (r *Report) withHosts() *Report {
	judged := *r
	judged.Hosts = r.HostResults()
	judged.Drain = hostlist.Format(HostsWith(HostFailed, judged.Hosts))
	return &judged
}

// allHosts returns each host that has a name, once. A host that never arrived may be known only as a suspect.
func (r *Report) allHosts() []Host {
	var hosts []Host
	isListed := map[string]bool{"": true}
	add := func(host Host) {
		if !isListed[host.Name] {
			isListed[host.Name] = true
			hosts = append(hosts, host)
		}
	}
	for _, host := range r.Inventory.Hosts {
		add(host)
	}
	for _, suspect := range r.Suspects {
		for _, name := range suspect.ownHosts() {
			add(Host{Name: name})
		}
	}
	return hosts
}

func (h Host) row(result Result, reason string) HostResult {
	row := HostResult{Name: h.Name, Result: result, Reason: oneLine(reason), Serial: h.Serial}
	for _, gpu := range slices.SortedStableFunc(slices.Values(h.GPUs), func(a, b GPU) int { return cmp.Compare(a.Index, b.Index) }) {
		if serial := cmp.Or(gpu.Serial, gpu.UUID); serial != "" {
			row.GPUs = append(row.GPUs, serial)
		}
	}
	for _, nic := range h.NICs {
		if nic.GUID != "" {
			row.NICs = append(row.NICs, nic.GUID)
		}
	}
	return row
}

// maxReason is the most characters in a host's reason.
const maxReason = 300

// oneLine returns the text without the token, with one space for each run of spaces and characters that do not print, and cut to maxReason.
func oneLine(text string) string {
	isGap := func(char rune) bool { return unicode.IsSpace(char) || !unicode.IsPrint(char) }
	line := []rune(strings.Join(strings.FieldsFunc(Redact(text), isGap), " "))
	if len(line) > maxReason {
		return string(line[:maxReason-len("...")]) + "..."
	}
	return string(line)
}
