package perf

import (
	"cmp"
	"slices"

	"github.com/allcheck/allcheck/internal/settings"
)

// sizeRange goes from least to most bytes. Each size is the last times factor or, if that is 1 or less, plus step.
type sizeRange struct{ least, most, step, factor int }

// The default sizes. Without a GPU they are few and small, since there a figure says little of the machine.
var (
	sizesOnGPUs      = sizeRange{least: 16, most: 256 << 20, factor: 4}
	sizesWithoutGPUs = sizeRange{least: 1 << 10, most: 1 << 20, factor: 32}
)

// Sizes lists, in rising order, the sizes in bytes to time a call at: those of the bench settings, and any that has a floor.
func Sizes(s *settings.Settings, call string, onGPUs bool) []int {
	sizes := rangeOf(s.Bench, onGPUs).sizes()
	for _, floor := range floorsOf(s, call) {
		if floor.Bytes != 0 {
			sizes = append(sizes, floor.Bytes)
		}
	}
	slices.Sort(sizes)
	return slices.Compact(sizes)
}

// rangeOf takes a range with both its ends as nccl-tests would. It completes any other from the default one.
func rangeOf(bench settings.Bench, onGPUs bool) sizeRange {
	given := sizeRange{least: bench.MinBytes, most: bench.MaxBytes, step: bench.StepBytes, factor: bench.StepFactor}
	if given.least != 0 && given.most != 0 {
		return given
	}
	usual := sizesWithoutGPUs
	if onGPUs {
		usual = sizesOnGPUs
	}
	if given.most == 0 {
		given.most = max(usual.most, given.least)
	}
	if given.least == 0 {
		given.least = min(usual.least, given.most)
	}
	if given.step == 0 && given.factor == 0 {
		given.factor = usual.factor
	}
	return given
}

func (r sizeRange) sizes() []int {
	var sizes []int
	for size := r.least; size <= r.most && len(sizes) < settings.MaxSizes; size = r.after(size) {
		sizes = append(sizes, size)
	}
	return sizes
}

func (r sizeRange) after(size int) int {
	if r.factor > 1 {
		return size * r.factor
	}
	return size + cmp.Or(r.step, settings.DefaultStep)
}
