package verify

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
)

// ErrWrong is the kind of error for memory that does not hold what it should after a call.
var ErrWrong = errors.New("wrong data")

// damage is what is wrong in one buffer. It takes little memory however much that is.
type damage struct {
	format *format
	count  int
	// inSwitchBound is how many of those a switch's own arithmetic could explain.
	inSwitchBound int
	// ranges are the first few, and last is the last wrong element of all.
	ranges [][2]int
	last   int
	// samples are the first wrong elements, and then ever fewer of the rest.
	samples []sample
}

type sample struct {
	index int
	got   uint64
	want  span
}

const (
	maxRanges    = 4
	denseSamples = 32
)

func (d *damage) add(index int, got uint64, want span) {
	if n := len(d.ranges); n > 0 && d.ranges[n-1][1] == index-1 {
		d.ranges[n-1][1] = index
	} else if n < maxRanges {
		d.ranges = append(d.ranges, [2]int{index, index})
	}
	if stride := 1 << bits.Len(uint(d.count/denseSamples)); d.count < denseSamples || d.count&(stride-1) == 0 {
		d.samples = append(d.samples, sample{index, got, want})
	}
	d.count, d.last = d.count+1, index
}

// all reports whether every sample fits.
func (d *damage) all(fits func(sample) bool) bool {
	return !slices.ContainsFunc(d.samples, func(s sample) bool { return !fits(s) })
}

// describe gives "2 of 4097 elements wrong, never written: [4095-4096]; [4095] got 7, want 18".
func (d *damage) describe(of int, what, pattern string) string {
	if pattern != "" {
		what += ", " + pattern
	}
	first := d.samples[0]
	example := fmt.Sprintf("[%d] got %s, want %s", first.index, d.format.text(first.got), d.format.spanText(first.want))
	if d.count == 1 {
		return fmt.Sprintf("1 of %d %s: %s", of, what, example)
	}
	var ranges []string
	for _, r := range d.ranges {
		if ranges = append(ranges, fmt.Sprint(r[0])); r[1] > r[0] {
			ranges[len(ranges)-1] += fmt.Sprint("-", r[1])
		}
	}
	if d.last > d.ranges[len(d.ranges)-1][1] {
		ranges = append(ranges, fmt.Sprint("and more up to ", d.last))
	}
	return fmt.Sprintf("%d of %d %s: [%s]; %s", d.count, of, what, strings.Join(ranges, ", "), example)
}
