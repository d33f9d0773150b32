//go:build linux && cgo

package gputest

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

var (
	ends   = testenv.Ends
	script = filepath.Join(testenv.Root(), ".ci/gpu")
)

// narrow keeps the runs short, since the whole suite is run on the rig elsewhere. It also keeps NCCL to loopback.
var narrow = []string{
	"ALLCHECK_LABEL_FILTER=area:ops", "ALLCHECK_BENCH_CALLS=all-reduce", "ALLCHECK_BENCH_MAXBYTES=1K", "ALLCHECK_BURN_DURATION=500ms",
	"NCCL_SOCKET_IFNAME=lo", "NCCL_RAS_ENABLE=0", "NCCL_IB_DISABLE=1",
}

// bareMachine returns a folder for PATH with only what the script needs: no Go, compiler, Python or nvidia-smi.
func bareMachine(t *testing.T) string {
	g, folder := NewWithT(t), t.TempDir()
	for _, name := range []string{
		"bash", "cat", "cmp", "cut", "date", "df", "env", "find", "grep", "head", "ls", "mkdir", "realpath", "sed", "sha256sum",
		"sort", "tail", "tee", "timeout", "tr", "uname", "wc", "xargs",
	} {
		path, err := exec.LookPath(name)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(os.Symlink(path, filepath.Join(folder, name))).To(Succeed())
	}
	return folder
}

// onMockGPUs runs the script under the allcheck that is in bin. The flags are those of "allcheck mock".
func onMockGPUs(t *testing.T, bin string, flags []string, path string, args ...string) testenv.Result {
	t.Helper()
	command := slices.Concat([]string{"mock"}, flags, []string{"--", "env", "PATH=" + path, script, "--bin", bin, "--no-search"}, args)
	return testenv.Run(t, narrow, filepath.Join(bin, "allcheck"), command...)
}

// write makes an executable file, and the folders above it.
func write(t *testing.T, path, text string) string {
	g := NewWithT(t)
	g.Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
	g.Expect(os.WriteFile(path, []byte(text), 0o755)).To(Succeed())
	return path
}

func lacks(pattern string) OmegaMatcher { return HaveField("Output", Not(MatchRegexp(pattern))) }

// passed is the summary's line for a check that passed.
func passed(check string) string { return `(?m)^passed +\d+ s  ` + check + `$` }
