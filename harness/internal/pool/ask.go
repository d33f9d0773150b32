package pool

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/protocol"
)

// ErrSuspended is the kind of error for a command in which ranks timed out while the driver was stopped or starved.
// Their libraries' clocks ran on meanwhile, so it says nothing of them.
var ErrSuspended = errors.New("allcheck itself was stopped or starved")

// command is something for every rank of a group to do.
type command struct {
	// what opens the message of its failure.
	what    string
	forRank func(rank int) []byte
	limits  protocol.Limits
	isStart bool
	// onFailure is [Invocation.OnFailure].
	onFailure func(*diagnose.Failure)
}

// ask has the ranks carry out a command. Unless there is an error, every answer has its Done.
// If ctx ends, the error also has the [*diagnose.Failure] of any ranks that had already failed of themselves.
func (g *RankGroup) ask(ctx context.Context, c command) ([]diagnose.Observation, error) {
	timeout := g.config.Settings.Timeout
	key := paceKey{isStart: c.isStart, ranks: len(g.places)}
	w := newWatch(g.job, len(g.places), c.limits, g.pool.options.Timing)
	var cuts *diagnose.Cuts
	if g.haste != nil {
		w.silenceLimit = g.haste.silenceLimit(key, timeout)
	} else {
		// Ranks that are setting up get far longer than the timeout, which is of no use if their hosts cannot reach each other.
		w.checkAfter = timeout
		w.isHopeless = func() bool {
			cuts = g.pool.findCuts(ctx, g.places)
			return cuts != nil
		}
	}
	if g.haste == nil && c.onFailure != nil {
		w.onBadNews = func(heard []diagnose.Observation) {
			evidence := diagnose.Evidence{What: c.what, Ranks: heard, Identities: g.knownIdentities()}
			if failure, ok := errors.AsType[*diagnose.Failure](diagnose.ExplainCutShort(evidence)); ok {
				w.onBadNews = nil
				c.onFailure(failure)
			}
		}
	}
	answers, err := w.run(ctx, c.forRank)
	if g.haste == nil {
		g.pool.print(diagnose.Transcript(answers))
	}

	evidence := diagnose.Evidence{What: c.what, Ranks: answers, Identities: g.knownIdentities(), Outline: g.request.Outline, Cuts: cuts}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", c.what, err), diagnose.ExplainCutShort(evidence))
	}
	failure := diagnose.Explain(evidence)
	switch {
	case failure == nil && g.haste != nil:
		g.haste.pace.notePass(key, w.longestSilence)
		return answers, nil
	case failure == nil:
		return answers, nil
	case failure.OnlyTimedOut && w.missed() >= g.pool.options.Timing.Suspension:
		return nil, fmt.Errorf("%s: %w for %s, and ranks timed out meanwhile", c.what, ErrSuspended, w.missed().Round(time.Second))
	case g.haste == nil && cuts == nil && !failure.Unavailable:
		evidence.Cuts = g.pool.findCuts(ctx, g.places)
		return nil, diagnose.Explain(evidence)
	default:
		return nil, failure
	}
}

// knownIdentities gives at least the hosts under a launcher, where the first thing to know is which host failed to start.
func (g *RankGroup) knownIdentities() []protocol.Identity {
	if g.Identities != nil || !g.pool.options.Tasks.Launched {
		return g.Identities
	}
	identities := make([]protocol.Identity, len(g.places))
	for rank, place := range g.places {
		identities[rank].Host = place.Host
	}
	return identities
}
