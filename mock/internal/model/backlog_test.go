package model

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

func TestAProgramThatRunsFarAheadWaitsForTheOtherRanks(t *testing.T) {
	g := NewWithT(t)
	m := newJob(t, 2, Config{})
	defer m.shutDown()
	ahead, behind := m.ranks[0], m.ranks[1]
	m.model.clients[ahead.hello.Token].isProgram = true
	first, second := ahead.call(ccl.AllReduce), behind.call(ccl.AllReduce)

	for range 2*backlogStep - 1 {
		g.Expect(ahead.enqueue(first)).To(Succeed())
	}
	ahead.send(ahead.group(first))
	for range backlogStep {
		g.Expect(ahead.hasReply()).To(BeFalse())
		g.Expect(behind.enqueue(second)).To(Succeed())
	}
	g.Expect(ahead.takeReply().Err).To(Succeed())
}

// Its own host function might be what the graph's first calls wait for, and only the reply starts that.
func TestALaunchOfAVeryLargeGraphIsAnswered(t *testing.T) {
	m := newJob(t, 2, Config{})
	defer m.shutDown()
	p := m.ranks[0]
	m.makePrograms()
	exec := p.captureCalls(slices.Repeat([]wire.Call{p.call(ccl.AllReduce)}, 2*backlogStep+1)...)
	NewWithT(t).Expect(p.launch(exec)).To(Succeed())
}
