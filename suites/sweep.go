package suites

import (
	"context"
	"fmt"
	"runtime/debug"

	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/alarm"
	"github.com/allcheck/allcheck/internal/hostmem"
	"github.com/allcheck/allcheck/internal/settings"
)

// sweeper runs programs of verified calls in one body.
type sweeper struct {
	runner *verify.Runner
	rank   *Rank
	plan   verify.Plan
	// callsKey is the setting by which a failure's replay makes only the calls that the failure shrank to.
	callsKey string
	// checked counts the programs that were judged, and tooLarge those that did not fit in memory.
	checked, tooLarge int
}

// newRunner returns a runner that reports to the spec, and shares the communicators that the rank keeps.
func newRunner(r *Rank) *verify.Runner {
	runner := verify.NewRunner(expectingRight(r), r.Seed())
	runner.Finding = r.Finding
	runner.KnownDefect = r.KnownDefect
	runner.KeptComm = r.KeptComm
	return runner
}

// alarmedRank is a rank whose spec is sure to fail for any wrong result, so that the driver may be told of one at once.
type alarmedRank struct {
	*Rank
	ctx context.Context
}

func expectingRight(r *Rank) alarmedRank { return alarmedRank{Rank: r, ctx: alarm.Armed(r.Context())} }

func (a alarmedRank) Context() context.Context { return a.ctx }

// sweepGCPercent spares a sweep, which keeps little, a collection every few calls.
const sweepGCPercent = 800

// sweeping makes a body in which choose gives programs to [sweeper.run], unless the calls setting gives one in their place.
// The body passes only if some program was checked.
func sweeping(given *settings.Settings, choose func(*sweeper)) func(*Rank) {
	return func(r *Rank) {
		usualGCPercent := debug.SetGCPercent(hostmem.GCPercent(sweepGCPercent, r.Size()))
		defer debug.SetGCPercent(usualGCPercent)
		s := &sweeper{
			runner:   newRunner(r),
			rank:     r,
			plan:     verify.Plan{Ranks: r.Size(), Full: given.Level == settings.Full, Seed: r.Seed(), Supports: r.Supports},
			callsKey: given.KeyOf(&given.Calls).Name,
		}
		if given.Calls != "" {
			s.replay(given.Calls)
		} else {
			choose(s)
		}
		s.close()
		switch {
		case s.checked == 0 && s.tooLarge > 0:
			r.Skip("no case fits in memory")
		case s.checked == 0:
			r.Unsupported("the device takes none of the calls")
		}
	}
}

func (s *sweeper) close() { Expect(s.runner.Close()).To(Succeed()) }

// replay runs the program in a calls setting several times, since what it failed of may not strike every time.
func (s *sweeper) replay(calls string) {
	program, err := verify.ParseProgram(calls)
	Expect(err).NotTo(HaveOccurred(), "the calls setting")
	s.run(program.Repeat(verify.Attempts)...)
}

// run passes over programs that the device does not declare. It ends the body, on every rank, if one is wrong on any.
func (s *sweeper) run(programs ...verify.Program) {
	outcome, err := s.runner.Sweep(filtered(programs, s.isSupported)...)
	if err != nil {
		s.rank.Fail(err.Error())
	}
	s.record(outcome)
}

func (s *sweeper) isSupported(program verify.Program) bool {
	for _, step := range program {
		if !s.rank.Supports(step.Needs()...) {
			return false
		}
	}
	return true
}

// record passes a sweep's remarks on to the spec, and ends the body if a result was wrong on any rank.
func (s *sweeper) record(outcome verify.Outcome) {
	s.checked += outcome.Checked
	s.tooLarge += len(outcome.NotRun)
	for _, text := range outcome.NotChecked {
		s.rank.NotChecked(text)
	}
	for _, text := range outcome.NotRun {
		s.rank.NotRun(fmt.Sprintf("with %d ranks, %s", s.rank.Size(), text))
	}
	switch {
	case outcome.Wrong != nil:
		s.rank.FailReplayedBy(outcome.Wrong.Error(), map[string]string{s.callsKey: outcome.Smallest.String()})
	case outcome.Smallest != nil:
		s.close()
		s.rank.Skip("a result is wrong on another rank")
	}
}

// chooser returns what draws the calls of one spec, or ends the body as unsupported if there are none to draw.
func (s *sweeper) chooser(purpose string) *verify.Chooser {
	c := s.plan.Chooser(purpose)
	if c == nil {
		s.rank.Unsupported("the device takes no collective and no transfer")
	}
	return c
}
