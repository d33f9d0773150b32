package nccltests

import (
	"math"
	"slices"
)

// Measured is what one rank has found of one half of a row. Times are in microseconds, and for one call.
type Measured struct {
	// Time runs until the calls have completed, and IssueTime until they have been issued.
	Time, IssueTime float64
	// Each has the time of each iteration, with [Method.TimesEach].
	Each []float64
	// IsChecked is false if no call was verified. Wrong counts the elements of the first wrong call, whose number is WrongCall.
	IsChecked        bool
	Wrong, WrongCall int
}

// Half is the figures of a row, out of place or in place.
type Half struct {
	// Time is what the bandwidths follow from, and ShownTime what the row has. Fastest and Slowest are the threads'.
	Time, ShownTime, Fastest, Slowest float64
	AlgBW, BusBW                      float64
	IsChecked                         bool
	// Wrong counts the elements of the first call that was wrong on any rank, and WrongThreads the threads that had any of them.
	Wrong, WrongThreads int
	// Iterations is nil without [Method.TimesEach].
	Iterations *Iterations
}

// Row is out of place, and then in place.
type Row struct {
	Shape
	Halves [2]Half
}

// SumUp returns the figures for what all the job's ranks have measured. A thread, like a task, is as slow as its slowest GPU.
func (c *Command) SumUp(shape Shape, byRank []Measured) Half {
	half := Half{IsChecked: true}
	firstWrongCall := math.MaxInt
	for _, rank := range byRank {
		half.IsChecked = half.IsChecked && rank.IsChecked
		if rank.Wrong > 0 {
			firstWrongCall = min(firstWrongCall, rank.WrongCall)
		}
	}
	var times []float64
	for thread := range slices.Chunk(byRank, c.GPUs) {
		slowest, wrong := 0.0, 0
		for _, rank := range thread {
			slowest = max(slowest, rank.Time)
			if rank.WrongCall == firstWrongCall {
				wrong += rank.Wrong
			}
		}
		times = append(times, slowest)
		half.Wrong += wrong
		half.WrongThreads += min(wrong, 1)
	}
	half.IsChecked = half.IsChecked || half.Wrong > 0
	half.Fastest = slices.Min(times)
	half.Slowest = slices.Max(times)
	half.Time = [...]float64{times[0], mean(times), half.Fastest, half.Slowest}[c.Average]
	half.AlgBW, half.BusBW = shape.bandwidths(shape.Bytes(), half.Time)
	half.ShownTime = half.Time
	if c.ReportsCPUTime {
		half.ShownTime = byRank[0].IssueTime
	}
	if c.Method.TimesEach {
		half.Iterations = c.iterationsOf(byRank)
	}
	return half
}

// Iterations are the statistics of single iterations, in microseconds, as nccl-tests' JSON has them.
type Iterations struct {
	Skipped   int     `json:"skipped_iterations"`
	Min       float64 `json:"min_us"`
	Max       float64 `json:"max_us"`
	Mean      float64 `json:"avg_us"`
	Median    float64 `json:"p50_us"`
	P95       float64 `json:"p95_us"`
	P99       float64 `json:"p99_us"`
	Deviation float64 `json:"stdev_us"`
	// Variation is the deviation in percent of the mean.
	Variation float64 `json:"cv_pct"`
	// Times has each iteration on its slowest rank, those that are skipped too. ByTask is nil if there is one task.
	Times  []float64   `json:"times_us"`
	ByTask [][]float64 `json:"per_process_max_times_us,omitempty"`
}

func (c *Command) iterationsOf(byRank []Measured) *Iterations {
	it := &Iterations{Skipped: c.SkippedIters, Times: make([]float64, c.Method.Iters)}
	for task := range slices.Chunk(byRank, c.RanksPerTask()) {
		slowest := make([]float64, c.Method.Iters)
		for _, rank := range task {
			for i, time := range rank.Each {
				slowest[i] = max(slowest[i], time)
				it.Times[i] = max(it.Times[i], time)
			}
		}
		it.ByTask = append(it.ByTask, slowest)
	}
	if len(it.ByTask) == 1 {
		it.ByTask = nil
	}

	sorted := slices.Sorted(slices.Values(it.Times[c.SkippedIters:]))
	nearestRank := func(percent int) float64 { return sorted[(len(sorted)*percent+99)/100-1] }
	it.Min = sorted[0]
	it.Max = sorted[len(sorted)-1]
	it.Median = sorted[len(sorted)/2]
	it.P95 = nearestRank(95)
	it.P99 = nearestRank(99)
	it.Mean = mean(sorted)
	squares := make([]float64, len(sorted))
	for i, time := range sorted {
		squares[i] = (time - it.Mean) * (time - it.Mean)
	}
	it.Deviation = math.Sqrt(mean(squares))
	if it.Mean > 0 {
		it.Variation = 100 * it.Deviation / it.Mean
	}
	return it
}

func mean(values []float64) float64 {
	total := 0.0
	for _, value := range values {
		total += value
	}
	return total / float64(len(values))
}

// Totals sum up the rows so far.
type Totals struct {
	// WrongThreads adds up those of the halves.
	WrongThreads int
	// Halves counts those that were timed, Checked those that were verified, and Unjudged those that were to be and could not.
	Halves, Checked, Unjudged int
	busBandwidths             float64
}

func (t *Totals) add(row Row, isToBeChecked bool) {
	for i, half := range row.Halves {
		t.Halves++
		t.WrongThreads += half.WrongThreads
		t.busBandwidths += half.BusBW
		switch {
		case row.Bytes() == 0: // nothing was moved, so nothing was verified
		case half.IsChecked:
			t.Checked++
		case isToBeChecked && (i == 0 || row.Program.HasInPlaceForm()):
			t.Unjudged++
		}
	}
}

// MeanBandwidth is that of the bus, and is NaN if nothing was timed.
func (t Totals) MeanBandwidth() float64 { return t.busBandwidths / float64(t.Halves) }

// IsTooSlow reports whether the mean is more than a tenth below NCCL_TESTS_MIN_BW, or is unknown.
func (c *Command) IsTooSlow(t Totals) bool {
	const margin = 0.9
	return c.MinBandwidth != nil && (t.Halves == 0 || t.MeanBandwidth() < margin**c.MinBandwidth)
}
