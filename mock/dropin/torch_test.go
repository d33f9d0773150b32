//go:build linux

package dropin

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

const torchPrograms = "testdata/torch/"

var compilesTorchSupport sync.Once

// pythonWithTorch returns an interpreter whose torch has its native part compiled, so that no test's time goes on that.
func pythonWithTorch(t *testing.T) string {
	python := testenv.Python(t, "torch")
	compilesTorchSupport.Do(func() {
		env := []string{"LD_LIBRARY_PATH=" + prefix(t), "PYTHONPATH=" + prefix(t) + "/" + pythonFolder, torchVariable + "=1"}
		NewWithT(t).Expect(testenv.Run(t, env, python, "-c", "import torch")).To(ends(0))
	})
	return python
}

// slowly is for a program that imports torch several times, beside other tests.
var slowly = setup{patience: 4}

func TestTorchsCorrectProgramsPass(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"collectives.py", "parallelism.py", "mistakes.py", "direct_nccl.py"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			output, err := slowly.run(t, pythonWithTorch(t), "-B", torchPrograms+program)
			NewWithT(t).Expect(err).NotTo(HaveOccurred(), output)
			NewWithT(t).Expect(output).To(MatchRegexp(`(?m)^[1-9]\d* of \d+ ended well$`))
		})
	}
}

// torchMistakes has a pattern for what is said of each case of mistakes.py.
var torchMistakes = map[string]string{
	"other_call":           `group "default_pg": the call differs\n +rank 0 +all_reduce\(SUM, float32\[4\]\) .*\n +rank 1 +broadcast\(float32\[4\], src=0\)`,
	"other_shape":          `the shape differs\n +ranks 0-1 +all_reduce\(SUM, float32\[2, 3\]\) .*\n +rank 2 +all_reduce\(SUM, float32\[3, 2\]\)`,
	"empty_on_one_rank":    `the shape differs\n +rank 0 +all_reduce\(SUM, float32\[0\]\)`,
	"other_strides":        `the shape differs\n.*\n.* with strides \[60, 1, 15, 3\]`,
	"other_dtype":          `the dtype differs\n.*uint8\[4\].*\n.*bool\[4\]`,
	"other_op":             `the op differs\n.*SUM.*\n.*MAX`,
	"other_root":           `the root differs\n.*src=0.*\n.*src=1`,
	"other_shape_received": `the shape differs\n.*send\(float32\[2, 3\], dst=1\).*\n.*recv\(float32\[3, 2\], src=0\)`,
	"other_splits":         `the count differs\n.*all_to_all_single\(float32\[\d\], `,
	"other_object_call":    `the call differs\n.*all_gather_object's all_gather.*\n.*broadcast_object_list's broadcast`,
	"other_group":          `deadlock.*\n.*"(default_pg|second of ranks 0-1)"`,
	"other_order":          `deadlock.*\n.*"#1 of ranks 0-1".*\n.*"#2 of ranks 0-1"`,

	"only_one_calls_first":         `rank 0 +all_reduce.*\n +ranks 1-2 +destroyed the process group without making this call`,
	"only_members_create":          `the group differs\n +ranks 0-1 +new_group\(\[0, 1\]\).*\n +rank 2 +new_group\(\[0, 1, 2\]\)`,
	"only_members_create_the_last": `ranks 0-1 +new_group\(\[0, 1\]\).*\n +rank 2 +destroyed the process group`,
	"another_batch":                `rank 0 +all_reduce\(SUM, float32\[20\]\).*\n +rank 1 +barrier\(\)`,
	"backward_on_another_thread":   `rank 0 +all_reduce.*\n +rank 1 +destroyed the process group`,
	"both_send_first":              `deadlock(.*\n){3} +Hardware often gets by`,
	"deadlock_beside_a_thread":     `deadlock.*\n +rank 0 +recv.*\n +rank 1 +recv`,

	"result_read_early":                  `ranks 0-1: div reads the result of all_reduce.* before work.wait\(\)`,
	"result_read_after_a_poll":           `ranks 0-1: a copy to the CPU reads the result of all_reduce`,
	"input_written_early":                `ranks 0-1: zero_ writes the input of all_gather_into_tensor.* before work.wait\(\)`,
	"storage_freed_early":                `ranks 0-1: the storage's resize_ writes the result of all_reduce`,
	"waited_for_on_another_stream":       `ranks 0-1: sum reads the result of all_reduce.* before work.wait\(\) on its stream`,
	"side_stream_not_joined":             `ranks 0-1: sum reads the result of all_reduce.*wait_stream\(\) is missing`,
	"producer_not_waited_for":            `ranks 0-1: all_reduce.* a tensor that mul wrote on a side stream`,
	"event_recorded_before_the_producer": `ranks 0-1: all_reduce.* a tensor that mul_ wrote on the default stream`,
	"functional_result_unwrapped":        `ranks 0-1: sum reads the result of all_reduce`,
	"kernels_race":                       `mul_ writes a tensor that add_ wrote on the default stream`,
	"stream_not_recorded":                `a freed tensor that sum may still be using.*record_stream\(\)`,

	"all_to_all_in_place":  `overlap`,
	"batch_not_waited_for": `copy_ reads a tensor that mul wrote on a side stream`,
	"never_destroyed":      `ranks 0-1 exited, and never released:\n +1 x process group "default_pg"`,
	"one_gpu_for_all":      `raised DistBackendError: .*ranks 0-1 of group "default_pg" use one GPU`,
	"wrong_device":         `raised DistBackendError: .*wrong device: cuda:0, and not cuda:1`,
}

