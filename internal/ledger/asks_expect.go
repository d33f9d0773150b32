package ledger

import (
	"fmt"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
)

// Expectations asks for all that the user expects of each host. Floors of bandwidth are not among that.
func Expectations(expect settings.Expect) []Ask {
	var asks []Ask
	if expect.GPUs != nil {
		asks = append(asks, GPUs(*expect.GPUs))
	}
	return asks
}

// GPUs asks that each host have so many.
func GPUs(count int) Ask {
	return Ask{Ask: report.Ask{Kind: report.ExpectationEntry, Name: fmt.Sprint("gpus=", count)}, IfUnchecked: "the GPUs were not counted"}
}
