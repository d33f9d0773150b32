package ledger

import (
	"fmt"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
)

// What follows names the entries that only a check of their own can meet, alike for whoever asks and whoever checks.

const selectBandwidth = `Use the bench command, or select "area:bandwidth" with the label filter`

// Floor asks that a bandwidth be measured, and be no less than the floor.
func Floor(floor settings.Floor) Ask {
	return Ask{
		Ask:         report.Ask{Kind: report.FloorEntry, Name: floor.String()},
		IfUnchecked: fmt.Sprintf("%s was not timed, or only on one rank. %s", floor.Call, selectBandwidth),
	}
}

// Baseline asks that bandwidths be compared with those of an earlier report.
func Baseline(path string) Ask {
	return Ask{
		Ask:         report.Ask{Kind: report.BaselineEntry, Name: path},
		IfUnchecked: "none of its figures was timed. " + selectBandwidth + ", with the same calls as it has",
	}
}

// Timing asks that a collective or a copy be timed.
func Timing(call string) Ask {
	return Ask{Ask: report.Ask{Kind: report.TimingEntry, Name: call}, IfUnchecked: "no world could time it, or the focus left it out"}
}

// Sizes asks that collectives be timed at every size that the bench settings give.
func Sizes() Ask {
	return Ask{Ask: report.Ask{Kind: report.TimingEntry, Name: "every size"}, IfUnchecked: "no collective was timed"}
}

// Soak asks that random calls go on for as long as the setting says.
func Soak(s *settings.Settings) Ask {
	return Ask{
		Ask:         report.Ask{Kind: report.SoakEntry, Name: s.Soak.String()},
		IfUnchecked: `the filters left out the spec that soaks, which is in "area:sequences"`,
	}
}

// Met returns a check that found the ask to be met.
func (a Ask) Met() report.Entry { return report.Entry{Ask: a.Ask, State: report.Met} }

// Judged returns a check that failed with the error, or was met if that is nil.
func (a Ask) Judged(err error) report.Entry {
	if err == nil {
		return a.Met()
	}
	return report.Entry{Ask: a.Ask, State: report.NotMet, Reason: err.Error()}
}

// NotChecked returns a check that could not be made. No other check of the ask makes up for it.
func (a Ask) NotChecked(reason string) report.Entry {
	return report.Entry{Ask: a.Ask, State: report.NotChecked, Reason: reason}
}
