//go:build linux

package clustertest

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/testenv"
	"github.com/allcheck/allcheck/internal/verdict"
)

// startJob starts a copy on each host, by hand.
func startJob(t *testing.T, hosts []*host, args string) (copies []*process) {
	for index, h := range hosts {
		env := []string{token, fmt.Sprint("JOB_COMPLETION_INDEX=", index), fmt.Sprint("ALLCHECK_JOB_SIZE=", len(hosts)), "ALLCHECK_COORDINATOR=" + hosts[0].address}
		copies = append(copies, h.start(t, env, words(t, "allcheck run --join-timeout 1m "+args)...))
	}
	return copies
}

func TestBackendsPassAcrossHosts(t *testing.T) {
	for backend, ranks := range map[string]int{"mock": 5, "gloo": 3} {
		t.Run(backend, func(t *testing.T) {
			g, hosts, out := NewWithT(t), newHosts(t, 3), t.TempDir()
			args := fmt.Sprintf("--backends %s --ranks %d --label-filter area:ops||area:groups --report-dir %s", backend, ranks, out)
			if backend == "gloo" {
				args += " --python " + testenv.Python(t, "torch")
			}
			for _, c := range startJob(t, hosts, args) {
				g.Expect(c.wait()).To(ends(0))
			}
			g.Expect(reportIn(t, out)).To(passesOn(ranks, "node1", "node2", "node3"))
		})
	}
}

const (
	timeout = 4 * time.Second
	// promised is how soon a loss must be named.
	promised = timeout + 5*time.Second
)

// startLongJob returns once a spec has passed, with many more to come.
func startLongJob(t *testing.T, hosts []*host, out string) []*process {
	copies := startJob(t, hosts, fmt.Sprint("--backends mock --level full --timeout ", timeout, " --report-dir ", out))
	NewWithT(t).Eventually(func() (*report.Report, error) { return report.Read(out) }, "2m", "5ms").
		Should(HaveField("Specs", ContainElement(HaveField("Outcome", verdict.Passed))))
	return copies
}

func TestALostHostIsNamedInTime(t *testing.T) {
	kill := func(_ *host, p *process) { _ = p.cmd.Process.Kill() }
	cut := func(h *host, _ *process) { h.do("ip link set eth0 down") }
	for name, tc := range map[string]struct {
		victim int
		lose   func(*host, *process)
		want   string
	}{
		"killed":            {2, kill, `lost node3 \(task 2\): its connection ended`},
		"cut off":           {2, cut, `lost node3 \(task 2\): it was silent`},
		"the first cut off": {0, cut, `node1 \(task 0\) is cut off: all 3 other hosts|lost the first host, node1 \(task 0\): it was silent`},
		"the first killed":  {0, kill, `lost the first host, node1 \(task 0\): its connection ended`},
	} {
		t.Run(name, func(t *testing.T) {
			g, hosts, out := NewWithT(t), newHosts(t, 4), t.TempDir()
			copies := startLongJob(t, hosts, out)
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
			if name != "the first killed" {
				g.Expect(reportIn(t, out)).To(And(suspects(tc.victim, hosts[tc.victim].name), HaveField("Specs", And(
					ContainElement(HaveField("Outcome", verdict.NotRun)), Not(ContainElement(HaveField("Outcome", verdict.Failed)))))))
			}
		})
	}
}

func TestACopyThatIsToldToStopEndsTheJobAndIsNotAccused(t *testing.T) {
	g, hosts, out := NewWithT(t), newHosts(t, 3), t.TempDir()
	copies := startLongJob(t, hosts, out)
	g.Expect(copies[1].cmd.Process.Signal(syscall.SIGTERM)).To(Succeed())
	for _, c := range copies {
		g.Expect(c.wait()).To(ends(3, `cut short: node2 \(task 1\) was interrupted`))
	}
	g.Expect(reportIn(t, out)).To(And(HaveField("Verdict", report.Partial), HaveField("Suspects", BeEmpty())))
}
