//go:build linux

package clustertest

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/internal/verdict"
)

// startCopy starts one host's part of a job, by hand.
func startCopy(t *testing.T, hosts []*host, index int, command string, env ...string) *process {
	env = append([]string{
		token, fmt.Sprint("JOB_COMPLETION_INDEX=", index), fmt.Sprint("ALLCHECK_JOB_SIZE=", len(hosts)),
		"ALLCHECK_COORDINATOR=" + hosts[0].address + ":29400", "ALLCHECK_JOIN_TIMEOUT=1m",
	}, env...)
	return hosts[index].start(t, env, words(t, command)...)
}

func startJob(t *testing.T, hosts []*host, args string) (copies []*process) {
	for index, h := range hosts {
		copies = append(copies, startCopy(t, hosts, index, "allcheck run "+args, "NCCL_HOSTID="+h.name))
	}
	return copies
}

// on returns the flags that choose a backend.
func on(t *testing.T, backend string) string {
	if backend == "gloo" {
		return "--backends gloo --python " + testenv.Python(t, "torch")
	}
	return "--backends " + backend
}

func TestBackendsPassAcrossHosts(t *testing.T) {
	t.Parallel()
	for backend, tc := range map[string]struct {
		ranks int
		hosts []string
	}{
		"mock": {ranks: 5, hosts: []string{"node1", "node2", "node3"}},
		"gloo": {ranks: 3, hosts: []string{"node1", "node2"}},
	} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			hosts := newHosts(t, len(tc.hosts))
			out := t.TempDir()
			args := fmt.Sprintf("%s --ranks %d --focus ops:|\\brings?\\b --report-dir %s", on(t, backend), tc.ranks, out)
			for _, c := range startJob(t, hosts, args) {
				g.Expect(c.wait()).To(ends(0))
			}
			g.Expect(reportIn(t, out)).To(And(passesOn(tc.ranks, tc.hosts...),
				HaveField("Inventory.Hosts", ContainElement(HaveField("Variables", HaveKeyWithValue("NCCL_HOSTID", "node2"))))))
		})
	}
}

// The GPUs are the mock's, behind NCCL's ABI.
func TestAHostWithNoGPUIsNamedAndNothingRunsOnTheMock(t *testing.T) {
	t.Parallel()
	needs(t, "cc")
	g := NewWithT(t)
	hosts := newHosts(t, 3)
	out := t.TempDir()
	var copies []*process
	for index, prefix := range []string{"allcheck mock --", "env CUDA_VISIBLE_DEVICES=", "allcheck mock --"} {
		copies = append(copies, startCopy(t, hosts, index, prefix+" allcheck run --report-dir "+out))
	}
	for _, c := range copies {
		g.Expect(c.wait()).To(ends(3, `nccl cannot run: on node2: `))
	}
	g.Expect(reportIn(t, out)).To(And(HaveField("Verdict", report.Error), HaveField("Specs", BeEmpty()), suspects(1, "node2")))
}

func TestACopyOfAnotherJobIsTurnedAwayAndTheRunGoesOn(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	hosts := newHosts(t, 2)
	run := "allcheck run --backends mock --focus reduce.sum"
	first := startCopy(t, hosts, 0, run)
	g.Expect(startCopy(t, hosts, 1, run, "ALLCHECK_TOKEN=another").wait()).To(ends(3, `turned node2 \(task 1\) away: its ALLCHECK_TOKEN differs`))
	g.Expect(startCopy(t, hosts, 1, run, "ALLCHECK_JOB_ID=another").wait()).To(ends(3, `it belongs to another job`))
	g.Expect(startCopy(t, hosts, 1, run).wait()).To(ends(0))
	g.Expect(first.wait()).To(ends(0, `passed: on mock with 2 ranks`))
}

const (
	timeout = 4 * time.Second
	// promised is how soon a loss must be named.
	promised = timeout + 5*time.Second
)

// startLongJob returns once a spec has passed, with many more to come.
func startLongJob(t *testing.T, hosts []*host, backend, out string) []*process {
	copies := startJob(t, hosts, fmt.Sprint(on(t, backend), " --level full --timeout ", timeout, " --report-dir ", out))
	awaitAPass(t, out)
	return copies
}

func awaitAPass(t *testing.T, out string) {
	NewWithT(t).Eventually(report.Read, "2m", "20ms").WithArguments(out).Should(HaveField("Specs", ContainElement(HaveField("Outcome", verdict.Passed))))
}

