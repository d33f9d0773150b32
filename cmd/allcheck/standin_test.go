package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// standIn runs a line through a link to the binary, on the mock. Words with an equals sign at its start are variables.
func standIn(t *testing.T, line string) testenv.Result {
	t.Helper()
	env, link, args := linkFor(t, line)
	return testenv.Run(t, append([]string{"ALLCHECK_BACKENDS=mock"}, env...), link, args...)
}

// standInOnDropIn is [standIn] through the binding to NCCL, which the mock holds to all of its rules.
func standInOnDropIn(t *testing.T, line string) testenv.Result {
	t.Helper()
	env, link, args := linkFor(t, line)
	return testenv.Run(t, env, binary(t), append([]string{"mock", "--", link}, args...)...)
}

func linkFor(t *testing.T, line string) (env []string, link string, args []string) {
	t.Helper()
	args = strings.Fields(line)
	for strings.Contains(args[0], "=") {
		env = append(env, args[0])
		args = args[1:]
	}
	link = filepath.Join(t.TempDir(), args[0])
	NewWithT(t).Expect(os.Symlink(binary(t), link)).To(Succeed())
	return env, link, args[1:]
}

// row matches a row of the table by its first columns and its two counts of wrong elements.
func row(leading, wrong, wrongInPlace string) string {
	const figures = ` +[\d.]+ +[\d.]+ +[\d.]+ +`
	return `(?m)^ +` + strings.ReplaceAll(leading, " ", " +") + figures + wrong + figures + wrongInPlace + `$`
}

func TestEachProgramOfNCCLTestsIsRightAndCatchesAFault(t *testing.T) {
	for line, want := range map[string]string{
		"all_reduce_perf -o mulsum -R 1":  row("1000 250 float mulsum -1", "0", "0"),
		"all_gather_perf -G 2":            row("992 124 float none -1", "0", "0"),
		"broadcast_perf -r 1 -z 1 -y 1":   row("1000 250 float none 1", "0", "0"),
		"reduce_perf -r all -d half -u 3": row("1000 500 half sum 1", "0", "0"),
		"reduce_scatter_perf -R 2 -G 1":   row("992 124 float sum -1", "0", "0"),
		"alltoall_perf -m 400 -n 3":       row("992 124 float none -1", "0", "N/A"),
		"alltoallv_perf -g 3 -c 2":        row("960 80 float none -1", "0", "N/A"),
		"scatter_perf_mpi -z 3":           row("992 124 float none 0", "0", "0"),
		"gather_perf -z 2 -N 2":           row("992 124 float none 0", "0", "0"),
		"sendrecv_perf -m 2 -G 1":         row("1000 250 float sum -1", "0", "N/A"),
		"hypercube_perf -t 2 -m 2":        row("960 60 float -1", "0", "0"),
	} {
		program, flags, _ := strings.Cut(line, " ")
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			g, small := NewWithT(t), program+" -g 2 -b 1000 -e 1000 -n 2 "
			g.Expect(standIn(t, small+flags)).To(ends(0, want, `# Out of bounds values : 0 OK\n`, `# Collective test concluded: `+program+`\n`, `MOCK`))
			if testenv.Thorough() || program == "alltoallv_perf" || program == "all_reduce_perf" {
				faulty := "ALLCHECK_NO_BLAME=true ALLCHECK_MOCK_FAULT=bitflip "
				g.Expect(standIn(t, faulty+small+"-g 4")).To(ends(7, `# Out of bounds values : [1-9] FAILED\n`, `bit (\d+ )?flipped`))
			}
		})
	}
}

func TestTheStandInTakesItsGPUsAndReportsThem(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	g.Expect(standInOnDropIn(t, "NCCL_TESTS_DEVICE=5 all_reduce_perf -g 2 -b 1K -e 1K -n 3 -x 1 -M 1 -R 2 -I 1")).To(ends(0,
		`nccl-library=2\d{4}\n`, `#  Rank  1 Group  0 Pid +\d+ on +\S+ device  6 \[0000:07:00\] allcheck mock GPU\n`,
		`i_p99`, `# GPU memory usage     : Initialization [1-9]`))
	g.Expect(standInOnDropIn(t, "all_reduce_perf -t 3 -g 3")).To(ends(5, `Invalid number of GPUs: 9 requested but only 8 were found`))
}

func TestTheStandInNeverFallsBackOnTheMock(t *testing.T) {
	t.Parallel()
	result := standIn(t, "ALLCHECK_BACKENDS= CUDA_VISIBLE_DEVICES= all_reduce_perf")
	NewWithT(t).Expect(result).To(And(ends(2, `backend nccl cannot run`), HaveField("Output", Not(ContainSubstring("OK")))))
}

func TestARunWithNoChecksSaysThatItVerifiedNothing(t *testing.T) {
	t.Parallel()
	g, folder := NewWithT(t), t.TempDir()
	result := standIn(t, "ALLCHECK_REPORT_DIR="+folder+" all_reduce_perf -g 2 -b 8 -e 8 -c 0")
	g.Expect(result).To(ends(0, row("8 2 float sum -1", "N/A", "N/A"), `# allcheck: this run verified nothing, since it had -c 0\n`))
	g.Expect(reportIn(t, folder)).To(And(HaveField("Verdict", Not(Equal(report.Pass))), HaveField("Figures", HaveLen(2))))
}

func TestRowsOfNoBytesVerifyNothing(t *testing.T) {
	t.Parallel()
	result := standIn(t, "all_gather_perf -g 2 -b 8 -e 16 -f 2")
	NewWithT(t).Expect(result).To(ends(0, row("0 0 float none -1", "0", "0"), `# allcheck: this run verified nothing\n`))
}

