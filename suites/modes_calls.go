package suites

import (
	"slices"

	"github.com/allcheck/allcheck/harness/verify"
)

// modeCalls are the plain calls that a spec makes its programs of.
type modeCalls struct {
	*verify.Chooser
	sweeper *sweeper
	modes   modes
}

// matrix returns calls among which a mode meets every kind, dtype, op and size class.
func (c modeCalls) matrix() []verify.Step {
	matrices := c.modes.matrices
	if matrices[c.ranks()] == nil {
		matrices[c.ranks()] = withinBlockLimit(c.sweeper.rank, c.sweeper.plan, c.sweeper.plan.ForMode(modesPurpose, false))
	}
	return slices.Clone(matrices[c.ranks()])
}

// ofEachKind returns a call of each kind, with up to so many bytes.
func (c modeCalls) ofEachKind(bytes int) []verify.Step {
	var steps []verify.Step
	for _, kind := range verify.Kinds() {
		steps = append(steps, c.Of(kind, bytes))
	}
	return steps
}

func (c modeCalls) ranks() int { return c.sweeper.plan.Ranks }

// in returns a copy of the steps, each with the mode too.
func in(mode verify.Mode, steps ...verify.Step) verify.Program {
	steps = slices.Clone(steps)
	for i := range steps {
		steps[i].Mode |= mode
	}
	return steps
}

// eachIn makes a program of each step, with the mode too.
func eachIn(mode verify.Mode, steps []verify.Step) []verify.Program {
	return mapped(steps, func(step verify.Step) verify.Program { return in(mode, step) })
}

// synced returns a copy of the steps, after the last of which the ranks wait.
func synced(steps verify.Program) verify.Program {
	steps = slices.Clone(steps)
	steps[len(steps)-1].Sync = true
	return steps
}
