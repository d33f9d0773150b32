package suites

import (
	"slices"

	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/internal/settings"
)

// mostTellingFirst is the order of the parts of the suite under a deadline. A GPU's own account of itself takes no time, and
// the ops soon show a rank that is wrong or hangs. The timed calls are all verified, and find the commonest fault of new hardware: a slow link.
var mostTellingFirst = []string{
	"health", "ops", "bandwidth", "copy", "collectives", "exchanges", "lifecycle", "sequences", "groups", "modes", "endurance", "burn", "afterwards",
}

// placeOf returns the decorators that put a part of the suite in its place. Ginkgo runs containers in the order
// of their locations, which without a deadline is that of their declarations.
func placeOf(part string, given *settings.Settings) []any {
	if given.Deadline == 0 {
		return nil
	}
	return []any{types.CodeLocation{FileName: "suites.Register", LineNumber: 1 + slices.Index(mostTellingFirst, part)}}
}
