//go:build linux

package clustertest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

// probe stands in for allcheck, and prints what Slurm has given its task.
const probe = `#!/bin/bash
memory=$(scontrol show job "$SLURM_JOB_ID" | grep -o 'TRES=cpu=[0-9]*,mem=[0-9A-Z]*')
echo "task gpus=$CUDA_VISIBLE_DEVICES memlock=$(ulimit -S -l) stack=$(ulimit -S -s) $memory"
`

// loginLimits are too low for RDMA, as a login node's often are.
const loginLimits = "ulimit -S -l 32 -s 8192; "

func TestSlurmGivesTheExamplesWhatNCCLNeeds(t *testing.T) {
	t.Parallel()
	needs(t, "munged", "slurmctld", "slurmd", "srun", "sbatch", "cc")
	h := newHosts(t, 1)[0]
	slurm := startSlurm(t, h)
	script := filepath.Join(testenv.Root(), "examples/cluster/allcheck.sbatch")
	// login runs a command in a new folder, with that program as allcheck, and adds the logs of its batch jobs to its output.
	login := func(t *testing.T, program, command string) testenv.Result {
		env := []string{slurm, token, "PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH")}
		const showLogs = `; status=$?; find . -name '*.log' -exec cat {} +; exit $status`
		return h.run(t, env, "env", "-C", t.TempDir(), "bash", "-c", loginLimits+command+showLogs)
	}

	probePath := filepath.Join(t.TempDir(), "allcheck")
	NewWithT(t).Expect(os.WriteFile(probePath, []byte(probe), 0o755)).To(Succeed())
	tasksOf := func(t *testing.T, command string) []string {
		result := login(t, probePath, command)
		NewWithT(t).Expect(result).To(ends(0))
		return regexp.MustCompile(`(?m)^task .*`).FindAllString(result.Output, -1)
	}
	slurmdLimit := strings.TrimSpace(h.run(t, nil, "bash", "-c", "ulimit -H -l").Output)
	fourWholeNodes := slices.Repeat([]string{"task gpus=0,1,2,3,4,5,6,7 memlock=" + slurmdLimit + " stack=8192 TRES=cpu=16,mem=4000M"}, 4)

	t.Run("a bare srun gives no GPU, little memory and the login node's limits", func(t *testing.T) {
		NewWithT(t).Expect(tasksOf(t, "srun -N1 allcheck run")).To(ConsistOf(MatchRegexp(`^task gpus= memlock=32 .*mem=\d\dM$`)))
	})
	t.Run("the batch script gives whole nodes", func(t *testing.T) {
		NewWithT(t).Expect(tasksOf(t, "ulimit -S -s 4096; sbatch --wait "+script)).To(Equal(fourWholeNodes))
	})
	t.Run("so does the command in the docs", func(t *testing.T) {
		g := NewWithT(t)
		page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs/cluster.md"))
		g.Expect(err).NotTo(HaveOccurred())
		command := regexp.MustCompile(`(?m)^srun -N 16 .*`).FindString(string(page))
		g.Expect(tasksOf(t, strings.Replace(command, "-N 16", "-N 4", 1))).To(Equal(fourWholeNodes))
	})

	// From here on the GPUs are the mock's, behind NCCL's ABI.
	const oneSpec = " --focus reduce.sum"
	t.Run("the batch script starts a rank for each GPU", func(t *testing.T) {
		result := login(t, allcheck(t), "allcheck mock -- sbatch --wait --nodes 1 "+script+oneSpec)
		NewWithT(t).Expect(result).To(And(ends(0, `passed: on nccl with 8 ranks`), HaveField("Output", Not(ContainSubstring("WARNING")))))
	})
	t.Run("and fails a node that lacks one", func(t *testing.T) {
		result := login(t, allcheck(t), "allcheck mock --mock-devices 7 -- sbatch --wait --nodes 1 "+script+oneSpec)
		NewWithT(t).Expect(result).To(ends(4, `expect.gpus is 8, and the backends under test find 7`))
	})
	t.Run("a GPU for each task is warned of", func(t *testing.T) {
		result := login(t, allcheck(t), "allcheck mock -- srun -N1 -n2 --gpus-per-task 1 allcheck run"+oneSpec)
		NewWithT(t).Expect(result).To(ends(0, `on nccl with 2 ranks`, `WARNING: the tasks on n\d each see only their own GPUs`))
	})
	t.Run("and the warning's advice ends it", func(t *testing.T) {
		result := login(t, allcheck(t), "allcheck mock -- srun -N1 -n2 --gpus-per-node 2 allcheck run"+oneSpec)
		NewWithT(t).Expect(result).To(And(ends(0, `on nccl with 2 ranks`), HaveField("Output", Not(ContainSubstring("WARNING")))))
	})
}
