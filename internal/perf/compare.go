package perf

import (
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
)

// Bandwidth returns the number by which a figure is held against another: its bus bandwidth or, on one rank, the algorithm's.
func Bandwidth(f report.Figure) float64 { return bandwidth(f) }

// WithBandwidth returns the figure with that [Bandwidth], and with the other bandwidth and the mean time that follow from it.
func WithBandwidth(f report.Figure, gbps float64) report.Figure {
	factor := busFactor(f.Call, f.Ranks)
	if f.Ranks == 1 {
		f.AlgBW = gbps
		f.BusBW = gbps * factor
	} else {
		f.AlgBW = gbps / factor
		f.BusBW = gbps
	}
	const bytesInMicrosecond = 1e3 // at 1 GB/s
	f.Mean = float64(f.Bytes) / f.AlgBW / bytesInMicrosecond
	return f
}

// Tolerance returns how far below an earlier one a bandwidth may be, in percent: as given or, if that is nil, by default.
func Tolerance(given *float64, onGPUs bool) float64 {
	return toleranceOf(&settings.Settings{BaselineTolerance: given}, onGPUs)
}
