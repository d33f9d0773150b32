// Package suites holds allcheck's specs. They are in ordinary files, so that any program can run them on its own backend.
package suites

import (
	. "github.com/onsi/ginkgo/v2"

	"github.com/allcheck/allcheck/harness"
)

// Register declares every spec, for every world. Call it once, before [harness.Run].
func Register() bool {
	return harness.EachWorld(func(w *harness.World) {
		Describe("ops:", Label("area:ops"), func() {
			gatherSpecs(w)
			broadcastSpecs(w)
			padSpecs(w)
			reduceSpecs(w)
			checkerSpecs(w)
		})
		Describe("lifecycle:", Label("area:lifecycle"), func() {
			communicatorSpecs(w)
			streamSpecs(w)
			misuseSpecs(w)
			groupSetSpecs(w)
		})
		Describe("groups:", Label("area:groups"), func() {
			processGroupSpecs(w)
			ringSpecs(w)
			trainingSpecs(w)
			transportSpecs(w)
		})
		Describe("copy:", Label("area:copy"), func() { copySpecs(w) })
		Describe("health:", Label("area:health"), func() {
			healthSpecs(w)
			networkSpecs(w)
		})
		Describe("collectives:", Label("area:collectives"), func() {
			collectiveSpecs(w)
			matrixSpecs(w)
		})
		Describe("sequences:", Label("area:sequences"), func() { sequenceSpecs(w) })
		// Anything that ran beside these would be in their times.
		Describe("bandwidth:", Label("area:bandwidth"), Serial, Ordered, ContinueOnFailure, func() { bandwidthSpecs(w) })
	})
}
