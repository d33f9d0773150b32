package fabric

import (
	"fmt"
	"strings"

	"github.com/allcheck/allcheck/internal/report"
)

// Table sets out the groups of one world, with a summary and the slowest of each kind.
func Table(groups []report.Group) string {
	const row = "%-6s  %-*s  %5v  %10s  %8s  %8s  %-4s  %s\n"
	var text strings.Builder
	for _, set := range report.GroupSets(groups) {
		width := len("name")
		for _, group := range set.Listed {
			width = max(width, len(group.Name))
		}
		fmt.Fprintf(&text, "\n%s\n", set.Summary())
		fmt.Fprintf(&text, row, "kind", width, "name", "ranks", "time (us)", "busbw", "of peers", "", "hosts")
		for _, group := range set.Listed {
			ofPeers, verdict := "-", ""
			if group.PeerBusBW > 0 {
				ofPeers = fmt.Sprintf("%.0f%%", group.Percent())
			}
			if group.Slow {
				verdict = "SLOW"
			}
			fmt.Fprintf(&text, row, group.Kind, width, group.Name, group.Size,
				fmt.Sprintf("%.1f", group.Time), fmt.Sprintf("%.2f", group.BusBW), ofPeers, verdict, group.ShortHosts())
		}
	}
	return text.String()
}
