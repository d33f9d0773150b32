package harness_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

func plantedSuite(t *testing.T) string {
	return testenv.Build(t, "./harness/testdata/planted", "test", "-c")
}

// plantedRun is a run of the planted suite, with each spec's report by its own text.
type plantedRun struct {
	testenv.Result
	specs map[string]types.SpecReport
}

func runPlanted(t *testing.T, env []string, args ...string) plantedRun {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.json")
	run := plantedRun{specs: map[string]types.SpecReport{}}
	run.Result = testenv.Run(t, env, plantedSuite(t), append(args, "-ginkgo.json-report", path)...)
	var reports []types.Report
	data, err := os.ReadFile(path)
	if err != nil { // the run was refused before Ginkgo began
		return run
	}
	NewWithT(t).Expect(json.Unmarshal(data, &reports)).To(Succeed())
	for _, spec := range reports[0].SpecReports {
		run.specs[spec.LeafNodeText] = spec
	}
	return run
}

// shortGraces is for a test that would otherwise wait a grace out: see the planted suite.
const shortGraces = "PLANTED_SHORT_GRACES=1"

// lineOf returns "planted_test.go:N" for the first line that contains text.
func lineOf(t *testing.T, text string) string {
	source, err := os.ReadFile("testdata/planted/planted_test.go")
	before, _, found := strings.Cut(string(source), text)
	if err != nil || !found {
		t.Fatalf("no line has %q: %v", text, err)
	}
	return fmt.Sprint("planted_test.go:", strings.Count(before, "\n")+1)
}

var (
	replayLine = regexp.MustCompile(`\n  replay: .*`)
	lineNumber = regexp.MustCompile(`\.go:\d+`)
	hostOfRank = regexp.MustCompile(`\(\S+, MOCK`)
	notInAName = regexp.MustCompile(`\W+`)
)

// expectGolden leaves out what differs between hosts, and the line numbers.
func expectGolden(t *testing.T, name, message string) {
	t.Helper()
	message = replayLine.ReplaceAllString(message, "\n  replay: COMMAND")
	message = lineNumber.ReplaceAllString(message, ".go:N")
	message = hostOfRank.ReplaceAllString(message, "(HOST, MOCK")
	golden.Failure(t, notInAName.ReplaceAllString(name, "-"), strings.TrimSpace(message))
}

// What takes a timeout or a grace to show is tested on ranks in memory, in package pool.
func TestEachFailureLocatesItself(t *testing.T) {
	t.Parallel()
	run := runPlanted(t, []string{"ALLCHECK_RANKS=4"}, "-ginkgo.skip", "wait to be killed|hang$|freeze")
	failedAt := func(source string) string { return `: failed at ` + lineOf(t, source) + `\b` }
	// These have a golden file. The pattern, if there is one, checks the line that they name.
	steady := map[string]string{
		"one wrong value":                 failedAt("4 + r.ID()/2%2"),
		"all fail alike":                  failedAt(`"all fail alike"`),
		"all fail differently":            "",
		"assertion behind a recover":      failedAt(`Expect("swallowed")`),
		"late assertion":                  failedAt(`Expect("late")`),
		"cleanup after a failure":         failedAt(`r.Fail("first")`),
		"matcher on the wrong shape":      "",
		"negated matcher":                 "",
		"error that never came":           failedAt(`"error that never came"`),
		"error in the driver":             "",
		"other failure than was expected": "",
		"skipped op":                      "",
		"dropped mismatch":                "",
		"leaks":                           `buffer of 64 bytes, created at ` + lineOf(t, "Alloc(ccl.Local, 64)"),
		"Ginkgo's Fail":                   failedAt(`Fail("as in any spec")`),
		"panic behind GinkgoRecover":      failedAt(`panic("recovered")`),
	}
	// In these, the mock has the last word, or the other ranks' accounts depend on when they hear of a crash.
	const rank1 = `failed on 1 rank\n  rank 1 \(\S+, MOCK-0-1\)`
	const lastWords = `\n    last output:\n      \| last words`
	patterns := map[string]string{
		"panic":                           rank1 + failedAt("[]int{}[r.ID()]") + `\n    panic: runtime error: index out of range`,
		"panic on another goroutine":      rank1 + `: exited with status 2` + lastWords + `\n      \| panic: from afar`,
		"exit":                            rank1 + `: exited with status 7` + lastWords,
		"clean exit":                      rank1 + `: exited with status 0` + lastWords,
		"kill":                            rank1 + `: was killed by SIGKILL` + lastWords,
		"Ginkgo's DeferCleanup":           failedAt("DeferCleanup(func") + `\n.*use r.Cleanup`,
		"skipped call":                    `ranks disagree at call 1 on group "world"(?s:.*)rank 1 +finished without making this call`,
		"dropped misuse":                  `ranks 0-3: failed\n    teardown check: the body passed despite misuse`,
		"misuse beside an expected error": `teardown check: the body passed despite misuse`,
		"lone call":                       `failed on 1 rank\n  rank 0 \(.*\): failed.*\n    teardown check: `,
		"missing sync":                    `ranks 0-3: failed\n    teardown check: barrier\(\) at \S+ finished without syncing`,
		"missing wait":                    `ranks 0-3: failed\n    teardown check: .*\n\s*reduce\(.*\), started at planted_test.go:\d+, was never waited for`,
		"leaked group":                    `of \[a\], created at ` + lineOf(t, "set.Create(") + `, was never destroyed`,
	}
	maps.Copy(patterns, steady)
	for name, pattern := range patterns {
		t.Run(name, func(t *testing.T) {
			g, spec := NewWithT(t), run.specs[name]
			g.Expect(spec.State).To(Equal(types.SpecStateFailed))
			g.Expect(spec.Failure.Message).To(MatchRegexp(pattern))
			if _, isSteady := steady[name]; isSteady {
				expectGolden(t, name, spec.Failure.Message)
			}
		})
	}
	g := NewWithT(t)
	summary := fmt.Sprintf("allcheck: 6 passed, %d failed, 2 unsupported, 2 skipped; no real GPU", len(patterns)+1)
	g.Expect(run.Result).To(testenv.Ends(1, summary))
	g.Expect(run.specs["error in the driver"].Failure.Location.String()).To(HaveSuffix(lineOf(t, `"error in the driver"`)))
	g.Expect(run.specs["body declared inside an It"].Failure.ForwardedPanic).To(ContainSubstring("must be declared with the specs"))
	g.Expect(run.specs["cleanup after a failure"].CapturedGinkgoWriterOutput).To(Equal("[ranks 0-3] cleaned up\n"))
	g.Expect(run.specs["runs on new ranks"].State).To(Equal(types.SpecStatePassed))
	g.Expect(strings.Count(run.Output, "the report node ran")).To(Equal(1), "ranks must not run the suite's report nodes")
}

