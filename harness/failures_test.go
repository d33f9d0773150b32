package harness_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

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
	if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &reports) == nil {
		for _, spec := range reports[0].SpecReports {
			run.specs[spec.LeafNodeText] = spec
		}
	}
	return run
}

// lineOf returns "planted_test.go:N" for the first line that contains text.
func lineOf(t *testing.T, text string) string {
	source, err := os.ReadFile("testdata/planted/planted_test.go")
	before, _, found := strings.Cut(string(source), text)
	if err != nil || !found {
		t.Fatalf("no line has %q: %v", text, err)
	}
	return fmt.Sprint("planted_test.go:", strings.Count(before, "\n")+1)
}

func TestEachFailureLocatesItself(t *testing.T) {
	run := runPlanted(t, []string{"ALLCHECK_RANKS=4", "ALLCHECK_TIMEOUT=2s"}, "-ginkgo.skip", "wait to be killed")
	const rank1 = `failed on 1 rank\n  rank 1 \(\S+, MOCK-0-1\): `
	const lastWords = `\n    last output:\n      \| last words`
	failures := map[string]string{
		"one wrong value": `failed on 2 ranks\n  ranks 2-3: failed at ` + lineOf(t, "4 + r.ID()/2%2") + ` in step "comparing"\n` +
			`    int64\[2 2\]: 1 of 4 elements wrong: \[1 1\] got 5, want 4\n  replay: `,
		"all fail alike":                `failed on 4 ranks\n  ranks 0-3: failed at ` + lineOf(t, `"all fail alike"`),
		"all fail differently":          `(?s)rank 0 .*rank 1 .*rank 2 .*rank 3 `,
		"others wait for a failed rank": rank1 + `failed at \S+\n    giving up\n  ranks 0,2-3: stopped while waiting in sync`,
		"panic":                         rank1 + `failed at ` + lineOf(t, "[]int{}[r.ID()]") + `\n    panic: runtime error: index out of range`,
		"panic on another goroutine":    rank1 + `exited with status 2` + lastWords + `\n      \| panic: from afar`,
		"exit":                          rank1 + `exited with status 7` + lastWords,
		"clean exit":                    rank1 + `exited with status 0` + lastWords,
		"kill":                          rank1 + `was killed by SIGKILL` + lastWords,
		"hang": rank1 + `made no progress for 2s\n    last call: sync at \S+, after barrier\(\) at \S+\n    stack:\n.*time.Sleep\n +` +
			lineOf(t, "func sleepForEver") + `(?s:.*)ranks 0,2-3: waited 2s in sync(?s:.*)rank 1 never matched call 2`,
		"freeze":                            rank1 + `made no progress for 2s, and no answer`,
		"assertion behind a recover":        `ranks 0-3: failed at ` + lineOf(t, `Expect("swallowed")`),
		"cleanup after a failure":           `ranks 0-3: failed at \S+\n    first`,
		"skipped call":                      `ranks disagree at call 1 on group "world"(?s:.*)rank 1 +finished without making this call`,
		"skipped op":                        `ranks 1-3: failed(?s:.*)rank 0 +finished without making this call`,
		"dropped misuse":                    `ranks 0-3: failed\n    teardown check: the body passed despite misuse`,
		"misuse beside an expected error":   `teardown check: the body passed despite misuse`,
		"dropped mismatch":                  `teardown check: the body passed despite misuse.*\n +ranks disagree`,
		"late assertion":                    `ranks 0-3: failed at ` + lineOf(t, `Expect("late")`),
		"wait for a rank that has finished": `(?s)ranks 1-3: waited 2s.*rank 0 \(.*\): had finished`,
		"lone call":                         `failed on 1 rank\n  rank 0 \(.*\): failed.*\n    teardown check: `,
		"error that never came":             `ranks 0-3: failed at \S+\n    expected an error, and got none`,
		"missing sync":                      `ranks 0-3: failed\n    teardown check: barrier\(\) at \S+ finished without syncing`,
		"leaks": `ranks 0-3: failed\n    teardown check: never released:\n +1 x buffer of 64 bytes, created at ` + lineOf(t, "Alloc(ccl.Local, 64)") +
			`\n +1 x stream, .*\n +1 x communicator, `,
		"leaked group":               `of \[a\], created at ` + lineOf(t, "set.Create(") + `, was never destroyed`,
		"Ginkgo's Fail":              `ranks 0-3: failed at ` + lineOf(t, `By("stepping")`) + `\n    as in any spec`,
		"panic behind GinkgoRecover": `ranks 0-3: failed at planted_test.go:\d+\n    panic: recovered`,
		"Ginkgo's DeferCleanup":      `use r.Cleanup`,
	}
	for name, pattern := range failures {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(run.specs[name].State).To(Equal(types.SpecStateFailed))
			g.Expect(run.specs[name].Failure.Message).To(MatchRegexp(pattern))
		})
	}
	g := NewWithT(t)
	g.Expect(run.Status).To(Equal(1))
	g.Expect(run.specs["body declared inside an It"].Failure.ForwardedPanic).To(ContainSubstring("must be declared with the specs"))
	g.Expect(run.specs["cleanup after a failure"].CapturedGinkgoWriterOutput).To(Equal("[ranks 0-3] cleaned up\n"))
	g.Expect(run.specs["runs on new ranks"].State).To(Equal(types.SpecStatePassed))
	g.Expect(run.Output).To(ContainSubstring(fmt.Sprintf("allcheck: 7 passed, %d failed, 2 unsupported, 2 skipped; no real GPU", len(failures)+1)))
	g.Expect(strings.Count(run.Output, "the report node ran")).To(Equal(1), "ranks must not run the suite's report nodes")
}

