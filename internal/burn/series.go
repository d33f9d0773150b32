package burn

import (
	"slices"
	"time"

	"github.com/allcheck/allcheck/internal/report"
)

const (
	// mostPoints bounds a series, however long the burn.
	mostPoints = 120
	// firstSpan is the time that a point covers until there would be too many.
	firstSpan = 10 * time.Millisecond
)

// spread sums up values of one figure, each of which belongs to a rank. The zero value has none.
type spread struct {
	count               int
	sum, least, most    float64
	leastRank, mostRank int
}

func (s *spread) add(rank int, value float64) {
	s.merge(spread{count: 1, sum: value, least: value, most: value, leastRank: rank, mostRank: rank})
}

func (s *spread) merge(other spread) {
	if s.count == 0 || other.least < s.least {
		s.least, s.leastRank = other.least, other.leastRank
	}
	if s.count == 0 || other.most > s.most {
		s.most, s.mostRank = other.most, other.mostRank
	}
	s.count += other.count
	s.sum += other.sum
}

func (s *spread) mean() float64 { return s.sum / float64(s.count) }

// point is the values of one span of time, and when the last of them was read.
type point struct {
	spread
	at time.Duration
}

// series is one figure over time, in constant memory. When the time outgrows its points, each comes to cover twice as much.
type series struct {
	name, unit string
	span       time.Duration
	points     []point
	// last is the latest that was added, before any merging.
	last spread
}

// add takes the values of one moment, which is no earlier than any before. It ignores a moment that has none.
func (s *series) add(at time.Duration, values spread) {
	if values.count == 0 {
		return
	}
	s.last = values
	s.span = max(s.span, firstSpan)
	for at/s.span >= mostPoints {
		s.span *= 2
	}
	all := append(s.points, point{spread: values, at: at})
	s.points = all[:1]
	for _, next := range all[1:] {
		last := &s.points[len(s.points)-1]
		if last.at/s.span != next.at/s.span {
			s.points = append(s.points, next)
			continue
		}
		last.merge(next.spread)
		last.at = next.at
	}
}

// report returns a copy, which later values leave alone.
func (s *series) report() report.Series {
	copied := report.Series{Name: s.name, Unit: s.unit}
	for _, p := range s.points {
		copied.Points = append(copied.Points, report.Point{
			Seconds:   p.at.Round(time.Millisecond).Seconds(),
			Least:     p.least,
			Mean:      p.mean(),
			Most:      p.most,
			LeastRank: p.leastRank,
			MostRank:  p.mostRank,
		})
	}
	return copied
}

// reportOf leaves out a series that has no point.
func reportOf(all ...[]*series) []report.Series {
	var copies []report.Series
	for _, s := range slices.Concat(all...) {
		if s != nil && len(s.points) > 0 {
			copies = append(copies, s.report())
		}
	}
	return copies
}
