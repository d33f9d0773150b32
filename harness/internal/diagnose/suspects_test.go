package diagnose_test

import (
	"errors"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/report"
)

func TestOnlyUnhealthyGPUsThatStandOutAreAccused(t *testing.T) {
	cases := []struct {
		failed, size int
		onlySensors  bool
		accused      int
	}{
		{failed: 1, size: 3, accused: 1},
		{failed: 2, size: 4},
		{failed: 1, size: 1},
		{failed: 3, size: 4, onlySensors: true, accused: 3},
		{failed: 4, size: 4, onlySensors: true},
		{failed: 1, size: 1, onlySensors: true, accused: 1},
	}
	for _, tc := range cases {
		failure := &diagnose.Failure{Causes: map[int]diagnose.Account{}, Identities: make([]protocol.Identity, tc.size)}
		for rank := range tc.failed {
			failure.Causes[rank] = diagnose.Account{}
		}
		accusation := diagnose.AccuseUnhealthy(failure, "is cool", tc.onlySensors)
		g := NewWithT(t)
		g.Expect(accusation.Suspects).To(HaveLen(tc.accused), "%+v", tc)
		saysWhyNot := accusation.Unblamed != ""
		g.Expect(saysWhyNot).To(Equal(tc.accused == 0), "%+v", tc)
	}
}

var places = []protocol.Place{
	{Task: 0, Host: "node0", GPU: "GPU-a"},
	{Task: 0, Host: "node0", GPU: "GPU-b"},
	{Task: 1, Host: "node1", GPU: "GPU-c"},
}

func TestAnIncidentAccusesTheRankOnItsGPU(t *testing.T) {
	accusation := diagnose.AccuseOfIncidents([]diagnose.Incident{
		{Incident: ccl.Incident{GPU: "GPU-a", What: "a corrected error", Benign: true}, Host: "node0"},
		{Incident: ccl.Incident{GPU: "GPU-b", What: "Xid 79"}, Host: "node0"},
		{Incident: ccl.Incident{GPU: "all GPUs", What: "can no longer be watched"}},
	}, places)
	NewWithT(t).Expect(accusation.Suspects).To(Equal([]report.Suspect{
		{Kind: report.BadRank, Rank: 1, Host: "node0", GPU: "GPU-b", Evidence: []string{"its GPU reported: Xid 79"}},
	}))
}

func TestAnErrorAccusesHostsOnlyIfOthersLackIt(t *testing.T) {
	g := NewWithT(t)
	tasks := protocol.Tasks{Launched: true, All: []fixtures.Task{{Number: 0, Host: "node0"}, {Number: 1, Host: "node1"}}}
	onOne := fmt.Errorf("planning: %w", diagnose.ByHost(tasks, map[int]string{1: "no GPU"}))
	g.Expect(diagnose.AccuseHosts(onOne, places)).To(Equal([]report.Suspect{
		{Kind: report.BadHost, Rank: 2, Host: "node1", Evidence: []string{"on node1: no GPU"}},
	}))
	g.Expect(diagnose.AccuseHosts(onOne, nil)).To(ConsistOf(HaveField("Rank", 1)))
	g.Expect(diagnose.AccuseHosts(diagnose.ByHost(tasks, map[int]string{0: "no GPU", 1: "no driver"}), places)).To(BeEmpty())
	g.Expect(diagnose.AccuseHosts(errors.New("interrupted"), places)).To(BeEmpty())
}

func TestTheReasonsOfManyHostsAreCut(t *testing.T) {
	tasks := protocol.Tasks{Launched: true}
	reasons := map[int]string{}
	for number := range 20 {
		tasks.All = append(tasks.All, fixtures.Task{Number: number, Host: fmt.Sprint("node", number)})
		reasons[number] = fmt.Sprint("error ", number)
	}
	lines := diagnose.LinesByHost(tasks, reasons)
	NewWithT(t).Expect(lines[7:]).To(Equal([]string{"on node7: error 7", "and more on other hosts"}))
}
