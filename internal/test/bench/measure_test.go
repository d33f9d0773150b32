package bench_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

// run returns the output of a program that must succeed.
func run(b *testing.B, cmd *exec.Cmd) string {
	b.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

// cost is what a program took. Its CPU time includes that of the descendants which were waited for.
type cost struct{ wall, cpu time.Duration }

// measure runs a program that must succeed and print want.
func measure(b *testing.B, want string, cmd *exec.Cmd) cost {
	b.Helper()
	start := time.Now()
	output := run(b, cmd)
	wall := time.Since(start)
	if !strings.Contains(output, want) {
		b.Fatalf("%s: want %q in:\n%s", cmd, want, output)
	}
	return cost{wall: wall, cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
}

// wallSeconds is [measure] for the wall time alone.
func wallSeconds(b *testing.B, want string, cmd *exec.Cmd) float64 {
	b.Helper()
	return measure(b, want, cmd).wall.Seconds()
}

// scan runs a program that must succeed, and reads the figures that it prints after a word.
func scan(b *testing.B, cmd *exec.Cmd, word string, figures ...any) {
	b.Helper()
	output := run(b, cmd)
	_, text, _ := strings.Cut(output, word)
	if _, err := fmt.Sscan(text, figures...); err != nil {
		b.Fatalf("%s: reading the figures after %q: %v\n%s", cmd, word, err, output)
	}
}

// median takes the greater of two middle values.
func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// torchrun returns a command that runs a Python script on so many ranks of this host.
func torchrun(b *testing.B, python string, ranks int, script string) *exec.Cmd {
	env := []string{"GLOO_SOCKET_IFNAME=lo", "OMP_NUM_THREADS=1"}
	return testenv.Command(b.Context(), env, python, "-m", "torch.distributed.run",
		"--standalone", "--local-addr=127.0.0.1", fmt.Sprint("--nproc-per-node=", ranks), "--no-python", python, "-c", script)
}
