package harness_test

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

func TestNoFalseGreen(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		env   []string
		focus string
		want  string
	}{
		"a focus that selects nothing": {nil, "no such spec", "no spec checked anything: the focus and the label filter selected none"},
		"only skipped and unsupported": {nil, "skips|needs", "no spec checked anything: all were skipped, unsupported"},
		"a backend with no interpreter": {
			[]string{"ALLCHECK_BACKENDS=mock,gloo", "ALLCHECK_PYTHON=/nowhere/python"}, "later", "install Python 3.9 or later",
		},
		"an interpreter that is none": {[]string{"ALLCHECK_BACKENDS=gloo", "ALLCHECK_PYTHON=true"}, "later", "exited with status 0 as it started"},
		"a failure at shutdown":       {[]string{"ALLCHECK_BACKENDS=unclosable"}, "later", "the device is wedged"},
		"an unknown backend": {
			[]string{"ALLCHECK_BACKENDS=glo"}, "later", `ALLCHECK_BACKENDS: unknown backend "glo"; the nearest is "gloo"`,
		},
		"a bad label filter": {[]string{"ALLCHECK_LABEL_FILTER=a &&"}, "later", `ALLCHECK_LABEL_FILTER: "a &&" is not`},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := runPlanted(t, append(tc.env, "ALLCHECK_RANKS=2"), "-ginkgo.focus", tc.focus)
			NewWithT(t).Expect(run.Result).To(And(HaveField("Status", 1), HaveField("Output", ContainSubstring(tc.want))))
		})
	}
}

func TestTheSuitesPassHoweverGinkgoRunsThem(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		args []string
		want string
	}{
		"in parallel":  {[]string{"--procs=2", "--label-filter=area:ops"}, "allcheck: 18 passed, 0 failed;"},
		"focused":      {[]string{"--focus=reduce sum"}, "allcheck: 2 passed, 0 failed;"},
		"by label":     {[]string{"--label-filter=area:ops && ranks:3 && backend:mock"}, "allcheck: 9 passed, 0 failed;"},
		"shuffled":     {[]string{"--randomize-all", "--label-filter=area:ops || area:lifecycle"}, " 0 failed, "},
		"repeated":     {[]string{"--repeat=1", "--focus=pad"}, "attempt 1 of 2"},
		"as a dry run": {[]string{"--dry-run"}, "SUCCESS!"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := runGinkgo(t, []string{"ALLCHECK_RANKS=1,3"}, tc.args...)
			NewWithT(t).Expect(result).To(And(HaveField("Status", 0), HaveField("Output", ContainSubstring(tc.want))))
		})
	}
	t.Run("in parallel, with nothing checked", func(t *testing.T) {
		t.Parallel()
		result := runGinkgo(t, []string{"ALLCHECK_RANKS=1"}, "--procs=2", "--focus=never join")
		NewWithT(t).Expect(result).To(And(HaveField("Status", 1), HaveField("Output", ContainSubstring("no spec checked anything"))))
	})
}

func TestTheSuitesCatchABackendThatCorruptsResults(t *testing.T) {
	t.Parallel()
	if testenv.Race {
		t.Skip("it restarts the ranks for every spec, which is slow under the race detector")
	}
	g := NewWithT(t)
	const withNoResultToCheck = "the op checker|the group set|a second destroy|counts that differ|" +
		"health:|host to device|refuses memory|dies midway"
	env := []string{shortGraces, "PLANTED_SUITES=1", "ALLCHECK_BACKENDS=corrupt", "ALLCHECK_RANKS=2"}
	// A spec that lets the seed choose a rank chooses rank 0 with this one, and so must still check rank 1.
	args := []string{"-ginkgo.skip", withNoResultToCheck, "-ginkgo.seed", "2"}
	least := 40
	if !testenv.Thorough() {
		args = append(args, "-ginkgo.focus", "ops:|groups:|copy:|all-reduce is right throughout")
		least = 15
	}
	run := runPlanted(t, env, args...)
	caught := 0
	for text, spec := range run.specs {
		if spec.LeafNodeType == types.NodeTypeIt && spec.NumAttempts > 0 {
			g.Expect(spec.Failure.Message).To(MatchRegexp(`rank 1 \(|ranks 0-1`), text)
			caught++
		}
	}
	g.Expect(caught).To(BeNumerically(">=", least))
}

func TestTheSuitesCatchABackendThatLeaksDescriptors(t *testing.T) {
	t.Parallel()
	env := []string{shortGraces, "PLANTED_SUITES=1", "ALLCHECK_BACKENDS=leaky", "ALLCHECK_RANKS=2"}
	run := runPlanted(t, env, "-ginkgo.focus", "repeated init")
	NewWithT(t).Expect(run.Output).To(MatchRegexp(`rank 1 \(.*\n +10 descriptors gained in 10 rounds`))
}

