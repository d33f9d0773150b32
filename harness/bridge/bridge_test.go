package bridge_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// run runs "allcheck run" with arguments that are split at spaces.
func run(t *testing.T, python, args string, env ...string) testenv.Result {
	t.Helper()
	return testenv.Run(t, env, testenv.Build(t, "./cmd/allcheck", "build"), append([]string{"run", "--python", python}, strings.Fields(args)...)...)
}

// The sweeps take most of the time. The nightly run has them in every world.
const withoutSweeps = "--label-filter !area:collectives&&!area:sequences&&!area:bandwidth"

func TestTheSuitesPassOnGloo(t *testing.T) {
	g := NewWithT(t)
	sharedMemory := func() ([]string, error) { return filepath.Glob("/dev/shm/__KMP*") }
	before, _ := sharedMemory()
	python := testenv.Python(t, "torch")
	g.Expect(run(t, python, "--backends gloo --ranks 3")).
		To(testenv.Ends(0, `gloo: \d+ passed, 0 failed.*gloo in torch`, `passed: on gloo with 3 ranks collectives: all-reduce is right`, `emulated: .*a send to self`))
	g.Expect(run(t, python, "--backends gloo --ranks 1,2,4 "+withoutSweeps)).To(testenv.Ends(0, `gloo: \d\d+ passed, 0 failed`))
	g.Expect(run(t, python, "--backends gloo --ranks 2 --label-filter area:bandwidth --bench-maxbytes 1K --bench-iters 2")).To(testenv.Ends(0, `gloo: 1\d passed, 0 failed`))
	g.Eventually(sharedMemory, "10s").Should(Or(BeEmpty(), HaveEach(BeElementOf(before))))
}

func TestTheSuitesPassOnNIXL(t *testing.T) {
	g, python := NewWithT(t), testenv.Python(t, "nixl")
	g.Expect(run(t, python, "--backends nixl --ranks 2 -v --label-filter !area:sequences&&!area:bandwidth")).
		To(testenv.Ends(0, `nixl: 10 passed, 0 failed, \d+ unsupported.*over UCX`, `does not declare all-reduce`))
	g.Expect(run(t, python, "--backends nixl --ranks 3 --focus transport|round.a.ring")).To(testenv.Ends(0, `nixl: 6 passed, 0 failed`))
}

func TestTheSuitesFindOnlyWhatIsKnownInPaddle(t *testing.T) {
	g, python := NewWithT(t), testenv.Python(t, "paddle")
	known := "ALLCHECK_CONFIG=testdata/paddle.yml"
	g.Expect(run(t, python, "--ranks 2 "+withoutSweeps, known)).To(testenv.Ends(0, `2\d passed, 0 failed, 2 known to fail`))
	g.Expect(run(t, python, "--ranks 3 --timeout 5s --focus ops:|mesh|round.a.ring", known)).To(testenv.Ends(0, `10 passed, 0 failed, 1 known to fail`))
	g.Expect(run(t, python, "--backends paddle:auto --ranks 2 --focus all-reduce.is.right --no-blame")).To(testenv.Ends(1, `shrinks to: all-reduce \w+ float16`))
	g.Expect(run(t, python, "--backends paddle:bkcl")).To(testenv.Ends(3, `has no backend bkcl \(this build supports: gloo\)`))
}

func TestABackendThatAModuleRegistersWithTorch(t *testing.T) {
	python := testenv.Python(t, "torch")
	folder, _ := filepath.Abs("testdata")
	const tiny = "--backends torch:tiny --torch-import tiny_backend --ranks 2 "
	for name, tc := range map[string]struct {
		args, fault string
		want        OmegaMatcher
	}{
		"passes what it has":       {tiny + "--focus ops:|reduce.is.right", "", testenv.Ends(0, `10 passed, 0 failed, 1 unsupported.*tiny in torch`)},
		"is caught when wrong":     {tiny + "--focus reduce.sum", "wrong", testenv.Ends(1, `15 of 15 elements wrong`)},
		"fails on any other error": {tiny + "--focus reduce.sum", "broken", testenv.Ends(1, `the fabric is on fire`)},
		"has its helper die":       {tiny + "--focus reduce.sum", "fatal", testenv.Ends(1, `(?s)rank 1 \(.*the Python helper \(\S+\) was killed by SIGKILL`)},
		"is not imported":          {"--backends torch:tiny --ranks 1", "", testenv.Ends(3, `has no backend tiny \(it has: gloo.*torch.import`)},
		"has no module":            {"--backends torch:tiny --ranks 1 --torch-import absent", "", testenv.Ends(3, `cannot import absent`)},
		"has no device":            {tiny + "--torch-device hpu", "", testenv.Ends(3, `finds no hpu device`)},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(run(t, python, tc.args, "PYTHONPATH="+folder, "PYTHONDONTWRITEBYTECODE=1", "TINY_FAULT="+tc.fault)).To(tc.want)
		})
	}
}

func TestAMissingPackageIsNamed(t *testing.T) {
	g, bare := NewWithT(t), t.TempDir()
	if output, err := exec.Command(testenv.Python(t, "venv"), "-m", "venv", "--without-pip", bare).CombinedOutput(); err != nil {
		testenv.Missing(t, "needs Python's venv: "+string(output))
	}
	for backend, advice := range map[string]string{"gloo": "torch", "torch:nccl": "torch", "nixl": "nixl", "paddle:gloo": "paddlepaddle"} {
		g.Expect(run(t, bare+"/bin/python", "--ranks 2 --backends "+backend, "PYTHONPATH=")).To(testenv.Ends(3, `cannot import .*"pip install `+advice+`"`))
	}
	g.Expect(run(t, "python3", "--backends torch")).To(testenv.Ends(2, `unknown backend "torch"; the nearest is`))
}
