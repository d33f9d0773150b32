package ledger

import (
	"time"

	"github.com/allcheck/allcheck/internal/report"
)

// Burn asks that the largest world be kept under verified load for so long.
func Burn(duration time.Duration) Ask {
	return Ask{
		Ask:         report.Ask{Kind: report.BurnEntry, Name: duration.String()},
		IfUnchecked: "no world could bear the load, or the focus left the burn out",
	}
}
