//go:build linux

package clustertest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

const slurmConfig = `ClusterName=test
SlurmctldHost=node1(127.0.0.1)
SlurmctldPort=16817
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=DIR/munge.sock
StateSaveLocation=DIR
SlurmctldPidFile=DIR/controller.pid
SlurmdSpoolDir=DIR/spool-%n
SlurmdPidFile=DIR/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=10
GresTypes=gpu
TopologyPlugin=topology/tree
NodeName=n[1-4] NodeHostname=node1 NodeAddr=127.0.0.1 Port=[17001-17004] CPUs=4 RealMemory=1000 Gres=gpu:8
PartitionName=all Nodes=ALL Default=YES State=UP
`

const slurmTopology = `SwitchName=leaf1 Nodes=n[1-2]
SwitchName=leaf2 Nodes=n[3-4]
SwitchName=spine Switches=leaf[1-2]
`

// startSlurm runs four nodes on one host, and returns the variable by which commands find them. It adds the lines to slurm.conf.
func startSlurm(t *testing.T, h *host, lines ...string) string {
	g := NewWithT(t)
	dir, err := os.MkdirTemp("", "slurm") // a socket's path must be short
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	g.Expect(os.Chmod(dir, 0o755)).To(Succeed())
	in := strings.NewReplacer("DIR", dir).Replace
	g.Expect(os.WriteFile(in("DIR/slurm.conf"), []byte(in(slurmConfig+strings.Join(lines, "\n")+"\n")), 0o644)).To(Succeed())
	g.Expect(os.WriteFile(in("DIR/topology.conf"), []byte(slurmTopology), 0o644)).To(Succeed())
	// Slurm takes any device for a GPU, and tells each task its share through CUDA_VISIBLE_DEVICES.
	for gpu := range 8 {
		g.Expect(os.Symlink(os.DevNull, in(fmt.Sprint("DIR/gpu", gpu)))).To(Succeed())
	}
	g.Expect(os.WriteFile(in("DIR/gres.conf"), []byte(in("Name=gpu File=DIR/gpu[0-7]\n")), 0o644)).To(Succeed())
	env := []string{in("SLURM_CONF=DIR/slurm.conf")}

	h.do(in("mungekey -c -k DIR/munge.key"))
	h.start(t, nil, strings.Fields(in("munged -F --force --key-file=DIR/munge.key --socket=DIR/munge.sock "+
		"--pid-file=DIR/munge.pid --seed-file=DIR/munge.seed --origin=127.0.0.1"))...)
	g.Eventually(in, "60s").WithArguments("DIR/munge.sock").Should(BeAnExistingFile())
	h.start(t, env, "slurmctld", "-D")
	for node := 1; node <= 4; node++ {
		h.start(t, env, "slurmd", "-D", "-N", fmt.Sprint("n", node))
	}
	g.Eventually(func() string { return h.run(t, env, "sinfo", "-h", "-t", "idle", "-o", "%D").Output }, "60s", "200ms").Should(Equal("4\n"))
	return env[0]
}

