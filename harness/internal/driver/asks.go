package driver

import (
	"slices"
	"strconv"
	"strings"

	"github.com/allcheck/allcheck/internal/ledger"
	"github.com/allcheck/allcheck/internal/settings"
)

// asksOf lists all that the settings and the label filter ask for. What they leave to a default is not among it,
// and neither is a backend or a number of ranks that the filter rules out by its label.
func asksOf(s *settings.Settings, filterText string) []ledger.Ask {
	filter := readLabelFilter(filterText)
	asks := []ledger.Ask{ledger.Specs()}
	for _, backend := range slices.Concat(s.Backends, filter.wanted(backendLabel)) {
		if ask := ledger.Backend(backend); !filter.rulesOut(backendLabel, backend) && !slices.Contains(asks, ask) {
			asks = append(asks, ask)
		}
	}
	sizes := slices.Clone(s.Ranks)
	for _, text := range filter.wanted(ranksLabel) {
		if size, err := strconv.Atoi(text); err == nil && !slices.Contains(sizes, size) {
			sizes = append(sizes, size)
		}
	}
	for _, size := range sizes {
		if !filter.rulesOut(ranksLabel, strconv.Itoa(size)) {
			asks = append(asks, ledger.Ranks(size))
		}
	}
	for _, area := range filter.wanted(areaLabel) {
		asks = append(asks, ledger.Area(area))
	}
	if !filter.rulesOut(areaLabel, strings.TrimPrefix(BandwidthLabel, areaLabel)) {
		asks = append(asks, timingAsks(s.Bench)...)
		asks = append(asks, ledger.Groups(s.Groups)...)
	}
	for _, floor := range s.Expect.Bandwidth {
		asks = append(asks, ledger.Floor(floor))
	}
	if s.Baseline != "" {
		asks = append(asks, ledger.Baseline(s.Baseline))
	}
	asks = append(asks, ledger.Expectations(s.Expect)...)
	if s.Soak > 0 {
		asks = append(asks, ledger.Soak(s))
	}
	if s.Burn.Duration > 0 {
		asks = append(asks, ledger.Burn(s.Burn.Duration))
	}
	return asks
}

func timingAsks(bench settings.Bench) []ledger.Ask {
	var asks []ledger.Ask
	timesCollectives := bench.Calls == nil
	for _, call := range bench.Calls {
		asks = append(asks, ledger.Timing(call))
		timesCollectives = timesCollectives || slices.Contains(settings.Timed, call)
	}
	givesSizes := bench.MinBytes != 0 || bench.MaxBytes != 0
	givesAMode := bench.GraphLaunches != 0 || bench.Registration != 0 // which a backend may lack at every size
	if timesCollectives && (givesSizes || givesAMode) {
		asks = append(asks, ledger.Sizes())
	}
	return asks
}
