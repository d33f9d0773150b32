package suites

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/judge"
)

// healthSpecs have each rank judge its own GPU.
func healthSpecs(w *World) {
	spec := func(text string, check func(*Rank, ccl.Health), requirements ...Requirement) {
		GinkgoHelper()
		body := func(r *Rank) { check(r, r.Device().Extras().Health()) }
		It(text, w.OnRanks(body, append(requirements, Needs(ccl.HealthReadings))...))
	}

	spec("there are no uncorrectable ECC errors", func(r *Rank, health ccl.Health) {
		Expect(judge.UncorrectableECC(read(r, "ECC errors", health.UncorrectableECC))).To(Succeed())
	})
	spec("no row remap is pending or has failed", func(r *Rank, health ccl.Health) {
		Expect(judge.RowRemaps(read(r, "row remaps", health.RowRemaps))).To(Succeed())
	})
	spec("the clocks are not throttled by heat or power", func(r *Rank, health ccl.Health) {
		Expect(judge.Throttling(read(r, "throttle reasons", health.Throttling))).To(Succeed())
	})
	spec("the temperature is below the slowdown threshold", func(r *Rank, health ccl.Health) {
		Expect(judge.Temperature(read(r, "its temperature", health.Temperature))).To(Succeed())
	})
	spec("the PCIe link has its full width", func(r *Rank, health ccl.Health) {
		Expect(judge.PCIeWidth(read(r, "its PCIe width", health.PCIe))).To(Succeed())
	})
	spec("the NVLinks' error counters rise no faster than a healthy link's", checkNVLinkErrors, Needs(ccl.AllGather))
	spec("the GPU has joined its fabric", func(r *Rank, health ccl.Health) {
		Expect(judge.Fabric(read(r, "a fabric", health.Fabric))).To(Succeed())
	})
	memorySpec(w)
}

// read returns a sensor's value. A GPU that lacks the sensor makes the spec unsupported, and never passes it.
func read[T any](r *Rank, sensor string, reading ccl.Reading[T]) T {
	if !reading.Supported {
		r.Unsupported(fmt.Sprintf("%s does not report %s", r.Device().Info().Name, sensor))
	}
	ExpectWithOffset(1, judge.Readable(sensor, reading)).To(Succeed())
	return reading.Value
}

// checkNVLinkErrors puts traffic on the links, since an idle one shows little. The reading that the spec began with
// is the latest from which a rise can be measured, so counts from before the run fail nothing.
func checkNVLinkErrors(r *Rank, _ ccl.Health) {
	const (
		largestBlock = 1 << 20
		largestWhole = 256 << 20
		rounds       = 8
	)
	blockBytes := min(largestBlock, largestWhole/r.Size())
	gathered, err := r.Device().Alloc(ccl.Local, r.Size()*blockBytes)
	Expect(err).NotTo(HaveOccurred())
	ownBlock := gathered.Slice(r.ID()*blockBytes, blockBytes)
	for range rounds {
		Expect(run(r, ccl.Call{Kind: ccl.AllGather, Send: ownBlock, Recv: gathered, Count: blockBytes, DType: ccl.Uint8})).To(Succeed())
	}
	Expect(r.Device().Free(gathered)).To(Succeed())

	links := read(r, "NVLink", r.Device().Extras().Health().Links)
	active := judge.ActiveNVLinks(links)
	if len(active) == 0 {
		r.Unsupported("no NVLink is active")
	}
	faults := mapped(active, func(number int) string { return read(r, "NVLink errors", links[number].Faults) })
	Expect(judge.NVLinkErrors(faults)).To(Succeed())
}
