//go:build linux && cgo && !race

package rig

import (
	"bytes"
	"context"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/mock/dropin"
)

// releases returns those in TEST_RIG_RELEASES, or the two that every CI run installs.
func releases() []string {
	if given := strings.Fields(os.Getenv("TEST_RIG_RELEASES")); len(given) > 0 {
		return given
	}
	return []string{"2.22", "2.32"}
}

func dropInFolder(t *testing.T) string {
	folder, err := dropin.Libraries(t.Context())
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return folder
}

// compileProgram builds a program with the mock's headers and CUDA runtime.
func compileProgram(t *testing.T, source string, flags ...string) string {
	folder := dropInFolder(t)
	args := []string{"-DALLCHECK_OWN_HEADERS", "-I" + folder + "/include", source, "-L" + folder, "-lcudart"}
	return testenv.Compile(t, "program", append(args, flags...)...)
}

// linkToRig builds a program whose RPATH, which outranks the mock's LD_LIBRARY_PATH, leads to the rig.
func linkToRig(t *testing.T, source, release string) string {
	library := Library(t, release)
	return compileProgram(t, source, library, "-Wl,--disable-new-dtags,-rpath,"+filepath.Dir(library))
}

// runOnMock runs a command on so many mock GPUs, and returns its output and what [dropin.Run] does.
func runOnMock(t *testing.T, gpus int, env []string, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	var output bytes.Buffer
	cmd := testenv.Command(ctx, env, program, args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	err := dropin.Run(ctx, ccl.Settings{"mock.devices": fmt.Sprint(gpus), "timeout": "2m"}, cmd)
	NewWithT(t).Expect(ctx.Err()).NotTo(HaveOccurred(), "%s hung:\n%s", cmd, &output)
	return output.String(), err
}

// mustRun is runOnMock for a command that must succeed.
func mustRun(t *testing.T, gpus int, env []string, program string, args ...string) string {
	t.Helper()
	output, err := runOnMock(t, gpus, env, program, args...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), output)
	return output
}

// haveSums matches the output of testdata/sum.c on a release.
func haveSums(release string, ranks int) OmegaMatcher {
	var halves [2]int
	for rank := range ranks {
		halves[rank%2] += rank + 1
	}
	matchers := []OmegaMatcher{ContainSubstring("version %s", strings.Replace(release, ".", "", 1))}
	for rank := range ranks {
		matchers = append(matchers, ContainSubstring("rank %d: %d in all, %d in its half", rank, halves[0]+halves[1], halves[rank%2]))
	}
	return And(matchers...)
}

func TestALinkedProgramGetsRightSumsHoweverItMakesItsCommunicators(t *testing.T) {
	for _, release := range releases() {
		t.Run(release, func(t *testing.T) {
			program := linkToRig(t, "testdata/sum.c", release)
			for _, how := range []string{"init-rank", "non-blocking", "init-all"} {
				for _, gpus := range []int{1, 3} {
					NewWithT(t).Expect(mustRun(t, gpus, nil, program, how)).To(haveSums(release, gpus), how)
				}
			}
		})
	}
}

func TestTheRigIsFoundOnTheLoadersPath(t *testing.T) {
	folder := filepath.Dir(Library(t, "2.22"))
	program := compileProgram(t, "testdata/sum.c", "-lnccl")
	output := mustRun(t, 2, nil, "sh", "-c", `LD_LIBRARY_PATH=$0:$LD_LIBRARY_PATH exec "$1" init-rank`, folder, program)
	NewWithT(t).Expect(output).To(haveSums("2.22", 2))
}

func TestLongGroupsDoNotFillNCCLsWorkBuffer(t *testing.T) {
	for _, release := range releases() {
		output := mustRun(t, 2, []string{"NCCL_WORK_FIFO_BYTES=65536"}, linkToRig(t, "testdata/sum.c", release), "init-rank", "50")
		NewWithT(t).Expect(output).To(haveSums(release, 2))
	}
}

