package fault

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/verdict"
	"github.com/allcheck/allcheck/mock/internal/faults"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// That each fault is caught is what "allcheck faults" shows, in CI.
func TestTheDocsListEveryFault(t *testing.T) {
	page, err := os.ReadFile("../../docs/faults.md")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for _, f := range faults.Catalogue {
		NewWithT(t).Expect(string(page)).To(MatchRegexp("(?m)^\\| `%s[:`].* \\| %s.* \\| \\w+: ", f.Name, regexp.QuoteMeta(f.What)))
	}
}

func TestAFaultThatWouldNeverStrikeIsRefused(t *testing.T) {
	g := NewWithT(t)
	checkFault := Wrap(ccl.Backend{}).CheckFault
	absentRank := checkFault(ccl.Settings{"mock.fault": "bad-link:peer=4", "ranks": "2,4"})
	unhealthyState := checkFault(ccl.Settings{"mock.fault": "ecc"})
	golden.Failure(t, "never-strikes", fmt.Sprintf("%v\n%v", absentRank, unhealthyState))

	g.Expect(checkFault(ccl.Settings{"mock.fault": "bad-link:peer=3", "ranks": "2,4"})).To(Succeed())
	g.Expect(checkFault(ccl.Settings{"mock.fault": "bad-link:peer=4", "ranks": "auto"})).To(Succeed())
	t.Setenv(wire.AddressVariable, "set")
	t.Setenv(faults.Variable, "ecc")
	g.Expect(checkFault(ccl.Settings{"mock.fault": "ecc"})).To(Succeed())
}

func failedReport(status verdict.Status, suspects ...report.Suspect) *report.Report {
	spec := report.Spec{Text: "mock, 4 ranks ops: all-reduce sum", Area: "ops", Outcome: verdict.Failed, Replay: fmt.Sprint(status)}
	return &report.Report{ExitStatus: status, Specs: []report.Spec{spec}, Suspects: suspects}
}

// scoreOf scores faults whose runs leave these reports, by the faults' texts.
func scoreOf(t *testing.T, reports map[string]*report.Report, names ...string) (table string, allCaught bool, err error) {
	trials, err := trialsOf(names)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	var out strings.Builder
	allCaught, err = score(&out, trials, false, runs{
		atOnce: 3,
		trial:  func(t trial) (*report.Report, error) { return reports[t.text], nil },
		replay: func(command string) (*report.Report, error) {
			status, _ := strconv.Atoi(command) // any other command passes
			return failedReport(verdict.Status(status)), nil
		},
	})
	return out.String(), allCaught, err
}

func TestTheScoreNeedsEachFaultCaughtWithItsCulprits(t *testing.T) {
	g := NewWithT(t)
	reports := map[string]*report.Report{
		"":                       {ExitStatus: verdict.Pass},
		"bitflip:rank=2":         failedReport(verdict.Fail, report.Suspect{Rank: 2}),
		"bad-link:rank=1,peer=3": failedReport(verdict.Fail, report.Suspect{Rank: 1, Peer: &report.Peer{Rank: 3}}),
		"ragged":                 failedReport(verdict.Fail),
		"slow:rank=2":            failedReport(verdict.Unfit, report.Suspect{Rank: 2}),
		"stale:rank=2":           failedReport(verdict.Fail, report.Suspect{Rank: 0}),
		"few":                    {ExitStatus: verdict.Pass},
	}
	reports["clamp"] = failedReport(verdict.Fail)
	reports["clamp"].Specs[0].Replay = "one that passes"
	right := []string{"bitflip", "bad-link", "ragged", "slow", "large-sum"}
	for _, tc := range []struct {
		names []string
		want  bool
	}{
		{names: right, want: true},
		{names: []string{"bitflip", "stale"}},
		{names: []string{"bitflip", "few"}},
		{names: []string{"bitflip", "clamp"}},
		{names: []string{"large-sum"}},
	} {
		_, allCaught, err := scoreOf(t, reports, tc.names...)
		g.Expect(allCaught, err).To(Equal(tc.want), "%v", tc.names)
	}
	table, _, _ := scoreOf(t, reports, append(right, "stale", "few", "clamp")...)
	golden.Failure(t, "score", strings.TrimSpace(table))
}

func TestSpecsThatFailWithNoFaultAreNotScored(t *testing.T) {
	table, _, err := scoreOf(t, map[string]*report.Report{"": failedReport(verdict.Fail)}, "bitflip")
	NewWithT(t).Expect(table).To(BeEmpty())
	NewWithT(t).Expect(err).To(MatchError(ccl.ErrUnavailable))
	golden.Failure(t, "control-fails", err.Error())
}
