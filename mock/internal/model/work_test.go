package model

import (
	"bytes"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/faults"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// startTransfer has rank 0 send sevens to rank 1, and leaves that work in flight. It returns rank 1's call.
func startTransfer(m *machine) wire.Call {
	send, recv := m.ranks[0].transfer(ccl.Send, 1), m.ranks[1].transfer(ccl.Recv, -1)
	repeat(m.ranks[0].view(send.Send), []byte{7})
	m.holdsWork = true
	_ = m.ranks[0].enqueue(send)
	_ = m.ranks[1].enqueue(recv)
	return recv
}

func TestARequestWaitsForItsClientsWork(t *testing.T) {
	cases := map[string]struct {
		request func(recv wire.Call) wire.Request
		want    error
	}{
		"sync":    {request: func(recv wire.Call) wire.Request { return wire.SyncStream{Stream: recv.Stream} }},
		"poll":    {request: func(recv wire.Call) wire.Request { return wire.SyncStream{Stream: recv.Stream, Mode: wire.ModePoll} }},
		"abort":   {request: func(recv wire.Call) wire.Request { return wire.AbortComm{Comm: recv.Comm} }},
		"give up": {request: func(wire.Call) wire.Request { return wire.GiveUp{} }},
		"free":    {request: func(recv wire.Call) wire.Request { return wire.Free{Buffer: recv.Recv.Buffer} }, want: ccl.ErrMisuse},
		"read":    {request: func(recv wire.Call) wire.Request { return wire.Read{Source: recv.Recv} }, want: ccl.ErrMisuse},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			g, m := NewWithT(t), newJob(t, 3, Config{})
			defer m.shutDown()
			receiver := m.ranks[1].newThread()
			receiver.send(c.request(startTransfer(m)))
			g.Expect(receiver.hasReply()).To(BeFalse())
			g.Expect(m.ranks[2].do(wire.NewID{}).Err).To(Succeed(), "a client with no part in the work is served")
			g.Expect(m.work).To(HaveLen(1))

			m.runAllWork()
			err := receiver.takeReply().Err
			if c.want == nil {
				g.Expect(err).To(Succeed())
			} else {
				g.Expect(err).To(MatchError(c.want))
			}
			g.Expect(m.ranks[0].sync(0)).To(Succeed())
		})
	}
}

func TestAnExitLeavesMemoryToTheWorkThatUsesIt(t *testing.T) {
	g, m := NewWithT(t), newJob(t, 2, Config{})
	defer m.shutDown()
	recv := startTransfer(m)
	m.ranks[0].send(wire.GiveUp{})
	m.ranks[0].exit()
	g.Expect(m.work).To(HaveLen(1), "nothing is released yet")
	m.runAllWork()
	g.Expect(m.liveBuffers).To(Equal(2))
	g.Expect(m.ranks[1].sync(0)).To(Succeed())
	g.Expect(m.ranks[1].view(recv.Recv)[:16]).To(Equal(bytes.Repeat([]byte{7}, 16)))
}

func TestAQueuedCopyOutlivesItsClient(t *testing.T) {
	m := newJob(t, 2, Config{})
	defer m.shutDown() // which fails if the copy has used released memory, or has kept any
	p := m.ranks[0]
	barrier := p.call(ccl.Barrier)
	_ = p.enqueue(barrier)
	_ = p.enqueue(copyOn(p.streams[0], barrier.Send, barrier.Recv))
	p.exit()
}

func TestAClientsWorkRunsOnePieceAtATime(t *testing.T) {
	g, m := NewWithT(t), newJob(t, 2, Config{})
	defer m.shutDown()
	var groups [2]wire.Enqueue
	for i, p := range m.ranks {
		groups[i] = p.group(copyOn(p.streams[0], p.alloc(16), p.alloc(16)), copyOn(p.streams[1], p.alloc(16), p.alloc(16)))
	}
	m.holdsWork = true
	for i, p := range m.ranks {
		p.do(groups[i])
	}
	for _, want := range []int{2, 2, 2, 1} {
		g.Expect(m.work).To(HaveLen(want))
		m.runWork(0)
	}
	g.Expect(m.model.Busy()).To(BeFalse())
}

func TestATransferKeepsMemoryThatAnotherThreadFrees(t *testing.T) {
	g, m := NewWithT(t), newJob(t, 1, Config{})
	defer m.shutDown()
	p := m.ranks[0]
	buffer := p.alloc(4)
	transfer := p.do(wire.Read{Source: buffer}).Transfer
	g.Expect(p.newThread().do(wire.Free{Buffer: buffer.Buffer}).Err).To(Succeed())
	g.Expect(transfer.Bytes).To(Equal([]byte{junk, junk, junk, junk}))
	m.step(TransferDone{Transfer: transfer})
	g.Expect(m.liveBuffers).To(BeZero())
}

func TestAFailedAllocationTakesNoRoom(t *testing.T) {
	m := newJob(t, 1, Config{})
	defer m.shutDown()
	NewWithT(t).Expect(m.ranks[0].do(wire.Alloc{Size: hostMemory + 1}).Err).To(MatchError(ccl.ErrOutOfMemory))
}

func TestSlowWorkIsNeitherATimeoutNorAStall(t *testing.T) {
	g, m := NewWithT(t), newJob(t, 3, Config{Timeout: testTimeout})
	defer m.shutDown()
	waiter := m.ranks[0]
	send, barrier := waiter.transfer(ccl.Send, 1), waiter.call(ccl.Barrier)
	recv := m.ranks[1].transfer(ccl.Recv, -1)
	_ = waiter.enqueue(send)
	_ = waiter.enqueue(barrier)
	waiter.startSync(0)
	m.holdsWork = true
	_ = m.ranks[1].enqueue(recv)

	m.pass(testTimeout)
	m.step(Stalled{Since: m.model.Pulse()})
	g.Expect(m.model.Pulse().Waiting).To(BeEmpty())
	g.Expect(m.model.Findings()).To(BeEmpty())

	m.runAllWork()
	g.Expect(waiter.takeReply().Err).To(MatchError(wire.ErrHang), "the barrier behind the work has had its time")
}

func TestInjectedFaults(t *testing.T) {
	start := func(fault string) (*machine, *process, wire.Call) {
		choice, err := faults.ParseMix(fault)
		NewWithT(t).Expect(err).To(Succeed())
		m := newJob(t, 1, Config{Fault: choice})
		t.Cleanup(m.shutDown)
		p := m.ranks[0]
		call := p.call(ccl.AllReduce)
		p.send(p.group(call))
		return m, p, call
	}
	g := NewWithT(t)

	_, p, _ := start("crash:rank=0,every=1")
	g.Expect(p.takeReply().Err).To(MatchError(wire.ErrCrash))

	m, p, _ := start("hang:rank=0,every=1")
	m.pass(time.Hour)
	g.Expect(p.hasReply()).To(BeFalse())

	m, p, _ = start("slow:rank=0,every=1,delay=5ms")
	m.pass(4 * time.Millisecond)
	g.Expect(p.hasReply()).To(BeFalse())
	m.pass(time.Millisecond)
	g.Expect(p.takeReply().Err).To(Succeed())

	_, p, call := start("bitflip:rank=0,every=1")
	p.takeReply()
	g.Expect(p.sync(0)).To(Succeed())
	g.Expect(p.view(call.Recv)).NotTo(Equal(p.view(call.Send)))
}
