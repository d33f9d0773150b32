package verify_test

import (
	"errors"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/mock"
)

// sealed is a device whose memory the host cannot reach.
type sealed struct{ ccl.Device }

var errSealed = errors.New("the runner touched the memory itself")

func (sealed) Write(ccl.Buffer, []byte) error        { return errSealed }
func (sealed) Read(ccl.Buffer, []byte) error         { return errSealed }
func (sealed) View(ccl.Buffer, bool) ([]byte, error) { return nil, errSealed }

// useInEveryWay sweeps and times calls that are all right.
func useInEveryWay(runner *verify.Runner, ranks int) error {
	plan := verify.Plan{Ranks: ranks, Seed: 1, Supports: func(...ccl.Capability) bool { return true }}
	mixed := plan.Chooser("").Program(60, 1<<12)
	rounding := verify.Program{{DType: ccl.Float32, Count: 600, Values: verify.Inexact}}
	outcome, err := runner.Sweep(mixed, rounding)
	if err != nil || outcome.Checked != 2 || outcome.Wrong != nil {
		return errors.Join(fmt.Errorf("the sweep came to %+v", outcome), err)
	}
	if _, err := runner.Time(verify.Step{DType: ccl.Float32, Count: 100}, 2, 3); err != nil {
		return err
	}
	_, err = runner.TimeCopy(ccl.Host, ccl.Local, 1000, 3)
	return err
}

func TestWhileAllIsRightOnlyTheCheckerTouchesMemory(t *testing.T) {
	const ranks = 3
	onRanks(t, ranks, func(r *mock.Rank) error {
		runner := runnerOn(r, sealed{r.Device()})
		if err := useInEveryWay(runner, ranks); !errors.Is(err, errSealed) {
			return errors.Join(errors.New("the host's own checker was not stopped"), err)
		}
		runner.CheckOnDevice(r.Device(), 0)
		return errors.Join(useInEveryWay(runner, ranks), runner.Close())
	})
}

func TestTheHostDescribesWhatADevicesCheckHasCounted(t *testing.T) {
	experiments := wrongResults()
	experiments["past the first chunk"] = experiment{program: "all-reduce sum int64 count=70000", fault: func(a aftermath) {
		if a.Count == 70000 {
			a.output()[8*69000]++
		}
	}}
	for name, e := range experiments {
		describeWith := func(choose func(*verify.Runner, ccl.Device)) string {
			e.adjust = func(runner *verify.Runner, device ccl.Device) {
				runner.SetShrinkTime(0)
				choose(runner, device)
			}
			wrong := e.run(t)[faultyRank].Wrong
			NewWithT(t).Expect(wrong).To(MatchError(verify.ErrWrong), name)
			return wrong.Error()
		}
		byHost := describeWith(func(*verify.Runner, ccl.Device) {})
		byDevice := describeWith(func(runner *verify.Runner, device ccl.Device) { runner.CheckOnDevice(device, 0) })
		NewWithT(t).Expect(byDevice).To(Equal(byHost), name)
	}
}

func TestWhatOnlyTheDevicesCheckFindsIsStillWrong(t *testing.T) {
	const falseAlarms = 2
	var run, timed, copied error
	var callTiming, copyTiming verify.Timing
	onRanks(t, 1, func(r *mock.Rank) error {
		runner := verify.NewRunner(r, 7)
		runner.CheckOnDevice(r.Device(), falseAlarms)
		step := verify.Step{DType: ccl.Float32, Count: 100}
		run = runner.Run(verify.Program{step})
		callTiming, timed = runner.Time(step, 0, 1)
		copyTiming, copied = runner.TimeCopy(ccl.Host, ccl.Local, 1000, 3)
		return runner.Close()
	})
	g := NewWithT(t)
	g.Expect([]error{run, timed, copied}).To(HaveEach(MatchError(verify.ErrWrong)))
	g.Expect([]int{callTiming.Wrong, copyTiming.Wrong}).To(HaveEach(BeNumerically(">=", falseAlarms)))
	golden.Failure(t, "unconfirmed", errors.Join(run, copied).Error())
}
