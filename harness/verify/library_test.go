package verify_test

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/mock"
)

// library is a spoiler that also says what it knows of itself.
type library struct {
	*spoiler
	// These are what its log shows. Like NCCL, it logs calls only on rank 0.
	hasSwitch, usesSwitch, logsNoCall bool
	defect                            ccl.Defect
}

var (
	withoutSwitch = library{}
	besideSwitch  = library{hasSwitch: true}
	inSwitch      = library{hasSwitch: true, usesSwitch: true}
	maybeInSwitch = library{hasSwitch: true, logsNoCall: true}
)

func (l library) Extras() ccl.Extras {
	extras := l.spoiler.Extras()
	extras.KnownDefect = func(context.Context, ccl.Call) (ccl.Defect, error) { return l.defect, nil }
	extras.Choices = func() ccl.Choices {
		choices := ccl.Choices{HasSwitch: l.hasSwitch}
		if !l.logsNoCall {
			choices.Algorithms = map[string]int{"any": l.rounds}
		}
		if l.usesSwitch {
			choices.SwitchCalls = l.rounds
		}
		return choices
	}
	return extras
}

// run runs a program on three ranks of such a library, each with the fault.
// It returns the findings and known defects of rank 0, and what is wrong on any rank.
func (l library) run(t *testing.T, text string, fault fault) (remarks []string, wrong error) {
	t.Helper()
	program := parse(t, text)
	wrongByRank := make([]error, 3)
	onRanks(t, len(wrongByRank), func(r *mock.Rank) error {
		device := l
		device.spoiler = &spoiler{Device: r.Device(), fault: fault}
		device.usesSwitch = l.usesSwitch && r.ID() == 0
		runner := runnerOn(r, device)
		runner.Finding = func(text string) {
			if r.ID() == 0 {
				remarks = append(remarks, text)
			}
		}
		runner.KnownDefect = runner.Finding
		wrongByRank[r.ID()] = runner.Run(program)
		return runner.Close()
	})
	return remarks, errors.Join(wrongByRank...)
}

// rewriting changes the bits of each float32 of an all-reduce's result.
func rewriting(change func(bits uint32) uint32) fault {
	return func(a aftermath) {
		if a.Kind != ccl.AllReduce {
			return
		}
		for rest := a.output(); len(rest) > 0; rest = rest[4:] {
			binary.LittleEndian.PutUint32(rest, change(binary.LittleEndian.Uint32(rest)))
		}
	}
}

func adding(units uint32) fault { return rewriting(func(bits uint32) uint32 { return bits + units }) }

func replacing(right, wrong uint32) fault {
	return rewriting(func(bits uint32) uint32 {
		if bits == right {
			return wrong
		}
		return bits
	})
}

// only limits the fault to some calls.
func (f fault) only(applies func(aftermath) bool) fault {
	return func(a aftermath) {
		if applies(a) {
			f(a)
		}
	}
}

const (
	oneBits      = 0x7f << 23
	infinityBits = 0xff << 23
	extremeSum   = "all-reduce sum float32 extreme count=600"
)

var flushingToZero = rewriting(func(bits uint32) uint32 {
	if bits&infinityBits == 0 {
		return 0
	}
	return bits
})

func TestASwitchMayFlushSubnormalsAndLoseTheSignOfZero(t *testing.T) {
	for name, program := range map[string]string{"switch-sum": extremeSum, "switch-max": "all-reduce max float32 extreme count=600"} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			remarks, wrong := inSwitch.run(t, program, flushingToZero)
			g.Expect(remarks, wrong).NotTo(BeEmpty())
			golden.Failure(t, name, remarks[0])
			g.Expect(maybeInSwitch.run(t, program, flushingToZero)).To(Equal(remarks))
			g.Expect(besideSwitch.run(t, program, flushingToZero)).Error().To(MatchError(verify.ErrWrong))
			g.Expect(withoutSwitch.run(t, program, flushingToZero)).Error().To(MatchError(verify.ErrWrong))
		})
	}
}

func TestASwitchNeedNotRepeatItsBits(t *testing.T) {
	secondTime := flushingToZero.only(func(a aftermath) bool { return a.round == 1 })
	remarks, wrong := inSwitch.run(t, extremeSum, secondTime)
	NewWithT(t).Expect(remarks, wrong).To(HaveLen(2))
	golden.Failure(t, "switch-repeat", remarks[1])
}

