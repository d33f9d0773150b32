package model

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/faults"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// runUntilQuiet repeats the call as often as a client must before it may go quiet, and reports whether it then may.
func (p *process) runUntilQuiet(call wire.Call) bool {
	for range callsBeforeQuiet - 1 {
		if p.do(p.group(call)).Result.MayGoQuiet {
			p.machine.t.Fatal("a short run of calls may go quiet")
		}
	}
	return p.do(p.group(call)).Result.MayGoQuiet
}

func (p *process) sendQuietly(call wire.Call) {
	request := p.group(call)
	request.IsQuiet = true
	p.send(request)
}

func TestQuietCallsRunAndGetNoReply(t *testing.T) {
	g, p := NewWithT(t), newJob(t, 1, Config{}).ranks[0]
	call := p.call(ccl.AllReduce)
	last := p.call(ccl.AllReduce)
	p.view(last.Send)[0] = 42
	g.Expect(p.runUntilQuiet(call)).To(BeTrue())
	p.sendQuietly(last)
	g.Expect(p.hasReply()).To(BeFalse())
	g.Expect(p.sync(0)).To(Succeed())
	g.Expect(p.view(last.Recv)[0]).To(Equal(byte(42)))
	g.Expect(p.do(p.group(call)).Result.MayGoQuiet).To(BeFalse(), "another request ends the run")
}

func TestAProgramNeverGoesQuiet(t *testing.T) {
	m := newJob(t, 1, Config{})
	m.makePrograms()
	p := m.ranks[0]
	NewWithT(t).Expect(p.runUntilQuiet(p.call(ccl.AllReduce))).To(BeFalse())
}

func TestAQuietMistakeIsToldAtTheNextRequest(t *testing.T) {
	g, m := NewWithT(t), newJob(t, 1, Config{})
	p := m.ranks[0]
	call := p.call(ccl.AllReduce)
	dropped := p.call(ccl.AllReduce)
	p.view(dropped.Send)[0] = 42
	p.runUntilQuiet(call)
	call.Count = bufferSize
	p.sendQuietly(call)
	p.sendQuietly(dropped)
	g.Expect(p.sync(0)).To(MatchError(ContainSubstring("the send buffer is too short")))
	g.Expect(m.model.Findings()).To(HaveLen(1))
	g.Expect(p.sync(0)).To(Succeed())
	g.Expect(p.view(dropped.Recv)[0]).NotTo(Equal(byte(42)))
}

func TestARankThatHangsInAQuietCallGetsNoFurther(t *testing.T) {
	g := NewWithT(t)
	hang, err := faults.ParseMix("hang:call=broadcast")
	g.Expect(err).NotTo(HaveOccurred())
	p := newJob(t, 1, Config{Fault: hang}).ranks[0]
	broadcast := p.call(ccl.Broadcast)
	p.runUntilQuiet(p.call(ccl.AllReduce))
	p.sendQuietly(broadcast)
	p.startSync(0)
	g.Expect(p.hasReply()).To(BeFalse())
}

func TestADeadlockBehindADeepQueueIsStillFound(t *testing.T) {
	const depth = 500
	for name, reveal := range map[string]func(*machine){
		"when a rank waits": func(m *machine) { m.ranks[0].startSync(0) },
		"soon by itself":    func(m *machine) { m.pass(searchDelay) },
	} {
		t.Run(name, func(t *testing.T) {
			g, m := NewWithT(t), newJob(t, 4, Config{})
			// Rank 3 makes no call, so all of these stay queued. A ring that ranks join one after another counts as out of order.
			for _, p := range m.ranks[:3] {
				send, recv, sum := p.transfer(ccl.Send, 1), p.transfer(ccl.Recv, -1), p.call(ccl.AllReduce)
				for range depth {
					g.Expect(p.enqueue(send, recv)).To(Succeed())
					g.Expect(p.enqueue(sum)).To(Succeed())
				}
			}
			g.Expect(m.model.searches).To(BeNumerically("<", depth/4), "a search for each call would take time in the square of the depth")
			g.Expect(m.model.Findings()).To(BeEmpty())

			// Two ranks then take the communicators in opposite orders.
			for i, p := range m.ranks[:2] {
				for _, comm := range []int{i, 1 - i} {
					call := p.call(ccl.AllReduce)
					call.Comm = p.comms[comm]
					p.send(p.group(call))
					p.takeReply()
				}
			}
			reveal(m)
			g.Expect(m.model.Findings()).To(ContainElement(MatchError(ccl.ErrDeadlock)))
		})
	}
}
