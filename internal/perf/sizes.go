package perf

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/allcheck/allcheck/internal/settings"
)

// Setting returns a setting's checked value, or "" if it has none.
type Setting func(key string) string

// Number is 0 for a setting that has no value.
func (s Setting) Number(key string) int {
	n, _ := strconv.Atoi(s(key))
	return n
}

// Sizes lists the sizes to time a call at: those of the settings, and any that has a floor.
// Without a GPU the default ones are few and small, since there a figure says little of the machine.
func Sizes(s Setting, call string, onGPUs bool) []int {
	least, most, step, factor := s.Number("bench.minbytes"), s.Number("bench.maxbytes"), s.Number("bench.stepbytes"), s.Number("bench.stepfactor")
	usualLeast, usualMost, usualFactor := 1<<10, 1<<20, 32
	if onGPUs {
		usualLeast, usualMost, usualFactor = 16, 256<<20, 4
	}
	if least == 0 || most == 0 {
		least, most = cmp.Or(least, min(usualLeast, cmp.Or(most, usualLeast))), cmp.Or(most, max(usualMost, least))
		if step == 0 {
			factor = cmp.Or(factor, usualFactor)
		}
	}
	var sizes []int
	for size := least; size <= most && len(sizes) < settings.MaxSizes; {
		if sizes = append(sizes, size); factor > 1 {
			size *= factor
		} else {
			size += cmp.Or(step, settings.DefaultStep)
		}
	}
	for _, f := range floorsOf(s, call) {
		if f.bytes != 0 {
			sizes = append(sizes, f.bytes)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(sizes)))
}
