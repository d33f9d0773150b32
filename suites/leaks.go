package suites

import (
	"fmt"
	"slices"

	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/internal/proc"
)

// On GPUs a round of init and destroy takes seconds, so at level quick a check for leaks starts with a few short
// trials. It fails only for a leak in at least every other round, so one trial that loses nothing settles it.
const trials, trialRounds = 2, 2

// onAnyRank tells every rank whether something holds on any. Each use in a body has a name of its own.
func onAnyRank(r *Rank, name string, holds bool) bool {
	return slices.Contains(fromAllAs(r, name, holds), true)
}

// expectNoLeak looks for what the teardown check cannot see: descriptors that the library itself keeps. Each cycle gets a number of its own.
func expectNoLeak(w *World, r *Rank, rounds int, cycle func(number int)) {
	cycles := 0
	gainIn := func(rounds int) int {
		before := openDescriptors()
		excusedBefore, _ := knownLeak(r)
		for range rounds {
			cycles++
			cycle(cycles)
		}
		excused, defect := knownLeak(r)
		excused = max(excused-excusedBefore, 0)
		if excused > 0 {
			r.KnownDefect(defect)
		}
		return openDescriptors() - before - excused
	}
	// A library may keep what it made on first use, so these first rounds can clear it but not convict it.
	if w.Full() || !r.Device().Info().Hardware {
		gainIn(1)
	} else {
		for trial := range trials {
			if !onAnyRank(r, fmt.Sprint("trial ", trial), gainIn(trialRounds) > 0) {
				return
			}
		}
	}
	if gained := gainIn(rounds); gained >= rounds/2 {
		r.Fail(fmt.Sprintf("%d descriptors gained in %d rounds of init and destroy; want fewer than %d", gained, rounds, rounds/2))
	}
}

func knownLeak(r *Rank) (descriptors int, description string) {
	if count := r.Device().Extras().KnownLeak; count != nil {
		return count()
	}
	return 0, ""
}

// openDescriptors counts those of this process and, on Linux, of its children, since a backend may live in a helper.
func openDescriptors() int {
	count, err := proc.CountDescriptors()
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return count
}
