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
	"github.com/allcheck/allcheck/mock"
)

// library is a spoiler that also says what it knows of itself.
type library struct {
	*spoiler
	// These are what its log shows. Like NCCL, it logs calls only on rank 0.
	hasSwitch, usesSwitch, logsNoCall bool
	defect                            ccl.Defect
}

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

type libraryRank struct {
	*mock.Rank
	device library
}

func (r libraryRank) Device() ccl.Device { return r.device }

// runOn runs a program on three ranks of such a library, each with the fault that faultOn gives it. It returns the remarks of rank 0.
func runOn(t *testing.T, l library, text string, faultOn func(rank int) plant) (remarks []string, err error) {
	program, err := verify.ParseProgram(text)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	wrong := make([]error, 3)
	NewWithT(t).Expect(mock.Run(t.Context(), 3, func(r *mock.Rank) error {
		device := l
		device.spoiler, device.usesSwitch = &spoiler{Device: r.Device(), plant: faultOn(r.ID())}, l.usesSwitch && r.ID() == 0
		runner := verify.NewRunner(libraryRank{r, device}, 7)
		runner.Finding = func(text string) {
			if r.ID() == 0 {
				remarks = append(remarks, text)
			}
		}
		runner.KnownDefect = runner.Finding
		wrong[r.ID()] = runner.Run(program)
		return runner.Close()
	})).To(Succeed())
	return remarks, errors.Join(wrong...)
}

func onAll(fault plant) func(int) plant { return func(int) plant { return fault } }

// rewriting changes each float32 of an all-reduce's result.
func rewriting(change func(bits uint32, round int) uint32) plant {
	return func(c ccl.Call, round int, _, after []byte) {
		for output := in(c.Recv, after); c.Kind == ccl.AllReduce && len(output) > 0; output = output[4:] {
			binary.LittleEndian.PutUint32(output, change(binary.LittleEndian.Uint32(output), round))
		}
	}
}

const exponent = 0xff << 23

func flushToZero(bits uint32, _ int) uint32 {
	if bits&exponent == 0 {
		return 0
	}
	return bits
}

func TestASwitchIsHeldOnlyToWhatIsPromisedOfIt(t *testing.T) {
	for name, tc := range map[string]struct {
		program string
		change  func(bits uint32, round int) uint32
	}{
		"it flushes subnormals and loses the sign of zero": {"all-reduce sum float32 extreme count=600", flushToZero},
		"it flushes the subnormals of a max":               {"all-reduce max float32 extreme count=600", flushToZero},
	} {
		t.Run(name, func(t *testing.T) {
			g, fault := NewWithT(t), onAll(rewriting(tc.change))
			g.Expect(runOn(t, library{hasSwitch: true, usesSwitch: true}, tc.program, fault)).To(ContainElement(ContainSubstring("in a switch")))
			g.Expect(runOn(t, library{hasSwitch: true, logsNoCall: true}, tc.program, fault)).To(ContainElement(ContainSubstring("in a switch")))
			g.Expect(runOn(t, library{hasSwitch: true}, tc.program, fault)).Error().To(MatchError(verify.ErrWrong), "the switch was not used")
			g.Expect(runOn(t, library{}, tc.program, fault)).Error().To(MatchError(verify.ErrWrong), "there is no switch")
		})
	}
}

