//go:build linux

package wheel

import (
	"bufio"
	"io"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

const (
	countsGPUs = "test_plain.py::test_counts_gpus"
	// manual has pytest collect the tests that wait for a person.
	manual = "-opython_functions=manual_"
)

func TestInstallingIsAllTheSetUp(t *testing.T) {
	t.Parallel()
	needsMachineWithNoGPU(t)
	g := NewWithT(t)
	g.Expect(run(t, installed(t, "allcheck"), "version")).To(ends(0, `^allcheck version`))
	g.Expect(pytest(t, "test_plain.py")).To(ends(0, `allcheck: 8 mock GPUs`, `sees 8 GPUs`, `= 4 passed in .*\n$`))
	g.Expect(pytest(t, "--allcheck=off", countsGPUs, "test_off_the_mock.py")).To(ends(0, `= 4 skipped`, `there are 0`, `only allcheck's mock can catch`))
}

func TestOptionsOutrankIniKeysAndReachTheMock(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	g.Expect(run(t, installed(t, "python"), "-m", "pytest", "-oallcheck=off", "-oallcheck_gpus=3", "--allcheck", countsGPUs)).To(ends(0, `sees 3 GPUs`, `= 1 passed`))
	g.Expect(pytest(t, "-oallcheck_gpus=3", "--allcheck-gpus", "2", "--allcheck-fault=bitflip:rank=1", "test_ranks.py::test_sum")).
		To(ends(1, `rank 1 failed: `, `3 ranks need as many GPUs, and there are 2`))
	g.Expect(pytest(t, "--allcheck", "--allcheck-allow-leaks", "test_findings.py", "-k", "wrong_leak")).To(ends(0, `= 2 passed`, `buffer of 24 bytes`, `buffer of 48 bytes`))
}

func TestTheMocksReportsHaveWhatPytestHasShown(t *testing.T) {
	t.Parallel()
	g, dir := NewWithT(t), t.TempDir()
	const wrong = "test_findings.py::Case::test_wrong"
	g.Expect(pytest(t, "--allcheck", "--allcheck-report-dir", dir, wrong)).To(ends(1, `configfile: pytest.ini`))
	g.Expect(run(t, "cat", dir+"/report.json")).To(ends(0, `"verdict": "fail"`, `"test": "`+wrong+`"`))
}

func TestExitStatusesArePytests(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	g.Expect(pytest(t, "--allcheck", "--no-such-option")).To(ends(4, `unrecognized arguments`))
	g.Expect(pytest(t, "--allcheck", "test_plain.py", "-k", "nothing_of_this_name")).To(ends(5))
	g.Expect(pytest(t, "--allcheck-fault=nonsense")).To(ends(4, `nonsense`))
	g.Expect(pytest(t, "-oallcheck=yes")).To(ends(4, `want auto, on or off`))
}

func TestWhereTheMockCannotStartOnlyAskingForItFails(t *testing.T) {
	t.Parallel()
	needsMachineWithNoGPU(t)
	for why, command := range map[string][]string{
		`pytest.main\(\) cannot restart`: {installed(t, "python"), "-c", "import pytest, sys; sys.exit(pytest.main())"},
		`run their launcher under`:       {"LOCAL_WORLD_SIZE=2", installed(t, "pytest")},
		`no-such-compiler`:               {"CC=no-such-compiler", "XDG_CACHE_HOME=" + t.TempDir(), installed(t, "pytest")},
	} {
		g := NewWithT(t)
		g.Expect(run(t, append(command, countsGPUs)...)).To(ends(0, `allcheck: no GPU, and no mock one: .*`+why, `= 1 skipped`))
		g.Expect(run(t, append(command, "--allcheck", countsGPUs)...)).To(ends(4, `cannot run on mock GPUs: .*`+why))
	}
}

func TestAMachineWithAGPUUsesThat(t *testing.T) {
	t.Parallel()
	driver := testenv.Compile(t, "libcuda.so.1", "-shared", "-fPIC", "testdata/driver.c")
	result := run(t, "LD_LIBRARY_PATH="+filepath.Dir(driver), installed(t, "pytest"), "test_off_the_mock.py")
	g := NewWithT(t)
	g.Expect(result).To(ends(0, `= 1 passed, 2 skipped`, `2 ranks need as many GPUs, and there are 1`))
	g.Expect(result.Output).NotTo(ContainSubstring("mock GPUs"))
}

func TestUnderTheCommandThePlugInLoadsOnceWithOrWithoutTheWheel(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	withoutWheel := testenv.Component(t, "pytest/bin/pytest")
	onMock := func(command ...string) testenv.Result {
		return run(t, append([]string{allcheck(t), "mock", "--mock-devices", "2", "--"}, command...)...)
	}
	const wrong = "test_findings.py::Case::test_wrong"
	g.Expect(onMock(installed(t, "pytest"), countsGPUs, wrong)).To(ends(1, `sees 2 GPUs`, `= 1 failed, 1 passed in .*\n$`))
	g.Expect(onMock(withoutWheel, wrong)).To(ends(1, `= 1 passed`, `the mock found misuse\n`+wrong))
	g.Expect(onMock(withoutWheel, "test_off_the_mock.py", wrong)).To(ends(1, `= 1 failed, 3 passed`))
	g.Expect(onMock("sh", "-c", `"$@"; true`, "sh", installed(t, "pytest"), wrong)).To(ends(1, `the mock found misuse\n`+wrong))
}

func TestTheTerminalIsPytests(t *testing.T) {
	t.Parallel()
	driver, err := filepath.Abs("testdata/terminal.py")
	g := NewWithT(t)
	g.Expect(err).NotTo(HaveOccurred())
	const ctrlC = "\x03"
	result := run(t, installed(t, "python"), driver,
		"(Pdb) ", ctrlC, "(Pdb) ", "p answer + 1\n", "(Pdb) ", "c\n",
		"--", installed(t, "pytest"), "--allcheck", "--pdb", "-s", manual, "test_plain.py::manual_stops_in_pdb")
	g.Expect(result).To(ends(1, `\n43\r`, `1 failed`))

	result = run(t, installed(t, "python"), driver, "asleep", ctrlC, "--", installed(t, "pytest"), "--allcheck", "-s", manual, "test_plain.py::manual_sleeps")
	g.Expect(result).To(ends(2, `has cleaned up`, `KeyboardInterrupt`))
}

func TestAnInterruptWithNoTerminalReachesPytestOnce(t *testing.T) {
	t.Parallel()
	for target, sign := range map[string]int{"the process": 1, "its group": -1} {
		g := NewWithT(t)
		cmd := testenv.Command(t.Context(), nil, "env", inSuite(t, installed(t, "pytest"), "--allcheck", "-s", manual, "test_plain.py::manual_sleeps")...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		pipe, err := cmd.StdoutPipe()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(cmd.Start()).To(Succeed())
		output := bufio.NewReader(pipe)
		for line := ""; !strings.HasSuffix(line, "asleep\n"); {
			line, err = output.ReadString('\n')
			g.Expect(err).NotTo(HaveOccurred())
		}
		g.Expect(syscall.Kill(sign*cmd.Process.Pid, syscall.SIGINT)).To(Succeed())
		g.Expect(io.ReadAll(output)).To(ContainSubstring("has cleaned up"), target)
		g.Expect(cmd.Wait()).To(MatchError("exit status 2"), target)
	}
}
