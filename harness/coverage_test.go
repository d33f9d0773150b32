package harness_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

const coveredPackage = "./testdata/covered"

var onThreeMockRanks = []string{"ALLCHECK_BACKENDS=mock", "ALLCHECK_RANKS=3", "ALLCHECK_NO_BLAME=true"}

// timesRun returns a profile's count for the statement of covered.go that contains the text.
func timesRun(t *testing.T, profile, text string) int {
	t.Helper()
	source, err := os.ReadFile(coveredPackage + "/covered.go")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	line := 1 + slices.IndexFunc(strings.Split(string(source), "\n"), func(line string) bool { return strings.Contains(line, text) })
	blocks, err := os.ReadFile(profile)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for block := range strings.Lines(string(blocks)) {
		_, rest, _ := strings.Cut(block, "/covered.go:")
		var first, last, column, statements, count int
		_, err := fmt.Sscanf(rest, "%d.%d,%d.%d %d %d", &first, &column, &last, &column, &statements, &count)
		if err == nil && first <= line && line <= last {
			return count
		}
	}
	t.Fatalf("the profile has no block for %q:\n%s", text, blocks)
	return 0
}

// expectRanksCounted holds a profile against what three ranks run. In mode set, no count is above 1.
func expectRanksCounted(t *testing.T, profile, mode string) {
	t.Helper()
	for text, want := range map[string]int{`"passing"`: 6, `"planted"`: 1, `"nobody sets this"`: 2, `"never running"`: 0} {
		if mode == "set" {
			want = min(want, 1)
		}
		NewWithT(t).Expect(timesRun(t, profile, text)).To(Equal(want), "the count of %s", text)
	}
}

func TestGoTestCountsTheCodeThatRanOnRanks(t *testing.T) {
	testenv.SlowUnderRace(t)
	t.Parallel()
	modes := []string{"set"}
	if testenv.Thorough() {
		modes = append(modes, "count", "atomic")
	}
	for _, mode := range modes {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			profile := filepath.Join(t.TempDir(), "profile")
			result := testenv.Run(t, onThreeMockRanks, "go", "test", "-vet=off", "-covermode", mode, "-coverprofile", profile, coveredPackage)
			NewWithT(t).Expect(result).To(testenv.Ends(1, "2 passed, 1 failed"))
			expectRanksCounted(t, profile, mode)
		})
	}
}

func TestGinkgoCountsTheCodeThatRanOnRanks(t *testing.T) {
	testenv.SlowUnderRace(t)
	t.Parallel()
	g := NewWithT(t)
	out, temporary := t.TempDir(), t.TempDir()
	ginkgo := testenv.Build(t, "github.com/onsi/ginkgo/v2/ginkgo", "build")
	env := append([]string{"TMPDIR=" + temporary}, onThreeMockRanks...)
	result := testenv.Run(t, env, ginkgo, "--procs=2", "--vet=off", "--covermode=count", "--coverprofile=profile", "--output-dir", out, coveredPackage)
	g.Expect(result).To(testenv.Ends(1, "2 passed, 1 failed"))
	expectRanksCounted(t, filepath.Join(out, "profile"), "count")
	g.Eventually(filepath.Glob, time.Minute).WithArguments(filepath.Join(temporary, "allcheck-cover-*")).Should(BeEmpty())
}

func TestACommandBuiltWithCoverCountsTheCodeThatRanOnRanks(t *testing.T) {
	testenv.SlowUnderRace(t)
	t.Parallel()
	g := NewWithT(t)
	counters, profile := t.TempDir(), filepath.Join(t.TempDir(), "profile")
	command := testenv.Build(t, "./harness/testdata/covered/command", "build", "-covermode=atomic", "-coverpkg=./harness/testdata/covered/...")
	env := append([]string{"GOCOVERDIR=" + counters}, onThreeMockRanks...)
	g.Expect(testenv.Run(t, env, command, "run")).To(testenv.Ends(1, "2 passed, 1 failed"))
	g.Expect(testenv.Run(t, nil, "go", "tool", "covdata", "textfmt", "-i", counters, "-o", profile)).To(testenv.Ends(0))
	expectRanksCounted(t, profile, "atomic")
}
