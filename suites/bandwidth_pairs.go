package suites

import (
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

const (
	pairBytesOnGPUs      = 32 << 20
	pairBytesWithoutGPUs = 64 << 10

	// The most rounds of pairs at each level. These cover every pair of 16 ranks, and of 128.
	quickPairRounds = 17
	fullPairRounds  = 129
	// mostPairs keeps the report of the largest job readable. It is what level quick times of that.
	mostPairs = 17 << 13

	// pairCalls are all but sure to include a slow one, if one in three is.
	pairCalls = 40
)

// pairsSpec times an all-reduce on pairs of ranks. One slow rank slows a collective of all ranks alike, so only pairs can show which it is.
// Each rank is also timed alone, which tells them apart even if no two are fast. It leaves out what the groups have shown to be slow.
func (b *bench) pairsSpec() {
	body := b.setsBody()
	requireTwoRanks := b.world.OnRanks(func(*Rank) {}, append(slices.Clip(setNeeds), MinRanks(2))...)

	It("each pair of ranks is as fast as its peers", b.measuring(func(m *measurement) {
		requireTwoRanks(m.ctx)
		var comparison perf.Comparison
		m.despiteCulprits(nil, func(culprits []report.Suspect) { comparison = m.comparePairs(body, culprits) })
		areGroupsEven := b.groups.Suspects == nil && b.groups.Unblamed == nil
		b.pairsAreEven = areGroupsEven && comparison.Suspects == nil && comparison.Unblamed == ""
		if b.pairsAreEven && b.settings.Baseline == "" && b.settings.Expect.Bandwidth == nil {
			m.remark(verdict.NotChecked, m.notChecked, fmt.Sprintf(
				"at all-reduce, all %d ranks are equally fast, or equally slow: there is nothing to compare with. Set expect.bandwidth or baseline",
				len(m.ranks)))
		}
		if b.groups.Suspects != nil {
			m.remark(verdict.NotChecked, m.notChecked, "the pairs behind what the groups have shown to be slow were left out")
		}
	}))
}

// comparePairs compares those that the culprits have no part in, and records what it finds.
func (m *measurement) comparePairs(body *Body[share, perf.Timing], culprits []report.Suspect) perf.Comparison {
	how := round{Bytes: pairBytesWithoutGPUs, Calls: pairCalls}
	if m.onGPUs {
		how.Bytes = pairBytesOnGPUs
	}
	rounds := quickPairRounds
	if m.world.Full() {
		rounds = min(fullPairRounds, max(2*mostPairs/len(m.ranks), quickPairRounds))
	}
	peers := m.newPeers(func(pairs []perf.Pair) []perf.Timing {
		return m.timeSets(body, how, mapped(pairs, func(pair perf.Pair) []int { return slices.Compact(pair[:]) }))
	})
	peers.LeftOut = slices.Concat(culprits, m.groups.Suspects)
	peers.IsExplained = m.groups.Explains

	for _, pairs := range perf.Rounds(peers.Hosts, rounds) {
		peers.Time(pairs)
	}
	peers.Time(perf.EachAlone(len(m.ranks)))
	comparison := peers.Compare()
	m.recordPairs("all-reduce", how.Bytes, peers)
	m.recordComparison(comparison)
	return comparison
}
