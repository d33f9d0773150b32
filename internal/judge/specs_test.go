package judge_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/internal/verdict"
)

// The correct twin of each run is that of package suites on the mock itself.
func TestTheSpecsCatchEachDefectAndSayWhatIsWrong(t *testing.T) {
	for _, tc := range []struct {
		defect string
		ranks  int
		// specs each match the text of one spec, which must fail.
		specs []string
	}{
		{"wrong-reads", 1, []string{
			"ops: gather concatenates", "ops: broadcast gives", "reduce sum", "destroy ends", "init gives", "an event holds",
			"parameters are broadcast", "a data-parallel step", "host to device and back", "within a device", "round a ring",
		}},
		{"one-wrong-read", 1, []string{"all-reduce is right while it is timed"}},
		{"no-errors", 1, []string{"a second destroy", "cannot be read before"}},
		{"other-errors", 1, []string{"a second destroy", "cannot be read before"}},
		{"no-errors", 2, []string{"counts that differ"}},
		{"backward-clock", 1, []string{"an event holds"}},
		{"refused-streams", 1, []string{"an event holds"}},
		{"own-order", 2, []string{"init gives", "a split gives"}},
	} {
		name := fmt.Sprintf("%s-on-%d", tc.defect, tc.ranks)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			folder := t.TempDir()
			result := testenv.Run(t, []string{asCommand + "=1"}, os.Args[0], "run", "--seed=1", "--no-blame", "--label-filter=!none",
				"--backends=defective:"+tc.defect, fmt.Sprint("--ranks=", tc.ranks), "--focus="+strings.Join(tc.specs, "|"), "--report-dir="+folder)
			g.Expect(result).To(testenv.Ends(1))
			written, err := report.Read(folder)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(written.Specs).To(And(HaveLen(len(tc.specs)), HaveEach(HaveField("Outcome", verdict.Failed))))

			var failures []string
			for _, spec := range written.Specs {
				failures = append(failures, spec.Text+"\n"+specsOwnWords(spec.Message))
			}
			golden.Failure(t, "specs/"+name, strings.Join(failures, "\n\n"))
		})
	}
}

var (
	firstRanksFailure = regexp.MustCompile(`(?m)^  \S.* failed at (\S+\.go):\d+(.*(?:\n    .*)*)`)
	hostAfterRank     = regexp.MustCompile(`(rank \d+) \(.*?\)`)
)

// specsOwnWords returns what a spec has said on the first rank that failed or, for a failure in the driver, its first line.
// It leaves out what varies, and what the harness adds.
func specsOwnWords(message string) string {
	if parts := firstRanksFailure.FindStringSubmatch(message); parts != nil {
		return "  failed at " + parts[1] + parts[2]
	}
	firstLine, _, _ := strings.Cut(message, "\n")
	return "  " + hostAfterRank.ReplaceAllString(firstLine, "$1 (HOST)")
}
