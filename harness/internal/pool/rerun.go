package pool

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/allcheck/allcheck/harness/internal/diagnose"
)

// ErrNeedsMore is the answer of a body that skips itself on a subgroup.
var ErrNeedsMore = errors.New("the spec does not run on fewer ranks")

// A short body is run many times, so that a fault which strikes only some calls still fails each round.
const (
	// leastTries are made unless they take longer than the SlowRerunTime.
	leastTries = 25
	// mostTries are made if they fit in the RerunTime.
	mostTries = 100
)

// Rerun starts each of the round's subgroups of a world and, unless invocation is nil, runs that on it.
// It returns whether each passed. An error means that the round says nothing of the ranks.
//
// The subgroups run side by side. Each is a job of new processes, so what becomes of one cannot disturb another.
func (p *Pool) Rerun(ctx context.Context, request Request, invocation *Invocation, round diagnose.Round) ([]bool, error) {
	config := p.options.Config
	changed, err := config.Settings.With(round.Settings)
	if err != nil {
		return nil, err
	}
	config.Settings = changed
	p.makeRoom(ctx, request.World)

	passed := make([]bool, len(round.Groups))
	errs := make([]error, len(round.Groups))
	var running sync.WaitGroup
	for i, ranks := range round.Groups {
		group := &RankGroup{pool: p, request: request, config: config, silent: true}
		for _, rank := range ranks {
			group.places = append(group.places, request.Places[rank])
		}
		running.Go(func() { passed[i], errs[i] = group.rerun(ctx, invocation) })
	}
	running.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return passed, nil
}

// rerun is the whole life of a subgroup.
func (g *RankGroup) rerun(ctx context.Context, invocation *Invocation) (passed bool, err error) {
	err = g.start(ctx)
	if err == nil && invocation != nil {
		err = g.repeat(ctx, *invocation)
	}
	killErr := g.kill()
	if _, failed := errors.AsType[*diagnose.Failure](err); failed {
		return false, nil
	}
	return true, errors.Join(err, killErr)
}

// repeat runs a body until it fails, the ranks are spent, or it has run often enough.
func (g *RankGroup) repeat(ctx context.Context, invocation Invocation) error {
	began := time.Now()
	for try := 1; try <= mostTries; try++ {
		outcome, reusable, err := g.run(ctx, invocation)
		if outcome.Skip != nil {
			return ErrNeedsMore
		}
		if !reusable {
			return err
		}
		allowed := g.pool.options.Timing.RerunTime
		if try < leastTries {
			allowed = g.pool.options.Timing.SlowRerunTime
		}
		if time.Since(began) >= allowed {
			break
		}
	}
	return nil
}
