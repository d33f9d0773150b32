package suites

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/alarm"
	"github.com/allcheck/allcheck/internal/hostmem"
	"github.com/allcheck/allcheck/internal/judge"
	"github.com/allcheck/allcheck/internal/settings"
)

// sweeper runs programs of verified calls in one body.
type sweeper struct {
	runner *verify.Runner
	rank   *Rank
	plan   verify.Plan
	extent extent
	// maxPeers is the most ranks that may all be connected to each other.
	maxPeers int
	// callsKey is the setting by which a failure's replay makes only the calls that the failure shrank to.
	callsKey string
	// mode names the way in which the programs call the library. It is empty unless that is what the spec is about.
	mode string
	// rightWhenPlain holds the calls that every rank has got right with no mode, in this body or an earlier one.
	rightWhenPlain map[plainCall]bool
	// checked counts the programs that were judged, and tooLarge those that did not fit in memory.
	checked, tooLarge int
	// declined holds the reasons for which the machine could not be called in the mode of others.
	declined []string
	// isStopped means that a known defect of the library has ruined a communicator, so that nothing more can be run.
	isStopped bool
}

// plainCall is a call with no mode, on so many ranks.
type plainCall struct {
	step  verify.Step
	ranks int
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
	return sweepingInMode(given, "", nil, choose)
}

// sweepingInMode is [sweeping] for a mode. Each call is then first made plainly, so that even a hang can say whether that is right.
// In a large world choose is called twice: on the world, and then on the rank's group.
func sweepingInMode(given *settings.Settings, mode string, rightWhenPlain map[plainCall]bool, choose func(*sweeper)) func(*Rank) {
	return func(r *Rank) {
		usualGCPercent := debug.SetGCPercent(hostmem.GCPercent(sweepGCPercent, r.Size()))
		defer debug.SetGCPercent(usualGCPercent)
		s := &sweeper{
			rank:           r,
			maxPeers:       given.MaxPeers,
			callsKey:       given.KeyOf(&given.Calls).Name,
			mode:           mode,
			rightWhenPlain: rightWhenPlain,
		}
		if r.Size() <= s.maxPeers {
			s.sweep(allOnWorld, given, choose)
		} else {
			s.sweep(sparseOnWorld, given, choose)
			remarkOnGroups(r, s.maxPeers)
			r.InGroups(s.maxPeers, func() { s.sweep(denseOnGroup, given, choose) })
		}
		s.skipUnlessChecked()
	}
}

// sweep runs the programs of that extent on what is now the rank's world.
func (s *sweeper) sweep(within extent, given *settings.Settings, choose func(*sweeper)) {
	if s.isStopped {
		return
	}
	s.extent = within
	s.runner = newRunner(s.rank)
	s.plan = verify.Plan{Ranks: s.rank.Size(), Full: given.Level == settings.Full, Seed: s.rank.Seed(), Supports: s.supports}
	if given.Calls != "" {
		s.replay(given.Calls)
	} else {
		choose(s)
	}
	s.close()
}

func (s *sweeper) skipUnlessChecked() {
	switch {
	case s.isStopped, s.checked > 0:
	case s.declined != nil:
		s.rank.Declined(s.declined[0])
	case s.tooLarge > 0:
		s.rank.Skip("no case fits in memory")
	default:
		s.rank.Unsupported("the device takes none of the calls")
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
	if s.isStopped {
		return
	}
	programs = s.withinExtent(filtered(programs, s.isSupported))
	if s.mode != "" {
		s.runPlain(slices.Concat(programs...))
	}
	s.conclude(s.runner.Sweep(programs...))
}

// runPlain makes each of the calls by itself, with no mode, unless it has been right like that. It ends the body as run does.
func (s *sweeper) runPlain(calls verify.Program) {
	s.rank.By(judge.BeforeMode(s.mode))
	keyOf := func(call verify.Program) plainCall { return plainCall{step: call[0], ranks: s.plan.Ranks} }
	untried := filtered(calls.Plain(), func(call verify.Program) bool { return !s.rightWhenPlain[keyOf(call)] })
	outcome, err := s.runner.Sweep(untried...)
	if err != nil {
		s.rank.Fail(err.Error())
	}
	outcome.Checked = 0 // the spec is about the mode
	s.record(outcome)
	for _, call := range untried {
		s.rightWhenPlain[keyOf(call)] = true
	}
	s.rank.By(judge.InMode(s.mode))
}

// conclude takes the result of a sweep of the spec's own programs.
func (s *sweeper) conclude(outcome verify.Outcome, err error) {
	if defect, isKnown := errors.AsType[*ccl.DefectError](err); isKnown && !errors.Is(err, verify.ErrWrong) {
		s.rank.KnownDefect(defect.Description)
		s.rank.NotRun("the calls of a spec that come after one that met a known defect")
		s.isStopped = true
		return
	}
	if err != nil {
		s.rank.Fail(err.Error())
	}
	hasShrunkToPlain := len(outcome.Smallest) == 1 && outcome.Smallest[0].Mode == 0
	if s.mode != "" && hasShrunkToPlain {
		s.rank.By(judge.BeyondMode(s.mode))
	}
	s.record(outcome)
}

func (s *sweeper) isSupported(program verify.Program) bool {
	for _, step := range program {
		if !s.supports(step.Needs()...) {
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
	for _, reason := range outcome.Declined {
		s.rank.NotRun(reason)
	}
	s.declined = append(s.declined, outcome.Declined...)
	if outcome.Smallest == nil {
		return
	}
	// Releasing a window or a communicator may wait for every rank, so those with a wrong result do it too.
	closeErr := s.runner.Close()
	if outcome.Wrong == nil {
		Expect(closeErr).To(Succeed())
		s.rank.Skip("a result is wrong on another rank")
	}
	if len(outcome.Smallest) > verify.LongProgram { // the spec's own calls replay it
		s.rank.Fail(outcome.Wrong.Error())
	}
	s.rank.FailReplayedBy(outcome.Wrong.Error(), map[string]string{s.callsKey: outcome.Smallest.String()})
}

// chooser returns what draws the calls of one spec, or ends the body as unsupported if there are none to draw.
func (s *sweeper) chooser(purpose string) *verify.Chooser {
	c := s.plan.Chooser(purpose)
	if c == nil {
		s.rank.Unsupported("the device takes no collective and no transfer")
	}
	return c
}
