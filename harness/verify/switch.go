package verify

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// A switch (NVLS, or SHARP through CollNet) does its own arithmetic. NCCL promises that every rank gets the same bits
// from it, but not that a float sum is repeatable (NVIDIA/nccl#1497), nor how it treats signed zeros, subnormals and ties.

func (s Step) isFloatSum() bool { return s.Kind.Reduces() && s.Op == ccl.Sum && s.DType.IsFloat() }

// findSwitch has the ranks agree, once, on whether any of them could use a switch.
func (r *Runner) findSwitch() error {
	if r.isSwitchKnown || r.extras.Choices == nil || r.Finding == nil {
		return nil
	}
	var err error
	r.isSwitchKnown = true
	r.hasSwitch, err = r.onAny(r.extras.Choices().HasSwitch)
	return err
}

// switchCalls counts the calls that this rank's log shows to have been made in a switch.
func (r *Runner) switchCalls() int {
	if !r.hasSwitch {
		return 0
	}
	return r.extras.Choices().SwitchCalls
}

// wasInSwitch tells every rank whether the batch has a float sum, and a switch made any of its calls. Only one
// rank of a communicator logs that. The count is that of [Runner.switchCalls] before the batch.
func (r *Runner) wasInSwitch(batch Program, count int) (bool, error) {
	if !r.hasSwitch || !slices.ContainsFunc(batch, Step.isFloatSum) {
		return false, nil
	}
	return r.onAny(r.switchCalls() > count)
}

// excuseSwitch removes the damage that a switch's own arithmetic explains, and reports it as a finding.
func (r *Runner) excuseSwitch(found map[*region]*damage) {
	maps.DeleteFunc(found, func(where *region, d *damage) bool {
		if d.inSwitchBound < d.count {
			return false
		}
		r.Finding(fmt.Sprintf("a sum of %s in a switch differs from IEEE arithmetic in signed zeros, subnormals or rounding, within the error bound", where.call.DType))
		return true
	})
}

// isWithinSwitchBound reports whether a wrong element of the region is one that a switch may give.
func (g *region) isWithinSwitchBound(got uint64, want span) bool {
	if g.role != output || g.call == nil || g.call.sum == nil {
		return false
	}
	f, values := g.call.data.format, g.call.sum.Values
	switch {
	case f.isNaN(got) || f.isNaN(want.low) || values == Inexact || values == Overflowing:
		return false
	case f.float(got) == f.float(want.low): // they are zeros of different signs
		return true
	case values == Exact: // these have no subnormals, and never round
		return false
	}
	// Two inputs and their sum may each be flushed to zero, and the one addition may round either way.
	isNeighbour := f.order(got)+1 == f.order(want.low) || f.order(want.low)+1 == f.order(got)
	return isNeighbour || math.Abs(f.float(got)-f.float(want.low)) <= 2*f.float(f.smallestNormal())
}
