package growth

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/cli"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/suites"
)

const (
	// maxPeers is the setting of that name. It is low, so that a world of a few processes counts as large.
	maxPeers = 4
	// factor is how many times as large the second world is. What grows with the square of the ranks grows 16 times.
	factor = 4
)

// TestMain lets this executable be the driver, or a rank.
func TestMain(m *testing.M) {
	if os.Getenv(folderVariable) == "" {
		os.Exit(m.Run())
	}
	suites.Register()
	harness.EachWorld(declarePlanted)
	recordSpecs()
	os.Exit(cli.Program{Name: "growth", Backends: []ccl.Backend{meteredMock()}}.Main())
}

// job is some specs, and how to run them.
type job struct {
	flags []string
	// ranksPerHost, if not 0, spreads the ranks over tasks that each claim a host of their own.
	ranksPerHost int
}

func labelled(filter string) job { return job{flags: []string{"--label-filter", filter}} }

// run leaves the specs' costs in the folder.
func (j job) run(t *testing.T, folder string, ranks int) testenv.Result {
	g := NewWithT(t)
	executable, err := os.Executable()
	g.Expect(err).NotTo(HaveOccurred())
	args := []string{"run", "--backends=mock", "--seed=1", "--no-blame", "--timeout=2m", fmt.Sprint("--ranks=", ranks), fmt.Sprint("--max-peers=", maxPeers)}
	args = append(args, j.flags...)
	env := []string{folderVariable + "=" + folder}
	if j.ranksPerHost == 0 {
		return testenv.Run(t, env, executable, args...)
	}

	hosts := ranks / j.ranksPerHost
	env = append(env, fmt.Sprint("ALLCHECK_JOB_SIZE=", hosts), "ALLCHECK_TOKEN="+rand.Text(), "ALLCHECK_JOB_ID="+rand.Text(), "ALLCHECK_COORDINATOR=127.0.0.1")
	envOf := func(task int) []string {
		return slices.Concat(env, []string{fmt.Sprint("JOB_COMPLETION_INDEX=", task), fmt.Sprint("NODE_NAME=node", task)})
	}
	for task := 1; task < hosts; task++ {
		follower := testenv.Command(t.Context(), envOf(task), executable, args...)
		g.Expect(follower.Start()).To(Succeed())
		t.Cleanup(func() { _ = follower.Wait() }) // its status is the first task's
	}
	return testenv.Run(t, envOf(0), executable, args...)
}

// measure returns, by their texts, the costs of the specs that pass on so many ranks.
func (j job) measure(t *testing.T, ranks int) map[string]cost {
	g := NewWithT(t)
	folder := t.TempDir()
	result := j.run(t, folder, ranks)
	// On a busy machine some pair may be too slow. Such a spec is not measured.
	g.Expect(result.Status).To(BeElementOf(0, 4))
	costs, err := takeCosts(filepath.Join(folder, specsFile))
	g.Expect(err).NotTo(HaveOccurred())
	bySpec := map[string]cost{}
	for _, c := range costs {
		c.Traffic /= ranks
		bySpec[c.Spec] = c
	}
	return bySpec
}

// excesses says, by the name of the count, what has grown too much from the smaller world to the larger.
func excesses(small, large cost) map[string]string {
	found := map[string]string{}
	// Below its floor a count may be no more than chance, such as one more table in Go's runtime.
	limit := func(name, what string, before, after, floor, times int) {
		if after > max(before, floor)*times {
			found[name] = fmt.Sprintf("%s went from %d to %d, want at most %d times as much", what, before, after, times)
		}
	}
	const linear, level = 2 * factor, 2
	limit("calls", "the busiest rank's calls", small.Calls, large.Calls, 1, linear)
	limit("bytes", "the bytes in the busiest rank's calls", small.Bytes, large.Bytes, 64, linear)
	limit("memory", "the bytes that the busiest rank allocated", small.Allocated, large.Allocated, 1<<20, linear)
	limit("traffic", "the driver's traffic for each rank", small.Traffic, large.Traffic, 256, level)
	// A rank may send to so many and to the next, and receive from as many others.
	if most := 2 * (maxPeers + 1); large.Peers > most {
		found["peers"] = fmt.Sprintf("a rank has %d peers, want at most %d", large.Peers, most)
	}
	return found
}

// expectLevel runs the specs, of which there must be at least so many, and fails for each that grows too fast but a planted one.
func (j job) expectLevel(t *testing.T, ranks, least int) (small, large map[string]cost) {
	small = j.measure(t, ranks)
	large = j.measure(t, factor*ranks)
	isPlanted := map[string]bool{}
	for _, p := range planted {
		isPlanted[p.text] = true
	}
	compared := 0
	for text, after := range large {
		before, ranInBoth := small[text]
		if !ranInBoth || isPlanted[text] {
			continue
		}
		compared++
		for _, excess := range excesses(before, after) {
			t.Errorf("from %d ranks to %d, in %q %s. See docs/scale.md for the cures", ranks, factor*ranks, text, excess)
		}
	}
	NewWithT(t).Expect(compared).To(BeNumerically(">=", least), "the number of specs that were compared")
	return small, large
}

func TestOnlyThePlantedSpecsOutgrowTheJob(t *testing.T) {
	small, large := labelled("planted || area:ops || area:exchanges").expectLevel(t, 6, len(planted)+15)
	for _, p := range planted {
		NewWithT(t).Expect(excesses(small[p.text], large[p.text])).To(HaveKey(p.shows), p.text)
	}
}

func TestNoSpecOutgrowsTheJob(t *testing.T) {
	testenv.Nightly(t)
	t.Run("bandwidth", func(t *testing.T) {
		// A host's ranks take turns to copy, so the hosts keep their size. On fewer ranks, the rounds of pairs are far from their limit.
		j := job{flags: []string{"--label-filter=area:bandwidth", "--bench-maxbytes=1K", "--bench-iters=2", "--bench-warmup-iters=1"}, ranksPerHost: 2}
		j.expectLevel(t, 12, 10)
	})
	t.Run("sweeps", func(t *testing.T) { labelled("area:collectives || area:sequences || area:modes").expectLevel(t, 8, 36) })
	t.Run("others", func(t *testing.T) {
		labelled("area:ops || area:exchanges || area:lifecycle || area:groups || area:copy").expectLevel(t, 16, 48)
	})
}
