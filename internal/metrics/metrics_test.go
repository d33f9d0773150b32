package metrics

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/internal/verdict"
)

// passed returns a run that has passed on hosts of those names, with a rank on each, and figures at several sizes.
func passed(hosts ...string) report.Report {
	started := time.Unix(1_770_000_000, 0)
	r := report.Report{Verdict: report.Pass, Hardware: true, Started: started, Ended: started.Add(90 * time.Second)}
	world := report.World{Backend: "nccl", Ranks: len(hosts)}
	for rank, name := range hosts {
		r.Inventory.Hosts = append(r.Inventory.Hosts, report.Host{Name: name})
		world.Hosts = append(world.Hosts, report.Share{Host: name, Ranks: 1, GPUs: 1})
		r.Pairs = append(r.Pairs, report.Pair{Backend: "nccl", Ranks: len(hosts), What: "host-to-device", From: rank, To: rank, GBps: float64(50 + rank)})
		r.Groups = append(r.Groups, report.Group{Backend: "nccl", Ranks: len(hosts), Kind: "host", Name: name, BusBW: float64(400 - rank)})
	}
	for _, busBW := range []float64{1, 180, 170} {
		r.Figures = append(r.Figures, report.Figure{Backend: "nccl", Ranks: len(hosts), Call: "all-reduce", BusBW: busBW})
	}
	r.Worlds = []report.World{world}
	r.Specs = []report.Spec{{Backend: "nccl", Ranks: len(hosts), Outcome: verdict.Passed}}
	return r
}

// failed is [passed], but for the first host.
func failed(hosts ...string) report.Report {
	r := passed(hosts...)
	r.Verdict = report.Fail
	r.ExitStatus = verdict.Unfit
	r.Suspects = []report.Suspect{{Kind: report.BadRank, Host: hosts[0]}}
	r.Specs = append(r.Specs, report.Spec{Backend: "nccl", Ranks: len(hosts), Outcome: verdict.Unhealthy, OthersPassed: true})
	return r
}

func written(t *testing.T, r report.Report) string {
	path := filepath.Join(t.TempDir(), "new", "allcheck.prom")
	NewWithT(t).Expect(Write(path, &r)).To(Succeed())
	return path
}

func content(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(data)
}

func TestTheMetricsOfARunThatFailed(t *testing.T) {
	golden.Failure(t, "one-bad-host", strings.TrimSpace(content(t, written(t, failed("node1", "node2")))))
}

func TestOnlyTheHostsResultsGrowWithTheJob(t *testing.T) {
	lines := func(hosts int) int {
		var names []string
		for i := range hosts {
			names = append(names, fmt.Sprint("node", i))
		}
		return strings.Count(content(t, written(t, failed(names...))), "\n")
	}
	NewWithT(t).Expect(lines(2048) - lines(2)).To(Equal(3 * 2046))
}

func TestNoPassOutlastsTheStartOfAnotherRun(t *testing.T) {
	g := NewWithT(t)
	path := written(t, passed("node1"))
	g.Expect(HoldsAPass(path)).To(BeTrue())
	g.Expect(content(t, path)).To(ContainSubstring(`allcheck_host_result{host="node1",result="pass"} 1`))

	soFar := passed("node1")
	soFar.Ended = time.Time{}
	file, err := Begin(path, func() report.Report { return soFar })
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(HoldsAPass(path)).To(BeFalse())
	g.Expect(content(t, path)).To(And(ContainSubstring(`{verdict="partial"} 1`), Not(ContainSubstring(`"pass"} 1`)), Not(ContainSubstring("exit_status"))))

	soFar.Suspects = failed("node1").Suspects
	file.Update()
	g.Expect(content(t, path)).To(ContainSubstring(`allcheck_host_result{host="node1",result="fail"} 1`))

	g.Expect(file.Finish(failed("node1"))).To(Succeed())
	file.Update()
	g.Expect(content(t, path)).To(ContainSubstring(`{verdict="fail"} 1`))
}

func TestTheFileIsReplacedWholeAndAnyoneMayReadIt(t *testing.T) {
	g := NewWithT(t)
	path := written(t, passed("node1"))
	before, err := os.Stat(path)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(before.Mode()).To(Equal(os.FileMode(0o644)))
	reader, err := os.Open(path)
	g.Expect(err).NotTo(HaveOccurred())
	defer reader.Close()

	g.Expect(Write(path, new(failed("node1")))).To(Succeed())
	after, err := os.Stat(path)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.SameFile(before, after)).To(BeFalse(), "a reader of the old file still has all of that")
	g.Expect(os.ReadDir(filepath.Dir(path))).To(HaveLen(1))
}

func TestAPathThatIsOfNoUseIsRefusedAndLeftAlone(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	t.Chdir(dir)
	g.Expect(os.WriteFile("report.json", []byte("mine"), 0o600)).To(Succeed())
	g.Expect(os.Mkdir("folder.prom", 0o700)).To(Succeed())
	g.Expect(os.Symlink("report.json", "link.prom")).To(Succeed())
	for path, complaint := range map[string]string{
		"report.json":        "its name must end in .prom, since node_exporter reads no other file",
		"folder.prom":        "folder.prom is there already, and is not a plain file",
		"link.prom":          "link.prom is there already, and is not a plain file",
		"report.json/a.prom": "cannot write metrics to report.json/a.prom: mkdir report.json: not a directory",
	} {
		g.Expect(Write(path, new(passed("node1")))).To(MatchError(complaint))
		g.Expect(HoldsAPass(path)).To(BeFalse())
	}
	g.Expect(content(t, "link.prom")).To(Equal("mine"))
	g.Expect(Write("", new(passed("node1")))).To(Succeed())
	g.Expect(os.ReadDir(".")).To(HaveLen(3))
}

func TestPromtoolAcceptsTheMetricsWhateverTheHostsAreCalled(t *testing.T) {
	promtool := testenv.Component(t, "prometheus/usr/bin/promtool")
	check := func(text string) (string, error) {
		cmd := exec.CommandContext(t.Context(), promtool, "check", "metrics")
		cmd.Stdin = strings.NewReader(text)
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	g := NewWithT(t)
	text := content(t, written(t, failed("node1", "a\"} 1\nallcheck_verdict{verdict=\"pass\\", "\xff", "\xfe")))
	g.Expect(check(text)).To(BeEmpty())
	g.Expect(text).NotTo(ContainSubstring("\nallcheck_verdict{verdict=\"pass\"} 1"))
	_, err := check(text + "allcheck_milliseconds 1\n")
	g.Expect(err).To(HaveOccurred(), "promtool finds a planted mistake")
}
