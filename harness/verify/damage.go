package verify

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
)

const (
	// maxRanges is how many ranges of wrong elements a message lists.
	maxRanges = 4
	// denseSamples is how many wrong elements are all kept. After that, about half as many are kept for each doubling.
	denseSamples = 32
)

// damage is the wrong elements of one region, by their indices in it. It takes little memory however many they are.
type damage struct {
	format *oracle.Format
	count  int
	// fromSwitch is how many of those a switch's own arithmetic could explain.
	fromSwitch int
	// ranges are the first few, and last is the last wrong element of all.
	ranges []indexRange
	last   int
	// samples are the first wrong elements, and then ever fewer of the rest.
	samples []oracle.Mismatch
}

// indexRange includes both its ends.
type indexRange struct{ first, last int }

func (r indexRange) String() string {
	if r.first == r.last {
		return strconv.Itoa(r.first)
	}
	return fmt.Sprintf("%d-%d", r.first, r.last)
}

// add records a wrong element, which must come after all so far.
func (d *damage) add(wrong oracle.Mismatch) {
	switch known := len(d.ranges); {
	case known > 0 && d.ranges[known-1].last == wrong.Index-1:
		d.ranges[known-1].last = wrong.Index
	case known < maxRanges:
		d.ranges = append(d.ranges, indexRange{first: wrong.Index, last: wrong.Index})
	}
	stride := 1 << bits.Len(uint(d.count/denseSamples))
	if d.count&(stride-1) == 0 {
		d.samples = append(d.samples, wrong)
	}
	d.count++
	d.last = wrong.Index
}

// all reports whether every sample fits.
func (d *damage) all(fits func(oracle.Mismatch) bool) bool {
	for _, sample := range d.samples {
		if !fits(sample) {
			return false
		}
	}
	return true
}

// describe gives "2 of 4097 elements wrong, never written: [4095-4096]; [4095] got 7, want 18".
// There, total is 4097, what is "elements wrong", and pattern, which may be empty, is "never written".
func (d *damage) describe(total int, what, pattern string) string {
	summary := fmt.Sprintf("%d of %d %s", d.count, total, what)
	if pattern != "" {
		summary += ", " + pattern
	}
	first := d.samples[0]
	example := fmt.Sprintf("[%d] %s", first.Index, d.gotAndWant(first))
	if d.count == 1 {
		return summary + ": " + example
	}
	var ranges []string
	for _, r := range d.ranges {
		ranges = append(ranges, r.String())
	}
	if d.last > d.ranges[len(d.ranges)-1].last {
		ranges = append(ranges, fmt.Sprint("and more up to ", d.last))
	}
	return fmt.Sprintf("%s: [%s]; %s", summary, strings.Join(ranges, ", "), example)
}

func (d *damage) gotAndWant(sample oracle.Mismatch) string {
	return fmt.Sprintf("got %s, want %s", d.format.Text(sample.Got), d.format.IntervalText(sample.Want))
}
