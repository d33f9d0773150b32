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

const (
	mpirun = "mpirun.openmpi --allow-run-as-root --oversubscribe "
	opsOn  = " allcheck run --label-filter area:ops --backends "
)

// remoteShell writes what stands in for ssh, and returns it with the hosts' addresses.
func remoteShell(t *testing.T, hosts []*host) (script, addresses string) {
	text := "#!/bin/sh\ncase $1 in\n"
	var all []string
	for _, h := range hosts {
		text += fmt.Sprintf("%s) holder=%s ;;\n", h.address, h.holder)
		all = append(all, h.address)
	}
	text += "esac\nshift\n" + `exec nsenter --target "$holder" --net --uts -- env -i PATH="$PATH" HOME="$HOME" sh -c "$*"` + "\n"
	script = filepath.Join(t.TempDir(), "shell")
	NewWithT(t).Expect(os.WriteFile(script, []byte(text), 0o755)).To(Succeed())
	return script, strings.Join(all, ",")
}

func TestUnderOpenMPI(t *testing.T) {
	t.Parallel()
	needs(t, "mpirun.openmpi")
	g := NewWithT(t)
	hosts := newHosts(t, 3)
	out := t.TempDir()
	shell, addresses := remoteShell(t, hosts)
	across := mpirun + "--mca plm_rsh_agent " + shell + " --mca plm_rsh_no_tree_spawn 1 -x ALLCHECK_TOKEN -x ALLCHECK_CONFIG --host " + addresses
	g.Expect(hosts[0].run(t, []string{token}, words(t, across+opsOn+"mock --report-dir "+out)...)).
		To(And(ends(0, `(?m)^\[9/9\] passed: `), HaveField("Output", Not(ContainSubstring("\x1b")))),
			"plain lines, though mpirun gives its tasks a terminal")
	g.Expect(reportIn(t, out)).To(passesOn(3, "node1", "node2", "node3"))

	// From a login node, which runs no task.
	fromLogin := strings.Replace(across, hosts[0].address+",", "", 1)
	g.Expect(hosts[0].run(t, []string{token}, words(t, fromLogin+opsOn+"mock --report-dir "+out)...)).To(ends(0))
	g.Expect(reportIn(t, out)).To(passesOn(2, "node2", "node3"))

	// mpirun kills the rest as soon as one copy fails.
	g.Expect(hosts[0].run(t, nil, words(t, mpirun+"-n 4"+opsOn+"mock --focus reduce.sum --mock-fault bitflip:rank=2 --report-dir "+out)...)).
		To(ends(1, `suspect: rank 2`))
	g.Expect(reportIn(t, out)).To(And(HaveField("Verdict", BeEquivalentTo("fail")), suspects(2, "node1")))
}

func TestUnderMPICH(t *testing.T) {
	t.Parallel()
	needs(t, "mpiexec.hydra")
	g := NewWithT(t)
	hosts := newHosts(t, 2)
	out := t.TempDir()
	shell, addresses := remoteShell(t, hosts)
	across := "mpiexec.hydra -iface eth0 -launcher rsh -launcher-exec " + shell + " -n 4 -hosts " + addresses
	g.Expect(hosts[0].run(t, []string{token}, words(t, across+opsOn+"mock --report-dir "+out)...)).To(ends(0))
	g.Expect(reportIn(t, out)).To(passesOn(4, "node1", "node2"))
	g.Expect(hosts[0].run(t, nil, words(t, "mpiexec.hydra -n 3"+opsOn+"mock")...)).To(ends(0, `passed: on mock with 3 ranks`))
}

func TestUnderTorchrun(t *testing.T) {
	t.Parallel()
	python := testenv.Python(t, "torch")
	g := NewWithT(t)
	hosts := newHosts(t, 2)
	out := t.TempDir()
	var agents []*process
	for node, h := range hosts {
		torchrun := fmt.Sprintf("%s -m torch.distributed.run --no-python --nnodes 2 --nproc-per-node 2 --node-rank %d --master-addr %s",
			python, node, hosts[0].address)
		agents = append(agents, h.start(t, []string{token}, words(t, torchrun+opsOn+"mock --report-dir "+out)...))
	}
	for _, agent := range agents {
		g.Expect(agent.wait()).To(ends(0))
	}
	g.Expect(reportIn(t, out)).To(passesOn(4, "node1", "node2"))
}

// The GPUs are the mock's, behind NCCL's ABI.
func TestEachGPUGetsOneRankHoweverTheTasksSeeThem(t *testing.T) {
	t.Parallel()
	needs(t, "mpirun.openmpi", "cc")
	h := newHosts(t, 1)[0]
	const divided = `WARNING: the tasks on node1 each see only their own GPUs.*invalid device ordinal.*--gpus-per-node`
	noWarning := HaveField("Output", Not(ContainSubstring("WARNING")))
	for name, tc := range map[string]struct {
		tasks int
		// visible is the shell's word for CUDA_VISIBLE_DEVICES, given the task's number in $n.
		visible string
		want    OmegaMatcher
	}{
		"one task for the host":    {tasks: 1, visible: "0,1,2,3", want: And(ends(0, `on nccl with 4 ranks`), noWarning)},
		"one for each, seeing all": {tasks: 4, visible: "0,1,2,3", want: And(ends(0, `on nccl with 4 ranks`), noWarning)},
		"one for each, bound":      {tasks: 4, visible: "$n", want: ends(0, `on nccl with 4 ranks`, divided)},
		"one for each pair":        {tasks: 2, visible: "$((2*n)),$((2*n+1))", want: ends(0, `on nccl with 4 ranks`, divided)},
		"too few tasks":            {tasks: 2, visible: "0,1,2,3", want: ends(0, `on nccl with 2 ranks`, `WARNING: some GPUs are not tested on node1`)},
		"lists that overlap": {
			tasks: 2, visible: "$n,$((n+1))",
			want: ends(3, `see different lists of GPUs: let every task see all of its host's GPUs \(`),
		},
		"too many":         {tasks: 3, visible: "0,1", want: ends(3, `3 tasks on node1 need a GPU each, and see 2`)},
		"a task with none": {tasks: 3, visible: "$((n==1 ? 9 : n))", want: ends(3, `nccl cannot run: on node1: `)},
	} {
		t.Run(name, func(t *testing.T) {
			script := `n=$OMPI_COMM_WORLD_RANK; CUDA_VISIBLE_DEVICES=` + tc.visible + ` exec "$0" run --focus reduce.sum`
			command := append(words(t, fmt.Sprint("allcheck mock --mock-devices 4 -- ", mpirun, "-n ", tc.tasks, " sh -c")), script, allcheck(t))
			NewWithT(t).Expect(h.run(t, nil, command...)).To(tc.want)
		})
	}
}
