package suites

import (
	"fmt"

	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
)

func checkMemoryReturns(r *Rank, h ccl.Health) {
	const (
		rounds = 4
		held   = 128 << 20
		// slack is for what the driver keeps for itself. A leaked communicator is many times that in each round.
		slack = 64 << 20
	)
	for _, other := range fromAll(r, h.FreeMemory) { // the ranks go on together or not at all
		value(r, "free memory on every rank", other)
	}
	// With shared GPUs another rank's memory counts too, so the ranks read between barriers.
	free := func() int {
		Expect(run(r, ccl.Call{Kind: ccl.Barrier})).To(Succeed())
		reading := r.Device().Extras().Health().FreeMemory
		Expect(run(r, ccl.Call{Kind: ccl.Barrier})).To(Succeed())
		return int(value(r, "free memory", reading))
	}
	cycle := func(name string) (freeMeanwhile int) {
		comm := connect(r, name)
		buffer, err := r.Device().Alloc(ccl.Local, held)
		Expect(err).NotTo(HaveOccurred())
		Expect(run(r, ccl.Call{Kind: ccl.Barrier, Comm: comm})).To(Succeed())
		freeMeanwhile = free()
		Expect(r.Device().Free(buffer)).To(Succeed())
		Expect(r.Device().Destroy(r.Context(), comm)).To(Succeed())
		return freeMeanwhile
	}
	// A library may keep what it made on first use, so the first round can clear it but not convict it.
	before := free()
	during := cycle("first round")
	after := free()
	if r.Seat().Settings["level"] == "full" || onAnyRank(r, "in doubt", before-after > slack/rounds/2 || before-during < held-slack) {
		before = after
		for round := range rounds {
			during = cycle(fmt.Sprint("round ", round))
		}
		after = free()
	}
	Expect(before-during).To(BeNumerically(">=", held-slack), "bytes that were in use: the reading must follow allocations")
	Expect((before-after)>>20).To(BeNumerically("<=", slack>>20), "MiB lost in %d rounds of init and destroy", rounds)
}
