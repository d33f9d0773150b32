package verify_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/mock"
)

// misreader is a device that reads one bit of its input wrongly, in one of its calls.
type misreader struct {
	ccl.Device
	callsBefore, bit int
}

func (m *misreader) Enqueue(ctx context.Context, calls ...ccl.Call) error {
	m.callsBefore--
	if m.callsBefore != -1 {
		return m.Device.Enqueue(ctx, calls...)
	}
	flip := func() error {
		place, value := calls[0].Send.Slice(m.bit/8, 1), make([]byte, 1)
		syncErr := m.Sync(ctx, calls[0].Stream)
		readErr := m.Read(place, value)
		value[0] ^= 1 << (m.bit % 8)
		return errors.Join(syncErr, readErr, m.Write(place, value))
	}
	return errors.Join(flip(), m.Device.Enqueue(ctx, calls...), flip())
}

// sustain returns, by rank, three laps of the step twice over. The faulty rank has the device that wrap returns.
func sustain(t *testing.T, step verify.Step, wrap func(ccl.Device) ccl.Device) [][]verify.Lap {
	t.Helper()
	step.Count = 16
	program := verify.Program{step, step}
	program[1].ID = 1
	laps := make([][]verify.Lap, 3)
	onRanks(t, len(laps), func(r *mock.Rank) error {
		device := r.Device()
		if r.ID() == faultyRank {
			device = wrap(device)
		}
		runner := runnerOn(r, device)
		err := runner.Sustain(program, 3, true, func(lap verify.Lap) { laps[r.ID()] = append(laps[r.ID()], lap) })
		return errors.Join(err, runner.Close())
	})
	return laps
}

func wrongFrom(index, rank int) OmegaMatcher {
	return ConsistOf(And(HaveField("Index", index), HaveField("From", rank), HaveField("Err", MatchError(verify.ErrWrong))))
}

var (
	aProduct = verify.Step{Kind: ccl.AllReduce, DType: ccl.Uint64, Op: ccl.Prod}
	aSum     = verify.Step{Kind: ccl.AllReduce, DType: ccl.Uint64}
	aGather  = verify.Step{Kind: ccl.AllGather, DType: ccl.Uint64}
)

func TestSustainGoesOnAfterAWrongInputAndSaysWhoseItWas(t *testing.T) {
	for _, tc := range []struct {
		step      verify.Step
		bit, from int
	}{{aProduct, 0, faultyRank}, {aProduct, 5*64 + 47, faultyRank}, {aProduct, 60, -1}, {aSum, 3, -1}, {aGather, 200, faultyRank}} {
		g := NewWithT(t)
		for _, laps := range sustain(t, tc.step, func(d ccl.Device) ccl.Device { return &misreader{Device: d, callsBefore: 3, bit: tc.bit} }) {
			g.Expect(laps).To(And(HaveLen(3), HaveEach(HaveField("Times", HaveLen(2)))))
			g.Expect(laps[1].Wrong).To(wrongFrom(1, tc.from), "%+v", tc)
			g.Expect(slices.Concat(laps[0].Wrong, laps[2].Wrong)).To(BeEmpty())
		}
	}
}

func TestSustainTakesAWrongOutputForNoOtherRanksInput(t *testing.T) {
	g := NewWithT(t)
	spoiling := func(change func(aftermath)) func(ccl.Device) ccl.Device {
		return func(d ccl.Device) ccl.Device {
			return &spoiler{Device: d, fault: fault(change).only(func(a aftermath) bool { return a.round == 4 })}
		}
	}
	for bit := 0; bit < 64; bit += 7 {
		laps := sustain(t, aProduct, spoiling(func(a aftermath) { a.output()[bit/8] ^= 1 << (bit % 8) }))
		g.Expect(laps[faultyRank][2].Wrong).To(wrongFrom(0, -1))
		g.Expect(laps[0]).To(HaveEach(HaveField("Wrong", BeEmpty())))
	}
	unwritten := sustain(t, aSum, spoiling(func(a aftermath) { copy(a.output(), a.oldOutput()) }))
	g.Expect(unwritten[faultyRank][2].Wrong).To(wrongFrom(0, -1), "the last lap's result must not stand in")
	overrun := sustain(t, aSum, spoiling(func(a aftermath) { a.after[a.Recv.Offset-1]++ }))
	g.Expect(overrun[faultyRank][2].Wrong).To(wrongFrom(0, faultyRank))
}