func TestAMessageAboutManyRanksStaysShort(t *testing.T) {
	run := runPlanted(t, []string{"ALLCHECK_RANKS=24"}, "-ginkgo.focus", "all fail differently")
	message := run.specs["all fail differently"].Failure.Message
	NewWithT(t).Expect(message).To(And(ContainSubstring("failed on 24 ranks"), MatchRegexp(`ranks 4-23 +failed at \S+, with other details`)))
}

func TestTheReplayCommandRunsThatSpecAlone(t *testing.T) {
	g := NewWithT(t)
	t.Chdir("testdata/planted")
	run := runPlanted(t, []string{"ALLCHECK_RANKS=3,4", "ALLCHECK_SEED=81723"}, "-ginkgo.focus", "4 ranks.*Ginkgo's Fail")
	replay := regexp.MustCompile(`replay: (.*)`).FindStringSubmatch(run.specs["Ginkgo's Fail"].Failure.Message)[1]
	again := testenv.Run(t, nil, "sh", "-c", replay)
	g.Expect(again.Output).To(And(ContainSubstring("0 passed, 1 failed; no real GPU was tested; seed 81723"), ContainSubstring("mock with 4 ranks")))
}

func TestATreeThatDiffersBetweenProcessesIsRefused(t *testing.T) {
	run := runPlanted(t, []string{"ALLCHECK_RANKS=2", "PLANTED_UNSTABLE_TREE=1"}, "-ginkgo.focus", "later")
	NewWithT(t).Expect(run.specs["runs on new ranks"].Failure.Message).
		To(MatchRegexp(`built a different spec tree from the driver's\n +the driver has It "made by process \d+"`))
}

func TestALibraryCallThatNeverReturnsIsBlamedOnItsRank(t *testing.T) {
	run := runPlanted(t, []string{"ALLCHECK_RANKS=3", "ALLCHECK_BACKENDS=stuck", "ALLCHECK_TIMEOUT=1s"}, "-ginkgo.focus", "later")
	NewWithT(t).Expect(run.specs["runs on new ranks"].Failure.Message).
		To(MatchRegexp(`failed on 1 rank\n  rank 2 \(.*\): stuck: the library has not returned for 1s from all-reduce\(sum, int64 x 1\)`))
}
