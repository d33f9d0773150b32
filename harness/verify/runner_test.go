package verify_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/mock"
)

// plant changes a rank's memory after a call. It gets the whole allocation, before and after.
type plant func(c ccl.Call, round int, before, after []byte)

// spoiler is a mock device with a fault planted in it, and perhaps without its guarantees.
type spoiler struct {
	ccl.Device
	plant      plant
	undeclared bool
	arena      ccl.Buffer
	rounds     int
}

func (s *spoiler) Info() ccl.Info {
	info := s.Device.Info()
	if s.undeclared {
		info.Capabilities = ccl.Declare(ccl.Kinds(), ccl.DTypes(), ccl.Ops())
	}
	return info
}

func (s *spoiler) Alloc(at ccl.Location, size int) (_ ccl.Buffer, err error) {
	s.arena, err = s.Device.Alloc(at, size)
	return s.arena, err
}

func (s *spoiler) Enqueue(ctx context.Context, calls ...ccl.Call) error {
	if s.plant == nil {
		return s.Device.Enqueue(ctx, calls...)
	}
	before, after := make([]byte, s.arena.Size), make([]byte, s.arena.Size)
	err := errors.Join(s.Read(s.arena, before), s.Device.Enqueue(ctx, calls...), s.Sync(ctx, calls[0].Stream), s.Read(s.arena, after))
	s.plant(calls[0], s.rounds, before, after)
	s.rounds++
	return errors.Join(err, s.Write(s.arena, after))
}

type spoiltRank struct {
	*mock.Rank
	device *spoiler
}

func (r spoiltRank) Device() ccl.Device { return r.device }

type result struct {
	verify.Outcome
	findings []string
}

// sweep runs the program on three ranks, with the fault on rank 1, and returns what each made of it.
func sweep(t *testing.T, text string, fault plant, undeclared bool) []result {
	program, err := verify.ParseProgram(text)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	results := make([]result, 3)
	NewWithT(t).Expect(mock.Run(t.Context(), 3, func(r *mock.Rank) (err error) {
		device, own := &spoiler{Device: r.Device(), undeclared: undeclared}, &results[r.ID()]
		if r.ID() == 1 {
			device.plant = fault
		}
		runner := verify.NewRunner(spoiltRank{r, device}, 7)
		runner.Finding = func(text string) { own.findings = append(own.findings, text) }
		own.Outcome, err = runner.Sweep(program)
		return errors.Join(err, runner.Close())
	})).To(Succeed())
	return results
}

func in(b ccl.Buffer, memory []byte) []byte { return memory[b.Offset:][:b.Size] }

func TestEachPatternIsNamed(t *testing.T) {
	const sum = "all-reduce sum uint8 count=100"
	var previous []byte
	withOwnShare := func(times byte) plant {
		return func(c ccl.Call, _ int, before, after []byte) {
			for i, own := range in(c.Send, before) {
				in(c.Recv, after)[i] += (times - 1) * own
			}
		}
	}
	for want, tc := range map[string]struct {
		program string
		fault   plant
	}{
		`3 of 100 elements wrong, never written: \[97-99\]; \[97\] got \d+, want \d+`: {sum, func(c ccl.Call, _ int, before, after []byte) {
			copy(in(c.Recv, after)[min(97, c.Count):], in(c.Recv, before)[min(97, c.Count):])
		}},
		`in place: .* never written`:           {sum + " in-place", func(_ ccl.Call, _ int, before, after []byte) { copy(after, before) }},
		`the share of rank 1 is missing`:       {sum, withOwnShare(0)},
		`the share of rank 1 is counted twice`: {sum, withOwnShare(2)},
		`it is the input of rank 1 alone`:      {"all-reduce sum float16 count=99", func(c ccl.Call, _ int, _, after []byte) { copy(in(c.Recv, after), in(c.Send, after)) }},
		`1 of 100 elements wrong, bit 4 flipped: \[0\]`: {sum, func(c ccl.Call, _ int, _, after []byte) {
			after[c.Recv.Offset] ^= byte(min(c.Count, 1)) << 4
		}},
		`blocks in the wrong order \(block 0 is the one from rank 2\)`: {"all-gather int32 count=10", func(c ccl.Call, _ int, _, after []byte) {
			blocks := slices.Collect(slices.Chunk(in(c.Recv, after), max(4*c.Count, 1)))
			slices.Reverse(blocks)
			copy(in(c.Recv, after), slices.Concat(blocks...))
		}},
		`stale data from the earlier broadcast`: {"broadcast uint8 count=100 id=1 sync; " + sum, func(c ccl.Call, _ int, _, after []byte) {
			if c.Kind == ccl.Broadcast {
				previous = slices.Clone(in(c.Recv, after))
			}
			copy(in(c.Recv, after), previous)
		}},
		`an overrun: 1 guard bytes changed, from 1 to 1 bytes after the output`: {sum, func(c ccl.Call, _ int, _, after []byte) { after[c.Recv.Offset+c.Recv.Size]++ }},
		`an overrun: .* 3 bytes before the input`:                               {sum, func(c ccl.Call, _ int, _, after []byte) { after[c.Send.Offset-3]++ }},
		`1 of 100 elements changed in a buffer that this rank has no part in`:   {"reduce sum uint8 count=100", func(c ccl.Call, _ int, _, after []byte) { after[c.Recv.Offset]++ }},
		`call 2 of 2 in flight: 1 of 50 elements wrong`: {sum + " id=1; all-reduce prod uint8 count=50 from=1 in-place", func(c ccl.Call, _ int, _, after []byte) {
			after[c.Recv.Offset] += byte(c.Op) * 3
		}},
	} {
		t.Run(want, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(sweep(t, tc.program, nil, false)).To(HaveEach(And(HaveField("Wrong", Succeed()), HaveField("Checked", 1))))
			results := sweep(t, tc.program, tc.fault, false)
			g.Expect(results[1].Wrong).To(And(MatchError(verify.ErrWrong), MatchError(MatchRegexp(want))))
			g.Expect(errors.Join(results[0].Wrong, results[2].Wrong)).To(Succeed())
			g.Expect(results).To(HaveEach(HaveField("Smallest", And(Not(BeEmpty()), Equal(results[1].Smallest)))))
		})
	}
}

