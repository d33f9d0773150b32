package ledger

import (
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
)

// Groups asks for each kind of group that the user has named.
func Groups(groups settings.Groups) []Ask {
	var asks []Ask
	for _, kind := range groups.Kinds {
		asks = append(asks, Group(kind))
	}
	return asks
}

// Group asks that the groups of one kind be timed side by side.
func Group(kind string) Ask {
	return Ask{Ask: report.Ask{Kind: report.TimingEntry, Name: "groups by " + kind}, IfUnchecked: "no such groups were timed"}
}
