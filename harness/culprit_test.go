package harness_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// runCommand runs "allcheck run" on the mock, with arguments that are split at spaces.
func runCommand(t *testing.T, args string, env ...string) (testenv.Result, *report.Report) {
	t.Helper()
	out := t.TempDir()
	result := testenv.Run(t, env, testenv.Build(t, "./cmd/allcheck", "build"), append([]string{"run", "--backends=mock", "--report-dir", out}, strings.Fields(args)...)...)
	saved, err := report.Read(out)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return result, saved
}

func accuses(kind report.SuspectKind, rank int, more ...OmegaMatcher) OmegaMatcher {
	return HaveField("Suspects", ConsistOf(And(append(more, HaveField("Kind", kind), HaveField("Rank", rank), HaveField("Host", Not(BeEmpty())))...)))
}

func TestTheCulpritIsNamedAndNobodyElse(t *testing.T) {
	const sum = " --focus reduce.sum"
	nobody := func(why string) OmegaMatcher {
		return And(HaveField("Suspects", BeEmpty()), HaveField("Unblamed", ContainSubstring(why)))
	}
	for name, tc := range map[string]struct {
		args, says string
		want       OmegaMatcher
	}{
		"a flipped bit on 4 ranks":  {"--ranks 4 --mock-fault bitflip:rank=2" + sum, `(?s)round 3: .*srun --exclude=`, accuses(report.BadRank, 2)},
		"a flipped bit on 16 ranks": {"--ranks 16 --mock-fault bitflip:rank=2" + sum, `suspect: rank 2 `, accuses(report.BadRank, 2)},
		"wrong on all, by one's":    {"--ranks 4 --mock-fault missing-share:rank=1" + sum, `ranks 0-3: failed`, accuses(report.BadRank, 1)},
		"a hang":                    {"--ranks 4 --timeout 3s --mock-fault hang:rank=1" + sum, `suspect: rank 1 `, accuses(report.BadRank, 1)},
		"a crash":                   {"--ranks 5 --mock-fault crash:rank=4" + sum, `suspect: rank 4 `, accuses(report.BadRank, 4)},
		"a link":                    {"--ranks 4 --mock-fault bad-link:rank=1,peer=3" + sum, `suspect: the link`, accuses(report.BadLink, 1, HaveField("Peer.Rank", 3))},
		"a fault on every rank":     {"--ranks 4 --mock-fault ragged --focus all-reduce.is.right", `no suspect: `, nobody("common to all")},
		"too few to tell":           {"--ranks 2 --mock-fault bitflip:rank=1" + sum, `no suspect: `, nobody("3 ranks or more")},
		"no search wanted":          {"--ranks 4 --no-blame --mock-fault bitflip:rank=2" + sum, `1 failed`, HaveField("Suspects", BeEmpty())},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			result, saved := runCommand(t, tc.args)
			g.Expect(result).To(testenv.Ends(1, tc.says))
			g.Expect(saved).To(And(HaveField("Verdict", report.Fail), tc.want))
		})
	}
}
