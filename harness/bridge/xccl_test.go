package bridge

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// buildTinyDevice compiles testdata/tiny_device against the headers in Paddle's wheel.
// It returns an interpreter that has Paddle, and the variable that makes that load the device.
func buildTinyDevice(t *testing.T) (python, variable string) {
	g := NewWithT(t)
	python = testenv.Python(t, "paddle")
	if _, err := exec.LookPath("c++"); err != nil {
		testenv.Missing(t, "needs a C++ compiler")
	}
	origin, err := exec.Command(python, "-c", `import importlib.util as u; print(u.find_spec("paddle").origin)`).Output()
	g.Expect(err).NotTo(HaveOccurred())
	headers := filepath.Join(filepath.Dir(strings.TrimSpace(string(origin))), "include")
	files, _ := filepath.Glob("testdata/tiny_device/*.cpp")
	folder := t.TempDir()
	flags := []string{"-std=c++17", "-O1", "-fwrapv", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-isystem", headers, "-o", filepath.Join(folder, "libtiny.so")}
	g.Expect(testenv.Run(t, nil, "c++", append(flags, files...)...)).To(testenv.Ends(0))
	return python, "CUSTOM_DEVICE_ROOT=" + folder
}

func TestXCCLOnACustomDevice(t *testing.T) {
	python, device := buildTinyDevice(t)
	t.Parallel()
	const planted = "--backends paddle:xccl --ranks 2 --no-blame "
	expectAll(t, python, map[string]suiteRun{
		"passes, but for Paddle's leak": {
			args: "--ranks 3 --label-filter area:ops||area:lifecycle||area:collectives||area:exchanges",
			env:  []string{device, "ALLCHECK_CONFIG=testdata/paddle-xccl.yml"},
			want: testenv.Ends(0, `paddle:xccl: [23]\d passed, 0 failed, 1 known to fail.*xccl in Paddle \S+ CPU`, `no real GPU was tested`,
				`passed: .* all-reduce is right`, `passed: .* broadcast is right`, `passed: .* scatter is right`),
		},
		"is caught when a reduction drops a share": {
			args: planted + "--focus all-reduce.is.right",
			env:  []string{device, "TINY_FAULT=tail"},
			want: testenv.Ends(1, `1 of \d+ elements wrong`, `shrinks to: all-reduce `),
		},
		"is caught when a broadcast ignores its root": {
			args: planted + "--focus broadcast.is.right",
			env:  []string{device, "TINY_FAULT=root"},
			want: testenv.Ends(1, `shrinks to: broadcast .*root=1`),
		},
		"is the best that Paddle has, and may not fail a call that it takes": {
			args: "--backends paddle:auto --ranks 1 --no-blame --focus reduce.sum",
			env:  []string{device, "TINY_FAULT=broken"},
			want: testenv.Ends(1, `failed when it was tried on a group of one: .*CustomDevice error, the error code is : 4`),
		},
	})
}

func TestXCCLHasWhatItsDeviceTakesAndMayStartWithASend(t *testing.T) {
	python, device := buildTinyDevice(t)
	setenv(t, []string{device})
	seat := onlyRank("paddle:xccl", python)
	seat.Timeout = 30 * time.Second
	members := openJob(t, Paddle(), seat, 3)

	dtypes := []ccl.DType{ccl.Int8, ccl.Uint8, ccl.Int32, ccl.Int64, ccl.Float32, ccl.Float64}
	want := ccl.Declare(ccl.Kinds(), dtypes, []ccl.Op{ccl.Sum, ccl.Prod, ccl.Max, ccl.Min}).Add(ccl.HostMemory)
	NewWithT(t).Expect(members[0].Info().Capabilities).To(Equal(want))
	expectTransfer(t, members)
}

// BKCL needs an XPU, so its errors are given here as Paddle's source words them.
func TestWhatBKCLLacksIsToldFromItsFailures(t *testing.T) {
	python := testenv.Python(t, "re")
	program := source("allcheck_messages") + "\nimport sys\nsys.modules['allcheck_messages'] = sys.modules[__name__]\n" +
		"exec(sys.argv[1])\nprint(paddle_turned_down(ValueError(sys.argv[2])))"
	for message, want := range map[string]string{
		"(InvalidArgument) Invalid bkcl reduction. Must be BKCL_MIN | BKCL_MAX | BKCL_ADD": "True",
		"(Unimplemented) This datatype in bkcl is not supported.":                          "True",
		"(Unimplemented) ProcessGroupBKCL does not support gather with sync_op flag.":      "True",
		"(PreconditionNotMet) The barrier device id must greater or equal than 0.":         "False",
	} {
		output, err := exec.Command(python, "-c", program, source("allcheck_words"), message).CombinedOutput()
		NewWithT(t).Expect(strings.TrimSpace(string(output)), err).To(Equal(want), message)
	}
}