func TestAWantOfMemoryFailsNoHost(t *testing.T) {
	t.Parallel()
	g, folder := NewWithT(t), t.TempDir()
	g.Expect(standIn(t, "ALLCHECK_REPORT_DIR="+folder+" all_reduce_perf -g 2 -b 20G -e 20G")).To(ends(2, `memory`))
	g.Expect(reportIn(t, folder).HostResults()).To(HaveExactElements(HaveField("Result", report.HostNotChecked)))
}

func TestARunWithNoEndEndsWithItsReader(t *testing.T) {
	t.Parallel()
	const script = `"$0" all_reduce_perf -g 2 -b 8 -e 8 -N 0 | head -n 1; exit "${PIPESTATUS[0]}"`
	result := testenv.Run(t, []string{"ALLCHECK_BACKENDS=mock"}, "bash", "-c", script, binary(t))
	NewWithT(t).Expect(result).To(ends(130, `nothing reads the output`))
}

func TestAFlagThatEndsInAProgramsNameIsNoProgram(t *testing.T) {
	result := testenv.Run(t, nil, binary(t), "--report-dir="+filepath.Join(t.TempDir(), "all_reduce_perf"), "version")
	NewWithT(t).Expect(result).To(ends(2, `^allcheck: unknown flag: --report-dir`))
}

func TestTheStandInNamesAWrongRank(t *testing.T) {
	t.Parallel()
	result := standIn(t, "ALLCHECK_MOCK_FAULT=bitflip:rank=1 all_reduce_perf -g 4 -b 8 -e 8 -n 1")
	NewWithT(t).Expect(result).To(ends(7, row("8 2 float sum -1", "1", "1"), `# Out of bounds values : 2 FAILED\n`, `# suspect: rank 1 `))
}

func TestTheStandInEndsAHangAtItsTimeout(t *testing.T) {
	testenv.WaitsOutATimeout(t)
	t.Parallel()
	result := standIn(t, "ALLCHECK_MOCK_FAULT=hang:rank=1 all_reduce_perf -g 2 -b 8 -e 8 -T 3")
	NewWithT(t).Expect(result).To(ends(4, `rank 1 \(.*\): stuck`))
}

func TestOnlyTheCommandLineSaysWhatTheStandInRuns(t *testing.T) {
	g, folder := NewWithT(t), t.TempDir()
	env, link, args := linkFor(t, "ALLCHECK_BACKENDS=mock ALLCHECK_RANKS=3 all_reduce_perf -g 2 -b 8 -e 8")
	g.Expect(os.WriteFile(filepath.Join(folder, "ginkgo.yml"), []byte("mock:\n  fault: bitflip\n"), 0o600)).To(Succeed())
	result := testenv.Run(t, env, "env", append([]string{"-C", folder, link}, args...)...)
	g.Expect(result).To(ends(0, `ALLCHECK_RANKS: the ranks setting does not apply`, `#  Rank  1 .*\n#\n`))
}

func TestTheTasksOfALauncherAreSplitAndShareTheStatus(t *testing.T) {
	t.Parallel()
	const tasks = 3
	job := fmt.Sprintf("ALLCHECK_JOB_SIZE=%d ALLCHECK_JOB_ID=standin-%d ALLCHECK_COORDINATOR=127.0.0.1 ALLCHECK_TOKEN=0123456789abcdef0123456789abcdef ",
		tasks, os.Getpid())
	const line = " NCCL_TESTS_SPLIT=MOD2 NCCL_TESTS_MIN_BW=1e6 all_gather_perf -g 2 -b 1K -e 1K -n 2"
	env, link, args := linkFor(t, job+"ALLCHECK_BACKENDS=mock"+line)
	const launch = `for task in 1 2; do (JOB_COMPLETION_INDEX=$task "$@"; echo "task $task: $?") & done; JOB_COMPLETION_INDEX=0 "$@"; status=$?; wait; exit $status`
	result := testenv.Run(t, env, "sh", append([]string{"-c", launch, "sh", link}, args...)...)
	NewWithT(t).Expect(result).To(ends(7, `Rank  3 Group  1 .*\n#  Rank  4 Group  0 `, row("1024 64 float none -1", "0", "0"),
		`# Avg bus bandwidth    : \S+ FAILED\n`, `task 1: 7`, `task 2: 7`))
}

func TestBenchTakesTheCommandLineOfSuperBench(t *testing.T) {
	result, _ := bench(t, "all_reduce_perf -b 8 -e 16 -f 2 -g 2 -c 0 -n 2 -w 5 -G 2 -d float -R 2 -u 1 -T 60")
	NewWithT(t).Expect(result).To(ends(0, `every timed call is verified`, `iters: 4, `, `# mode: graph window\n# unalign: 1\n`))
	NewWithT(t).Expect(rowsOf(result)).To(Equal([]string{"8 2 float sum -1 0 0", "16 4 float sum -1 0 0"}))
}

func TestBenchVerifiesTheCallsOfItsGraphs(t *testing.T) {
	t.Parallel()
	const line = "all-reduce -e 64 -n 2 --ranks 2 --no-blame --focus timed --mock-fault stale-replay"
	result, _ := bench(t, line)
	NewWithT(t).Expect(result).To(ends(0))
	result, _ = bench(t, line+" -G 1")
	NewWithT(t).Expect(result).To(ends(1, `replayed from a graph`))
}
