package driver

import (
	"cmp"
	"slices"

	"github.com/onsi/ginkgo/v2"

	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/timing"
)

// withBurnIfAsked returns settings that give the burn-in a duration only if the label filter names its area.
// The suites declare that spec only if it has one, so a filter such as "!area:modes" selects no burn.
func withBurnIfAsked(s *settings.Settings, filterText string) *settings.Settings {
	changed := *s
	changed.Burn.Duration = 0
	if readLabelFilter(filterText).namesAndSelects(BurnLabel) {
		changed.Burn.Duration = cmp.Or(s.Burn.Duration, timing.Default().Burn.Duration)
	}
	return &changed
}

func isBurn(spec ginkgo.SpecReport) bool { return slices.Contains(spec.Labels(), BurnLabel) }
