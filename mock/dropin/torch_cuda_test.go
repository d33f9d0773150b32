//go:build linux

package dropin

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// runWithTorch runs a program of testdata/torch in one process. The modules are those that it needs besides torch.
func runWithTorch(t *testing.T, modules []string, program string, args ...string) (output string, err error) {
	if testenv.Race {
		t.Skip("the race detector adds nothing to this")
	}
	testenv.Python(t, modules...)
	return slowly.run(t, "env", append([]string{"OMP_NUM_THREADS=1", pythonWithTorch(t), "-B", torchPrograms + program}, args...)...)
}

func TestTorchsCUDAWorksInOneProcess(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"cuda_ops.py", "cuda_api.py", "cuda_compile.py"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			output, err := runWithTorch(t, nil, program)
			NewWithT(t).Expect(err).NotTo(HaveOccurred(), output)
			NewWithT(t).Expect(output).To(MatchRegexp(`(?m)^\d+ passed, 0 failed$`))
		})
	}
}

func TestASampleOfTorchsOpsGivesTheCPUsResults(t *testing.T) {
	t.Parallel()
	g, modules := NewWithT(t), []string{"expecttest"}
	output, err := runWithTorch(t, modules, "op_db.py", "--samples", "6")
	g.Expect(err).NotTo(HaveOccurred(), output)
	g.Expect(output).To(ContainSubstring(" 0 wrong, 0 raise,"))

	output, err = runWithTorch(t, modules, "op_db.py", "--plant-fault", "tanh", "sin")
	g.Expect(err).To(HaveOccurred(), output)
	g.Expect(output).To(And(ContainSubstring("WRONG tanh: backward"), ContainSubstring(" 1 right, 1 wrong,")))
}

func TestAUseOfTorchsNonBlockingCopyBeforeItIsWaitedForIsNamed(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	output, err := runWithTorch(t, nil, "host_copies.py")
	g.Expect(err).NotTo(HaveOccurred(), output)

	var wanted []string
	for i, line := range strings.Split(read(t, "testdata/torch/host_copies.py"), "\n") {
		_, op, isEarly := strings.Cut(line, "# early: ")
		if isEarly {
			wanted = append(wanted, op+" at "+strconv.Itoa(i+1))
		}
	}
	_, err = runWithTorch(t, nil, "host_copies.py", "--mistakes")
	g.Expect(err).To(MatchError(ccl.ErrMisuse))
	var named []string
	earlyUse := regexp.MustCompile(`(\w+) uses a CPU tensor that a copy with non_blocking=True .* host_copies.py:(\d+)`)
	for _, match := range earlyUse.FindAllStringSubmatch(err.Error(), -1) {
		named = append(named, match[1]+" at "+match[2])
	}
	g.Expect(named).To(ConsistOf(wanted))
}

func TestWhatTorchsCUDALacksIsRefusedByName(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	output, err := runWithTorch(t, nil, "refused.py")
	g.Expect(output).To(ContainSubstring("done\n"))
	g.Expect(err).To(MatchError(ccl.ErrUnsupported))
	g.Expect(err).To(MatchError(MatchRegexp(`aten::cudnn_grid_sampler.* at ` + lineOf(t, "testdata/torch/refused.py", "cudnn_grid_sampler("))))
}
