package suites

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/judge"
)

// memorySpec first has every rank read the sensor in a body of its own, so that the ranks go on together or not at all.
func memorySpec(w *World) {
	needs := Needs(ccl.HealthReadings, ccl.Barrier)
	readOnce := w.OnRanks(func(r *Rank) { read(r, "free memory", r.Device().Extras().Health().FreeMemory) }, needs)
	watch := w.OnRanks(func(r *Rank) { checkMemoryReturns(r, w.Full()) }, needs)
	It("teardown gives the GPU's memory back", func(ctx SpecContext) {
		readOnce(ctx)
		watch(ctx)
	})
}

// checkMemoryReturns watches the GPU's free memory over rounds of init and destroy. A library may keep what it made on
// first use, so the first round can clear it but not convict it. More follow if that leaves doubt, or if isThorough.
func checkMemoryReturns(r *Rank, isThorough bool) {
	memory := watchMemory(r, "first round", 1, freeMemory(r))
	if isThorough || onAnyRank(r, "in doubt", memory.IsInDoubt()) {
		memory = watchMemory(r, "round", judge.MemoryRounds, memory.After)
	}
	Expect(memory.Check()).To(Succeed())
}

// watchMemory makes the rounds, whose communicators' names start with name, given the bytes that are free before them.
func watchMemory(r *Rank, name string, rounds, before int) judge.FreeMemory {
	memory := judge.FreeMemory{Rounds: rounds, Before: before}
	for round := range rounds {
		comm := connect(r, fmt.Sprint(name, " ", round))
		buffer, err := r.Device().Alloc(ccl.Local, judge.MemoryHeld)
		Expect(err).NotTo(HaveOccurred())
		Expect(run(r, ccl.Call{Kind: ccl.Barrier, Comm: comm})).To(Succeed())
		memory.During = freeMemory(r)
		Expect(r.Device().Free(buffer)).To(Succeed())
		Expect(r.Device().Destroy(r.Context(), comm)).To(Succeed())
	}
	memory.After = freeMemory(r)
	return memory
}

// freeMemory reads the GPU's free bytes between barriers, since on a shared GPU another rank's memory counts too.
func freeMemory(r *Rank) int {
	Expect(barrier(r)).To(Succeed())
	reading := r.Device().Extras().Health().FreeMemory
	Expect(barrier(r)).To(Succeed())
	return int(read(r, "free memory", reading))
}
