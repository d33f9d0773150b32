//go:build linux

package dropin

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// startMock starts "allcheck mock" as the leader of a process group, and returns it with its output.
func startMock(t *testing.T, args ...string) (cmd *exec.Cmd, input io.Writer, output *bufio.Reader) {
	g := NewWithT(t)
	prefix(t)
	cmd = testenv.Command(t.Context(), nil, allcheck(t), append([]string{"mock"}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := cmd.StdinPipe()
	g.Expect(err).NotTo(HaveOccurred())
	stdout, err := cmd.StdoutPipe()
	g.Expect(err).NotTo(HaveOccurred())
	cmd.Stderr = cmd.Stdout
	g.Expect(cmd.Start()).To(Succeed())
	return cmd, input, bufio.NewReader(stdout)
}

func TestNoProcessOutlivesAKilledMock(t *testing.T) {
	t.Parallel()
	const sleeper = `sh -c 'echo $$; exec sleep 600'`
	ways := []string{
		sleeper + " &",
		"setsid " + sleeper + " &",
		"(trap '' TERM HUP; " + sleeper + " &);",
		"(env -i setsid " + sleeper + " &);",
		`setsid sh -c 'echo $$; kill -STOP $$' &`,
	}
	for name, sign := range map[string]int{"alone": 1, "with its group": -1} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			cmd, _, output := startMock(t, "--", "sh", "-c", strings.Join(ways, " ")+" wait")
			var pids []int
			for range ways {
				line, _ := output.ReadString('\n')
				pid, err := strconv.Atoi(strings.TrimSpace(line))
				g.Expect(err).NotTo(HaveOccurred())
				pids = append(pids, pid)
			}
			stranger := exec.CommandContext(t.Context(), "sleep", "600")
			g.Expect(stranger.Start()).To(Succeed())

			g.Expect(syscall.Kill(sign*cmd.Process.Pid, syscall.SIGKILL)).To(Succeed())
			_ = cmd.Wait() // it was killed
			g.Eventually(func() bool { return slices.ContainsFunc(pids, proc.Alive) }, time.Minute).Should(BeFalse())
			g.Expect(proc.Alive(stranger.Process.Pid)).To(BeTrue())
		})
	}
}

// The libraries' own patience is cut to the timeout, so that the stop outlasts that too.
func TestAStoppedMockAccusesNobody(t *testing.T) {
	t.Parallel()
	const timeout = 2 * time.Second
	program := compile(t, "testdata/paused.c")
	for name, sign := range map[string]int{"alone": 1, "with the program": -1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			cmd, input, output := startMock(t, "--timeout", timeout.String(), "--", "env", wire.SilenceVariable+"=2", program, "processes")
			g.Expect(output.ReadString('\n')).To(Equal("rank 0 waits\n"))
			time.Sleep(timeout / 20)
			g.Expect(syscall.Kill(sign*cmd.Process.Pid, syscall.SIGSTOP)).To(Succeed())
			time.Sleep(timeout + timeout/4)
			g.Expect(syscall.Kill(sign*cmd.Process.Pid, syscall.SIGCONT)).To(Succeed())
			time.Sleep(timeout / 20)
			_, _ = io.WriteString(input, "\n") // the exit status tells if it has gone
			rest, _ := io.ReadAll(output)
			g.Expect(cmd.Wait()).To(Succeed(), "%s", rest)
		})
	}
}

func TestAHostThatRunsShortIsNotBlamedOnTheProgram(t *testing.T) {
	t.Parallel()
	program := compile(t, "testdata/greedy.c")
	for name, tc := range map[string]struct {
		// mock and program are the limits of each.
		mock, program, wants string
		want                 OmegaMatcher
	}{
		"no limit": {wants: "connections", want: ends(0)},
		"the hub's descriptors": {mock: "ulimit -n 32;", wants: "connections",
			want: ends(3, `hub cannot take another connection: too many open files: raise .*ulimit -n`)},
		"the program's descriptors": {wants: "descriptors", program: "ulimit -n 32;",
			want: ends(3, `program cannot connect to the mock's hub: too many open files: raise .*ulimit -n`)},
		"the hub's memory": {mock: "ulimit -d 1000000;", wants: "memory",
			want: ends(3, `hub cannot get \d+ bytes for a buffer: cannot allocate memory: .*ulimit -d`)},
		"the program's memory": {program: "ulimit -v 1000000;", wants: "memory",
			want: ends(3, `program cannot map one of the mock's buffers: cannot allocate memory: .*ulimit -v`)},
		"shared memory": {mock: "ulimit -f 1;", wants: "pinned",
			want: ends(3, `hub cannot share pinned memory: file too large: .*ulimit -f`)},
		"a program that copes": {program: "ulimit -v 1000000;", wants: "any memory", want: ends(0)},
		"a full GPU":           {wants: "too much", want: ends(9)},
	} {
		t.Run(name, func(t *testing.T) {
			if testenv.Race && name == "the hub's memory" {
				return // the race detector cannot start within the limit
			}
			result := testenv.Run(t, nil, "sh", "-c", tc.mock+`exec "$@"`, "sh",
				allcheck(t), "mock", "--", "sh", "-c", tc.program+`exec "$@"`, "sh", program, tc.wants)
			NewWithT(t).Expect(result).To(tc.want)
		})
	}
}

func TestDamagedLibrariesAreBuiltAgain(t *testing.T) {
	g := NewWithT(t)
	useCompiler(t, `echo whole >"$2"`)
	folder, err := Libraries(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	for name, damaged := range map[string]string{"libnccl.so.2": "who", hubClient.name: "wh0le\n", "include/nccl.h": "", checksumsFile: ""} {
		path := filepath.Join(folder, name)
		whole := read(t, path)
		g.Expect(os.WriteFile(path, []byte(damaged), 0o600)).To(Succeed())
		g.Expect(Libraries(t.Context())).To(Equal(folder))
		g.Expect(read(t, path)).To(Equal(whole), name)
	}

	t.Setenv("XDG_CACHE_HOME", filepath.Join(t.TempDir(), "a:b"))
	g.Expect(Libraries(t.Context())).Error().To(And(MatchError(ccl.ErrUnavailable), MatchError(ContainSubstring("set XDG_CACHE_HOME"))))
}

func TestACacheThatCannotBeUsedIsUnavailable(t *testing.T) {
	command := allcheck(t)
	unshare, _ := exec.LookPath("unshare")
	mount, _ := exec.LookPath("mount")
	if exec.Command(unshare, "-Urm", mount, "-t", "tmpfs", "none", t.TempDir()).Run() != nil {
		testenv.Missing(t, "needs user and mount namespaces")
	}
	useCompiler(t, `: >"$2"`)
	for options, want := range map[string]OmegaMatcher{
		"rw":       ends(0),
		"ro":       ends(3, `read-only file system.*set XDG_CACHE_HOME to a folder that you can write`),
		"size=64k": ends(3, `no space left on device: make room`),
		"noexec":   ends(3, `mounted noexec.*set XDG_CACHE_HOME to a folder from which programs may run`),
	} {
		const script = `"$0" -t tmpfs -o "$1" none "$XDG_CACHE_HOME" && exec "$2" mock --print-prefix`
		NewWithT(t).Expect(testenv.Run(t, nil, unshare, "-Urm", "/bin/sh", "-c", script, mount, options, command)).To(want, options)
	}
}