// Its cases run beside each other but beside no other test, since their timeout is short.
func TestALostHostIsNamedInTime(t *testing.T) {
	kill := func(_ *host, p *process) { _ = p.cmd.Process.Kill() }
	cut := func(h *host, _ *process) { h.do("ip link set eth0 down") }
	for name, tc := range map[string]struct {
		backend       string
		hosts, victim int
		lose          func(*host, *process)
		want          string
	}{
		"killed":           {backend: "mock", hosts: 3, victim: 2, lose: kill, want: `lost node3 \(task 2\): its connection ended`},
		"cut off":          {backend: "mock", hosts: 3, victim: 2, lose: cut, want: `lost node3 \(task 2\): it was silent`},
		"killed, on Gloo":  {backend: "gloo", hosts: 2, victim: 1, lose: kill, want: `lost node2 \(task 1\): its connection ended`},
		"cut off, on Gloo": {backend: "gloo", hosts: 2, victim: 1, lose: cut, want: `lost node2 \(task 1\): it was silent`},
		"the first cut off": {
			backend: "mock", hosts: 3, victim: 0, lose: cut,
			want: `node1 \(task 0\) is cut off: all 2 other hosts|lost the first host, node1 \(task 0\): it was silent`,
		},
		"the first killed": {
			backend: "mock", hosts: 3, victim: 0, lose: kill,
			want: `lost the first host, node1 \(task 0\): its connection ended`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			hosts := newHosts(t, tc.hosts)
			out := t.TempDir()
			copies := startLongJob(t, hosts, tc.backend, out)
			tc.lose(hosts[tc.victim], copies[tc.victim])
			lost := time.Now()
			for i, c := range copies {
				if i != tc.victim {
					g.Expect(c.wait()).To(ends(3, tc.want))
				}
			}
			g.Expect(time.Since(lost)).To(BeNumerically("<", promised))
			g.Expect(copies[tc.victim].wait().Status).To(BeElementOf(3, -1))
			for _, c := range copies {
				g.Eventually(c.family, "10s").Should(BeEmpty())
			}

			saved, err := report.Read(out)
			g.Expect(saved, err).To(And(HaveField("Verdict", report.Partial), HaveField("Specs", ContainElement(HaveField("Outcome", verdict.Passed)))))
			g.Expect(reportIn(t, out)).To(And(
				suspects(tc.victim, hosts[tc.victim].name), HaveField("Specs", Not(ContainElement(HaveField("Outcome", verdict.Failed))))))
			if name != "the first killed" { // no other host knows which specs were to come
				g.Expect(saved.Specs).To(ContainElement(HaveField("Outcome", verdict.NotRun)))
			}
		})
	}
}

// Both ends still reach the first host, so no heartbeat is missed.
func TestACutLinkIsNamedWithinThreeTimeouts(t *testing.T) {
	for _, when := range []string{"before the ranks start", "while they run"} {
		t.Run(when, func(t *testing.T) {
			g := NewWithT(t)
			hosts := newHosts(t, 3)
			out := t.TempDir()
			const timeout = 8 * time.Second
			cut := func() {
				hosts[1].do("ip neighbour replace " + hosts[2].address + " lladdr 02:00:00:00:00:01 dev eth0 nud permanent")
			}
			if when == "before the ranks start" {
				cut()
			}
			copies := startJob(t, hosts, fmt.Sprint(on(t, "gloo"), " --label-filter area:collectives --fail-fast --timeout ", timeout, " --report-dir ", out))
			if when == "while they run" {
				awaitAPass(t, out)
				cut()
			}
			g.Eventually(report.Read, "2m", "20ms").WithArguments(out).Should(HaveField("Suspects", Not(BeEmpty())))
			g.Expect(copies[0].wait()).To(ends(1, `node2 and node3 cannot connect to each other`))
			saved := reportIn(t, out)
			g.Expect(saved).To(And(suspects(1, "node2"), HaveField("Suspects", ConsistOf(HaveField("Peer.Host", "node3")))))
			failed := saved.Specs[slices.IndexFunc(saved.Specs, report.Spec.Failed)]
			t.Logf("the spec that met the cut took %.1f timeouts", failed.Seconds/timeout.Seconds())
			g.Expect(failed.Seconds).To(BeNumerically("<", 3*timeout.Seconds()))
		})
	}
}

func TestACopyThatIsToldToStopEndsTheJobAndIsNotAccused(t *testing.T) {
	g := NewWithT(t)
	hosts := newHosts(t, 3)
	out := t.TempDir()
	copies := startLongJob(t, hosts, "mock", out)
	g.Expect(copies[1].cmd.Process.Signal(syscall.SIGTERM)).To(Succeed())
	for _, c := range copies {
		g.Expect(c.wait()).To(ends(3, `cut short: node2 \(task 1\) was interrupted`))
	}
	g.Expect(reportIn(t, out)).To(And(HaveField("Verdict", report.Partial), HaveField("Suspects", BeEmpty())))
}
