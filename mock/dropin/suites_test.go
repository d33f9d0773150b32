//go:build linux

package dropin

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

const suitesFolder = "testdata/suites/"

func titlesOf(t *testing.T, err error) []string {
	t.Helper()
	var titles []string
	for _, found := range findingsOf(t, err) {
		titles = append(titles, finding.Title(found))
	}
	return titles
}

// buildSuite runs a compiler whose last arguments lead it to the libraries, and returns the program.
func buildSuite(t *testing.T, compiler string, args ...string) string {
	program := filepath.Join(t.TempDir(), "suite")
	NewWithT(t).Expect(testenv.Run(t, nil, compiler, append(args, "-o", program, "-L"+prefix(t))...)).To(ends(0))
	return program
}

func TestGoogleTestsAreNamedAndDoNotSpoilEachOther(t *testing.T) {
	t.Parallel()
	testenv.SystemCMake(t) // it skips the test if there is no GoogleTest
	g := NewWithT(t)
	program := buildSuite(t, "c++", "-g", "-Wall", "-Wextra", "-Werror", "-DALLCHECK_OWN_HEADERS", "-I"+prefix(t)+"/include",
		suitesFolder+"suite.cpp", "-lgtest_main", "-lgtest", "-lnccl", "-lcudart", "-pthread")
	g.Expect(run(t, nil, program, "--gtest_filter=*.Good*")).To(ContainSubstring("[  PASSED  ] 7 tests"))

	output, err := run(t, nil, program)
	g.Expect(output).NotTo(ContainSubstring("FAILED"))
	g.Expect(titlesOf(t, err)).To(HaveExactElements(
		"Pair.Mismatch: counts differ in all-reduce at "+lineOf(t, suitesFolder+"suite.cpp", "ncclAllReduce("),
		HavePrefix("Pair.SameMismatch: counts differ"),
		MatchRegexp(`^Pair.NeverHappens: expected misuse did not happen at suite.cpp:\d+$`),
		HavePrefix("DestroysTwice.InTearDown: use after release"),
		MatchRegexp(`^Alone.OpenGroup: .*open`),
		HavePrefix("Pair.Leak: leak of the stream"),
	))
}

func TestPlainProgramsUnderCTestAreNamedAndDoNotSpoilEachOther(t *testing.T) {
	t.Parallel()
	g, ctest, program := NewWithT(t), testenv.SystemCMake(t).CTest(), compile(t, suitesFolder+"plain.c")
	folderOf := func(commands ...string) string {
		folder, list := t.TempDir(), ""
		for i, command := range commands {
			list += fmt.Sprintf("add_test(test%d %s)\n", i, command)
		}
		g.Expect(os.WriteFile(filepath.Join(folder, "CTestTestfile.cmake"), []byte(list), 0o600)).To(Succeed())
		return folder
	}
	output, err := run(t, ccl.Settings{"timeout": "20ms"}, ctest, "--test-dir", folderOf(program+" frees_twice", program+" leaks", program+" is_slow"))
	g.Expect(output).To(ContainSubstring("0 tests failed out of 3"))
	g.Expect(titlesOf(t, err)).To(HaveExactElements(HavePrefix("program frees_twice: use after release"), HavePrefix("program leaks: leak")))

	outside := testenv.Run(t, nil, ctest, "--output-on-failure", "--test-dir", folderOf(allcheck(t)+" mock -- "+program+" leaks"))
	g.Expect(outside.Output).To(ContainSubstring("found misuse\na process with no rank yet exited"), "a ctest that starts the mock names no test")
}

func TestPythonsTestsAreNamedAndDoNotSpoilEachOther(t *testing.T) {
	t.Parallel()
	const file = suitesFolder + "test_suite.py"
	for name, tc := range map[string]struct {
		// selection is followed by the name of a class, and separator comes between that and a test's.
		runner               []string
		selection, separator string
	}{
		"pytest":   {[]string{"pytest", "-q", "-p", "no:cacheprovider", "--rootdir", "."}, "test_suite.py::", "::"},
		"unittest": {[]string{"unittest"}, "test_suite.", "."},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, python := NewWithT(t), testenv.NVIDIAPython(t)
			runClass := func(settings ccl.Settings, class string) (string, error) {
				args := slices.Concat([]string{"-C", suitesFolder, "PYTHONDONTWRITEBYTECODE=1", python, "-m"}, tc.runner, []string{tc.selection + class})
				return run(t, settings, "env", args...)
			}
			g.Expect(runClass(nil, "Good")).To(MatchRegexp(`3 passed|Ran 3 tests.*\n\nOK`))

			output, err := runClass(nil, "Wrong")
			g.Expect(output).To(MatchRegexp(`3 passed|Ran 3 tests.*\n\nOK`))
			wrong := tc.selection + "Wrong" + tc.separator
			g.Expect(titlesOf(t, err)).To(HaveExactElements(
				HavePrefix(wrong+"test_1_children: counts differ in all-reduce at ranks.py:"),
				HavePrefix(wrong+"test_2_another_than_expected: counts differ"),
				wrong+"test_2_another_than_expected: expected misuse did not happen at "+lineOf(t, file, "roots differ"),
				wrong+"test_3_leak: leak of the buffer of 48 bytes created at "+lineOf(t, file, "(48)"),
			))

			output, err = runClass(ccl.Settings{"timeout": "20ms"}, "Slow")
			g.Expect(output).To(MatchRegexp(`2 passed|Ran 2 tests.*\n\nOK`))
			g.Expect(titlesOf(t, err)).To(HaveExactElements(ContainSubstring("test_1_mistake: use after release")))
		})
	}
}