func TestASweepCoversOnlyWhatEveryRankHas(t *testing.T) {
	t.Parallel()
	env := []string{"PLANTED_SUITES=1", "ALLCHECK_BACKENDS=older", "ALLCHECK_RANKS=2"}
	run := runPlanted(t, env, "-ginkgo.focus", "all-reduce is right throughout")
	NewWithT(t).Expect(run.Result).To(testenv.Ends(0, "1 passed, 0 failed"))
}

func TestNoProcessOutlivesTheTestProcess(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			pids, temporary := t.TempDir(), t.TempDir()
			env := []string{"ALLCHECK_RANKS=3", "PLANTED_PIDS=" + pids, "TMPDIR=" + temporary}
			driver := testenv.Command(t.Context(), env, plantedSuite(t), "-ginkgo.focus", "wait to be killed")
			g.Expect(driver.Start()).To(Succeed())
			g.Eventually(os.ReadDir, "60s").WithArguments(pids).Should(HaveLen(3))
			g.Expect(living(pids)).To(HaveLen(6))

			g.Expect(driver.Process.Signal(signal)).To(Succeed())
			g.Expect(driver.Wait()).NotTo(Succeed())
			g.Eventually(living, "10s").WithArguments(pids).Should(BeEmpty())
			g.Expect(os.ReadDir(temporary)).To(BeEmpty())
		})
	}
}

// living returns those of the pids, which are in the folder's file names, that are neither gone nor zombies.
func living(folder string) (alive []string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		for pid := range strings.FieldsSeq(entry.Name()) {
			number, err := strconv.Atoi(pid)
			if err == nil && proc.Alive(number) {
				alive = append(alive, pid)
			}
		}
	}
	return alive
}

func TestAKnownFailureShowsInTheVerdictAndFailsNothing(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	env := []string{"ALLCHECK_RANKS=4", "ALLCHECK_KNOWN_FAILURES=fault: (one wrong|exit)=a planted fault, later=flaky"}
	run := runPlanted(t, env, "-ginkgo.focus", "one wrong value|fault: exit|later")
	g.Expect(run.Result).To(And(HaveField("Status", 0), HaveField("Output", And(
		ContainSubstring("1 passed, 0 failed, 2 known to fail;"),
		ContainSubstring("known to fail: on mock with 4 ranks fault: exit: a planted fault"),
		ContainSubstring("passed, though listed in known-failures: on mock with 4 ranks later")))))
	g.Expect(runPlanted(t, env, "-ginkgo.focus", "fault: (exit|kill)|later").Status).To(Equal(1), "a failure that is not listed")
	g.Expect(runPlanted(t, env, "-ginkgo.focus", "fault: exit").Status).To(Equal(1), "nothing passed")
	env = append(env, "ALLCHECK_BACKENDS=mock,gloo", "ALLCHECK_PYTHON=/absent")
	g.Expect(runPlanted(t, env, "-ginkgo.focus", "later").Status).To(Equal(1), "a backend that cannot run")
}

func TestFaultsOnRealGlooAreNamed(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	env := []string{"ALLCHECK_BACKENDS=gloo", "ALLCHECK_RANKS=2", "ALLCHECK_TIMEOUT=3s", "ALLCHECK_PYTHON=" + testenv.Python(t, "torch")}
	run := runPlanted(t, env, "-ginkgo.focus", "fault: (kill|hang|leaks|lone call)$|later")
	g.Expect(run.specs["kill"].Failure.Message).To(MatchRegexp(`failed on 1 rank\n  rank 1 \(\S+\): was killed by SIGKILL`))
	g.Expect(run.specs["hang"].Failure.Message).To(MatchRegexp(`failed on 1 rank\n  rank 1 \(\S+\): made no progress for 3s`))
	g.Expect(run.specs["lone call"].Failure.Message).To(ContainSubstring("a stream that the body left with calls pending"))
	g.Expect(run.specs["leaks"].Failure.Message).To(ContainSubstring("1 x buffer of 64 bytes"))
	g.Expect(run.specs["runs on new ranks"].State).To(Equal(types.SpecStatePassed))
}

func TestADeadlineEndsASpecThatBlocksInTheDriver(t *testing.T) {
	testenv.WaitsOutATimeout(t)
	t.Parallel()
	run := runPlanted(t, []string{"PLANTED_BLOCKS=1", "ALLCHECK_DEADLINE=4s"}, "-ginkgo.focus", "blocks in the driver")
	NewWithT(t).Expect(run.Result).To(testenv.Ends(1, `the deadline of 4s left no time`))
}
