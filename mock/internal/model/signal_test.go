package model

import (
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// signalTo and waitFor are on the first stream and communicator.
func (p *process) signalTo(peer int) wire.Call {
	return wire.Call{Kind: ccl.Send, Comm: p.comms[0], Stream: p.streams[0], Peer: peer, OneSided: wire.OneSided{Kind: wire.OneSidedSignal}}
}

func (p *process) waitFor(peer, times int) wire.Call {
	return wire.Call{Kind: ccl.Recv, Comm: p.comms[0], Stream: p.streams[0], Peer: peer, OneSided: wire.OneSided{Kind: wire.OneSidedWait, Times: times}}
}

func TestAWaitThatNobodySignalsIsNamed(t *testing.T) {
	checkMistakes(t, []mistakeCase{
		{name: "a signal that never comes", kind: wire.ErrHang, atFault: rank1, play: func(m *machine, wrong bool) {
			waiter, sender := m.ranks[0], m.ranks[1]
			_ = waiter.enqueue(waiter.waitFor(1, 2))
			waiter.startSync(0)
			_ = sender.enqueue(sender.signalTo(0))
			if !wrong {
				_ = sender.enqueue(sender.signalTo(0))
			}
			m.pass(2 * testTimeout)
		}},
		{name: "a signal behind a sync", kind: ccl.ErrDeadlock, ranks: 2, play: func(m *machine, wrong bool) {
			for _, p := range m.ranks {
				if !wrong {
					_ = p.enqueue(p.signalTo(1 - p.rank))
				}
				_ = p.enqueue(p.waitFor(1-p.rank, 1))
				p.startSync(0)
			}
		}},
	})
}

// completesNaively runs each rank's calls in order with a counter for each pair, and reports whether all reach their ends.
func completesNaively(calls [][]wire.Call) bool {
	raised := map[[2]int]int{}
	next := make([]int, len(calls))
	for moved := true; moved; {
		moved = false
		for rank, own := range calls {
			if next[rank] == len(own) {
				continue
			}
			switch c := own[next[rank]]; {
			case c.Kind == ccl.Send:
				raised[[2]int{rank, c.Peer}]++
			case raised[[2]int{c.Peer, rank}] >= c.OneSided.Times:
				raised[[2]int{c.Peer, rank}] -= c.OneSided.Times
			default:
				continue
			}
			next[rank]++
			moved = true
		}
	}
	for rank, own := range calls {
		if next[rank] < len(own) {
			return false
		}
	}
	return true
}

// No time passes, so a program that cannot end must be proved to deadlock.
func TestSignalsEndAsPlainCountersSay(t *testing.T) {
	const ranks, seeds = 3, 400
	completed := 0
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := newJob(t, ranks, Config{})
		calls := make([][]wire.Call, ranks)
		var turns []int
		for range 5 {
			from, to, times := random.IntN(ranks), random.IntN(ranks), 1+random.IntN(2)
			for range times + random.IntN(2) {
				calls[from] = append(calls[from], m.ranks[from].signalTo(to))
				turns = append(turns, from)
			}
			calls[to] = slices.Insert(calls[to], random.IntN(len(calls[to])+1), m.ranks[to].waitFor(from, times))
			turns = append(turns, to)
		}
		completes := completesNaively(calls)
		random.Shuffle(len(turns), func(i, j int) { turns[i], turns[j] = turns[j], turns[i] })
		for _, rank := range turns {
			_ = m.ranks[rank].enqueue(calls[rank][0])
			calls[rank] = calls[rank][1:]
		}
		g := NewWithT(t)
		if completes {
			completed++
			g.Expect(m.model.Findings()).To(BeEmpty(), "seed %d", seed)
			for _, p := range m.ranks {
				g.Expect(p.sync(0)).To(Succeed(), "seed %d", seed)
			}
		} else {
			g.Expect(m.model.Findings()).To(HaveExactElements(MatchError(ccl.ErrDeadlock)), "seed %d", seed)
		}
		m.shutDown()
	}
	NewWithT(t).Expect(completed).To(And(BeNumerically(">", seeds/10), BeNumerically("<", seeds*9/10)))
}

func TestAnAbortEndsAWaitAndTheSignalsBehindIt(t *testing.T) {
	g := NewWithT(t)
	m := newJob(t, 2, Config{})
	defer m.shutDown()
	aborter, other := m.ranks[0], m.ranks[1]
	m.makePrograms()
	g.Expect(aborter.enqueue(aborter.waitFor(1, 1))).To(Succeed())
	g.Expect(aborter.enqueue(aborter.signalTo(1))).To(Succeed())
	g.Expect(other.enqueue(other.waitFor(0, 1))).To(Succeed())
	aborter.create(wire.AbortComm{Comm: aborter.comms[0]})
	g.Expect(aborter.sync(0)).To(MatchError(ccl.ErrAborted))

	g.Expect(other.do(wire.SyncStream{Stream: other.streams[0], Mode: wire.ModePoll}).Err).To(MatchError(wire.ErrNotReady))
	g.Expect(other.do(wire.AsyncError{Comm: other.comms[0]}).Err).To(MatchError(ccl.ErrRemote))
	other.create(wire.AbortComm{Comm: other.comms[0]})
	g.Expect(other.sync(0)).To(MatchError(ccl.ErrAborted))
	g.Expect(m.model.Findings()).To(BeEmpty())
}

func TestASignalThatIsQueuedForALostRankIsNotItselfStranded(t *testing.T) {
	g := NewWithT(t)
	m := newJob(t, 2, Config{})
	defer m.shutDown()
	survivor, lost := m.ranks[0], m.ranks[1]
	m.makePrograms()
	g.Expect(lost.enqueue(lost.waitFor(0, 1))).To(Succeed())
	g.Expect(survivor.enqueue(survivor.waitFor(1, 1))).To(Succeed())
	g.Expect(survivor.enqueue(survivor.signalTo(1))).To(Succeed())
	lost.create(wire.AbortComm{Comm: lost.comms[0]})
	g.Expect(survivor.do(wire.AsyncError{Comm: survivor.comms[0]}).Err).To(MatchError(ccl.ErrRemote))
}
