package model

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/mock/internal/wire"
)

func (m *machine) newProgramRanks() []*process {
	ranks := m.newSuiteRanks(2, "")
	m.makePrograms()
	return ranks
}

// expectWarning checks that there is no finding, and one warning that has the text if isWanted, and otherwise none.
func (m *machine) expectWarning(t *testing.T, isWanted bool, text string) {
	g, warnings := NewWithT(t), m.model.Notes().Remarks
	g.Expect(m.model.Findings()).To(BeEmpty())
	if isWanted {
		g.Expect(warnings).To(HaveExactElements(MatchError(ContainSubstring(text))))
	} else {
		g.Expect(warnings).To(BeEmpty())
	}
}

func TestACallThatAbortsLeaveUnmatchedGetsAWarning(t *testing.T) {
	for _, isSkipped := range []bool{false, true} {
		m := newMachine(t, Config{})
		ranks := m.newProgramRanks()
		for _, p := range ranks {
			if p.rank == 0 || !isSkipped {
				NewWithT(t).Expect(p.enqueueSum(4)).To(Succeed())
			}
			p.create(wire.AbortComm{Comm: p.comms[0]})
		}
		m.expectWarning(t, isSkipped, `rank 1 never matched call 1 on group "world", which was aborted: all-reduce`)
	}
}

func TestDestroysInOppositeOrdersGetAWarning(t *testing.T) {
	for _, isOpposite := range []bool{false, true} {
		m := newMachine(t, Config{})
		ranks := m.newProgramRanks()
		first := []uint64{ranks[0].comms[0], ranks[1].comms[0]}
		joinAll(ranks)
		for _, p := range ranks {
			order := []uint64{first[p.rank], p.comms[0]}
			if isOpposite && p.rank == 1 {
				slices.Reverse(order)
			}
			for _, handle := range order {
				p.create(wire.DestroyComm{Comm: handle})
			}
		}
		m.expectWarning(t, isOpposite, `and still holds "world", which rank 0 destroyed first`)
	}
}
