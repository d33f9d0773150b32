//go:build linux

package dropin

import (
	"debug/elf"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// toolkit returns the folder with the include and lib of a CUDA release.
func toolkit(t *testing.T, release string) string {
	found, _ := filepath.Glob(testenv.Component(t, map[string]string{"12": "cuda", "13": "cuda-13"}[release]) + "/targets/*")
	NewWithT(t).Expect(found).To(HaveLen(1))
	return found[0]
}

// compileReal builds a program against NVIDIA's headers and libraries, with no part of the mock.
func compileReal(t *testing.T, release, compiler, source string, flags ...string) string {
	if _, err := exec.LookPath(compiler); err != nil {
		testenv.Missing(t, "needs "+compiler)
	}
	cuda := toolkit(t, release)
	nccl := testenv.Component(t, "nccl-2.32")
	path := filepath.Join(t.TempDir(), "program")
	arguments := slices.Concat(flags, []string{
		"-o", path, source, "-pthread", "-isystem", cuda + "/include", "-isystem", nccl + "/include",
		"-L" + cuda + "/lib", "-lcudart", nccl + "/lib/libnccl.so.2",
		"-Wl,--allow-shlib-undefined", "-Wl,--enable-new-dtags,-rpath," + nccl + "/lib",
	})
	output, err := exec.Command(compiler, arguments...).CombinedOutput()
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), "%s", output)
	return path
}

func TestProgramsBuiltAgainstNVIDIAsLibrariesRunUnchanged(t *testing.T) {
	t.Parallel()
	const mismatch = "testdata/misuse/count.c"
	for _, release := range []string{"12", "13"} {
		for _, compiler := range []string{"cc", "c++"} {
			t.Run(compiler+" with CUDA "+release, func(t *testing.T) {
				g := NewWithT(t)
				expectNamed(t, compileReal(t, release, compiler, mismatch, "-g", "-O2"), "processes", wanted(t, mismatch))

				queries := compileReal(t, release, compiler, "testdata/runtime.c", "-g")
				g.Expect(run(t, nil, queries)).To(BeEmpty())
				_, err := run(t, nil, queries, "leak")
				g.Expect(err).To(MatchError(MatchRegexp(`buffer of 4096 bytes, created at runtime\.c:\d+`)), "not at an overload in CUDA's header")
				output, err := run(t, nil, queries, "launch")
				g.Expect(output).To(Equal("cudaErrorNotSupported\n"))
				g.Expect(err).To(And(MatchError(ccl.ErrUnsupported), MatchError(MatchRegexp(`not support cudaLaunchKernel, at runtime\.c:\d+: it runs no kernels`))))
			})
		}
	}
}

func TestAStaticRuntimeIsRefusedWithTheRemedy(t *testing.T) {
	t.Parallel()
	program := compileReal(t, "12", "cc", "testdata/runtime.c", "-Wl,--whole-archive", toolkit(t, "12")+"/lib/libcudart_static.a", "-Wl,--no-whole-archive")
	_, err := run(t, nil, program)
	NewWithT(t).Expect(err).To(And(MatchError(ccl.ErrUnsupported), MatchError(MatchRegexp(`^.*build with -cudart shared$`))))
}

func TestTheRuntimeMatchesCUDA13sHeadersToo(t *testing.T) {
	t.Parallel()
	checkSyntax(t, "c/cudart/*.c", append([]string{"-isystem", toolkit(t, "13") + "/include"}, testenv.VendorHeaders(t, "2.32")...)...)
}

func exported(t *testing.T, path string) (names []string) {
	file, err := elf.Open(path)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	defer file.Close()
	symbols, _ := file.DynamicSymbols()
	for _, s := range symbols {
		if s.Section != elf.SHN_UNDEF && elf.ST_TYPE(s.Info) == elf.STT_FUNC {
			names = append(names, s.Name)
		}
	}
	return names
}

// A program that lacks a symbol dies in the loader, with no word of the mock.
func TestEveryFunctionOfTheRealLibrariesIsThere(t *testing.T) {
	t.Parallel()
	isAPI := regexp.MustCompile(`^(p?nccl|cu|__cuda|nvml)`).MatchString
	libraries := []string{testenv.Component(t, "nccl-2.32/lib/libnccl.so.2")}
	for _, release := range []string{"12", "13"} {
		lib := toolkit(t, release) + "/lib/"
		libraries = append(libraries, lib+"libcudart.so."+release, lib+"stubs/libcuda.so", lib+"stubs/libnvidia-ml.so")
	}
	for _, path := range libraries {
		theirs := exported(t, path)
		ours := exported(t, filepath.Join(prefix(t), filepath.Base(path)))
		NewWithT(t).Expect(len(theirs)).To(BeNumerically(">", 80))
		missing := slices.DeleteFunc(theirs, func(name string) bool { return !isAPI(name) || slices.Contains(ours, name) })
		NewWithT(t).Expect(strings.Join(missing, " ")).To(BeEmpty(), path)
	}
}

func TestACallerWithNoDebugInfoIsNamedByItsSymbol(t *testing.T) {
	t.Parallel()
	const source = "testdata/misuse/order.c"
	expectNamed(t, compileReal(t, "13", "c++", source), "threads", []string{`rank 1 +broadcast.*  share \(program\+0x[0-9a-f]+\)`})
	expectNamed(t, compileReal(t, "13", "cc", source, "-s"), "threads", []string{`rank 1 +broadcast.*\)  program\+0x[0-9a-f]+`})
}

func TestUnderALauncher(t *testing.T) {
	t.Parallel()
	const (
		mismatch   = "testdata/misuse/count.c"
		hostMemory = "testdata/misuse/host.c"
		script     = "testdata/ranks.py"
	)
	check := func(t *testing.T, source string, command ...string) {
		g := NewWithT(t)
		output, err := run(t, nil, command[0], append(command[1:], filepath.Join(t.TempDir(), "id"))...)
		g.Expect(err).NotTo(HaveOccurred(), output)
		g.Expect(strings.Count(output, " is right")).To(Equal(3), output)
		_, err = run(t, nil, command[0], append(command[1:], filepath.Join(t.TempDir(), "id"), "wrong")...)
		expectOneFinding(t, err, wanted(t, source))
	}
	for _, launcher := range []string{"mpirun.openmpi --allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo", "mpiexec.hydra -localhost 127.0.0.1"} {
		command := append(strings.Fields(launcher), "-n", "3")
		t.Run(command[0], func(t *testing.T) {
			if _, err := exec.LookPath(command[0]); err != nil {
				testenv.Missing(t, "needs "+command[0]+": run .ci/install")
			}
			for _, source := range []string{mismatch, hostMemory} {
				check(t, source, append(command, compileReal(t, "12", "cc", source, "-g"), "launched")...)
			}
		})
	}
	t.Run("torchrun", func(t *testing.T) {
		python := testenv.Python(t, "torch")
		check(t, script, python, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", "3", script)
	})
}