func TestNCCLsOwnLogShowsLoopbackAndNVLS(t *testing.T) {
	g, program := NewWithT(t), linkToRig(t, "testdata/sum.c", "2.32")
	logOf := func(env ...string) string {
		path := filepath.Join(t.TempDir(), "log")
		env = append(env, "NCCL_DEBUG=INFO", "NCCL_DEBUG_SUBSYS=INIT,ENV,NET,TUNING", "NCCL_DEBUG_FILE="+path)
		g.Expect(mustRun(t, 8, env, program, "init-all")).To(haveSums("2.32", 8))
		log, err := os.ReadFile(path)
		g.Expect(err).NotTo(HaveOccurred())
		return string(log)
	}
	g.Expect(logOf("NCCL_SOCKET_IFNAME=none-such")).To(And(ContainSubstring("Using [0]lo:127.0.0.1"), ContainSubstring("Algo NVLS")))
	g.Expect(logOf("RIG_NO_NVLS=1")).To(And(ContainSubstring("Algo RING"), Not(ContainSubstring("Algo NVLS"))))
}

func TestHostOnlyMovesNoData(t *testing.T) {
	output := mustRun(t, 2, []string{"RIG_HOST_ONLY=1", "NCCL_DEBUG=INFO", "NCCL_DEBUG_SUBSYS=COLL"}, linkToRig(t, "testdata/sum.c", "2.32"), "init-rank")
	NewWithT(t).Expect(output).To(And(ContainSubstring("AllReduce: opCount"), ContainSubstring("rank 1: 2 in all")))
}

func TestAFunctionWithNoFakeIsNamed(t *testing.T) {
	output, err := runOnMock(t, 1, nil, linkToRig(t, "testdata/no_fake.c", "2.22"))
	NewWithT(t).Expect(err).To(HaveOccurred())
	NewWithT(t).Expect(output).To(ContainSubstring("NCCL called cuCtxCreate, which has no fake"))
}

func TestTheRigExportsWhatTheReleaseDoes(t *testing.T) {
	g := NewWithT(t)
	exports := func(path string) []string {
		file, err := elf.Open(path)
		g.Expect(err).NotTo(HaveOccurred())
		defer file.Close()
		names, err := exportedFunctions(file)
		g.Expect(err).NotTo(HaveOccurred())
		return names
	}
	for _, release := range releases() {
		want := exports(testenv.Component(t, "nccl-"+release+"/lib/"+fileName))
		g.Expect(exports(Library(t, release))).To(And(ContainElement("ncclAllReduce"), Equal(want)))
	}
}

func TestARunOnTheRigNeverCountsAsHardware(t *testing.T) {
	g, library := NewWithT(t), Library(t, "2.32")
	allcheck := testenv.Build(t, "./cmd/allcheck", "build")
	run := []string{"run", "--backends", "nccl", "--nccl-library", library, "--ranks", "2", "--focus", "reduce.sum"}
	g.Expect(mustRun(t, 2, nil, allcheck, run...)).To(MatchRegexp(`[1-9]\d* passed, 0 failed; no real GPU was tested`))
}

func TestTheRigRefusesToLoadWithoutTheMock(t *testing.T) {
	library := Library(t, "2.22")
	program := testenv.Compile(t, "program", "-DALLCHECK_OWN_HEADERS", "-I"+dropInFolder(t)+"/include", "testdata/no_fake.c", library)
	result := testenv.Run(t, []string{"LD_LIBRARY_PATH=" + filepath.Dir(library)}, program)
	NewWithT(t).Expect(result).To(testenv.Ends(-1, `start the program with "allcheck mock -- PROGRAM"`))
}

func TestOnlyTestsImportTheRig(t *testing.T) {
	const rig = "github.com/allcheck/allcheck/internal/test/rig"
	cmd := exec.Command("go", "list", "-f", `{{range .Deps}}{{if eq . "`+rig+`"}}{{$.ImportPath}}{{end}}{{end}}`, "./...")
	cmd.Dir = testenv.Root()
	output, err := cmd.Output()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	NewWithT(t).Expect(strings.Fields(string(output))).To(ConsistOf(rig + "/build"))
}
