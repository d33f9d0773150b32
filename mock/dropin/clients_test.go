//go:build linux

package dropin

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// lineOf returns "NAME:LINE" for the first line of the file that has the text.
func lineOf(t *testing.T, path, text string) string {
	before, _, isFound := strings.Cut(read(t, path), text)
	NewWithT(t).Expect(isFound).To(BeTrue(), "%s has no %q", path, text)
	return fmt.Sprintf("%s:%d", filepath.Base(path), 1+strings.Count(before, "\n"))
}

func TestAProgramOnNCCL4PyPassesAndItsMistakeIsNamed(t *testing.T) {
	t.Parallel()
	const program = "../../examples/python/average.py"
	g, python := NewWithT(t), testenv.NVIDIAPython(t)
	g.Expect(run(t, nil, python, program)).To(Equal("4 ranks, 0 wrong values\n"))

	// With -I, Python ignores its own variables, and the wheel's NCCL must still be replaced.
	_, err := run(t, nil, python, "-I", program, "--mistake")
	g.Expect(err).To(MatchError(ccl.ErrMisuse))
	g.Expect(err).To(MatchError(MatchRegexp(`the count differs\n.*\n  rank 3 +all-reduce\(avg, float32 x 999\) .*` + lineOf(t, program, ".allreduce("))))
}

func TestNCCL4PysCallsAndThoseOfCUDAsPackagesWork(t *testing.T) {
	t.Parallel()
	output, err := run(t, nil, testenv.NVIDIAPython(t), "-m", "pytest", "-p", "no:cacheprovider", "-q", "testdata/clients/test_nccl4py.py")
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), output)
	NewWithT(t).Expect(output).To(MatchRegexp(`(?m)^\d+ passed in `))
}

func TestTheRuntimeWithinCUDABindingsIsReplaced(t *testing.T) {
	t.Parallel()
	const script = "from cuda.bindings import runtime\nruntime.cudaMalloc(48)"
	g, python := NewWithT(t), testenv.NVIDIAPython(t)
	_, err := run(t, nil, python, "-c", script)
	g.Expect(err).To(MatchError(ContainSubstring("buffer of 48 bytes, created at <string>:2")))

	_, err = run(t, nil, "env", "-u", "LD_PRELOAD", python, "-c", script)
	g.Expect(err).To(And(MatchError(ccl.ErrUnsupported), MatchError(ContainSubstring("NVIDIA's own CUDA runtime"))))
}

func TestNVMLsPythonPackageAgreesWithCUDA(t *testing.T) {
	t.Parallel()
	NewWithT(t).Expect(run(t, nil, testenv.NVIDIAPython(t), "testdata/clients/monitor.py")).
		To(Equal("4 GPUs\nNVLink: True\nmore MiB used: 32\nused by this process: [1]\n"))
}

const cmakeExample = "../../examples/cmake"

func TestAGoogleTestSuiteRunsUnderCTest(t *testing.T) {
	t.Parallel()
	if testenv.Race {
		t.Skip("the race detector adds nothing to this")
	}
	g, cmake := NewWithT(t), testenv.SystemCMake(t)
	// The program's RUNPATH leads to the prefix that it was built with, and it must use that of the run.
	buildPrefix := filepath.Join(t.TempDir(), "prefix")
	g.Expect(testenv.Run(t, nil, "cp", "-a", prefix(t), buildPrefix)).To(ends(0))
	folder := cmake.Build(t, cmakeExample, "-DCUDAToolkit_ROOT="+buildPrefix, "-DCMAKE_CXX_FLAGS=-Werror -DALLCHECK_OWN_HEADERS")
	g.Expect(testenv.Run(t, nil, "sh", "-c", `: >"$0/libnccl.so.2"`, buildPrefix)).To(ends(0))

	g.Expect(run(t, nil, cmake.CTest(), "--test-dir", folder, "-j", "2")).To(ContainSubstring("100% tests passed, 0 tests failed out of 3"))
	output, err := run(t, nil, "env", "MISTAKE=1", cmake.CTest(), "--test-dir", folder)
	g.Expect(output).To(ContainSubstring("1 tests failed out of 3"))
	g.Expect(err).To(And(MatchError(ccl.ErrMisuse), MatchError(ContainSubstring("the root differs"))))
	g.Expect(err).To(MatchError(ContainSubstring(lineOf(t, cmakeExample+"/collectives_test.cpp", "ncclBroadcast("))))
}

func TestTheNewestCMakeTakesThePrefixForAToolkit(t *testing.T) {
	t.Parallel()
	folder := testenv.NewestCMake(t).Configure(t, cmakeExample, "-DCUDAToolkit_ROOT="+prefix(t))
	cache := read(t, filepath.Join(folder, "CMakeCache.txt"))
	for _, library := range []string{"CUDA_cudart_LIBRARY", "CUDA_cuda_driver_LIBRARY", "CUDA_nvml_LIBRARY", "NCCL_LIBRARY"} {
		NewWithT(t).Expect(cache).To(ContainSubstring(library + ":FILEPATH=" + prefix(t)))
	}
}

func TestThePrefixHasTheVersionOfItsHeaders(t *testing.T) {
	defined := regexp.MustCompile(`#define CUDART_VERSION (\d+)`).FindStringSubmatch(read(t, "c/include/cuda_runtime.h"))
	version, err := strconv.Atoi(defined[1])
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	NewWithT(t).Expect(read(t, "c/version.txt")).To(Equal(fmt.Sprintf("CUDA Version %d.%d.0\n", version/1000, version%1000/10)))
}

func TestARustProgramGetsItsOwnLineAndNotThatOfACrate(t *testing.T) {
	t.Parallel()
	const source = "testdata/clients/crate.c"
	_, err := run(t, nil, compile(t, source, "-DRUST"))
	NewWithT(t).Expect(err).To(MatchError(HaveSuffix("created at " + lineOf(t, source, "safe_alloc();"))))
	_, err = run(t, nil, compile(t, source))
	NewWithT(t).Expect(err).To(MatchError(HaveSuffix("created at sys.rs:12")))
}

func TestARankIsNotBlamedForStoppingAtACallThatTheMockLacks(t *testing.T) {
	t.Parallel()
	g, program := NewWithT(t), compile(t, "testdata/clients/refused.c")
	_, err := run(t, nil, program, "threads")
	g.Expect(err).To(And(MatchError(ccl.ErrUnsupported), Not(MatchError(ccl.ErrMisuse))))
	_, err = run(t, nil, program, "threads", "wrong")
	g.Expect(err).To(And(MatchError(ccl.ErrMisuse), MatchError(ContainSubstring("rank 1 never matched"))))
}
