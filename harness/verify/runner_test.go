package verify_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/mock"
)

const byteSum = "all-reduce sum uint8 count=100"

// takingOwnShare makes a sum of bytes take the rank's own input so many times.
func takingOwnShare(times byte) fault {
	return func(a aftermath) {
		for i, own := range a.input() {
			a.output()[i] += (times - 1) * own
		}
	}
}

// changingOutput replaces each byte of the output.
func changingOutput(change func(index int, right byte) byte) fault {
	return func(a aftermath) {
		for i, right := range a.output() {
			a.output()[i] = change(i, right)
		}
	}
}

var flippingBit4OfFirst = changingOutput(func(index int, right byte) byte {
	if index == 0 {
		return right ^ 1<<4
	}
	return right
})

// repeatingBroadcast gives every call the output of the last broadcast.
func repeatingBroadcast() fault {
	var stale []byte
	return func(a aftermath) {
		if a.Kind == ccl.Broadcast {
			stale = slices.Clone(a.output())
		}
		copy(a.output(), stale)
	}
}

// wrongResults has an experiment for each kind of wrong result that a runner can describe, by the name of its golden file.
func wrongResults() map[string]experiment {
	return map[string]experiment{
		"never-written": {program: byteSum, fault: func(a aftermath) {
			tail := min(97, a.Count)
			copy(a.output()[tail:], a.oldOutput()[tail:])
		}},
		"never-written-in-place": {program: byteSum + " in-place", fault: func(a aftermath) { copy(a.after, a.before) }},
		"stale-data":             {program: "broadcast uint8 count=100 id=1 sync; " + byteSum, fault: repeatingBroadcast()},
		"share-missing":          {program: byteSum, fault: takingOwnShare(0)},
		"share-doubled":          {program: byteSum + " reversed", fault: takingOwnShare(2)},
		"share-alone":            {program: "all-reduce sum float16 count=99", fault: func(a aftermath) { copy(a.output(), a.input()) }},
		"wrong-root":             {program: "broadcast int32 count=10 root=2", fault: func(a aftermath) { copy(a.output(), a.input()) }},
		"wrong-peer":             {program: "send int32 count=10 root=1", fault: keepingOwnInput},
		"blocks-from-others": {program: "all-gather int32 count=10", fault: func(a aftermath) {
			blocks := slices.Collect(slices.Chunk(a.output(), max(4*a.Count, 1)))
			slices.Reverse(blocks)
			copy(a.output(), slices.Concat(blocks...))
		}},
		"block-for-another": {program: "scatter int32 count=10 root=1", fault: func(a aftermath) { copy(a.output(), a.input()) }},
		"bit-flipped":       {program: byteSum + " send-offset=1 rotated", fault: flippingBit4OfFirst},
		"bits-flipped": {program: byteSum, fault: changingOutput(func(index int, right byte) byte {
			if index%10 == 0 {
				return right ^ 1<<(index%8)
			}
			return right
		})},
		"all-zero":        {program: "all-reduce max int32 count=9", fault: func(a aftermath) { clear(a.output()) }},
		"nan":             {program: "all-reduce avg float32 count=9", fault: changingOutput(func(int, byte) byte { return 0xff })},
		"no-pattern":      {program: byteSum, fault: changingOutput(func(_ int, right byte) byte { return right + 37 })},
		"overrun-after":   {program: byteSum, fault: func(a aftermath) { a.after[a.Recv.Offset+a.Recv.Size]++ }},
		"overrun-before":  {program: byteSum, fault: func(a aftermath) { clear(a.after[a.Send.Offset-6 : a.Send.Offset-2]) }},
		"unused-changed":  {program: "reduce sum uint8 count=100", fault: func(a aftermath) { a.after[a.Recv.Offset]++ }},
		"several-buffers": {program: byteSum, fault: func(a aftermath) { clear(a.after[a.Recv.Offset+a.Recv.Size/2:][:a.Recv.Size]) }},
		"chained-call": {program: byteSum + " id=1; all-reduce prod uint8 count=50 from=1 in-place", fault: func(a aftermath) {
			if a.Op == ccl.Prod {
				a.after[a.Recv.Offset] += 3
			}
		}},
	}
}

