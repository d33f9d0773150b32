//go:build linux

package clustertest

import (
	"fmt"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

// healthSite is Slurm with the health script installed. Each node has two mock GPUs, and a file of settings that a test may change.
type healthSite struct {
	t          *testing.T
	host       *host
	dir, slurm string
	script     string
}

// siteConf is what a site would put beside the script, but for the GPUs being the mock's. A node without settings is not checked.
const siteConf = `folder=DIR/$SLURMD_NODENAME
[[ -e DIR/$SLURMD_NODENAME.conf ]] || exit 0
ALLCHECK_EXPECT_GPUS=2
ALLCHECK_FOCUS='ECC|reduce sum'
ALLCHECK_METRICS_FILE=$folder/allcheck.prom
mock=(PROGRAM mock --mock-devices 2)
source DIR/$SLURMD_NODENAME.conf
allcheck=("${mock[@]}" -- PROGRAM)
`

const (
	healthy   = ""
	eccErrors = "mock+=(--mock-fault ecc:gpu=1)\n"
	eccReason = "allcheck: GPU 1: there have been 2 uncorrectable ECC errors since the driver was loaded, and a healthy GPU has none"
	// pauses holds the check back until the test lets it go on. Its sleep closes the script's lock, which it might outlive.
	pauses = `mock=(sh -c 'touch "$0/paused"; until rm "$0/go" 2>/dev/null; do sleep 0.1 9>&-; done; exec "$@"' "$folder" "${mock[@]}")` + "\n"
)

// newHealthSite adds the lines to slurm.conf, with the script's path in place of SCRIPT.
func newHealthSite(t *testing.T, lines string) *healthSite {
	needs(t, "munged", "slurmctld", "slurmd", "srun", "sbatch", "cc")
	g := NewWithT(t)
	s := &healthSite{t: t, dir: t.TempDir()}
	s.host = newHosts(t, 1)[0]
	s.script = filepath.Join(s.dir, "allcheck-health")
	source, err := os.ReadFile(filepath.Join(testenv.Root(), "examples/cluster/allcheck-health"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.WriteFile(s.script, source, 0o755)).To(Succeed())
	g.Expect(os.WriteFile(s.script+".conf", []byte("exit 0\n"), 0o644)).To(Succeed())
	s.slurm = startSlurm(t, s.host, strings.ReplaceAll(lines, "SCRIPT", s.script))
	conf := strings.NewReplacer("DIR", s.dir, "PROGRAM", allcheck(t)).Replace(siteConf)
	s.replace(s.script+".conf", fmt.Sprintf("%s\nHOME=%q\n%s", s.slurm, os.Getenv("HOME"), conf))
	return s
}

func (s *healthSite) replace(path, text string) {
	g := NewWithT(s.t)
	g.Expect(os.WriteFile(path+".new", []byte(text), 0o644)).To(Succeed())
	g.Expect(os.Rename(path+".new", path)).To(Succeed())
}

func (s *healthSite) configure(node, text string) {
	s.replace(filepath.Join(s.dir, node+".conf"), text)
}

func (s *healthSite) run(command ...string) testenv.Result {
	return s.host.run(s.t, []string{s.slurm}, command...)
}

// drainReason is "" for a node that is neither drained nor draining.
func (s *healthSite) drainReason(node string) string {
	return strings.TrimSpace(s.run("sinfo", "-h", "-n", node, "-t", "drain", "-o", "%E").Output)
}

func (s *healthSite) fileOf(node, name string) string {
	text, _ := os.ReadFile(filepath.Join(s.dir, node, name)) // a test may be waiting for it
	return string(text)
}

// startCheck runs the script as slurmd runs a health check, with the node's name as its whole environment.
func (s *healthSite) startCheck(node, settings string) *process {
	s.configure(node, settings)
	return s.host.start(s.t, nil, "env", "-i", "SLURMD_NODENAME="+node, s.script)
}

// checkAround runs a health check of a node with ECC errors, and has meanwhile happen after the script has found it idle.
func (s *healthSite) checkAround(node string, meanwhile func()) testenv.Result {
	check := s.startCheck(node, eccErrors+pauses)
	paused := filepath.Join(s.dir, node, "paused")
	NewWithT(s.t).Eventually(paused, "60s").Should(BeAnExistingFile())
	NewWithT(s.t).Expect(os.Remove(paused)).To(Succeed())
	meanwhile()
	return check.wait()
}

func (s *healthSite) letGoOn(node string) { s.replace(filepath.Join(s.dir, node, "go"), "") }

// standIn returns the setting that puts a script in the place of a program.
func standIn(t *testing.T, program, script string) string {
	dir := t.TempDir()
	NewWithT(t).Expect(os.WriteFile(filepath.Join(dir, program), []byte("#!/bin/sh\n"+script), 0o755)).To(Succeed())
	return "PATH=" + dir + ":$PATH\n"
}

func TestAPrologDrainsOnlyABadNode(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	s := newHealthSite(t, "Prolog=SCRIPT\nPrologFlags=Alloc\nBatchStartTimeout=120")
	s.configure("n1", healthy)
	s.configure("n2", eccErrors)
	s.configure("n3", "mock=(/no/such/program)")

	g.Expect(s.run("sbatch", "-w", "n2", "-o", os.DevNull, "--wrap", "touch "+filepath.Join(s.dir, "ran"))).To(ends(0))
	g.Expect(s.run("srun", "-w", "n1", "--gpus", "1", "true")).To(ends(0))
	g.Expect(s.fileOf("n1", "outcome")).To(ContainSubstring("pass: 2 specs passed, on a mock"))
	g.Expect(s.run("srun", "-w", "n3", "true")).To(ends(0))
	g.Expect(s.fileOf("n3", "outcome")).To(ContainSubstring("not checked: allcheck ended with status 127"))

	g.Eventually(func() string { return s.run("squeue", "-h", "-j", "1", "-o", "%T").Output }, "60s", "300ms").Should(Equal("PENDING\n"))
	g.Expect(s.drainReason("n2")).To(Equal(eccReason))
	g.Expect(filepath.Join(s.dir, "ran")).NotTo(BeAnExistingFile())
	g.Expect(s.fileOf("n2", "allcheck.prom")).To(ContainSubstring(`result="fail"} 1`))
	g.Expect(s.run("sinfo", "-h", "-t", "drain", "-o", "%N").Output).To(Equal("n2\n"))
}

func TestThePagesCommandDrainsTheHostsThatFailed(t *testing.T) {
	testenv.Nightly(t)
	t.Parallel()
	g, out := NewWithT(t), t.TempDir()
	s := newHealthSite(t, "")
	const job = "srun -N4 --ntasks-per-node 2 allcheck run --backends mock --focus reduce.sum --mock-fault bitflip:rank=4 --report-dir "
	g.Expect(s.host.run(t, []string{s.slurm, token}, words(t, job+out)...)).
		To(ends(1, `(?m)^host n3: fail: GPU \d: failed, and was singled out`, `(?m)^hosts n\[1-2,4\]: pass: `, `(?m)^to drain: n3$`))
	g.Expect(reportIn(t, out).Drain).To(Equal("n3"))

	page, err := os.ReadFile(filepath.Join(out, "report.html"))
	g.Expect(err).NotTo(HaveOccurred())
	command := html.UnescapeString(regexp.MustCompile(`scontrol update [^<]*`).FindString(string(page)))
	g.Expect(s.run("sh", "-c", command)).To(ends(0))
	g.Expect(s.run("sinfo", "-h", "-t", "drain", "-o", "%N").Output).To(Equal("n3\n"))
}

func TestSlurmsOwnHealthCheckDrainsABadNode(t *testing.T) {
	testenv.Nightly(t)
	t.Parallel()
	g := NewWithT(t)
	s := newHealthSite(t, "HealthCheckProgram=SCRIPT\nHealthCheckInterval=5\nHealthCheckNodeState=IDLE")
	s.configure("n1", healthy)
	s.configure("n2", eccErrors)
	g.Eventually(s.drainReason, "120s", "1s").WithArguments("n2").Should(Equal(eccReason))
	g.Eventually(s.fileOf, "120s").WithArguments("n1", "outcome").Should(ContainSubstring("pass: "))
	g.Expect(s.drainReason("n1")).To(BeEmpty())
}

func TestTheHealthCheckHoldsBack(t *testing.T) {
	testenv.Nightly(t)
	t.Parallel()
	g := NewWithT(t)
	s := newHealthSite(t, "")
	// For a while after a short job, sinfo may still call its node mixed.
	jobsOn := func(node string) string { return s.run("squeue", "-h", "-w", node, "-o", "%T").Output }
	isIdle := func(node string) {
		g.Eventually(jobsOn, "60s", "300ms").WithArguments(node).Should(BeEmpty())
		g.Expect(s.drainReason(node)).To(BeEmpty())
	}
	drain := func(node string) {
		g.Expect(s.run("scontrol", "update", "nodename="+node, "state=drain", "reason=new fans")).To(ends(0))
	}
	endJob := filepath.Join(s.dir, "end")
	startJob := func(node string) {
		g.Expect(s.run("sbatch", "-w", node, "-o", os.DevNull, "--wrap", "until rm "+endJob+"; do sleep 0.2; done")).To(ends(0))
		g.Eventually(jobsOn, "60s", "300ms").WithArguments(node).Should(Equal("RUNNING\n"))
	}

	g.Expect(s.startCheck("n1", "unset ALLCHECK_FOCUS; ALLCHECK_DEADLINE=4m").wait()).To(ends(0, `pass: \d\d specs passed`), "all of its specs")
	g.Expect(s.startCheck("n1", eccErrors+"ALLCHECK_LEVEL=wrong").wait()).To(ends(0, "not checked"), "bad settings")
	g.Expect(s.startCheck("n1", "mock+=(--mock-fault hang:rank=1); ALLCHECK_DEADLINE=6s").wait()).To(ends(0, "not checked: .*deadline"))
	g.Expect(s.startCheck("n1", eccErrors+standIn(t, "scontrol", "exec sleep 60")).wait()).To(ends(0, "Slurm did not answer"))
	g.Expect(s.startCheck("n1", eccErrors+standIn(t, "nvidia-smi", "echo 4711")).wait()).To(ends(0, "the node is busy"))
	// The child is as a process that is stuck in the driver: it outlives the kill, and keeps its files open.
	stuck := standIn(t, "nvidia-smi", `setsid sh -c 'while [ -e "$0" ]; do sleep 1; done' "$0" & exec sleep 60`)
	g.Expect(s.startCheck("n1", stuck).wait()).To(ends(0, "pass: "), "nvidia-smi is stuck")
	g.Expect(s.startCheck("n1", healthy).wait()).To(ends(0, "pass: "), "it has no hold of the lock")
	isIdle("n1")

	g.Expect(s.checkAround("n1", func() { startJob("n1") })).To(ends(0, "a job has started"))
	g.Expect(s.startCheck("n1", eccErrors).wait()).To(ends(0, "the node is busy"))
	s.replace(endJob, "")
	isIdle("n1")
	g.Expect(s.checkAround("n1", func() {
		g.Expect(s.run("salloc", "-w", "n1", "sleep", "1")).To(ends(0))
		isIdle("n1")
		s.letGoOn("n1")
	})).To(ends(0, "a job has shared the node"))
	isIdle("n1")

	drain("n2")
	g.Expect(s.startCheck("n2", eccErrors).wait()).To(Equal(testenv.Result{}))
	g.Expect(s.drainReason("n2")).To(Equal("new fans"))
	g.Expect(s.checkAround("n3", func() {
		g.Expect(s.startCheck("n3", eccErrors).wait()).To(ends(0, "an earlier check is still running"))
		drain("n3")
		s.letGoOn("n3")
	})).To(ends(1, "out of service already"))
	g.Expect(s.drainReason("n3")).To(Equal("new fans"))

	g.Expect(s.startCheck("n4", "mock+=(--mock-devices 1)").wait()).To(ends(1))
	g.Expect(s.drainReason("n4")).To(Equal("allcheck: expect.gpus is 2, and the backends under test find 1"))
	g.Expect(s.startCheck("n1", "mock+=(--mock-fault bitflip:rank=1)").wait()).To(ends(1))
	g.Expect(s.drainReason("n1")).To(MatchRegexp(`^allcheck: .*reduce sum.*elements wrong`))
}
