package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// compareOnTheMock runs the comparisons of groups and of pairs.
func compareOnTheMock(t *testing.T, flags string) (testenv.Result, string) {
	out := t.TempDir()
	arguments := append(strings.Fields("bench --backends mock --focus as.fast.as.its.peers --report-dir "+out), strings.Fields(flags)...)
	return testenv.Run(t, nil, binary(t), arguments...), out
}

func TestASlowSwitchIsOneFindingAndDrainsNoHost(t *testing.T) {
	g := NewWithT(t)
	result, out := compareOnTheMock(t, "--ranks 6 --mock-devices 1 --mock-hosts-per-switch 2 --groups switch --mock-fault slow-switch:switch=1,delay=10ms")
	g.Expect(result).To(And(ends(4, `switch +leaf1 +2 .* SLOW +mock\[2-3\]`), HaveField("Output", Not(ContainSubstring("--exclude")))))
	written := reportIn(t, out)
	g.Expect(written.Suspects).To(ConsistOf(And(
		HaveField("Kind", report.BadSwitch), HaveField("Name", "leaf1"), HaveField("Hosts", ConsistOf("mock2", "mock3")))))
	g.Expect(written.Ledger.Findings).To(HaveLen(1))
	g.Expect(written.Groups).To(HaveExactElements(HaveField("Slow", false), HaveField("Slow", true), HaveField("Slow", false)))
	g.Expect(fileText(t, out, "report.html")).To(ContainSubstring("by switch: 3 timed, 1 slow"))
}

func TestAHealthyMockFabricPassesWithEveryKindTimed(t *testing.T) {
	result, out := compareOnTheMock(t, "--ranks 4 --mock-devices 2 --mock-hosts-per-switch 1 --mock-hosts-per-domain 2 --groups host,rail,domain,switch")
	NewWithT(t).Expect(result).To(ends(0))
	NewWithT(t).Expect(reportIn(t, out).Groups).To(HaveLen(2 + 2 + 1 + 2))
}

func TestAKindOfGroupThatCannotBeTimedIsNotChecked(t *testing.T) {
	node := filepath.Join(t.TempDir(), "node.json")
	NewWithT(t).Expect(os.WriteFile(node, []byte(`{"kind": "Status"}`), 0o600)).To(Succeed())
	result, _ := compareOnTheMock(t, "--ranks 2 --groups host,rail,switch --kubernetes-node "+node)
	NewWithT(t).Expect(result).To(ends(3, `groups by rail.*a rail needs two hosts`, `groups by switch.*node.json cannot be used: it is not a Node`))
}

func TestEachFaultOfTheFabricIsNamed(t *testing.T) {
	testenv.Nightly(t)
	result := testenv.Run(t, nil, binary(t), strings.Fields("faults slow-rail slow-switch slow-uplink slow-domain slow-host slow-nic")...)
	NewWithT(t).Expect(result).To(ends(0, `6 of 6 faults caught`))
}

func TestAWrongRankDoesNotHideASlowRail(t *testing.T) {
	testenv.Nightly(t)
	result, out := compareOnTheMock(t, "--ranks 8 --mock-devices 2 --mock-hosts-per-switch 4 --mock-fault slow-rail:rail=1,delay=10ms+bitflip:rank=4")
	NewWithT(t).Expect(result).To(ends(1))
	NewWithT(t).Expect(reportIn(t, out).Suspects).To(ConsistOf(HaveField("Kind", report.BadRail), And(HaveField("Kind", report.BadRank), HaveField("Rank", 4))))
}