func TestAProcessThatHangsGivesItsStack(t *testing.T) {
	t.Parallel()
	run := runPlanted(t, []string{"ALLCHECK_RANKS=3", "ALLCHECK_TIMEOUT=1s"}, "-ginkgo.focus", "hang$")
	NewWithT(t).Expect(run.specs["hang"].Failure.Message).To(MatchRegexp(
		`failed on 1 rank\n  rank 1 \(.*\): made no progress for 1s\n    last call: sync at \S+, after barrier\(\) at \S+\n` +
			`    stack:\n.*time.Sleep\n +` + lineOf(t, "func sleepForEver") +
			`(?s:.*)ranks 0,2: waited 1s in sync(?s:.*)rank 1 never matched call 2`))
}

func TestAStoppedProcessIsNamedAndKilled(t *testing.T) {
	t.Parallel()
	run := runPlanted(t, []string{shortGraces, "ALLCHECK_RANKS=1", "ALLCHECK_TIMEOUT=500ms"}, "-ginkgo.focus", "freeze")
	expectGolden(t, "freeze", run.specs["freeze"].Failure.Message)
}

func TestTheReplayCommandRunsThatSpecAlone(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	env := []string{"ALLCHECK_RANKS=3,4", "ALLCHECK_SEED=81723"}
	first := testenv.Run(t, env, "sh", "-c", `cd testdata/planted && "$0" -ginkgo.focus "4 ranks.*Ginkgo's Fail"`, plantedSuite(t))
	replay := regexp.MustCompile(`replay: (.*)`).FindStringSubmatch(first.Output)
	g.Expect(replay).NotTo(BeNil())
	again := testenv.Run(t, []string{"GOFLAGS=-vet=off"}, "sh", "-c", replay[1])
	g.Expect(again).To(testenv.Ends(1, "0 passed, 1 failed; no real GPU was tested; seed 81723", "mock with 4 ranks"))
}

func TestATreeThatDiffersBetweenProcessesIsRefused(t *testing.T) {
	t.Parallel()
	run := runPlanted(t, []string{"ALLCHECK_RANKS=2", "PLANTED_UNSTABLE_TREE=1"}, "-ginkgo.focus", "later")
	NewWithT(t).Expect(run.specs["runs on new ranks"].Failure.Message).
		To(MatchRegexp(`built a different spec tree from the driver's\n +the driver has It "made by process \d+"`))
}
