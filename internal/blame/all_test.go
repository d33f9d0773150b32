package blame

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
)

func link(a, b int) fault { return both(badRanks(a), badRanks(b)) }

func anyOf(faults ...fault) fault {
	return func(group []int) bool {
		return slices.ContainsFunc(faults, func(f fault) bool { return f(group) })
	}
}

func TestBadRanksAreNamedEvenIfTheyAreMostOfTheJob(t *testing.T) {
	for size := 3; size <= 7; size++ {
		for _, j := range []job{jobOf(size), evenJob(size, 1)} {
			for set := 1; set < 1<<size-1; set++ {
				var bad []int
				var want []string
				for rank := range size {
					if set>>rank&1 == 1 {
						bad = append(bad, rank)
						want = append(want, j.nameOf(rank))
					}
				}
				j.expect(t, badRanks(bad...), anyRounds, want...)
			}
		}
	}
}

func TestOneFaultDoesNotHideAnother(t *testing.T) {
	jobOf(6).expect(t, anyOf(link(1, 3), badRanks(5)), anyRounds, "1-3", "5")
	jobOf(6).expect(t, anyOf(link(1, 3), link(2, 4)), anyRounds, "1-3", "2-4")
	jobOf(8).expect(t, anyOf(link(1, 3), link(1, 6)), anyRounds, "1-3", "1-6")
	j := evenJob(6, 4)
	j.expect(t, anyOf(j.badHosts("n1"), link(9, 10), badRanks(23)), anyRounds, "n1", "9-10", "23")
}

func TestKnownSuspectsCostOneTryAndAreNotNamedAgain(t *testing.T) {
	known := []report.Suspect{{Kind: report.BadRank, Rank: 2, Host: "n0"}}
	var tried [][]int
	result := Job{Hosts: jobOf(4), Known: known, Passes: func(group []int) (bool, bool) {
		tried = append(tried, group)
		return true, true
	}}.IsolateAll()
	g := NewWithT(t)
	g.Expect(result).To(BeZero())
	g.Expect(tried).To(Equal([][]int{{0, 1, 3}}))
}

// drawMix returns up to three faults that have no rank in common, and their names.
func drawMix(random *rand.Rand, j job) (f fault, names []string) {
	free := random.Perm(len(j))
	var faults []fault
	for range 1 + random.IntN(3) {
		switch {
		case len(free) >= 3 && random.IntN(3) == 0:
			a, b := min(free[0], free[1]), max(free[0], free[1])
			faults = append(faults, link(a, b))
			names = append(names, fmt.Sprint(a, "-", b))
			free = free[2:]
		case len(free) >= 2:
			faults = append(faults, badRanks(free[0]))
			names = append(names, j.nameOf(free[0]))
			free = free[1:]
		}
	}
	return anyOf(faults...), names
}

func TestMixesOfFaultsNameNoInnocentAndNearlyAlwaysEveryCulprit(t *testing.T) {
	t.Parallel()
	const mixes = 20_000
	exact := 0
	for seed := range uint64(mixes) {
		random := rand.New(rand.NewPCG(seed, 12))
		j := jobOf(4 + random.IntN(13))
		if seed%2 == 1 {
			j = evenJob(len(j), 1)
		}
		f, want := drawMix(random, j)
		named, _ := j.isolate(t, f)
		if !all(named, func(name string) bool { return slices.Contains(want, name) }) {
			t.Errorf("seed %d, %d ranks: named %v, and the faults are %v", seed, len(j), named, want)
		} else if len(named) == len(want) {
			exact++
		}
	}
	t.Log(exact)
	NewWithT(t).Expect(exact).To(BeNumerically(">=", mixes*99/100))
}
