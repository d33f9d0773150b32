package faults

import (
	"math"

	"github.com/allcheck/allcheck/harness/ccl"
)

// The mock's heat follows from the work that a GPU has done, and not from a clock, so a busy host does not change its course.
const (
	// WarmingBytes is the least size of a block that warms a GPU.
	WarmingBytes = 4 << 10
	// warmingCalls is how many such calls take a GPU about two thirds of the way to where it settles.
	warmingCalls = 300
)

// WarmReadings returns those of a healthy GPU after so many calls that warm it. It gives up a little of its clock, and settles.
func WarmReadings(calls int) ccl.Health {
	warmth := 1 - math.Exp(-float64(calls)/warmingCalls)
	return ccl.Health{
		Temperature: ccl.Reading[ccl.Temperature]{Supported: true, Value: ccl.Temperature{Now: 40 + int(28*warmth), Slowdown: 90}},
		Power:       ccl.Reading[float64]{Supported: true, Value: math.Round(330 + 20*warmth)},
		Clocks:      ccl.Reading[ccl.Clocks]{Supported: true, Value: ccl.Clocks{SM: 1980 - int(90*warmth), Memory: 2619}},
	}
}
