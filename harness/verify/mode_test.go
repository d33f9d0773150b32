package verify_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/mock"
)

// everyWay lists each bit of a mode.
func everyWay() (ways []verify.Mode) {
	for way := verify.InGraph; way <= verify.Sparse; way <<= 1 {
		ways = append(ways, way)
	}
	return ways
}

func TestAModeIsReadAsItIsWritten(t *testing.T) {
	var all verify.Mode
	for _, way := range everyWay() {
		all |= way
		for _, mode := range []verify.Mode{way, all} {
			program := verify.Program{{DType: ccl.Int8, Count: 3, Mode: mode}}
			NewWithT(t).Expect(parse(t, program.String())).To(Equal(program))
		}
	}
}

// The mock is strict, so this also shows that whatever a user types, or the shrinker tries, breaks none of NCCL's rules.
func TestAnyMixOfModesIsRightOnTheMock(t *testing.T) {
	ways := everyWay()
	for _, ranks := range []int{1, 2, 3, 5} {
		onRanks(t, ranks, func(r *mock.Rank) error {
			random := rand.New(rand.NewPCG(uint64(ranks), 1))
			chooser := verify.Plan{Ranks: ranks, Seed: 1, Supports: func(...ccl.Capability) bool { return true }}.Chooser("")
			runner := verify.NewRunner(r, 1)
			for length := range 300 {
				// Each program draws on a few ways, so that those meet often.
				few := []verify.Mode{0, ways[random.IntN(len(ways))], ways[random.IntN(len(ways))], ways[random.IntN(len(ways))]}
				program := chooser.Program(1+length%8, 512)
				for i := range program {
					program[i].Mode = few[random.IntN(len(few))]
					program[i].Mode |= few[random.IntN(len(few))]
					program[i].Delay = 0
				}
				if err := runner.Run(program); err != nil {
					return errors.Join(errors.New(program.String()), err)
				}
			}
			return runner.Close()
		})
	}
}

// lacking is a mock device as a backend from before the modes would be, or one that declares them and has none.
type lacking struct {
	ccl.Device
	declaresModes bool
}

func (l lacking) Extras() ccl.Extras { return ccl.Extras{} }

func (l lacking) Info() ccl.Info {
	info := l.Device.Info()
	if !l.declaresModes {
		info.Capabilities = ccl.Declare(ccl.Kinds(), ccl.DTypes(), ccl.Ops())
	}
	return info
}

func TestAModeThatTheDeviceLacksIsUnsupported(t *testing.T) {
	for _, declaresModes := range []bool{false, true} {
		for _, word := range []string{"graph", "registered", "host-scalar", "default-stream", "blocking", "one-process"} {
			program := parse(t, "all-reduce "+word)
			errs := make([]error, 2)
			onRanks(t, len(errs), func(r *mock.Rank) error {
				runner := runnerOn(r, lacking{Device: r.Device(), declaresModes: declaresModes})
				errs[r.ID()] = runner.Run(program)
				return runner.Close()
			})
			NewWithT(t).Expect(errs).To(HaveEach(MatchError(ccl.ErrUnsupported)), word)
		}
	}
}

// declining is a mock device whose library registers no buffer, and which reaches no other GPU.
type declining struct {
	ccl.Device
	ccl.Registrations
}

func (d declining) Extras() ccl.Extras {
	extras := d.Device.Extras()
	extras.Registrations = d
	extras.LocalRanks = alone{extras.LocalRanks}
	return extras
}

func (declining) Register(ccl.Comm, ccl.Buffer) (ccl.Registration, error) {
	return ccl.Registration{}, ccl.ErrUnsupported
}

type alone struct{ ccl.LocalRanks }

func (alone) Locate(string) (ccl.Location, error) { return 0, ccl.ErrUnsupported }

func TestWhatOneRankDeclinesIsLeftOutOnAll(t *testing.T) {
	programs := []verify.Program{
		parse(t, "all-reduce registered"), parse(t, "broadcast registered"), parse(t, "all-reduce one-process"), parse(t, "all-reduce window"),
	}
	outcomes := make([]verify.Outcome, 3)
	onRanks(t, len(outcomes), func(r *mock.Rank) (err error) {
		device := r.Device()
		if r.ID() == 0 {
			device = declining{Device: device, Registrations: device.Extras().Registrations}
		}
		runner := runnerOn(r, device)
		outcomes[r.ID()], err = runner.Sweep(programs...)
		return errors.Join(err, runner.Close())
	})
	NewWithT(t).Expect(outcomes).To(HaveEach(verify.Outcome{Checked: 1, Declined: []string{
		"the library has declined to put memory in a registered buffer",
		"rank 0's process cannot use the GPU of rank 1",
	}}))
}

func TestPlainCallsHaveNoModeNoRelationsAndNoRepeats(t *testing.T) {
	program := parse(t, "reduce count=5 id=1 graph twin; reduce count=5 id=2 window; send root=1 id=3 uneven grouped stream=1")
	plain := slices.Concat(program.Plain()...)
	NewWithT(t).Expect(plain).To(Equal(parse(t, "reduce count=5 id=1; send root=1 id=3")))
}

func TestEnduranceChecksEveryCallAndSaysHowManyCameBefore(t *testing.T) {
	const calls = 300
	programs := []verify.Program{parse(t, byteSum+" id=1; "+byteSum+" id=2"), parse(t, byteSum+" id=3")}
	endure := func(wrongCall int) (outcomes []verify.Outcome, made int) {
		outcomes = make([]verify.Outcome, 2)
		onRanks(t, len(outcomes), func(r *mock.Rank) (err error) {
			device := &spoiler{Device: r.Device()}
			if r.ID() == faultyRank {
				device.fault = func(a aftermath) {
					made++
					if made == wrongCall {
						flippingBit4OfFirst(a)
					}
				}
			}
			runner := runnerOn(r, device)
			outcomes[r.ID()], err = runner.Endure(calls, programs...)
			return errors.Join(err, runner.Close())
		})
		return outcomes, made
	}
	g := NewWithT(t)
	outcomes, made := endure(0)
	g.Expect(outcomes).To(HaveEach(verify.Outcome{Checked: 200}))
	g.Expect(made).To(Equal(calls))

	outcomes, _ = endure(calls - 1)
	g.Expect(outcomes).To(HaveEach(HaveField("Smallest", programs[0])))
	g.Expect(outcomes[0].Wrong).To(Succeed())
	golden.Failure(t, "endurance", outcomes[faultyRank].Wrong.Error())
}
