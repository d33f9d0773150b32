package harness_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

func allcheck(t *testing.T) string { return testenv.Build(t, "./cmd/allcheck", "build") }

func readReport(t *testing.T, folder string) *report.Report {
	t.Helper()
	saved, err := report.Read(folder)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return saved
}

// runCommand runs "allcheck run" on the mock, with arguments that are split at spaces.
func runCommand(t *testing.T, args string, env ...string) (testenv.Result, *report.Report) {
	t.Helper()
	out := t.TempDir()
	words := append([]string{"run", "--backends=mock", "--report-dir", out}, strings.Fields(args)...)
	result := testenv.Run(t, env, allcheck(t), words...)
	return result, readReport(t, out)
}

func accuses(kind report.SuspectKind, rank int, more ...OmegaMatcher) OmegaMatcher {
	suspect := append(more, HaveField("Kind", kind), HaveField("Rank", rank), HaveField("Host", Not(BeEmpty())))
	return HaveField("Suspects", ConsistOf(And(suspect...)))
}

func accusesNobody(why string) OmegaMatcher {
	return And(HaveField("Suspects", BeEmpty()), HaveField("Unblamed", ContainSubstring(why)))
}

// Package pool tests the search on ranks in memory, with hangs and larger worlds.
func TestTheCommandNamesTheCulpritAndNobodyElse(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		args, says string
		want       OmegaMatcher
	}{
		"wrong on all, by one's": {"--ranks 4 --mock-fault missing-share:rank=1", `ranks 0-3: failed`, accuses(report.BadRank, 1)},
		"a crash":                {"--ranks 5 --mock-fault crash:rank=4", `(?s)round 3: .*srun --exclude=`, accuses(report.BadRank, 4)},
		"too few to tell":        {"--ranks 2 --mock-fault crash:rank=1", `no suspect: `, accusesNobody("3 ranks or more")},
		"no search wanted":       {"--ranks 4 --no-blame --mock-fault crash:rank=2", `1 failed`, HaveField("Suspects", BeEmpty())},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			result, saved := runCommand(t, tc.args+" --focus reduce.sum")
			g.Expect(result).To(testenv.Ends(1, tc.says))
			g.Expect(saved).To(And(HaveField("Verdict", report.Fail), tc.want))
			g.Expect(saved.Specs).To(ConsistOf(And(
				HaveField("Replay", HavePrefix(allcheck(t)+" run --backends mock ")),
				HaveField("Message", Not(ContainSubstring("replay"))),
			)))
		})
	}
}

func TestWrongDataIsTracedToItsSource(t *testing.T) {
	testenv.SlowUnderRace(t)
	t.Parallel()
	cases := map[string]struct {
		focus string
		want  OmegaMatcher
	}{
		"bitflip:rank=2":         {"reduce sum", accuses(report.BadRank, 2)},
		"bad-link:rank=1,peer=3": {"reduce sum", accuses(report.BadLink, 1, HaveField("Peer.Rank", 3))},
		"ragged":                 {"all-reduce is right", accusesNobody("common to all")},
	}
	for fault, tc := range cases {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			out := t.TempDir()
			env := []string{
				shortGraces, "PLANTED_SUITES=1", "ALLCHECK_RANKS=4", "ALLCHECK_MOCK_FAULT=" + fault, "ALLCHECK_REPORT_DIR=" + out,
				"ALLCHECK_CALLS=all-reduce sum float32 count=65", // in place of a whole sweep
			}
			runPlanted(t, env, "-ginkgo.focus", tc.focus)
			NewWithT(t).Expect(readReport(t, out)).To(And(HaveField("Verdict", report.Fail), tc.want))
		})
	}
}
