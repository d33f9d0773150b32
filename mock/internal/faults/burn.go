package faults

import (
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// The parameters of these faults in a trial.
const (
	oftenEnough = "every=200"  // a million calls would take a minute
	lateEnough  = "delay=15ms" // on a busy host, a healthy call may take so long that 5 ms more are within the limit
)

// underLoad are the faults that only a burn-in is sure to show.
var underLoad = []Fault{
	{
		Name:            "rare-result",
		What:            "one result in a million has a bit flipped, on one rank",
		Scope:           OnOneRank,
		Needs:           WrongInBurn,
		every:           1_000_000,
		TrialParameters: oftenEnough,
		strike:          flipBit,
	},
	{
		Name:            "rare-share",
		What:            "a rank's input has a bit flipped on its way into one call in a million, which spoils the results of all",
		Scope:           OnOneRank,
		Needs:           WrongInBurn,
		every:           1_000_000,
		TrialParameters: oftenEnough,
		strike:          flipInputBit,
	},
	{
		Name:            warms,
		What:            "a rank's large calls grow late as its GPU warms, and no sensor says that it is throttled",
		Scope:           OnOneRank,
		Needs:           SlowInBurn,
		delay:           5 * time.Millisecond,
		TrialParameters: lateEnough,
		strike:          lateWhenWarm,
	},
}

const warms = "warms"

func flipInputBit(in *Injector, c Call) Effect {
	size := c.DType.Size()
	elements := head(c.input(), reach).Size / size
	if elements == 0 {
		return Effect{}
	}
	before, bit := in.random.IntN(elements), in.random.IntN(8*size)
	return contributes(c, func(bits uint64) uint64 {
		before--
		if before == -1 {
			return bits ^ 1<<bit
		}
		return bits
	})
}

// A GPU that cannot shed its heat is like any other for so many calls that warm it, and at its worst after twice as many.
const coolCalls = 100

// overheating is how far the fault has come, from 0 to 1.
func (in *Injector) overheating() float64 {
	return min(max(float64(in.heat-coolCalls)/coolCalls, 0), 1)
}

func lateWhenWarm(in *Injector, c Call) Effect {
	if c.blockSize() < WarmingBytes {
		return Effect{}
	}
	in.heat++
	return Effect{Delay: time.Duration(in.overheating() * float64(in.choice.delay))}
}

// Readings returns a GPU's readings as the faults leave them. One that overheats stays just below where it would say so.
func (all Injectors) Readings(health ccl.Health) ccl.Health {
	for _, in := range all {
		if in.choice.fault.Name != warms {
			continue
		}
		temperature, clocks := &health.Temperature.Value, &health.Clocks.Value
		temperature.Now += int(in.overheating() * float64(max(temperature.Slowdown-2-temperature.Now, 0)))
		clocks.SM -= int(in.overheating() * float64(clocks.SM) / 2)
	}
	return health
}