func TestASwitchMayRoundASumTheOtherWay(t *testing.T) {
	// 1 + 2^-24 is a tie, which IEEE arithmetic rounds to 1.
	roundingAway := func(a aftermath) {
		for i := 0; i < a.Recv.Size; i += 4 {
			own := binary.LittleEndian.Uint32(a.input()[i:])
			sum := binary.LittleEndian.Uint32(a.output()[i:])
			if own == math.Float32bits(0x1p-24) && sum == oneBits {
				binary.LittleEndian.PutUint32(a.output()[i:], sum+1)
			}
		}
	}
	const sum = "reduce sum float32 extreme count=600"
	const program = sum + "; " + sum + " id=1; " + sum + " id=2"
	g := NewWithT(t)
	g.Expect(inSwitch.run(t, program, roundingAway)).To(ContainElement(ContainSubstring("in a switch")))
	g.Expect(besideSwitch.run(t, program, roundingAway)).Error().To(MatchError(verify.ErrWrong))
}

func TestASwitchMustBeEqualOnAllRanks(t *testing.T) {
	onRankTwo := flushingToZero.only(func(a aftermath) bool { return a.Comm.Rank == 2 })
	NewWithT(t).Expect(inSwitch.run(t, extremeSum, onRankTwo)).Error().To(MatchError(ContainSubstring("differ from other ranks")))
}

func TestASwitchMustStillBeWithinTheBound(t *testing.T) {
	for name, e := range map[string]experiment{
		"a sum that need not round does": {program: extremeSum, fault: replacing(oneBits, oneBits+1)},
		"infinity becomes finite":        {program: extremeSum, fault: replacing(infinityBits, infinityBits-1)},
		"extremes are two units off":     {program: extremeSum, fault: adding(2)},
		"an exact sum is a unit off":     {program: "all-reduce sum float32 count=600", fault: adding(1)},
		"a sum is past its bound":        {program: "all-reduce sum float32 inexact count=600", fault: adding(8)},
		"a product is flushed":           {program: "all-reduce prod float32 extreme count=600", fault: flushingToZero},
	} {
		NewWithT(t).Expect(inSwitch.run(t, e.program, e.fault)).Error().To(MatchError(ContainSubstring("elements wrong")), name)
	}
}

func TestAKnownDefectExcusesExactlyItsUnwrittenElements(t *testing.T) {
	defective := library{defect: ccl.Defect{Description: "the end is lost", Unwritten: 3}}
	// leaving does not write the elements from one to just before another, and flips a bit in some.
	leaving := func(from, to int, flipped ...int) fault {
		return func(a aftermath) {
			copy(a.output()[from:to], a.oldOutput()[from:to])
			for _, index := range flipped {
				a.output()[index] ^= 1
			}
		}
	}
	g := NewWithT(t)
	g.Expect(defective.run(t, byteSum, leaving(97, 100))).To(ConsistOf("the end is lost"))
	g.Expect(defective.run(t, byteSum, nil)).To(BeEmpty())
	for name, fault := range map[string]fault{
		"more":                   leaving(96, 100),
		"fewer":                  leaving(98, 100),
		"others":                 leaving(96, 99),
		"a flipped bit too":      leaving(97, 100, 5),
		"garbage in their place": leaving(97, 100, 99),
	} {
		g.Expect(defective.run(t, byteSum, fault)).Error().To(MatchError(verify.ErrWrong), name)
	}
}

func TestACallThatIsKnownToBeRefusedIsNeitherMadeNorTimed(t *testing.T) {
	g := NewWithT(t)
	refusing := library{defect: ccl.Defect{Description: "it is refused", Refused: true}}
	g.Expect(refusing.run(t, byteSum, func(aftermath) { t.Error("the call was made") })).To(ConsistOf("it is refused"))

	var untimed error
	onRanks(t, 1, func(r *mock.Rank) error {
		refusing.spoiler = &spoiler{Device: r.Device()}
		runner := runnerOn(r, refusing)
		runner.KnownDefect = func(string) {}
		_, untimed = runner.Time(verify.Step{DType: ccl.Uint8, Count: 100}, 1, 1)
		return runner.Close()
	})
	g.Expect(untimed).To(MatchError(verify.ErrNotChecked))
	golden.Failure(t, "not-timed", untimed.Error())
}