// markedLines returns, for each function of a Python file, the "NAME:LINE" of each line that ends with the comment "named".
func markedLines(t *testing.T, name string) map[string][]string {
	marked, function := map[string][]string{}, ""
	definition := regexp.MustCompile(`^def (\w+)`)
	for i, line := range strings.Split(read(t, torchPrograms+name), "\n") {
		if match := definition.FindStringSubmatch(line); match != nil {
			function = match[1]
		}
		if strings.HasSuffix(line, "# named") {
			marked[function] = append(marked[function], fmt.Sprintf("%s:%d", name, i+1))
		}
	}
	return marked
}

// The timeout is an hour, so none of them is named by waiting for that.
func TestTorchsMistakesAreNamedWithTheProgramsLines(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	output, err := slowly.run(t, pythonWithTorch(t), "-B", torchPrograms+"mistakes.py", "wrong")
	said := map[string]string{}
	for _, found := range findingsOf(t, err) {
		g.Expect(found).To(MatchError(ccl.ErrMisuse))
		g.Expect(said).NotTo(HaveKey(finding.Test(found)), "a second finding: %v", found)
		said[finding.Test(found)] = found.Error()
	}
	marked := markedLines(t, "mistakes.py")
	g.Expect(marked).To(HaveLen(len(torchMistakes)))
	for name, pattern := range torchMistakes {
		if strings.HasPrefix(pattern, "raised") {
			said[name] = regexp.MustCompile(`(?m)^` + name + `: rank .*(\n .*)*`).FindString(output)
		}
		g.Expect(said[name]).To(MatchRegexp(pattern), name)
		for _, line := range marked[name] {
			g.Expect(said[name]).To(MatchRegexp(line+`\b`), name)
		}
	}
}

func TestADirectCallOfNCCLOnATensorOfTorchsIsCheckedToo(t *testing.T) {
	t.Parallel()
	_, err := slowly.run(t, pythonWithTorch(t), "-B", torchPrograms+"direct_nccl.py", "wrong")
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("the count differs")))
}

func underTorchrun(python string, arguments ...string) []string {
	launcher := []string{"OMP_NUM_THREADS=1", python, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"}
	return append(launcher, arguments...)
}

func TestTheExampleOfTorchsDDPTrainsAndItsMistakeIsNamed(t *testing.T) {
	t.Parallel()
	const program = "../../examples/python/train.py"
	g, python := NewWithT(t), pythonWithTorch(t)
	output, err := slowly.run(t, "env", underTorchrun(python, program)...)
	g.Expect(err).NotTo(HaveOccurred(), output)
	g.Expect(output).To(ContainSubstring("loss 0.000 on cuda:0"))

	_, err = slowly.run(t, "env", underTorchrun(python, program, "--mistake")...)
	g.Expect(findingsOf(t, err)).To(HaveExactElements(MatchError(And(
		MatchRegexp(`rank 0 +all_reduce\(SUM, float32\[5\]\) +`+lineOf(t, program, "loss.backward")),
		MatchRegexp(`rank 1 +all_reduce\(AVG, float32\[\]\) +`+lineOf(t, program, "dist.all_reduce"))))))
}

const launchedProgram = torchPrograms + "launched.py"

func TestTorchsRanksMayBeSpawned(t *testing.T) {
	t.Parallel()
	output, err := slowly.run(t, pythonWithTorch(t), launchedProgram, "right", "spawn")
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), output)
	NewWithT(t).Expect(output).To(And(ContainSubstring("rank 0 has 8 to 8"), ContainSubstring("rank 1 has 8 to 8")))
}

