package model

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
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