func TestAGuaranteeFailsOnlyWhereItIsDeclared(t *testing.T) {
	const inexact = "all-reduce sum float32 count=64 inexact"
	// Of three terms the bound is two roundings, so there is mostly room for a neighbour of the result.
	nudge := func(when func(round int) bool) plant {
		return func(c ccl.Call, round int, _, after []byte) {
			if when(round) && c.Count > nudged {
				in(c.Recv, after)[4*nudged] ^= 1
			}
		}
	}
	for guarantee, tc := range map[ccl.Feature]struct {
		program, want string
		fault         plant
	}{
		ccl.EqualOnAllRanks: {inexact, "differ from other ranks", nudge(func(int) bool { return true })},
		ccl.Repeatable:      {inexact, "other bits the second time", nudge(func(round int) bool { return round%2 == 1 })},
		ccl.UnchangedInputs: {"reduce max int8 count=9", "1 of 9 elements of the input changed", func(c ccl.Call, _ int, _, after []byte) { after[c.Send.Offset]++ }},
		ccl.Saturating:      {"all-reduce sum float8_e4m3 count=9 overflowing", "got NaN, want -?448", func(c ccl.Call, _ int, _, after []byte) { after[c.Recv.Offset] = 0x7f }},
	} {
		t.Run(string(guarantee), func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(sweep(t, tc.program, tc.fault, false)[1].Wrong).To(MatchError(MatchRegexp(tc.want)))
			undeclared := sweep(t, tc.program, tc.fault, true)[1]
			g.Expect(undeclared.Wrong).NotTo(HaveOccurred())
			g.Expect(undeclared.findings).To(ConsistOf(ContainSubstring(string(guarantee))))
			g.Expect(sweep(t, tc.program, nil, true)[1].findings).To(BeEmpty())
		})
	}
}

// nudged is an element whose bound, with this seed, holds the neighbour too.
const nudged = 1

func TestAFailureShrinksEvenIfItIsRare(t *testing.T) {
	results := sweep(t, "gather int64 count=9 sync; all-reduce avg float32 count=70001 in-place send-offset=1 rotated", func(c ccl.Call, round int, _, after []byte) {
		if c.Op == ccl.Avg && c.Count > 4096 && round%3 == 1 {
			after[c.Recv.Offset+3] ^= 0x40
		}
	}, false)
	NewWithT(t).Expect(results[0].Smallest.String()).To(Equal("all-reduce avg float32 count=4097"))
	NewWithT(t).Expect(results[1].Wrong).To(MatchError(ContainSubstring("it does not fail every time")))
}

func TestWhatDoesNotFitIsNotRun(t *testing.T) {
	NewWithT(t).Expect(sweep(t, "all-reduce sum int8 count=20000000000 in-place", nil, false)).To(HaveEach(And(
		HaveField("Checked", 0), HaveField("NotRun", ConsistOf(ContainSubstring("it needs 19074 MiB on each rank"))))))
}

func TestWhatCannotBeJudgedIsNotChecked(t *testing.T) {
	var mu sync.Mutex
	reasons := map[string]bool{}
	NewWithT(t).Expect(mock.Run(t.Context(), 1100, func(r *mock.Rank) error {
		runner := verify.NewRunner(r, 1)
		outcome, err := runner.Sweep(verify.Program{{DType: ccl.Float8E4M3, Op: ccl.Avg, Count: 3}}, verify.Program{{DType: ccl.Float8E4M3, Count: 1100}})
		mu.Lock()
		defer mu.Unlock()
		reasons[outcome.NotChecked[0]] = outcome.Checked == 1
		return errors.Join(err, outcome.Wrong, runner.Close())
	})).To(Succeed())
	NewWithT(t).Expect(slices.Collect(maps.Keys(reasons))).To(ConsistOf(HavePrefix("the avg of float8_e4m3 on 1100 ranks cannot be judged")))
	NewWithT(t).Expect(reasons).To(HaveEach(BeTrue()))
}
