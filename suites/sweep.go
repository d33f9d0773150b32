package suites

import (
	"fmt"
	"runtime/debug"
	"slices"

	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
)

// callsSetting replaces the programs of any sweep, so that a failure's replay makes only the calls that it shrank to.
const callsSetting = "calls"

// sweeper runs programs of verified calls in one body.
type sweeper struct {
	*verify.Runner
	r    *Rank
	plan verify.Plan
	// checked counts the programs that were judged, and tooLarge those that did not fit.
	checked, tooLarge int
}

func newRunner(r *Rank) *verify.Runner {
	runner := verify.NewRunner(r, r.Seed())
	runner.Finding, runner.KnownDefect, runner.KeptComm = r.Finding, r.KnownDefect, r.KeptComm
	return runner
}

// sweeping makes a body in which choose gives programs to [sweeper.run]. It passes only if some were checked.
func sweeping(w *World, choose func(*sweeper)) func(*Rank) {
	return func(r *Rank) {
		defer debug.SetGCPercent(debug.SetGCPercent(800)) // a sweep keeps little, and would otherwise collect every few calls
		s := &sweeper{Runner: newRunner(r), r: r, plan: verify.Plan{Ranks: r.Size(), Full: w.Full(), Seed: r.Seed(), Supports: r.Supports}}
		if text := w.Setting(callsSetting); text != "" {
			s.replay(text)
		} else {
			choose(s)
		}
		Expect(s.Close()).To(Succeed())
		switch {
		case s.checked == 0 && s.tooLarge > 0:
			r.Skip("no case fits in memory")
		case s.checked == 0:
			r.Unsupported("the device takes none of the calls")
		}
	}
}

func (s *sweeper) replay(text string) {
	program, err := verify.ParseProgram(text)
	Expect(err).NotTo(HaveOccurred(), "the calls setting")
	s.run(program.Repeat(verify.Attempts)...)
}

func (s *sweeper) takes(program verify.Program) bool {
	return !slices.ContainsFunc(program, func(step verify.Step) bool { return !s.r.Supports(step.Needs()...) })
}

// run passes over programs that the device does not declare. It ends the body, on every rank, if one is wrong on any.
func (s *sweeper) run(programs ...verify.Program) {
	outcome, err := s.Sweep(slices.DeleteFunc(programs, func(p verify.Program) bool { return !s.takes(p) })...)
	if err != nil {
		s.r.Fail(err.Error())
	}
	s.note(outcome)
}

func (s *sweeper) note(outcome verify.Outcome) {
	s.checked, s.tooLarge = s.checked+outcome.Checked, s.tooLarge+len(outcome.NotRun)
	for _, text := range outcome.NotChecked {
		s.r.NotChecked(text)
	}
	for _, text := range outcome.NotRun {
		s.r.NotRun(fmt.Sprintf("with %d ranks, %s", s.r.Size(), text))
	}
	switch {
	case outcome.Wrong != nil:
		s.r.FailReplayedBy(outcome.Wrong.Error(), map[string]string{callsSetting: outcome.Smallest.String()})
	case outcome.Smallest != nil:
		Expect(s.Close()).To(Succeed())
		s.r.Skip("a result is wrong on another rank")
	}
}

// each makes a program of each step.
func each(steps []verify.Step) []verify.Program {
	return mapped(steps, func(step verify.Step) verify.Program { return verify.Program{step} })
}

// chooser draws the calls of one spec.
func (s *sweeper) chooser(purpose string) *verify.Chooser {
	c := s.plan.Chooser(purpose)
	if c == nil {
		s.r.Unsupported("the device takes no collective and no transfer")
	}
	return c
}

func nameOf(kind ccl.Kind) string {
	if kind == ccl.Send {
		return "send and recv"
	}
	return kind.String()
}
