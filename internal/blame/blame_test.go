package blame

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/console"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/golden"
)

const anyRounds = 40

func TestOneBadHostOrRankTakesThreeRounds(t *testing.T) {
	t.Parallel()
	// Hosts of one rank, of an even and an odd number, and of many.
	jobs := slices.Concat(slices.Collect(shapes(4, 1, 2, 3, 8)), slices.Collect(shapes(5, 1, 2, 5)), slices.Collect(shapes(6, 1, 4)))
	for hosts := 4; hosts <= 17; hosts++ {
		jobs = append(jobs, slices.Repeat([]int{1}, hosts), slices.Repeat([]int{3}, hosts))
	}
	for _, sizes := range jobs {
		j := jobOf(sizes...)
		for _, host := range slices.Compact(slices.Clone(j)) {
			j.expect(t, j.badHosts(host), 3, host)
			j.expect(t, j.acrossOnly(j.badHosts(host)), 3, host)
		}
		for rank := range j {
			j.expect(t, badRanks(rank), 3, j.nameOf(rank))
		}
	}
}

func TestOneBadRankOnOneHost(t *testing.T) {
	for size := 3; size <= 17; size++ {
		for rank := range size {
			jobOf(size).expect(t, badRanks(rank), 3+2*(size%2), fmt.Sprint(rank))
		}
	}
}

func TestTwoAndThreeHosts(t *testing.T) {
	for _, sizes := range slices.Concat(slices.Collect(shapes(2, 2, 3, 8)), slices.Collect(shapes(3, 1, 2, 3, 8))) {
		j := jobOf(sizes...)
		for _, host := range slices.Compact(slices.Clone(j)) {
			j.expect(t, j.badHosts(host), 6, host)
		}
		for rank := range j {
			j.expect(t, badRanks(rank), 6, j.nameOf(rank))
		}
	}
}

func TestRanksDealtRoundTheHosts(t *testing.T) {
	j := job{"a", "b", "c", "d", "a", "b", "c", "d"}
	NewWithT(t).Expect(FirstPairs(j)).To(Equal([][]int{{0, 1}, {4, 5}, {2, 3}, {6, 7}}))
	j.expect(t, j.badHosts("c"), 3, "c")
	j.expect(t, j.acrossOnly(badRanks(5)), 3, "5")
}

func TestUpToThreeBadHostsAmongAThousand(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for _, each := range []int{1, 8} {
		j := evenJob(1024, each)
		cases := [][]int{{0, 1}, {1021, 1022, 1023}, {0, 2, 4}}
		for i := range 9 {
			cases = append(cases, slices.Sorted(slices.Values(random.Perm(1024)[:1+i%3])))
		}
		for i, bad := range cases {
			var want []string
			for _, host := range bad {
				want = append(want, j[host*each])
			}
			j.expect(t, j.badHosts(want...), 3, want...)
			if i%3 == 0 {
				j.expect(t, noisy(j.badHosts(want...), 0.03, uint64(i)), maxPairRounds, want...)
			}
		}
	}
}

func TestEveryTwoBadRanksOfEight(t *testing.T) {
	for _, j := range []job{jobOf(8), evenJob(8, 1)} {
		for a := range j {
			for b := range a {
				j.expect(t, badRanks(a, b), 4, j.nameOf(b), j.nameOf(a))
			}
		}
	}
}

func TestEveryBadLinkIsFound(t *testing.T) {
	t.Parallel()
	for _, j := range []job{jobOf(3), jobOf(4), jobOf(7), jobOf(16), evenJob(4, 1), evenJob(5, 1), evenJob(2, 4), evenJob(4, 4), jobOf(3, 1, 4, 2, 2)} {
		for a := range j {
			for b := range a {
				j.expect(t, both(badRanks(a), badRanks(b)), 16, fmt.Sprint(b, "-", a))
			}
		}
	}
	j := evenJob(1024, 8)
	j.expect(t, both(badRanks(77), badRanks(8000)), 30, "77-8000")
}

func TestABadRouteBetweenTwoHostsIsOneLink(t *testing.T) {
	for _, j := range []job{evenJob(3, 4), evenJob(4, 4), evenJob(7, 2)} {
		hosts := slices.Compact(slices.Clone(j))
		for i, a := range hosts {
			for _, b := range hosts[:i] {
				_, result := j.isolate(t, both(j.badHosts(a), j.badHosts(b)))
				theLink := And(HaveField("Kind", report.BadLink), HaveField("Host", b), HaveField("Peer.Host", a))
				NewWithT(t).Expect(result.Suspects).To(ConsistOf(theLink), "%v %s %s %+v", j, a, b, result)
			}
		}
	}
}

func TestWhereNothingStandsOutNobodyIsAccused(t *testing.T) {
	always := func([]int) bool { return true }
	for _, j := range []job{jobOf(4), jobOf(7), evenJob(4, 1), evenJob(2, 4), evenJob(5, 3), evenJob(64, 8)} {
		reasons := map[string]fault{
			"common to all":  always,
			"did not repeat": func([]int) bool { return false },
		}
		if len(j) > 4 {
			reasons["no part of it did"] = func(group []int) bool { return len(group) > 2 }
		}
		if j[0] == j[1] && j[0] != j[len(j)-1] {
			reasons["in the network"] = j.acrossOnly(always)
		}
		for reason, f := range reasons {
			named, result := j.isolate(t, f)
			NewWithT(t).Expect(result.Unblamed).To(ContainSubstring(reason), "%v accuses %v", j, named)
		}
		j.expect(t, always, 1+maxPairRounds)
	}
	jobOf(2).expect(t, badRanks(1), 0)
}

