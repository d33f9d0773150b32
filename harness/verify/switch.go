package verify

import (
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
)

// A switch (NVLS, or SHARP through CollNet) does its own arithmetic. NCCL promises that every rank gets the same bits
// from it, but not that a float sum is repeatable (NVIDIA/nccl#1497), nor how it treats signed zeros, subnormals and ties.

// suitsSwitch reports whether the step is a float reduction of a kind that a switch can make.
func (s Step) suitsSwitch() bool {
	return s.Kind.Reduces() && s.DType.IsFloat() && (s.Op == ccl.Sum || s.Op == ccl.Max || s.Op == ccl.Min)
}

// isFromSwitch reports whether a switch may have made this call of the batch.
func (b *placedBatch) isFromSwitch(c *placedCall) bool { return b.wasInSwitch && c.suitsSwitch() }

// findSwitch has the ranks agree, once, on whether any of them could use a switch.
// A runner that takes no findings makes no allowance for one.
func (r *Runner) findSwitch() error {
	if r.isSwitchKnown || r.extras.Choices == nil || r.Finding == nil {
		return nil
	}
	r.isSwitchKnown = true
	hasSwitch, err := r.holdsOnAnyRank(r.extras.Choices().HasSwitch)
	r.placer.hasSwitch = hasSwitch
	return err
}

// switchCalls counts the calls that this rank's log shows to have been made in a switch.
func (r *Runner) switchCalls() int {
	if !r.placer.hasSwitch {
		return 0
	}
	return r.extras.Choices().SwitchCalls
}

// wasInSwitch tells every rank whether the batch has a call that suits a switch, and a switch may have made any of its calls.
// callsBefore is what [Runner.switchCalls] returned before the batch.
func (r *Runner) wasInSwitch(batch *placedBatch, callsBefore int) (bool, error) {
	if !r.placer.hasSwitch || !slices.ContainsFunc(batch.calls, (*placedCall).suitsSwitch) {
		return false, nil
	}
	choices := r.extras.Choices()
	// Only rank 0 of a communicator logs its calls. If it should have, and has logged none at all, nothing rules the switch out.
	shouldHaveLogged := slices.ContainsFunc(batch.calls, func(c *placedCall) bool {
		return c.suitsSwitch() && c.member.rank == 0 && c.member.size > 1
	})
	isUnknown := shouldHaveLogged && len(choices.Algorithms) == 0
	return r.holdsOnAnyRank(choices.SwitchCalls > callsBefore || isUnknown)
}

// switchMayGive reports whether a wrong element of the region is one that a switch's own arithmetic explains.
func (where *region) switchMayGive(wrong oracle.Mismatch) bool {
	if where.role != output || where.call == nil {
		return false
	}
	reduction := where.call.switchReduction
	if reduction == nil || reduction.rounds() || reduction.overflows() {
		return false
	}
	return reduction.data.SwitchMayGive(reduction.sourceOf(0).first+wrong.Index, wrong.Got, wrong.Want.Low)
}

func (r *Runner) noteSwitchArithmetic(c *placedCall) {
	const format = "a %s of %s in a switch differs from IEEE arithmetic in signed zeros, subnormals or rounding, within the error bound"
	r.Finding(fmt.Sprintf(format, c.Op, c.DType))
}

func (r *Runner) noteSwitchRepeat(c *placedCall) {
	const format = "a %s of %s in a switch gave other bits when it was repeated, within the error bound"
	r.Finding(fmt.Sprintf(format, c.Op, c.DType))
}