// keepingOwnInput is for one send and recv, whose output has the second of two equal slots.
func keepingOwnInput(a aftermath) {
	const twoGuards, alignment = 1024, 512
	if a.Send.Size > 0 {
		copy(a.after[a.Send.Offset+alignment+twoGuards:], a.input())
	}
}

func TestEachWrongResultIsDescribed(t *testing.T) {
	for name, e := range wrongResults() {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(e.withoutFault().run(t)).To(HaveEach(And(HaveField("Wrong", Succeed()), HaveField("Checked", 1))))

			results := e.run(t)
			faulty := results[faultyRank]
			g.Expect(faulty.Wrong).To(MatchError(verify.ErrWrong))
			golden.Failure(t, name, faulty.Wrong.Error())
			g.Expect(errors.Join(results[0].Wrong, results[2].Wrong)).To(Succeed())
			g.Expect(results).To(HaveEach(HaveField("Smallest", And(Not(BeEmpty()), Equal(faulty.Smallest)))))
		})
	}
}

func TestAGuaranteeFailsOnlyWhereItIsDeclared(t *testing.T) {
	const inexact = "all-reduce sum float32 count=64 inexact"
	// Of three terms the bound is two roundings. With this seed, it has room for a neighbour of this element's result.
	const nudged = 1
	nudgingEvery := func(rounds int) fault {
		return func(a aftermath) {
			if a.round%rounds == rounds-1 && a.Count > nudged {
				a.output()[4*nudged] ^= 1
			}
		}
	}
	const e4m3NaN = 0x7f
	for name, test := range map[string]struct {
		guarantee ccl.Feature
		program   string
		fault     fault
	}{
		"ranks-differ":   {guarantee: ccl.EqualOnAllRanks, program: inexact, fault: nudgingEvery(1)},
		"repeat-differs": {guarantee: ccl.Repeatable, program: inexact, fault: nudgingEvery(2)},
		"input-changed": {
			guarantee: ccl.UnchangedInputs,
			program:   "reduce max int8 count=9",
			fault:     func(a aftermath) { a.after[a.Send.Offset]++ },
		},
		"not-saturated": {
			guarantee: ccl.Saturating,
			program:   "all-reduce sum float8_e4m3 count=9 overflowing",
			fault:     changingOutput(func(int, byte) byte { return e4m3NaN }),
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			e := experiment{program: test.program, fault: test.fault}
			declared := e.run(t)[faultyRank]
			g.Expect(declared.Wrong).To(MatchError(verify.ErrWrong))
			golden.Failure(t, name, declared.Wrong.Error())

			e.hasNoGuarantees = true
			undeclared := e.run(t)[faultyRank]
			g.Expect(undeclared.Wrong).NotTo(HaveOccurred())
			g.Expect(undeclared.findings).To(ConsistOf(ContainSubstring(string(test.guarantee))))
			golden.Failure(t, name+"-undeclared", undeclared.findings[0])
			g.Expect(e.withoutFault().run(t)[faultyRank].findings).To(BeEmpty())
		})
	}
}

func TestAFailureShrinksEvenIfItIsRare(t *testing.T) {
	results := experiment{
		program: "gather int64 count=9 sync; all-reduce avg float32 count=7001 in-place send-offset=1 rotated",
		fault: func(a aftermath) {
			if a.Op == ccl.Avg && a.Count > 256 && a.round%3 == 1 {
				a.output()[3] ^= 0x40
			}
		},
	}.run(t)
	NewWithT(t).Expect(results[0].Smallest.String()).To(Equal("all-reduce avg float32 count=257"))
	golden.Failure(t, "rare", results[faultyRank].Wrong.Error())
}

func TestAFailureThatDoesNotComeAgainIsKept(t *testing.T) {
	results := experiment{program: byteSum, fault: func(a aftermath) {
		if a.round == 0 {
			flippingBit4OfFirst(a)
		}
	}}.run(t)
	NewWithT(t).Expect(results).To(HaveEach(HaveField("Smallest", parse(t, byteSum))))
	golden.Failure(t, "once", results[faultyRank].Wrong.Error())
}

