package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

func TestEveryWayOutReplacesAPassInTheMetrics(t *testing.T) {
	t.Parallel()
	const oneSpec = "run --backends mock --ranks 2 --focus reduce.sum "
	run := func(path, command string, env ...string) testenv.Result {
		return testenv.Run(t, env, binary(t), append(strings.Fields(command), "--metrics-file", path)...)
	}
	g, dir := NewWithT(t), t.TempDir()
	path := filepath.Join(dir, "allcheck.prom")
	g.Expect(run(path, oneSpec)).To(ends(0, `(?m)^host \S+: pass: 1 spec passed, on a mock: no real GPU was tested$`))
	pass := fileText(t, path)
	g.Expect(pass).To(And(ContainSubstring(`allcheck_verdict{verdict="pass"} 1`), ContainSubstring(`result="pass"} 1`), ContainSubstring("allcheck_hardware 0")))

	config := filepath.Join(dir, "ginkgo.yml")
	g.Expect(os.WriteFile(config, []byte("ranks: [\n"), 0o600)).To(Succeed())
	secondTask := []string{"SLURM_PROCID=1", "SLURM_NTASKS=2", "SLURM_STEP_NUM_TASKS=2", "SLURM_STEP_ID=0", "SLURM_JOB_ID=1"}
	for _, c := range []struct {
		command string
		env     []string
		status  int
		want    string
	}{
		{oneSpec + "--mock-fault bitflip:rank=1", nil, 1, `result="fail"} 1`},
		{oneSpec + "--expect-bandwidth all-reduce=1", nil, 3, `result="not checked"} 1`},
		{oneSpec + "--report-dir " + config, nil, 2, `verdict="error"} 1`},
		{"run --no-such-flag", nil, 2, `verdict="error"} 1`},
		{"run --config " + config, nil, 2, `verdict="error"} 1`},
		{"run --config " + config, secondTask, 2, `verdict="error"} 1`},
	} {
		g.Expect(os.WriteFile(path, []byte(pass), 0o600)).To(Succeed())
		g.Expect(run(path, c.command, c.env...)).To(ends(c.status), c.command)
		g.Expect(fileText(t, path)).To(And(ContainSubstring(c.want), Not(ContainSubstring(`"pass"} 1`))), c.command)
	}

	g.Expect(run(config, oneSpec)).To(ends(2, `--metrics-file: its name must end in \.prom`))
	g.Expect(fileText(t, config)).To(Equal("ranks: [\n"))
}
