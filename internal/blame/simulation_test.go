package blame

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/allcheck/allcheck/internal/report"
)

// The simulations make much garbage and keep none, so by default the collector would take much of their time.
func TestMain(m *testing.M) {
	debug.SetGCPercent(1000)
	m.Run()
}

// job holds each rank's host.
type job []string

// fault reports whether a group fails.
type fault func(group []int) bool

func jobOf(sizes ...int) job {
	var j job
	for host, size := range sizes {
		j = append(j, slices.Repeat([]string{fmt.Sprint("n", host)}, size)...)
	}
	return j
}

func evenJob(hosts, each int) job { return jobOf(slices.Repeat([]int{each}, hosts)...) }

// shapes yields every job of so many hosts, each of which has one of the sizes.
func shapes(hosts int, sizes ...int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		if hosts == 0 {
			yield(nil)
			return
		}
		for rest := range shapes(hosts-1, sizes...) {
			for _, size := range sizes {
				if !yield(append(slices.Clone(rest), size)) {
					return
				}
			}
		}
	}
}

func badRanks(bad ...int) fault {
	return func(group []int) bool {
		return slices.ContainsFunc(group, func(rank int) bool { return slices.Contains(bad, rank) })
	}
}

func (j job) badHosts(bad ...string) fault {
	return func(group []int) bool {
		return slices.ContainsFunc(group, func(rank int) bool { return slices.Contains(bad, j[rank]) })
	}
}

// acrossOnly makes a fault one of the network, which a group on one host does not meet.
func (j job) acrossOnly(f fault) fault {
	return func(group []int) bool {
		return f(group) && slices.ContainsFunc(group, func(rank int) bool { return j[rank] != j[group[0]] })
	}
}

func both(a, b fault) fault { return func(group []int) bool { return a(group) && b(group) } }

func noisy(f fault, rate float64, seed uint64) fault {
	random := rand.New(rand.NewPCG(seed, 1))
	return func(group []int) bool { return random.Float64() < rate || f(group) }
}

// isolate also holds the search to what it promises of its groups and its result.
// If there are suspects, the result counts the rounds until the last was named.
func (j job) isolate(tb testing.TB, f fault) (named []string, result Result) {
	tb.Helper()
	rounds, foundIn := 0, 0
	probe := func(groups [][]int) []bool {
		rounds++
		passed := make([]bool, len(groups))
		isUsed := make([]bool, len(j))
		for i, group := range groups {
			for _, rank := range group {
				if isUsed[rank] || !slices.IsSorted(group) {
					tb.Fatalf("job %v: bad groups %v", j, groups)
				}
				isUsed[rank] = true
			}
			passed[i] = !f(group)
		}
		return passed
	}
	passes := func(group []int) (bool, bool) { return !f(group), true }
	result = Job{Hosts: j, Probe: probe, Passes: passes, CanRunAlone: true, Found: func([]report.Suspect) { foundIn = rounds }}.IsolateAll()
	if len(result.Suspects) > 0 {
		result.Rounds = foundIn
	}
	if len(result.Suspects) == 0 && result.Unblamed == "" {
		tb.Fatalf("job %v: want suspects or a reason: %+v", j, result)
	}
	for _, s := range result.Suspects {
		if len(s.Evidence) == 0 || s.Host != j[s.Rank] {
			tb.Fatalf("job %v: bad suspect %+v", j, s)
		}
		named = append(named, name(s))
	}
	return named, result
}

func name(s report.Suspect) string {
	switch s.Kind {
	case report.BadHost:
		return s.Host
	case report.BadLink:
		return fmt.Sprint(s.Rank, "-", s.Peer.Rank)
	default:
		return fmt.Sprint(s.Rank)
	}
}

// nameOf is what a bad rank is called: by its host, if it has that to itself.
func (j job) nameOf(rank int) string {
	if slices.Contains(j[:rank], j[rank]) || slices.Contains(j[rank+1:], j[rank]) {
		return fmt.Sprint(rank)
	}
	return j[rank]
}

func (j job) expect(tb testing.TB, f fault, rounds int, want ...string) {
	tb.Helper()
	got, result := j.isolate(tb, f)
	if !slices.Equal(got, want) || result.Rounds > rounds {
		tb.Errorf("job %.60v: got %v in %d rounds (%s), want %v in %d", fmt.Sprint(j), got, result.Rounds, result.Unblamed, want, rounds)
	}
}