func TestWhatBecomesOfAJobOfTorchs(t *testing.T) {
	t.Parallel()
	call := lineOf(t, launchedProgram, "# the call")
	isItsOwnFailure := And(HaveOccurred(), Not(MatchError(ccl.ErrMisuse)))
	cases := map[string]struct {
		mode     string
		settings ccl.Settings
		err      OmegaMatcher
		output   string
	}{
		"a CPU tensor is named":            {"cpu", nil, MatchError(MatchRegexp(`all_reduce on group "default_pg" is given a CPU tensor.*` + call)), ""},
		"a group is never destroyed":       {"leaks", nil, MatchError(ContainSubstring(`never released:`)), ""},
		"an exception is not a leak":       {"fails", nil, isItsOwnFailure, "ValueError: the program's own"},
		"a rank that computes is not late": {"slow", ccl.Settings{"timeout": "3s"}, Succeed(), "rank 1 has 8 to 8"},
		"a rank that sleeps is":            {"asleep", ccl.Settings{"timeout": "3s"}, MatchError(MatchRegexp(`waited for 3s: rank 1 never .*` + call)), ""},
		"a fault corrupts the result":      {"right", ccl.Settings{"mock.fault": "flaky:rank=1,every=1"}, Succeed(), `rank 1 has (8 to [^8]|[^8].* to |8.+ to |8 to 8.)`},
		"a rank that is cut off raises":    {"right", ccl.Settings{"mock.fault": "cut-off:rank=1", "timeout": "3s"}, isItsOwnFailure, "DistBackendError.*cut off"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			output, err := setup{settings: tc.settings, patience: slowly.patience}.run(t, pythonWithTorch(t), launchedProgram, tc.mode, "fork")
			NewWithT(t).Expect(err).To(tc.err, output)
			NewWithT(t).Expect(output).To(MatchRegexp(tc.output))
		})
	}
}

func TestTorchWorksAtTheExitAndAfterAScriptHasSetItsPaths(t *testing.T) {
	t.Parallel()
	const script = `
import atexit
@atexit.register
def last():
    x = torch.zeros(1, device="cuda")
    dist.all_gather([x], x + 7)
    print("got", x.item())
    dist.destroy_process_group()
import torch, torch.distributed as dist
dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)`
	output, err := slowly.run(t, "env", "LD_LIBRARY_PATH=/absent", "PYTHONPATH=/absent", pythonWithTorch(t), "-c", script)
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), output)
	NewWithT(t).Expect(output).To(ContainSubstring("got 7.0\n"))
}

func TestARaceOfTorchsKernelsIsOnlyAWarningOnALibrarysStream(t *testing.T) {
	t.Parallel()
	const script = `
import sys, torch
exec(compile("side = torch.cuda.Stream()", sys.argv[1], "exec"))
with torch.cuda.stream(side):
    x = torch.ones(1, device="cuda")
x.sum()`
	for maker, status := range map[string]int{"/lib/site-packages/trainer.py": 0, "/src/trainer.py": 1} {
		result := testenv.Run(t, nil, allcheck(t), "mock", "--", pythonWithTorch(t), "-c", script, maker)
		NewWithT(t).Expect(result).To(ends(status, `sum reads a tensor that fill_ wrote on a side stream`))
	}
}

func TestPlainTorchIsLeftAsItIs(t *testing.T) {
	t.Parallel()
	const script = "import sys, torch; print('allcheck_pytorch' in sys.modules)"
	output, _ := run(t, ccl.Settings{"plain-torch": "true"}, testenv.Python(t, "torch"), "-c", script)
	NewWithT(t).Expect(output).To(Equal("False\n"))
}