func TestShrinkingStopsWhenItsTimeIsUp(t *testing.T) {
	e := experiment{program: byteSum, fault: flippingBit4OfFirst}
	g := NewWithT(t)
	g.Expect(e.run(t)).To(HaveEach(HaveField("Smallest", parse(t, "all-reduce sum uint8 count=1"))))
	e.adjust = func(runner *verify.Runner, _ ccl.Device) { runner.SetShrinkTime(0) }
	g.Expect(e.run(t)).To(HaveEach(HaveField("Smallest", parse(t, byteSum))))
}

func TestWhatDoesNotFitIsNotRun(t *testing.T) {
	results := experiment{program: "all-reduce sum int8 count=20000000000 in-place"}.run(t)
	NewWithT(t).Expect(results).To(HaveEach(And(HaveField("Checked", 0), HaveField("NotRun", Equal(results[0].NotRun)))))
	golden.Failure(t, "no-room", strings.Join(results[0].NotRun, "\n"))
}

func TestWhatCannotBeJudgedIsNotChecked(t *testing.T) {
	const ranks = 1100
	tooCoarse := verify.Program{{DType: ccl.Float8E4M3, Op: ccl.Avg, Count: 3}}
	sum := verify.Program{{DType: ccl.Float8E4M3, Count: ranks}}
	outcomes := make([]verify.Outcome, ranks)
	onRanks(t, ranks, func(r *mock.Rank) error {
		runner := verify.NewRunner(r, 1)
		outcome, err := runner.Sweep(tooCoarse, sum)
		outcomes[r.ID()] = outcome
		return errors.Join(err, runner.Close())
	})
	NewWithT(t).Expect(outcomes).To(HaveEach(verify.Outcome{Checked: 1, NotChecked: outcomes[0].NotChecked}))
	golden.Failure(t, "not-checked", strings.Join(outcomes[0].NotChecked, "\n"))
}

// breaking is a device whose one method fails from its call with the given number on.
type breaking struct {
	ccl.Device
	method    string
	failsFrom int
	calls     int
}

var errBroken = errors.New("the device's own error")

func (b *breaking) unlessBroken(method string, do func() error) error {
	if err := do(); err != nil || method != b.method {
		return err
	}
	b.calls++
	if b.calls >= b.failsFrom {
		return errBroken
	}
	return nil
}

func (b *breaking) Write(to ccl.Buffer, data []byte) error {
	return b.unlessBroken("write", func() error { return b.Device.Write(to, data) })
}

func (b *breaking) Read(from ccl.Buffer, data []byte) error {
	return b.unlessBroken("read", func() error { return b.Device.Read(from, data) })
}

func (b *breaking) Sync(ctx context.Context, stream ccl.Stream) error {
	return b.unlessBroken("sync", func() error { return b.Device.Sync(ctx, stream) })
}

func (b *breaking) Enqueue(ctx context.Context, calls ...ccl.Call) error {
	return b.unlessBroken("enqueue", func() error { return b.Device.Enqueue(ctx, calls...) })
}

func TestADevicesErrorNamesTheCalls(t *testing.T) {
	const three = byteSum + "; gather int8; reduce int8 grouped"
	var messages []string
	for _, test := range []struct {
		program string
		device  breaking
		fault   fault
	}{
		{program: byteSum, device: breaking{method: "write"}},
		{program: three, device: breaking{method: "enqueue"}},
		{program: three, device: breaking{method: "enqueue", failsFrom: 2}},
		{program: three, device: breaking{method: "sync"}},
		{program: byteSum, device: breaking{method: "read"}},
		{program: byteSum, device: breaking{method: "write", failsFrom: 6}, fault: flippingBit4OfFirst},
	} {
		program := parse(t, test.program)
		onRanks(t, 1, func(r *mock.Rank) error {
			test.device.Device = &spoiler{Device: r.Device(), fault: test.fault}
			runner := runnerOn(r, &test.device)
			_, err := runner.Sweep(program)
			if !errors.Is(err, errBroken) {
				return errors.Join(errors.New("the device's error was lost"), err)
			}
			messages = append(messages, err.Error())
			if err := r.Device().Sync(r.Context(), r.Stream()); err != nil {
				return err
			}
			return runner.Close()
		})
	}
	golden.Failure(t, "device-errors", strings.Join(messages, "\n\n"))
}
