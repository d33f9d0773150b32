//go:build linux && cgo

package gputest

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// hangingMachine is one on which every program that the script starts hangs, and ignores SIGTERM. Each leaves its process id in pids.
type hangingMachine struct{ bin, path, pids string }

func newHangingMachine(t *testing.T) hangingMachine {
	m := hangingMachine{bin: t.TempDir(), path: bareMachine(t), pids: filepath.Join(t.TempDir(), "pids")}
	hang := "#!/bin/sh\ntrap '' TERM\necho $$ >>" + m.pids + "\nexec /bin/sleep 300\n"
	for _, name := range []string{"go", "python3", "nvidia-smi"} {
		write(t, filepath.Join(m.path, name), hang)
	}
	for _, name := range []string{"allcheck", "cuda.test"} {
		write(t, filepath.Join(m.bin, name), hang)
	}
	return m
}

// running lists those of the programs that have not ended.
func (m hangingMachine) running() (pids []int) {
	text, _ := os.ReadFile(m.pids) // no program may have started yet
	for word := range strings.FieldsSeq(string(text)) {
		pid, err := strconv.Atoi(word)
		if err == nil && proc.Alive(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func TestABuildThatHangsIsStopped(t *testing.T) {
	testenv.WaitsOutATimeout(t)
	t.Parallel()
	g, m := NewWithT(t), newHangingMachine(t)
	result := testenv.Run(t, []string{"PATH=" + m.path}, script, "--bin", m.bin, "--out", t.TempDir(), "--seconds", "8")
	g.Expect(result).To(ends(1, `TIMED OUT .* binaries`, `(?m)^FAILED in`))
	g.Eventually(m.running, "10s").Should(BeEmpty())
}

func TestTheTimeLimitHoldsWhenEverythingHangs(t *testing.T) {
	testenv.WaitsOutATimeout(t)
	t.Parallel()
	g, m := NewWithT(t), newHangingMachine(t)
	library := write(t, filepath.Join(t.TempDir(), "libnccl.so.2"), "a library")
	// Away from the sources, the script takes the binaries as they are.
	text, err := os.ReadFile(script)
	g.Expect(err).NotTo(HaveOccurred())
	alone := write(t, filepath.Join(t.TempDir(), ".ci", "gpu"), string(text))
	write(t, filepath.Join(m.bin, "sources"), "any fingerprint")

	began := time.Now()
	env := []string{"PATH=" + m.path, "LD_LIBRARY_PATH=" + filepath.Dir(library)}
	result := testenv.Run(t, env, alone, "--bin", m.bin, "--out", t.TempDir(), "--seconds", "22")
	// Each program hangs for 300 s. The margin is for a busy machine, and is less than the default leaves of 8 minutes.
	g.Expect(time.Since(began)).To(BeNumerically("<", 32*time.Second))
	g.Expect(result).To(ends(1, `TIMED OUT .* search`, `nccl-1 is `+library, `(TIMED OUT|NOT RUN) .* nccl-1/suite`, `(?m)^FAILED in`))
	g.Expect(result).To(ends(1, `TIMED OUT .* nccl-1/`), "a hang must leave time for later checks")
	g.Eventually(m.running, "10s").Should(BeEmpty())
}

func TestASignalEndsTheRunWithASummary(t *testing.T) {
	testenv.WaitsOutATimeout(t)
	t.Parallel()
	g, m, out := NewWithT(t), newHangingMachine(t), t.TempDir()
	cmd := testenv.Command(t.Context(), []string{"PATH=" + m.path}, script, "--bin", m.bin, "--out", out)
	g.Expect(cmd.Start()).To(Succeed())
	g.Eventually(m.running, "60s").ShouldNot(BeEmpty())
	g.Expect(cmd.Process.Signal(syscall.SIGTERM)).To(Succeed())
	g.Expect(cmd.Wait()).To(MatchError("exit status 1"))
	g.Expect(os.ReadFile(filepath.Join(out, "summary.txt"))).To(MatchRegexp(`STOPPED .* binaries\nNOT RUN .* search\n(?s:.*)FAILED in`))
	g.Eventually(m.running, "10s").Should(BeEmpty())
}

func TestBadUsageRunsNothing(t *testing.T) {
	g, used := NewWithT(t), t.TempDir()
	summary := write(t, filepath.Join(used, "summary.txt"), "an earlier run")
	g.Expect(testenv.Run(t, nil, script, "--out", used)).To(ends(2, `must be a new or empty folder`))
	g.Expect(os.ReadFile(summary)).To(BeEquivalentTo("an earlier run"))
	g.Expect(testenv.Run(t, nil, script, "--seconds", "8m")).To(ends(2, `--seconds needs a whole number`))
	g.Expect(testenv.Run(t, nil, script, "--out")).To(ends(2, `--out needs a value`))
	g.Expect(testenv.Run(t, nil, script, "--fast")).To(ends(2, `unknown option --fast\nusage:`))
}
