package burn

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/verdict"
)

var (
	inSum     = Flaw{Reduces: true, IsShared: true, From: -1}
	inScatter = Flaw{Reduces: true, From: -1}
)

func inProduct(from int) Flaw  { return Flaw{Reduces: true, IsShared: true, From: from} }
func inGather(from int) Flaw   { return Flaw{IsShared: true, From: from} }
func inTransfer(from int) Flaw { return Flaw{From: from} }

// wrongCall is one that is wrong on those ranks.
type wrongCall struct {
	layout Layout
	flaw   Flaw
	ranks  []int
}

// withWrongCalls burns four hosts of four ranks, with one of the calls in each round from the third on.
func withWrongCalls(calls ...wrongCall) *machine {
	m := newMachine(4, 4, time.Second)
	m.spoil = func(round Round, results []Result) {
		if i := round.Number - 2; i >= 0 && i < len(calls) {
			plant(round, results, calls[i].layout, calls[i].flaw, calls[i].ranks...)
		}
	}
	return m
}

func TestWrongResultsNameWhatTheyCan(t *testing.T) {
	const rank6, rank9, host1 = "rank 6 (node1, GPU-6)", "rank 9 (node2, GPU-9)", "host node1"
	host, rail, all := []int{4, 5, 6, 7}, []int{2, 6, 10, 14}, spaced(0, 1, 16).ranks()
	var onMost []wrongCall
	for rank := range 9 {
		onMost = append(onMost, wrongCall{All, inSum, []int{rank}})
	}
	for name, tc := range map[string]struct {
		calls []wrongCall
		want  []string
	}{
		"stays":                      {[]wrongCall{{All, inSum, []int{6}}}, []string{rank6}},
		"stays in a gather":          {[]wrongCall{{Blocks, inGather(0), []int{6}}}, []string{rank6}},
		"spreads in a gather":        {[]wrongCall{{Blocks, inGather(2), host}}, []string{rank6}},
		"spreads in a product":       {[]wrongCall{{NearRails, inProduct(1), rail}}, []string{rank6}},
		"spreads on a host and rail": {[]wrongCall{{Blocks, inSum, host}, {All, inSum, all}, {NearRails, inSum, rail}}, []string{rank6}},
		"spreads in two pairs":       {[]wrongCall{{EvenPairs, inSum, []int{6, 7}}, {OddPairs, inSum, []int{5, 6}}}, []string{rank6}},
		"is sent to two ranks":       {[]wrongCall{{All, inTransfer(6), []int{1}}, {All, inTransfer(6), []int{12}}}, []string{rank6}},
		"has two causes":             {[]wrongCall{{All, inSum, []int{6}}, {EvenPairs, inSum, []int{8, 9}}, {OddPairs, inSum, []int{9, 10}}}, []string{rank6, rank9}},
		"spreads on one host":        {[]wrongCall{{Blocks, inSum, host}}, []string{host1}},
		"is in a reduce-scatter":     {[]wrongCall{{Blocks, inScatter, []int{5}}}, []string{host1}},
		"is in a gather of two":      {[]wrongCall{{EvenPairs, inGather(0), []int{7}}}, []string{host1}},
		"is passed on in a gather":   {[]wrongCall{{NearRails, inGather(0), []int{6, 10, 14}}}, []string{}},
		"spreads on one rail":        {[]wrongCall{{NearRails, inSum, rail}}, []string{}},
		"spreads to all":             {[]wrongCall{{All, inSum, all}}, []string{}},
		"has no rank in common":      {[]wrongCall{{Blocks, inSum, all}, {NearRails, inSum, all}}, []string{}},
		"is on most ranks":           {onMost, []string{}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			found := withWrongCalls(tc.calls...).burn()
			g.Expect(found.Outcome).To(Equal(verdict.Failed))
			g.Expect(named(found)).To(Equal(tc.want))
			if len(tc.want) > 0 {
				g.Expect(found.Unblamed).To(BeEmpty())
			} else {
				g.Expect(found.Unblamed).NotTo(BeEmpty())
			}
		})
	}
}

func TestWhatAWrongResultSays(t *testing.T) {
	golden.Failure(t, "wrong-in-two-pairs", told(withWrongCalls(wrongCall{EvenPairs, inSum, []int{6, 7}}, wrongCall{OddPairs, inSum, []int{5, 6}}).burn()))
	golden.Failure(t, "wrong-in-a-transfer", told(withWrongCalls(wrongCall{All, inTransfer(6), []int{1}}).burn()))
}

func TestARankThatLeavesFlawsOutDoesNotSeemRight(t *testing.T) {
	m := newMachine(1, 4, time.Second)
	m.spoil = func(round Round, results []Result) {
		for call := range mostFlaws {
			plant(round, results, All, Flaw{Call: call, Reduces: true, IsShared: true, From: -1}, 2)
		}
		plant(round, results, All, Flaw{Call: mostFlaws, Reduces: true, IsShared: true, From: -1}, 1, 2)
	}
	g := NewWithT(t)
	g.Expect(named(m.burn())).To(Equal([]string{"rank 2 (node0, GPU-2)"}))
	g.Expect(m.Report(nil).Wrong).To(BeEquivalentTo((mostFlaws + 2) * m.pace.rounds))
}

func TestThePairsGetMoreTimeUntilAWrongResultHasItsCulprit(t *testing.T) {
	lapsOfPairs := func(calls ...wrongCall) int {
		m := withWrongCalls(calls...)
		m.duration = time.Hour
		m.pace.longest = 5 * time.Second
		for range 12 {
			m.round()
		}
		for _, part := range m.Next(noDeadline).Parts {
			if part.Load == (Load{Layout: OddPairs, IsSmall: true}) {
				return part.Laps
			}
		}
		return 0
	}
	g := NewWithT(t)
	vague := wrongCall{Blocks, inSum, []int{4, 5, 6, 7}}
	g.Expect(lapsOfPairs(vague)).To(BeNumerically(">", 5*lapsOfPairs()))
	g.Expect(lapsOfPairs(vague, wrongCall{All, inSum, []int{6}})).To(Equal(lapsOfPairs()))
}
