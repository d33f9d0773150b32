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

// suitsSwitch reports whether the step is a float reduction of a kind that a switch can make.
func (s Step) suitsSwitch() bool {
	return s.Kind.Reduces() && s.DType.IsFloat() && (s.Op == ccl.Sum || s.Op == ccl.Max || s.Op == ccl.Min)
}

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

// wasInSwitch tells every rank whether the batch has a step that suits a switch, and a switch made any of its calls. Only rank 0 of a
// communicator logs that, and if it logs no call at all, the switch may have. The count is that of [Runner.switchCalls] before the batch.
func (r *Runner) wasInSwitch(l *layout, count int) (bool, error) {
	if !r.hasSwitch || !slices.ContainsFunc(l.calls, (*placed).suitsSwitch) {
		return false, nil
	}
	choices := r.extras.Choices()
	wouldLog := slices.ContainsFunc(l.calls, func(c *placed) bool { return c.suitsSwitch() && c.group.rank == 0 && c.group.size > 1 })
	return r.onAny(choices.SwitchCalls > count || wouldLog && len(choices.Algorithms) == 0)
}

// excuseSwitch removes the damage that a switch's own arithmetic explains, and reports it as a finding.
func (r *Runner) excuseSwitch(found map[*region]*damage) {
	maps.DeleteFunc(found, func(where *region, d *damage) bool {
		if d.inSwitchBound < d.count {
			return false
		}
		reduced := where.call.reduced
		r.Finding(fmt.Sprintf("a %s of %s in a switch differs from IEEE arithmetic in signed zeros, subnormals or rounding, within the error bound", reduced.Op, reduced.DType))
		return true
	})
}

// isWithinSwitchBound reports whether a wrong element of the region is one that a switch may give.
func (g *region) isWithinSwitchBound(s sample) bool {
	if g.role != output || g.call == nil || g.call.reduced == nil {
		return false
	}
	c, f := g.call.reduced, g.call.data.format
	got, want, normal := f.float(s.got), f.float(s.want.low), f.float(f.smallestNormal())
	switch {
	case math.IsNaN(got-want) || math.IsInf(got-want, 0) || c.rounds() || c.overflows():
		return false
	case got == want: // they are zeros of different signs
		return true
	case c.Op != ccl.Sum:
		return math.Abs(got) < normal && math.Abs(want) < normal
	}
	// The other sums have no subnormals, and never round.
	special, isExtreme := c.data.recipe.(extremes)
	if !isExtreme {
		return false
	}
	first, second := special.operands(c.data.columnAt(c.source(0).first + s.index))
	a, b := f.float(first), f.float(second)
	// Either input, or their sum, may be flushed to zero.
	isSubnormal := func(x float64) bool { return x != 0 && math.Abs(x) < normal }
	if slices.ContainsFunc([]float64{a, b, want}, isSubnormal) && math.Abs(got-want) < 2*normal {
		return true
	}
	rounds := want-a != b || want-b != a
	return rounds && (f.order(s.got)+1 == f.order(s.want.low) || f.order(s.want.low)+1 == f.order(s.got))
}
