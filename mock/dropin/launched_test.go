//go:build linux

package dropin

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// launcher starts testdata/launched.c. The timeout is an hour, so no deadlock can be found by it.
type launcher struct {
	// command is followed by the number of ranks.
	command []string
	program string
}

func (l launcher) run(t *testing.T, ranks string, args ...string) (string, error) {
	command := slices.Concat(l.command, []string{ranks, l.program, filepath.Join(t.TempDir(), "ids")}, args)
	return run(t, nil, command[0], command[1:]...)
}

var deadlocks = map[string]string{
	"syncs":     `^deadlock: none of .*\n  rank 0 .* waits for rank 1, which is blocked in a sync.*\n  rank 1 .* waits for rank 0,`,
	"threads":   `^deadlock: none of .*\n  rank 0 .* waits for rank 1, which is blocked in a sync.*\n  rank 1 .* waits for rank 0,`,
	"transfers": `^deadlock: none of .*\n  rank 0  recv.*\n  rank 1  recv`,
	"connects":  `^deadlock: every thread of the program is blocked`,
}

func (l launcher) expectProved(t *testing.T, ranks string, scenarios ...string) {
	for _, scenario := range scenarios {
		_, err := l.run(t, ranks, scenario, "wrong")
		NewWithT(t).Expect(err).To(MatchError(ccl.ErrDeadlock), scenario)
		expectOneFinding(t, err, []string{deadlocks[scenario]})
	}
}

func (l launcher) expectTwinsPass(t *testing.T) {
	output, err := l.run(t, "2", "twins")
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), output)
	NewWithT(t).Expect(strings.Count(output, " is right")).To(Equal(2), output)
}

// This launcher polls, and is none that the mock knows. A third rank keeps making calls throughout.
func TestADeadlockIsProvedWhateverTheOtherProcessesDo(t *testing.T) {
	t.Parallel()
	const script = `size=$1; shift; for rank in $(seq 0 $((size-1))); do RANK=$rank WORLD_SIZE=$size "$@" & done | cat`
	polling := launcher{command: []string{"sh", "-c", script, "sh"}, program: compile(t, "testdata/launched.c")}
	polling.expectTwinsPass(t)
	polling.expectProved(t, "3", "syncs", "threads", "transfers")
}

func TestADeadlockIsProvedUnderMPI(t *testing.T) {
	t.Parallel()
	for library, command := range map[string]string{
		"libmpi.so.40":   "mpirun.openmpi --allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo --mca btl self,vader --mca odls_base_sigkill_timeout 0 -n",
		"libmpich.so.12": "mpiexec.hydra -localhost 127.0.0.1 -genv UCX_TLS sm,self -n",
	} {
		mpi := launcher{command: strings.Fields(command)}
		t.Run(mpi.command[0], func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath(mpi.command[0]); err != nil {
				testenv.Missing(t, "needs "+mpi.command[0]+": run .ci/install")
			}
			mpi.program = compile(t, "testdata/launched.c", "-DWITH_MPI", "-l:"+library)
			mpi.expectTwinsPass(t)
			mpi.expectProved(t, "2", "syncs", "threads", "connects")
		})
	}
}

// The launcher takes seconds to start, so this runs only the scenario in which the mock must know it.
func TestADeadlockIsProvedUnderTorchrun(t *testing.T) {
	t.Parallel()
	const arguments = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --no-python --nproc-per-node"
	torchrun := launcher{command: append([]string{pythonWithTorch(t)}, strings.Fields(arguments)...), program: compile(t, "testdata/launched.c")}
	torchrun.expectProved(t, "2", "connects")
}
