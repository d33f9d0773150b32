package fault

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/verdict"
)

func TestAFaultOfTheFabricThatWouldNeverStrikeIsRefused(t *testing.T) {
	g := NewWithT(t)
	inFabric := func(fault string) error {
		return check(ccl.Settings{"mock.fault": fault, "ranks": "8", "mock.devices": "2", "mock.hosts-per-switch": "2"})
	}
	g.Expect(inFabric("slow-uplink:switch=1+slow-nic:rank=7+slow-host:host=3+slow-rail:rail=1")).To(Succeed())
	refusals := []string{check(ccl.Settings{"mock.fault": "slow-rail"}).Error()}
	for _, fault := range []string{"slow-rail:rail=2", "slow-switch:switch=2", "slow-domain", "slow-rail:rank=1"} {
		err := inFabric(fault)
		g.Expect(err).To(HaveOccurred(), fault)
		refusals = append(refusals, err.Error())
	}
	golden.Failure(t, "never-strikes-the-fabric", strings.Join(refusals, "\n"))
}

func TestTheScoreWantsARailAndNotItsFirstRank(t *testing.T) {
	for kind, want := range map[report.SuspectKind]bool{report.BadRail: true, report.BadRank: false} {
		_, allCaught, err := scoreOf(t, map[string]*report.Report{
			"":                 {ExitStatus: verdict.Pass},
			"slow-rail:rail=1": failedReport(verdict.Unfit, report.Suspect{Kind: kind, Rank: 1}),
		}, "slow-rail")
		NewWithT(t).Expect(allCaught, err).To(Equal(want))
	}
}