func TestPythonKeepsItsOwnSiteCustomizationAndSkipsAnExpectationWithoutTheMock(t *testing.T) {
	t.Parallel()
	g, python, own := NewWithT(t), testenv.NVIDIAPython(t), t.TempDir()
	g.Expect(os.WriteFile(filepath.Join(own, "sitecustomize.py"), []byte("mark = 'its own'\n"), 0o600)).To(Succeed())
	result := testenv.Run(t, []string{"PYTHONPATH=" + own}, allcheck(t), "mock", "--", python, "-c", "import sitecustomize; print(sitecustomize.mark)")
	g.Expect(result).To(ends(3, `^its own\n`))
	for _, path := range []string{own, own + ":$PYTHONPATH"} {
		script := `PYTHONPATH=` + path + ` "$0" -c "import allcheck, sitecustomize, sys; print(sitecustomize.mark, 'TorchFinder' in str(sys.meta_path))"`
		g.Expect(testenv.Run(t, nil, allcheck(t), "mock", "--", "bash", "-c", script, python)).To(ends(3, `^its own True\n`))
	}

	const expects = "import allcheck\nwith allcheck.expect_misuse(): print('ran')"
	g.Expect(testenv.Run(t, []string{"PYTHONPATH=../python"}, python, "-B", "-c", expects)).To(ends(1, `SkipTest`))
}

func TestCargosTestsAreNamed(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("rustc"); err != nil || !testenv.Thorough() {
		t.Skip("it takes a thorough run, and rustc")
	}
	_, err := run(t, nil, buildSuite(t, "rustc", "--test", "-g", suitesFolder+"suite.rs"))
	NewWithT(t).Expect(titlesOf(t, err)).To(ConsistOf(
		HavePrefix("leaks: leak of the buffer of 32 bytes"), HavePrefix("leaks_on_a_help...: leak of the buffer of 48 bytes")))
}

func TestTheHeaderNeedsNoLibraryAndItsDeclarationsReachTheReports(t *testing.T) {
	t.Parallel()
	g, dir := NewWithT(t), t.TempDir()
	suite := buildSuite(t, "cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-no-pie", "-Ic/include", suitesFolder+"declares.c")
	g.Expect(testenv.Run(t, nil, suite, "false")).To(ends(0, `^skipped\n$`))

	result, written := reported(t, dir, "--", suite, compile(t, "testdata/misuse/count.c")+" processes wrong")
	g.Expect(result).To(ends(0, `(?m)^happened$`, `1 misuse happened as its test had expected`))
	g.Expect(written.Program.Expected).To(ConsistOf(And(HaveField("Kind", "mismatch"), HaveField("Test", "by hand"))))

	result, written = reported(t, dir, "--", suite, compile(t, "testdata/misuse/op.c")+" threads wrong")
	g.Expect(result).To(ends(1, `(?m)^did not happen$`, `by hand: ranks disagree`, `by hand: the misuse "counts differ" was expected at declares.c:8`))
	g.Expect(written.Misuse).To(HaveEach(HaveField("Test", "by hand")))
	g.Expect(read(t, dir+"/junit.xml")).To(ContainSubstring(`name="by hand: ops differ in all-reduce at op.c:`))
}

func TestATestThatStartsTheMockIsNoneOfTheProgramsOwn(t *testing.T) {
	t.Parallel()
	command := []string{"mock", "--", testenv.NVIDIAPython(t), "-c", `import ctypes; ctypes.CDLL("libnccl.so.2").ncclGetVersion(None)`}
	outer := []string{"PYTEST_CURRENT_TEST=test_outer.py::test_outer (call)", "ALLCHECK_CURRENT_TEST=outer"}
	NewWithT(t).Expect(testenv.Run(t, outer, allcheck(t), command...)).To(ends(1, `found misuse\na process with no rank yet`))

	inner := slices.Insert(command, 2, "env", "ALLCHECK_CURRENT_TEST=inner")
	NewWithT(t).Expect(testenv.Run(t, nil, allcheck(t), inner...)).To(ends(0, `do not fail the run\ninner: .*the real library refuses this too`))
}

func TestARunOfNothingButQueriesIsNoPass(t *testing.T) {
	t.Parallel()
	g, program := NewWithT(t), compile(t, suitesFolder+"queries.c")
	result, written := reported(t, t.TempDir(), "--", program)
	g.Expect(result).To(ends(3, `only asked about versions and devices`, `it called cudaDeviceSynchronize, cudaGetDeviceCount, cudaRuntimeGetVersion, cudaSetDevice, ncclGetVersion\n`))
	g.Expect(written.Verdict).To(Equal(report.Error))

	for args, status := range map[string]int{"--allow-queries-only PROGRAM": 0, "PROGRAM more": 0, "ALLCHECK doctor": 0} {
		words := strings.Fields(strings.NewReplacer("PROGRAM", program, "ALLCHECK", allcheck(t)).Replace("mock " + args))
		g.Expect(testenv.Run(t, nil, allcheck(t), words...)).To(ends(status), args)
	}
	g.Expect(testenv.Run(t, nil, allcheck(t), "mock", "sh", "-c", `"$0"; exit 7`, program)).To(ends(7))
}