// Three rounds leave a small job open to chance: a rank may fail in each, and nothing else at all.
func TestNoiseAccusesNobody(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		job        job
		runs, most int
	}{
		{job: jobOf(4), runs: 2000, most: 1},
		{job: jobOf(5), runs: 2000, most: 1},
		{job: jobOf(16), runs: 2000, most: 1},
		{job: evenJob(5, 2), runs: 2000, most: 1},
		{job: evenJob(16, 8), runs: 200},
		{job: evenJob(1024, 1), runs: 30},
		{job: evenJob(1024, 8), runs: 3},
	} {
		accusations := 0
		for seed := range c.runs {
			named, _ := c.job.isolate(t, noisy(badRanks(), 0.03, uint64(seed)))
			accusations += len(named)
		}
		if accusations > c.most {
			t.Errorf("%d ranks: %d accusations in %d runs", len(c.job), accusations, c.runs)
		}
	}
}

// BenchmarkFalseAlarms reports how many of 10,000 searches accuse somebody, in a job that has noise and no fault.
func BenchmarkFalseAlarms(b *testing.B) {
	for _, shape := range []struct{ hosts, ranksEach int }{{1, 4}, {1, 5}, {1, 16}, {4, 1}, {5, 1}, {5, 2}} {
		b.Run(fmt.Sprintf("hosts=%d/ranks=%d", shape.hosts, shape.ranksEach), func(b *testing.B) {
			j := evenJob(shape.hosts, shape.ranksEach)
			searches, alarms := 0, 0
			for b.Loop() {
				named, _ := j.isolate(b, noisy(badRanks(), 0.03, uint64(searches)))
				searches++
				if len(named) > 0 {
					alarms++
				}
			}
			b.ReportMetric(10_000*float64(alarms)/float64(searches), "alarms/10000")
		})
	}
}

func TestNoiseDoesNotHideABadRank(t *testing.T) {
	for seed := range 200 {
		jobOf(16).expect(t, noisy(badRanks(seed%16), 0.03, uint64(seed)), maxPairRounds, fmt.Sprint(seed%16))
	}
}

// Heavy noise makes bad pairs that have a rank in common. isolate fails if a round has a rank twice.
func TestRoundsStayDisjointInHeavyNoise(t *testing.T) {
	for seed := range 50 {
		_, result := jobOf(32).isolate(t, noisy(badRanks(), 0.8, uint64(seed)))
		NewWithT(t).Expect(result.Rounds).To(BeNumerically("<=", anyRounds))
	}
}

func TestAMachineThatTurnsBusyAccusesNobody(t *testing.T) {
	calls := 0
	// One pair fails by chance, and from the second round on all do.
	turnsBusy := func([]int) bool {
		calls++
		return calls >= 8
	}
	jobOf(16).expect(t, turnsBusy, anyRounds)
}

func TestASearchCanBeCalledOff(t *testing.T) {
	rounds := 0
	result := Job{Hosts: jobOf(4), CanRunAlone: true, Probe: func([][]int) []bool {
		rounds++
		if rounds > 1 {
			return nil
		}
		return []bool{true, false}
	}}.IsolateAll()
	NewWithT(t).Expect(result).To(Equal(Result{Unblamed: "the search was cut short", Rounds: 2}))
}

func TestEveryKindOfResultAsTheConsoleShowsIt(t *testing.T) {
	j := evenJob(4, 2)
	always := func([]int) bool { return true }
	onlyOnce := func(f fault) fault {
		hasFailed := false
		return func(group []int) bool {
			if len(group) == 2 && f(group) {
				isFirst := !hasFailed
				hasFailed = true
				return isFirst
			}
			return f(group)
		}
	}
	var text strings.Builder
	for _, tc := range []struct {
		name  string
		job   job
		fault fault
	}{
		{"a rank", j, badRanks(5)},
		{"a host", j, j.badHosts("n1")},
		{"a link", j, both(badRanks(1), badRanks(6))},
		{"a rank amid noise", jobOf(16), noisy(badRanks(3), 0.1, 1)},
		{"noise alone", jobOf(32), noisy(badRanks(), 0.8, 1)},
		{"every group", j, always},
		{"the network", j, j.acrossOnly(always)},
		{"nothing", j, badRanks()},
		{"large groups", j, func(group []int) bool { return len(group) > 2 }},
		{"a link, once", j, onlyOnce(both(badRanks(1), badRanks(6)))},
		{"all but one rank", jobOf(3), badRanks(0, 2)},
		{"one of two ranks", jobOf(2), badRanks(1)},
	} {
		_, result := tc.job.isolate(t, tc.fault)
		fmt.Fprintf(&text, "# %s\n%s", tc.name, console.Suspects(result.Suspects, result.Unblamed))
	}
	golden.Failure(t, "suspects", strings.TrimSpace(text.String()))
}
