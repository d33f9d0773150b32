package suites

import (
	"fmt"
	"time"

	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/kv"
	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/timing"
)

// A set of ranks is timed in laps of lapCalls calls.
const (
	lapWarmups = 1
	lapCalls   = 8
)

// setNeeds are those of a body that times sets.
var setNeeds = []Requirement{Timed(), Needs(ccl.AllReduce, ccl.Reduction{DType: ccl.Float32, Op: ccl.Sum})}

// round says how disjoint sets of ranks, such as pairs, are to be timed side by side.
type round struct {
	Bytes int
	// Calls is how many a set makes, unless it has spent the timing's PairTime in fewer.
	Calls int
	// StartsTogether holds back each set until all have their communicators, so that they load the fabric at once.
	StartsTogether bool
}

// share is one rank's part in a round. It is all that the rank is sent, so that no message grows with the job.
type share struct {
	Round round
	// Ranks is the size of the world that the round was planned for, and Sets the number of its sets.
	Ranks, Sets int
	// The rank is number Rank of Size in the set with that Index. Size is 0 if it is in none.
	Index, Rank, Size int
	// After lists the sets that must end first, in their order.
	After []int
}

// setsBody declares the body that [measurement.timeSets] takes.
func (b *bench) setsBody() *Body[share, perf.Timing] {
	return NewBody(b.world, func(r *Rank, own share) perf.Timing { return timeShare(r, own, b.timing) }, setNeeds...)
}

// timeSets returns a timing for each of the disjoint sets, which is that of its slowest rank.
// Sets that run on processors, and not on GPUs, take turns at those of a machine.
func (m *measurement) timeSets(body *Body[share, perf.Timing], how round, sets [][]int) []perf.Timing {
	shares := make([]share, len(m.ranks))
	for rank := range shares {
		shares[rank] = share{Round: how, Ranks: len(m.ranks), Sets: len(sets)}
	}
	setsOn := map[string][]int{}
	for index, ranks := range sets {
		machine := m.ranks[ranks[0]].Machine
		for position, rank := range ranks {
			own := &shares[rank]
			own.Index, own.Rank, own.Size = index, position, len(ranks)
			own.After = setsOn[machine]
		}
		if !m.onGPUs {
			setsOn[machine] = append(setsOn[machine], index)
		}
	}
	byRank := body.RunEach(m.ctx, shares)
	return mapped(sets, func(ranks []int) (slowest perf.Timing) {
		for _, rank := range ranks {
			slowest = perf.Timing{Usual: max(slowest.Usual, byRank[rank].Usual), Mean: max(slowest.Mean, byRank[rank].Mean)}
		}
		return slowest
	})
}

// despiteCulprits calls compare with no culprits. If a new wrong result, hang or crash ends the spec, it calls it again
// with the culprits of that as the spec unwinds, since that fault must not hide something slow.
func (m *measurement) despiteCulprits(culprits []report.Suspect, compare func(culprits []report.Suspect)) {
	hasFailed := true
	defer func() {
		if more := m.run.Culprits(m.ranks[0].Backend, len(m.ranks)); hasFailed && len(more) > len(culprits) {
			m.despiteCulprits(more, compare)
		}
	}()
	compare(culprits)
	hasFailed = false
}

// timeShare is the body that times the rank's set. It returns no time on a rank that is in none.
func timeShare(r *Rank, own share, times timing.Suites) perf.Timing {
	if own.Ranks != r.Size() { // a failure is being rerun on a subgroup, whose ranks must then all meet
		runner := newRunner(r)
		calls := timeLap(runner, own.Round.Bytes)
		Expect(runner.Close()).To(Succeed())
		return perf.TimingOf(calls)
	}
	if own.Size == 0 {
		return perf.Timing{}
	}
	doneSignal := func(index int) string { return fmt.Sprint("done ", index) }
	// Each set that ends is progress for all those that still wait their turn.
	for _, earlier := range own.After {
		await(r, doneSignal(earlier))
	}

	set := joinSet(r, own)
	runner := verify.NewRunner(set, r.Seed())
	runner.Finding = r.Finding
	if own.Round.StartsTogether {
		timeLap(runner, own.Round.Bytes) // a library connects its ranks in their first call
		awaitAllSets(r, own)
	}
	var calls []time.Duration
	for isEnough := false; !isEnough; {
		calls = append(calls, timeLap(runner, own.Round.Bytes)...)
		spent := perf.Mean(calls) * time.Duration(len(calls))
		isEnough = len(calls) >= own.Round.Calls || spent >= times.PairTime
		// The first rank decides for all.
		name := fmt.Sprintf("set %d after %d calls", own.Index, len(calls))
		if own.Rank == 0 {
			publish(r, name, isEnough)
		} else {
			isEnough = fetch[bool](r, name)[0]
		}
	}
	Expect(runner.Close()).To(Succeed())
	Expect(r.Device().Destroy(r.Context(), set.comm)).To(Succeed())

	if own.Rank == 0 {
		signal(r, doneSignal(own.Index))
	}
	return perf.TimingOf(calls)
}

// awaitAllSets returns when every set of the round has called it. The sets form a tree, so no rank waits for more than three keys.
func awaitAllSets(r *Rank, own share) {
	readySignal := func(index int) string { return fmt.Sprint("ready ", index) }
	if own.Rank == 0 {
		for child := 2*own.Index + 1; child <= 2*own.Index+2 && child < own.Sets; child++ {
			await(r, readySignal(child))
		}
		signal(r, readySignal(own.Index))
	}
	await(r, readySignal(0))
}

// timeLap returns the times of a few all-reduces on the runner's communicator.
func timeLap(runner *verify.Runner, bytes int) []time.Duration {
	step := verify.Step{Kind: ccl.AllReduce, DType: ccl.Float32, Count: bytes / ccl.Float32.Size(), InPlace: true}
	timed, err := runner.Time(step, lapWarmups, lapCalls)
	Expect(err).NotTo(HaveOccurred())
	return timed.Each
}

// rankInSet is a rank whose world is a set.
type rankInSet struct {
	*Rank
	comm  ccl.Comm
	store ccl.Store
}

func (s rankInSet) Comm() ccl.Comm   { return s.comm }
func (s rankInSet) Store() ccl.Store { return s.store }

// joinSet forms a communicator, which the caller destroys, for the rank's set.
func joinSet(r *Rank, own share) rankInSet {
	store := kv.WithPrefix(r.Store(), fmt.Sprint("set ", own.Index, "/"))
	comm, err := ccl.Join(r.Context(), r.Device(), store, "id", own.Rank, own.Size)
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return rankInSet{Rank: r, comm: comm, store: store}
}
