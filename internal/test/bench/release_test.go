package bench_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

// lastRelease is the revision that the current tree is measured beside, unless TEST_RELEASE names another.
const lastRelease = "f8acaf5e4e5301ec3d85e74d645bcffd15b0ff84"

// A tree is the folder of a copy of the project's source.
type tree string

// checkOutRelease returns a temporary tree of the last release. It skips the benchmark if git's history lacks that.
func checkOutRelease(b *testing.B) tree {
	revision := cmp.Or(os.Getenv("TEST_RELEASE"), lastRelease)
	commit, err := exec.Command("git", "-C", testenv.Root(), "rev-parse", "--verify", "--end-of-options", revision+"^{commit}").Output()
	if err != nil {
		b.Skipf("needs git, and %s in its history: fetch that, or set TEST_RELEASE to another revision (%v)", revision, err)
	}
	folder := b.TempDir()
	run(b, exec.Command("git", "clone", "--quiet", "--shared", "--no-checkout", testenv.Root(), folder))
	run(b, exec.Command("git", "-C", folder, "checkout", "--quiet", "--detach", strings.TrimSpace(string(commit))))
	return tree(folder)
}

// goCommand returns a go command in the tree that sees no component, and none of the developer's settings.
func (t tree) goCommand(b *testing.B, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.Context(), "go", args...)
	cmd.Dir = string(t)
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "TEST_") || strings.HasPrefix(entry, "ALLCHECK_")
	})
	return cmd
}

// build returns a program that is built with the tree's packages, from one of those or from any file.
func (t tree) build(b *testing.B, source string) string {
	program := filepath.Join(b.TempDir(), "program")
	run(b, t.goCommand(b, "build", "-o", program, source))
	return program
}

// besideRelease measures the release and the current tree in turn, once in each iteration, and reports the medians.
// The ratios are those of neighbouring runs, which the machine's drift affects least.
func besideRelease(b *testing.B, release, current func() cost) {
	var releaseWall, currentWall, wallRatios, cpuRatios []float64
	for b.Loop() {
		before := release()
		after := current()
		releaseWall = append(releaseWall, before.wall.Seconds())
		currentWall = append(currentWall, after.wall.Seconds())
		wallRatios = append(wallRatios, after.wall.Seconds()/before.wall.Seconds())
		cpuRatios = append(cpuRatios, after.cpu.Seconds()/before.cpu.Seconds())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(releaseWall), "release-s")
	b.ReportMetric(median(currentWall), "current-s")
	b.ReportMetric(median(wallRatios), "current/release")
	b.ReportMetric(median(cpuRatios), "cpu-current/release")
}

// defaultRun returns the default run of a program on the mock, with the same seed each time.
func defaultRun(b *testing.B, program string, env ...string) *exec.Cmd {
	cmd := testenv.Command(b.Context(), env, program, "run", "--backends=mock", "--seed=1")
	cmd.Dir = b.TempDir()
	return cmd
}

// work is what the ranks of a run have verified, all together.
type work struct{ calls, bytes int64 }

// verifiedWork counts that of the tree's default run. It makes a run of its own, since counting takes time.
func (t tree) verifiedWork(b *testing.B) work {
	counter := t.build(b, filepath.Join(testenv.Root(), "internal/test/bench/testdata/count/main.go"))
	countFile := filepath.Join(b.TempDir(), "counts")
	run(b, defaultRun(b, counter, "COUNT_FILE="+countFile))
	counts, err := os.ReadFile(countFile)
	if err != nil {
		b.Fatal(err)
	}
	var total work
	for line := range strings.Lines(string(counts)) {
		var ofRank work
		if _, err := fmt.Sscan(line, &ofRank.calls, &ofRank.bytes); err != nil {
			b.Fatalf("%q in %s: %v", line, countFile, err)
		}
		total.calls += ofRank.calls
		total.bytes += ofRank.bytes
	}
	if total.calls == 0 {
		b.Fatalf("no verified call was counted in %s", t)
	}
	return total
}

func BenchmarkDefaultRunBesideTheLastRelease(b *testing.B) {
	release, current := checkOutRelease(b), tree(testenv.Root())
	runOf := func(t tree) func() cost {
		program := t.build(b, "./cmd/allcheck")
		return func() cost { return measure(b, " 0 failed", defaultRun(b, program)) }
	}
	besideRelease(b, runOf(release), runOf(current))

	before, after := release.verifiedWork(b), current.verifiedWork(b)
	b.ReportMetric(float64(before.calls), "release-calls")
	b.ReportMetric(float64(after.calls), "current-calls")
	b.ReportMetric(float64(before.bytes)/1e9, "release-GB")
	b.ReportMetric(float64(after.bytes)/1e9, "current-GB")
}

// warmBuildCache compiles the tree's packages, programs, examples and tests, and runs no test.
func (t tree) warmBuildCache(b *testing.B) {
	examples, err := filepath.Glob(filepath.Join(string(t), "examples", "*", "go.mod"))
	if err != nil {
		b.Fatal(err)
	}
	modules := []tree{t}
	for _, file := range examples {
		modules = append(modules, tree(filepath.Dir(file)))
	}
	for _, module := range modules {
		run(b, module.goCommand(b, "build", "-o", os.DevNull, "./..."))
		run(b, module.goCommand(b, "test", "-run=^$", "./..."))
	}
}

// One iteration takes several minutes, so give go test a longer -timeout.
func BenchmarkGoTestBesideTheLastRelease(b *testing.B) {
	testsOf := func(t tree) func() cost {
		t.warmBuildCache(b)
		return func() cost { return measure(b, "ok", t.goCommand(b, "test", "-count=1", "./...")) }
	}
	besideRelease(b, testsOf(checkOutRelease(b)), testsOf(tree(testenv.Root())))
}
