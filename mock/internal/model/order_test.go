package model

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/schedule"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// playSeeded has each rank reduce, copy, sync and read under a seed. It returns what happened, in order.
// If isReversed, the ranks that are ready to make a request do so highest first.
func playSeeded(t *testing.T, seed uint64, isReversed bool) (events []string) {
	m := newJob(t, 3, Config{})
	defer m.shutDown()
	scripts := map[*process][]wire.Request{}
	for _, p := range m.ranks {
		call := p.call(ccl.AllReduce)
		scripts[p] = []wire.Request{
			p.group(call),
			p.group(copyOn(p.streams[1], p.alloc(16), p.alloc(16))),
			wire.SyncDevice{GPU: p.gpu},
			wire.Read{Source: call.Recv},
		}
	}
	m.model.order = schedule.NewOrder(seed)
	ready := slices.Clone(m.ranks)
	if isReversed {
		slices.Reverse(ready)
	}
	for {
		for _, p := range ready {
			if len(scripts[p]) > 0 {
				p.send(scripts[p][0])
				scripts[p] = scripts[p][1:]
			}
		}
		ready = nil
		if m.model.Busy() {
			t.Fatal("the model is busy between turns, so a server would take no more")
		}
		output := m.stepOnce(NextTurn{})
		if !output.TookTurn {
			return events
		}
		events = append(events, fmt.Sprintf("%d pieces of work", len(m.work)))
		m.runAllWork()
		for _, p := range m.ranks {
			if p.hasReply() {
				reply := p.takeReply()
				m.step(TransferDone{Transfer: reply.Transfer})
				events = append(events, fmt.Sprintf("rank %d resumes with %v", p.rank, reply.Err))
				ready = append(ready, p)
			}
		}
		if output.ResumedThread != (len(ready) == 1) {
			t.Fatalf("a turn has resumed %d threads, and says %t", len(ready), output.ResumedThread)
		}
	}
}

func TestASeedAloneChoosesTheOrder(t *testing.T) {
	g := NewWithT(t)
	const seeds, requests, operations = 20, 12, 6
	orders := map[string]bool{}
	for seed := range uint64(seeds) {
		events := playSeeded(t, seed, false)
		g.Expect(events).To(HaveLen(3*requests+operations), "a request has two turns and a reply, and an operation one turn")
		g.Expect(playSeeded(t, seed, true)).To(Equal(events))
		orders[fmt.Sprint(events)] = true
	}
	g.Expect(orders).To(HaveLen(seeds))
}

func TestTheEndOfTheOrderTakesEveryTurn(t *testing.T) {
	g, m := NewWithT(t), newMachine(t, Config{Seed: new(uint64(1))})
	defer m.shutDown()
	p := m.newProcess(0)
	p.send(wire.Alloc{Size: 8})
	g.Expect(p.hasReply()).To(BeFalse())
	pids, inHub := m.model.OrderedThreads()
	g.Expect(pids).To(Equal([]int{100}))
	g.Expect(inHub).To(Equal([]Thread{{PID: 100}}))
	m.step(EndOrder{})
	g.Expect(p.takeReply().Err).To(Succeed())
}

func TestTheTimelineAndEventsUseTheStepsTime(t *testing.T) {
	g, m := NewWithT(t), newJob(t, 2, Config{Timeline: true})
	defer m.shutDown()
	p, late := m.ranks[0], m.ranks[1]
	record := func() uint64 {
		event := p.create(wire.NewEvent{GPU: p.gpu})
		p.do(wire.RecordEvent{Event: event, Stream: p.streams[0]})
		return event
	}
	before := record()
	_ = p.enqueue(p.call(ccl.Barrier))
	after := record()
	m.pass(time.Second)
	_ = late.enqueue(late.call(ccl.Barrier))

	start := p.do(wire.SyncEvent{Event: before}).Result.EventTime
	g.Expect(start).NotTo(BeZero())
	g.Expect(p.do(wire.SyncEvent{Event: after}).Result.EventTime - start).To(BeEquivalentTo(time.Second))

	spans, _ := m.model.History()
	longest := spans[0]
	g.Expect(longest.End.Sub(longest.Start)).To(Equal(time.Second))
	g.Expect(longest).To(And(
		HaveField("Name", "barrier()"),
		HaveField("Match", `call 1 on group "world"`),
		HaveField("Process", schedule.Lane{ID: 100, Name: "rank 0"}),
		HaveField("Track.Name", "rank 0 on gpu:0: stream at init.c:1"),
	))
	g.Expect(spans).To(ContainElement(And(HaveField("Name", "enqueue barrier()"), HaveField("Track.Name", "rank 1: host thread"))))
}
