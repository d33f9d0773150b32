package bridge

import (
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

// Every rank of every run here imports a framework, which costs seconds. So each spec runs in one
// world, and again in another only where the number of ranks matters. The nightly run has more worlds.

// suiteRun is one "allcheck run", whose arguments are split at spaces, and how it must end.
type suiteRun struct {
	args string
	env  []string
	want OmegaMatcher
}

func (r suiteRun) expect(t *testing.T, python string) {
	t.Helper()
	args := append([]string{"run", "--python", python}, strings.Fields(r.args)...)
	NewWithT(t).Expect(testenv.Run(t, r.env, testenv.Build(t, "./cmd/allcheck", "build"), args...)).To(r.want)
}

// expectAll makes the runs side by side.
func expectAll(t *testing.T, python string, runs map[string]suiteRun) {
	for name, run := range runs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run.expect(t, python)
		})
	}
}

func TestTheSuitesPassOnGloo(t *testing.T) {
	python := testenv.Python(t, "torch")
	t.Parallel()
	openMPMarkers := func() ([]string, error) { return filepath.Glob("/dev/shm/__KMP*") }
	before, _ := openMPMarkers()
	t.Cleanup(func() {
		NewWithT(t).Eventually(openMPMarkers, "10s").Should(Or(BeEmpty(), HaveEach(BeElementOf(before))))
	})
	expectAll(t, python, map[string]suiteRun{
		"all on two ranks": {
			args: "--backends gloo --ranks 2 --label-filter area:bandwidth||!area:bandwidth --bench-maxbytes 1K --bench-iters 2",
			want: testenv.Ends(0, `gloo: [6-9]\d passed, 0 failed.*gloo in torch`, `emulated: .*a send to self`,
				`passed: on gloo with 2 ranks collectives: all-reduce is right`, `passed: on gloo with 2 ranks bandwidth: `),
		},
		"ops and groups on one rank and on three": {
			args: "--backends gloo --ranks 1,3 --focus ops:|mesh|overlapping|between.every.pair|round.a.ring|abort",
			want: testenv.Ends(0, `gloo: [2-9]\d passed, 0 failed`, `passed: on gloo with 1 rank `, `passed: on gloo with 3 ranks `),
		},
	})
}

func TestTheSuitesPassOnNIXL(t *testing.T) {
	python := testenv.Python(t, "nixl")
	t.Parallel()
	expectAll(t, python, map[string]suiteRun{
		"on two ranks": {
			args: "--backends nixl --ranks 2 -v --label-filter !area:sequences&&!area:bandwidth",
			want: testenv.Ends(0, `nixl: 15 passed, 0 failed, 15 not run, \d+ unsupported.*over UCX`, `not run: the library has no graphs`,
				`does not declare all-reduce`),
		},
		"transfers on three": {
			args: "--backends nixl --ranks 3 --focus transport|round.a.ring",
			want: testenv.Ends(0, `nixl: 6 passed, 0 failed`),
		},
	})
}

var knownInPaddle = []string{"ALLCHECK_CONFIG=testdata/paddle.yml"}

func TestTheSuitesFindOnlyWhatIsKnownInPaddle(t *testing.T) {
	python := testenv.Python(t, "paddle")
	t.Parallel()
	expectAll(t, python, map[string]suiteRun{
		"the leaks": {
			// Its buffers are the same host memory as NIXL's, whose run has the copies.
			args: "--ranks 2 --label-filter !area:collectives&&!area:sequences&&!area:modes&&!area:bandwidth&&!area:copy",
			env:  knownInPaddle,
			want: testenv.Ends(0, `2\d passed, 0 failed, 2 known to fail`),
		},
		"float16": {
			args: "--backends paddle:auto --ranks 2 --focus all-reduce.is.right --no-blame",
			want: testenv.Ends(1, `shrinks to: all-reduce \w+ float16`),
		},
	})
}

// It runs alone, since its timeout is short.
func TestPaddleHangsOnlyWhereThatIsKnown(t *testing.T) {
	suiteRun{
		args: "--ranks 3 --timeout 5s --focus ops:|mesh|round.a.ring",
		env:  knownInPaddle,
		want: testenv.Ends(0, `10 passed, 0 failed, 1 known to fail`),
	}.expect(t, testenv.Python(t, "paddle"))
}

// withTinyBackend lets Python import testdata/tiny_backend.py, which then has the fault.
func withTinyBackend(fault string) []string {
	folder := filepath.Join(testenv.Root(), "harness/bridge/testdata")
	return []string{"PYTHONPATH=" + folder, "PYTHONDONTWRITEBYTECODE=1", "TINY_FAULT=" + fault}
}

func TestABackendThatAModuleRegistersWithTorch(t *testing.T) {
	python := testenv.Python(t, "torch")
	t.Parallel()
	const tiny = "--backends torch:tiny --torch-import tiny_backend --ranks 2 --no-blame "
	expectAll(t, python, map[string]suiteRun{
		"passes what it has": {
			args: tiny + "--focus ops:|:.reduce.is.right",
			env:  withTinyBackend(""),
			want: testenv.Ends(0, `9 passed, 0 failed, 1 unsupported.*tiny in torch`),
		},
		"is caught when wrong": {
			args: tiny + "--focus reduce.sum",
			env:  withTinyBackend("wrong"),
			want: testenv.Ends(1, `15 of 15 elements wrong`),
		},
		"has its helper die": {
			args: tiny + "--focus reduce.sum",
			env:  withTinyBackend("fatal"),
			want: testenv.Ends(1, `(?s)rank 1 \(.*the Python helper \(\S+\) was killed by SIGKILL`),
		},
	})
}

func TestABackendThatCannotOpenEndsTheRun(t *testing.T) {
	python := barePython(t)
	suiteRun{
		args: "--ranks 2 --backends torch:nccl",
		env:  []string{"PYTHONPATH="},
		want: testenv.Ends(3, `cannot import .*"pip install torch"`),
	}.expect(t, python)
	suiteRun{args: "--backends torch", want: testenv.Ends(2, `unknown backend "torch"; the nearest is`)}.expect(t, python)
}
