package console

import (
	"fmt"
	"strings"

	"github.com/allcheck/allcheck/internal/hostlist"
	"github.com/allcheck/allcheck/internal/report"
)

// maxHostLines is how many lines of [Hosts] give reasons.
const maxHostLines = 12

// Hosts returns a line for each result and reason, with the hosts that have them, and then the hosts to drain.
// It returns nothing if there are no hosts.
func Hosts(results []report.HostResult) string {
	type outcome struct {
		result report.Result
		reason string
	}
	var outcomes []outcome
	names := map[outcome][]string{}
	counts := map[report.Result]int{}
	for _, host := range results {
		its := outcome{result: host.Result, reason: host.Reason}
		if names[its] == nil {
			outcomes = append(outcomes, its)
		}
		names[its] = append(names[its], host.Name)
		counts[host.Result]++
	}

	var text strings.Builder
	for _, each := range outcomes[:min(len(outcomes), maxHostLines)] {
		noun := "hosts"
		if len(names[each]) == 1 {
			noun = "host"
		}
		fmt.Fprintf(&text, "%s %s: %s: %s\n", noun, cleanLine(hostlist.Format(names[each])), each.result, cleanLine(each.reason))
	}
	if len(outcomes) > maxHostLines {
		fmt.Fprintf(&text, "and more, which the reports list. In all: %d failed, %d not checked, %d passed\n",
			counts[report.HostFailed], counts[report.HostNotChecked], counts[report.HostPassed])
	}
	if failed := report.HostsWith(report.HostFailed, results); failed != nil && len(results) > 1 {
		text.WriteString("to drain: " + cleanLine(hostlist.Format(failed)) + "\n")
	}
	return text.String()
}
