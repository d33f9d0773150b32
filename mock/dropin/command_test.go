//go:build linux

package dropin

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

var (
	ends    = testenv.Ends
	isGreen = regexp.MustCompile(`<testsuites .*failures="0" errors="0"`)
)

func allcheck(t *testing.T) string { return testenv.Build(t, "./cmd/allcheck", "build") }

// reported runs "allcheck mock" with a folder for its reports.
func reported(t *testing.T, dir string, args ...string) (testenv.Result, *report.Report) {
	t.Helper()
	result := testenv.Run(t, nil, allcheck(t), append([]string{"mock", "--report-dir", dir}, args...)...)
	written, err := report.Read(dir)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return result, written
}

func TestAFindingReachesEveryReportAndTheNextRunClearsIt(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	dir := t.TempDir()
	program := compile(t, "testdata/misuse/count.c")
	result, written := reported(t, dir, "--seed", "5", "--", program, "processes", "wrong")
	g.Expect(result).To(ends(1, `cudaStreamSynchronize.* gave 719`, `the count differs`, `--seed 5 replays`))
	g.Expect(written.Verdict).To(Equal(report.Fail))
	g.Expect(written.Misuse).To(ConsistOf(And(HaveField("Kind", "mismatch"), HaveField("Ranks", []int{0, 1, 2}), HaveField("Message", ContainSubstring("count.c:6")))))
	g.Expect(written.Suspects).To(ConsistOf(HaveField("Rank", 1)))
	g.Expect(read(t, dir+"/junit.xml")).To(MatchRegexp(`(?s)name="counts differ in all-reduce at count\.c:5".*<failure message="ranks disagree.*count\.c:6`))
	for _, name := range []string{"report.html", written.Program.Timeline} {
		g.Expect(read(t, filepath.Join(dir, name))).To(ContainSubstring("the count differs"), name)
	}

	result, written = reported(t, dir, "--", program, "processes")
	g.Expect(result).To(ends(0, `^(rank \d is right\n){3}$`))
	g.Expect(written).To(And(HaveField("Verdict", report.Pass), HaveField("Hardware", false), HaveField("Misuse", BeEmpty())))
	g.Expect(read(t, dir+"/junit.xml")).To(ContainSubstring(`tests="1" failures="0" errors="0"`))
}

func TestNoOtherFailureIsReportedAsAPass(t *testing.T) {
	t.Parallel()
	program := compile(t, "testdata/misuse/leak.c")
	for name, tc := range map[string]struct {
		args    []string
		want    OmegaMatcher
		verdict report.Verdict
	}{
		"its own status": {[]string{"sh", "-c", `"$0" threads; exit 7`, program}, ends(7, `^(rank \d is right\n){3}$`), report.Fail},
		"a signal":       {[]string{"sh", "-c", `"$0" threads; kill -USR1 $$`, program}, ends(138), report.Fail},
		"no call":        {[]string{"true"}, ends(3, `nothing was checked`), report.Error},
		"a leak":         {[]string{program, "threads", "wrong"}, ends(1, `never released`), report.Fail},
		"allowed leaks":  {[]string{"--allow-leaks", program, "threads", "wrong"}, ends(0, `lets pass\nrank 1 exited`), report.Pass},
		"leaks, and worse": {[]string{"--allow-leaks", "sh", "-c", `"$0" threads wrong; "$1" threads wrong; exit 0`, program, compile(t, "testdata/misuse/op.c")},
			ends(1, `the op differs`), report.Fail},
		"an injected fault": {[]string{"--mock-fault", "bitflip:rank=1", "--allow-leaks", compile(t, "testdata/misuse/count.c"), "processes"},
			ends(9, `values\[i\] != .* gave 1`), report.Fail},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			dir := t.TempDir()
			result, written := reported(t, dir, tc.args...)
			g.Expect(result).To(tc.want)
			g.Expect(written.Verdict).To(Equal(tc.verdict))
			g.Expect(read(t, dir+"/junit.xml")).To(WithTransform(isGreen.MatchString, Equal(tc.verdict == report.Pass)))
		})
	}
}

func TestTheProgramsOwnReportsAreKept(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	dir := t.TempDir()
	result := testenv.Run(t, nil, allcheck(t), "mock", "--mock-devices=4", "--report-dir", dir, "--",
		"sh", "-c", `"$0" && echo own >"$1/junit.xml"`, compile(t, "testdata/runtime.c"), dir)
	g.Expect(result).To(ends(0, `the mock's are in .*/mock`))
	g.Expect(read(t, dir+"/junit.xml")).To(Equal("own\n"))
	g.Expect(report.Read(dir + "/mock")).To(HaveField("Verdict", report.Pass))
}

func TestTheTimelineHasEveryRanksCalls(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	dir := t.TempDir()
	_, written := reported(t, dir, "--", compile(t, "testdata/misuse/overlap_in_group.c"), "threads")
	var timeline struct{ TraceEvents []traceEvent }
	g.Expect(json.Unmarshal([]byte(read(t, filepath.Join(dir, written.Program.Timeline))), &timeline)).To(Succeed())

	ranks := map[[2]int]string{}
	calls := map[string][]string{}
	open := map[[2]int][]float64{}
	for _, e := range timeline.TraceEvents {
		track := [2]int{e.Process, e.Track}
		if e.Name == "thread_name" {
			ranks[track] = regexp.MustCompile(`^rank \d`).FindString(e.Args["name"])
		}
		if e.Phase != "X" {
			continue
		}
		calls[ranks[track]] = append(calls[ranks[track]], e.Name+" at "+e.Args["at"])
		// Perfetto drops a span that overlaps another of its track without lying within it.
		const rounding = 1e-4
		for _, end := range open[track] {
			g.Expect(end <= e.Time+rounding || e.Time+e.Duration <= end+rounding).To(BeTrue(), "%+v overlaps a span that ends at %v", e, end)
		}
		open[track] = append(open[track], e.Time+e.Duration)
	}
	for _, rank := range []string{"rank 0", "rank 1", "rank 2"} {
		g.Expect(calls[rank]).To(ContainElements(
			MatchRegexp(`^connect at ranks\.h:\d+`), MatchRegexp(`^send\(int32 x 1000, to \d\) at overlap_in_group\.c:7`),
			MatchRegexp(`^recv\(.* at overlap_in_group\.c:8`), HavePrefix("sync stream"), HavePrefix("destroy communicator")), rank)
	}
}
