package report

import (
	"strings"

	"github.com/allcheck/allcheck/internal/hostlist"
	"github.com/allcheck/allcheck/internal/partition"
)

// maxLeadingRows is the most rows of hosts that the printed page begins with. A longer table is printed last, after a summary.
const maxLeadingRows = 48

// hostTable is the top of the page.
type hostTable struct {
	Rows   []HostResult
	Counts []resultCount
	// Drain is the hosts that failed, as one word of a command.
	Drain string
	// Summary is set only for a long table. Unsummed counts the hosts that it has no room for.
	Summary  []alikeHosts
	Unsummed int
}

// resultCount is how many hosts had one result.
type resultCount struct {
	Result Result
	Hosts  int
}

// alikeHosts are all that have one result for one reason.
type alikeHosts struct {
	// Names is a host list, with a space after each comma so that it can wrap there.
	Names  string
	Count  int
	Result Result
	Reason string
}

func newHostTable(rows []HostResult) hostTable {
	table := hostTable{Rows: rows, Drain: hostlist.Word(HostsWith(HostFailed, rows))}
	for _, result := range Results {
		table.Counts = append(table.Counts, resultCount{Result: result, Hosts: len(HostsWith(result, rows))})
	}
	if len(rows) <= maxLeadingRows {
		return table
	}
	for _, alike := range partition.By(rows, func(row HostResult) string { return string(row.Result) + ": " + row.Reason }) {
		if len(table.Summary) == maxLeadingRows {
			table.Unsummed += len(alike)
			continue
		}
		first := alike[0]
		names := strings.ReplaceAll(hostlist.Format(HostsWith(first.Result, alike)), ",", ", ")
		table.Summary = append(table.Summary, alikeHosts{Names: names, Count: len(alike), Result: first.Result, Reason: first.Reason})
	}
	return table
}

// toneOfResult is a result's class in page.css.
func toneOfResult(result Result) tone {
	switch result {
	case HostPassed:
		return toneGood
	case HostFailed:
		return toneBad
	default:
		return toneWarn
	}
}
