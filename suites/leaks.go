package suites

import (
	"fmt"

	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/internal/judge"
	"github.com/allcheck/allcheck/internal/proc"
)

// On GPUs a round of init and destroy takes seconds, so at level quick a check for leaks starts with a few short trials.
// It fails only for a leak in at least every other round, so one trial that loses nothing is enough to pass.
const (
	leakTrials     = 2
	roundsPerTrial = 2
)

// expectNoLeak looks for what the teardown check cannot see: descriptors that the library itself keeps.
// Each call of round makes and releases something, and gets a number of its own.
func expectNoLeak(w *World, r *Rank, rounds int, round func(number int)) {
	meter := descriptorMeter{rank: r, round: round}
	// A library may keep what it made on first use, so these first rounds can clear it but not convict it.
	if w.Full() || !r.Device().Info().Hardware {
		meter.gainIn(1)
	} else {
		for trial := range leakTrials {
			hasGained := meter.gainIn(roundsPerTrial) > 0
			if !onAnyRank(r, fmt.Sprint("trial ", trial), hasGained) {
				return
			}
		}
	}
	ExpectWithOffset(1, judge.Descriptors(meter.gainIn(rounds), rounds)).To(Succeed())
}

// descriptorMeter counts the descriptors that a rank gains over rounds.
type descriptorMeter struct {
	rank       *Rank
	round      func(number int)
	roundsMade int
}

// gainIn makes more rounds. It reports the descriptors that a known defect of the library has leaked as that, and returns the rest.
func (m *descriptorMeter) gainIn(rounds int) int {
	before := openDescriptors()
	knownBefore, _ := knownLeak(m.rank)
	for range rounds {
		m.roundsMade++
		m.round(m.roundsMade)
	}
	knownAfter, defect := knownLeak(m.rank)
	excused := max(knownAfter-knownBefore, 0)
	if excused > 0 {
		m.rank.KnownDefect(defect)
	}
	return openDescriptors() - before - excused
}

// knownLeak is [ccl.Extras.KnownLeak], or nothing for a device that lacks that.
func knownLeak(r *Rank) (descriptors int, description string) {
	if count := r.Device().Extras().KnownLeak; count != nil {
		return count()
	}
	return 0, ""
}

// openDescriptors counts those of this process and, on Linux, of its children, since a backend may live in a helper.
func openDescriptors() int {
	count, err := proc.CountDescriptors()
	ExpectWithOffset(1, err).NotTo(HaveOccurred(), "counting the open descriptors")
	return count
}