func TestASwitchMayRoundASumTheOtherWay(t *testing.T) {
	// 1 + 2^-24 is a tie, which IEEE arithmetic rounds to 1.
	roundingAway := func(c ccl.Call, _ int, before, after []byte) {
		for i := 0; i < c.Recv.Size; i += 4 {
			own, sum := binary.LittleEndian.Uint32(in(c.Send, before)[i:]), binary.LittleEndian.Uint32(in(c.Recv, after)[i:])
			isTie := own == math.Float32bits(0x1p-24) && sum == math.Float32bits(1)
			if isTie {
				binary.LittleEndian.PutUint32(in(c.Recv, after)[i:], sum+1)
			}
		}
	}
	const program = "reduce sum float32 extreme count=600;reduce sum float32 extreme count=600 id=1;reduce sum float32 extreme count=600 id=2"
	g := NewWithT(t)
	g.Expect(runOn(t, library{hasSwitch: true, usesSwitch: true}, program, onAll(roundingAway))).To(ContainElement(ContainSubstring("in a switch")))
	g.Expect(runOn(t, library{hasSwitch: true}, program, onAll(roundingAway))).Error().To(MatchError(verify.ErrWrong))
}

func TestASwitchMustStillBeWithinTheBoundAndEqualOnAllRanks(t *testing.T) {
	adding := func(units uint32) func(int) plant {
		return onAll(rewriting(func(bits uint32, _ int) uint32 { return bits + units }))
	}
	onRankTwo := func(rank int) plant {
		if rank == 2 {
			return rewriting(flushToZero)
		}
		return rewriting(func(bits uint32, _ int) uint32 { return bits })
	}
	for name, tc := range map[string]struct {
		program string
		faultOn func(int) plant
		want    string
	}{
		"one rank differs": {"all-reduce sum float32 extreme count=600", onRankTwo, "differ from other ranks"},
		"a sum that need not round does": {"all-reduce sum float32 extreme count=600", onAll(rewriting(func(bits uint32, _ int) uint32 {
			return map[bool]uint32{true: bits + 1, false: bits}[bits == math.Float32bits(1)]
		})), "elements wrong"},
		"infinity becomes finite": {"all-reduce sum float32 extreme count=600", onAll(rewriting(func(bits uint32, _ int) uint32 {
			return map[bool]uint32{true: bits - 1, false: bits}[bits == exponent]
		})), "elements wrong"},
		"extremes are two units off": {"all-reduce sum float32 extreme count=600", adding(2), "elements wrong"},
		"an exact sum is a unit off": {"all-reduce sum float32 count=600", adding(1), "elements wrong"},
		"a sum is past its bound":    {"all-reduce sum float32 inexact count=600", adding(8), "elements wrong"},
		"a product is flushed":       {"all-reduce prod float32 extreme count=600", onAll(rewriting(flushToZero)), "elements wrong"},
	} {
		NewWithT(t).Expect(runOn(t, library{hasSwitch: true, usesSwitch: true}, tc.program, tc.faultOn)).Error().To(MatchError(ContainSubstring(tc.want)), name)
	}
}

func TestAKnownDefectExcusesExactlyItsUnwrittenElements(t *testing.T) {
	const program = "all-reduce sum uint8 count=100"
	defective := library{defect: ccl.Defect{Description: "the end is lost", Unwritten: 3}}
	leaving := func(from, to int, more func(output []byte)) func(int) plant {
		return onAll(func(c ccl.Call, _ int, before, after []byte) {
			copy(in(c.Recv, after)[from:to], in(c.Recv, before)[from:to])
			more(in(c.Recv, after))
		})
	}
	g, nothing := NewWithT(t), func([]byte) {}
	g.Expect(runOn(t, defective, program, leaving(97, 100, nothing))).To(ConsistOf("the end is lost"))
	g.Expect(runOn(t, defective, program, leaving(0, 0, nothing))).To(BeEmpty())
	for name, faultOn := range map[string]func(int) plant{
		"more":                   leaving(96, 100, nothing),
		"fewer":                  leaving(98, 100, nothing),
		"others":                 leaving(96, 99, nothing),
		"a flipped bit too":      leaving(97, 100, func(output []byte) { output[5] ^= 1 }),
		"garbage in their place": leaving(97, 100, func(output []byte) { output[99] ^= 1 }),
	} {
		g.Expect(runOn(t, defective, program, faultOn)).Error().To(MatchError(verify.ErrWrong), name)
	}
}