func TestUnderSlurm(t *testing.T) {
	t.Parallel()
	needs(t, "munged", "slurmctld", "slurmd", "srun", "sbatch")
	h := newHosts(t, 1)[0]
	slurm := startSlurm(t, h)
	run := func(t *testing.T, command string, env ...string) testenv.Result {
		return h.run(t, append(env, slurm), words(t, command)...)
	}
	const ops = " allcheck run --backends mock --label-filter area:ops "
	all := func(status int) OmegaMatcher {
		return HaveField("Output", WithTransform(func(output string) int {
			return strings.Count(output, fmt.Sprint("Exited with exit code ", status))
		}, Equal(4)))
	}

	t.Run("the batch script passes on four nodes", func(t *testing.T) {
		g := NewWithT(t)
		out := t.TempDir()
		script := filepath.Join(testenv.Root(), "examples/cluster/allcheck.sbatch")
		path := "PATH=" + filepath.Dir(allcheck(t)) + ":" + os.Getenv("PATH")
		g.Expect(run(t, "sbatch --wait --chdir "+out+" "+script+" --backends mock --expect-gpus 0 --label-filter area:ops", path)).To(ends(0))
		g.Expect(reportIn(t, filepath.Join(out, "allcheck-1"))).To(passesOn(4, "n1", "n2", "n3", "n4"))
	})
	t.Run("several tasks on a node, dealt in turn, with PMI", func(t *testing.T) {
		g := NewWithT(t)
		out := t.TempDir()
		g.Expect(run(t, "srun -N3 -n6 -m cyclic --mpi=pmi2"+ops+"--report-dir "+out, token)).To(ends(0))
		g.Expect(reportIn(t, out)).To(passesOn(6, "n1", "n2", "n3"))
	})
	t.Run("switches come from its topology", func(t *testing.T) {
		g := NewWithT(t)
		out := t.TempDir()
		g.Expect(run(t, "srun -N4 allcheck bench --backends mock --groups switch --focus each.host --report-dir "+out, token)).To(ends(0))
		g.Expect(reportIn(t, out).Groups).To(HaveExactElements(isSwitch("leaf1", "n[1-2]"), isSwitch("leaf2", "n[3-4]")))
	})
	t.Run("one Node's labels do not serve several hosts", func(t *testing.T) {
		g := NewWithT(t)
		node := filepath.Join(t.TempDir(), "node.json")
		g.Expect(os.WriteFile(node, []byte(`{"kind": "Node", "metadata": {"name": "n1"}}`), 0o600)).To(Succeed())
		g.Expect(run(t, "srun -N2 allcheck bench --backends mock --groups switch --focus each.host --kubernetes-node "+node, token)).
			To(ends(3, `not checked: on n\d, kubernetes-node has the Node n1, as it does on n\d`))
	})
	t.Run("one node needs no token", func(t *testing.T) {
		NewWithT(t).Expect(run(t, "srun -N1 -n2"+ops)).To(ends(0, `passed: on mock with 2 ranks`))
	})
	t.Run("an allocation's own shell is no task", func(t *testing.T) {
		out := filepath.Join(t.TempDir(), "log")
		g := NewWithT(t)
		g.Expect(h.run(t, []string{slurm}, "sbatch", "-N4", "--wait", "-o", out, "--wrap", allcheck(t)+" run --focus reduce.sum")).To(ends(0))
		g.Expect(os.ReadFile(out)).To(ContainSubstring("on mock with 1 rank ops"))
	})
	t.Run("several nodes need one", func(t *testing.T) {
		NewWithT(t).Expect(run(t, "srun -N4"+ops)).To(And(ends(2, `export ALLCHECK_TOKEN=\$\(openssl rand`), all(2)))
	})
	t.Run("auto never falls back to the mock", func(t *testing.T) {
		NewWithT(t).Expect(run(t, "srun -N4 allcheck run", token, "CUDA_VISIBLE_DEVICES=")).To(And(ends(3, `nccl cannot run: on n\[1-4\]`), all(3)))
	})
	t.Run("an unwritable folder", func(t *testing.T) {
		NewWithT(t).Expect(run(t, "srun -N4"+ops+"--report-dir /proc/reports", token)).To(And(ends(2, `cannot write reports in /proc/reports`), all(2)))
	})
	t.Run("scancel leaves a report", func(t *testing.T) {
		g := NewWithT(t)
		out := t.TempDir()
		job := h.start(t, []string{slurm, token}, words(t, "srun -N4 -J long allcheck run --backends mock --level full --report-dir "+out)...)
		awaitAPass(t, out)
		g.Expect(run(t, "scancel --name long")).To(ends(0))
		g.Expect(job.wait()).To(And(ends(3, `cut short`), all(3)))
		g.Expect(reportIn(t, out)).To(And(HaveField("Verdict", BeEquivalentTo("partial")), HaveField("Suspects", BeEmpty())))
	})
	t.Run("a missing task is named", func(t *testing.T) {
		g := NewWithT(t)
		out := t.TempDir()
		script := `[ "$SLURM_PROCID" = 2 ] || exec "$0" run --backends mock --join-timeout 4s --report-dir "$1"`
		g.Expect(h.run(t, []string{slurm, token}, "srun", "-N4", "sh", "-c", script, allcheck(t), out)).
			To(ends(3, `only 3 arrived .* Missing: task 2, on n3`))
		g.Expect(reportIn(t, out)).To(And(HaveField("Verdict", BeEquivalentTo("error")), suspects(2, "n3")))
	})
	t.Run("the bad node is named, and srun takes the list", func(t *testing.T) {
		g := NewWithT(t)
		out := t.TempDir()
		g.Expect(run(t, "srun -N4"+ops+"--mock-fault bitflip:rank=2 --fail-fast --report-dir "+out, token)).
			To(And(ends(1, `(?m)srun --exclude=n3$`, `replay: srun -N 4 -n 4 \S*allcheck run `), all(1), HaveField("Output", Not(MatchRegexp("round 4|did not pass")))))
		g.Expect(reportIn(t, out)).To(suspects(2, "n3"))
		g.Expect(strings.Fields(run(t, "srun -N3 --exclude=n3 printenv SLURMD_NODENAME").Output)).To(ConsistOf("n1", "n2", "n4"))
	})
}
