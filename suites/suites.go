// Package suites holds allcheck's specs. They are in ordinary files, so that any program can run them on its own backend.
//
// A spec measures, and leaves the judgement and its wording to plain Go: package verify for a collective's result,
// internal/perf for speed, and internal/judge for the rest. Users' filters and known failures name a spec by its
// text and labels, so those do not change.
package suites

import (
	. "github.com/onsi/ginkgo/v2"

	"github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/timing"
)

// Register declares every spec, for every world. Call it once, before [harness.Run].
func Register() bool {
	return harness.EachWorld(func(w *harness.World) {
		given, err := settings.FromLookup(w.Setting)
		if err != nil {
			panic(err) // the driver has checked them
		}
		times := timing.Default().Suites

		Describe("ops:", Label("area:ops"), placeOf("ops", given), func() {
			gatherSpecs(w)
			broadcastSpecs(w)
			padSpecs(w)
			reduceSpecs(w)
			checkerSpecs(w)
		})
		Describe("lifecycle:", Label("area:lifecycle"), placeOf("lifecycle", given), func() {
			communicatorSpecs(w, times)
			streamSpecs(w)
			misuseSpecs(w)
			groupSetSpecs(w)
		})
		Describe("groups:", Label("area:groups"), placeOf("groups", given), func() {
			processGroupSpecs(w)
			ringSpecs(w, times)
			trainingSpecs(w)
			transportSpecs(w, times)
		})
		Describe("copy:", Label("area:copy"), placeOf("copy", given), func() { copySpecs(w) })
		Describe("health:", Label("area:health"), placeOf("health", given), func() {
			healthSpecs(w)
			networkSpecs(w, given)
			hostSpecs(w, given)
		})
		Describe("collectives:", Label("area:collectives"), placeOf("collectives", given), func() {
			collectiveSpecs(w)
			matrixSpecs(w, given)
		})
		Describe("sequences:", Label("area:sequences"), placeOf("sequences", given), func() { sequenceSpecs(w, given, times) })
		Describe("exchanges:", Label("area:exchanges"), placeOf("exchanges", given), func() {
			rootedSpecs(w)
			blockSpecs(w)
			transferSpecs(w)
			asyncSpecs(w)
		})
		Describe("modes:", Label("area:modes"), placeOf("modes", given), func() { modeSpecs(w, given) })
		// This takes the longest, so it comes after the others that may fail.
		Describe("modes:", Label("area:modes"), placeOf("endurance", given), func() { enduranceSpec(w, given) })
		// Anything that ran beside these would be in their times.
		Describe("bandwidth:", Label("area:bandwidth"), placeOf("bandwidth", given), Serial, Ordered, ContinueOnFailure, func() {
			bandwidthSpecs(w, given, times)
		})
		Describe("burn:", Label("area:burn"), placeOf("burn", given), Serial, func() { burnSpecs(w, given) })
		// This looks at what all the traffic has done to the ports' counters.
		Describe("health:", Label("area:health"), placeOf("afterwards", given), Serial, func() { portErrorSpec(w, given) })
	})
}
