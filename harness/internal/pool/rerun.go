package pool

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/protocol"
)

// ErrNeedsMore is the answer of a body that skips itself on a subgroup.
var ErrNeedsMore = errors.New("the spec does not run on fewer ranks")

// A short body is run many times, so that a fault which strikes only some calls still fails each round.
const (
	// leastTries are made unless they take longer than the SlowRerunTime, or the round is only a glance.
	leastTries = 25
	// mostTries are made if they fit in the RerunTime.
	mostTries = 100
)

// Reruns does again, on new processes, what has failed in a world. One serves for all the reruns of one failure.
type Reruns struct {
	pool    *Pool
	request Request
	failure *diagnose.Failure
	pace    pace
}

// Reruns returns those of a failure of the request's ranks.
func (p *Pool) Reruns(request Request, failure *diagnose.Failure) *Reruns {
	return &Reruns{pool: p, request: request, failure: failure, pace: pace{timing: p.options.Timing}}
}

// Round starts each of the round's subgroups and, unless invocation is nil, runs that on it.
// It returns whether each passed. An error means that the round says nothing of the ranks.
//
// The subgroups run side by side. Each is a job of new processes, so what becomes of one cannot disturb another.
func (r *Reruns) Round(ctx context.Context, invocation *Invocation, round diagnose.Round) ([]bool, error) {
	config, err := r.prepare(ctx, round.Settings)
	if err != nil {
		return nil, err
	}
	h := r.newHaste()
	if r.failure.HasStall && round.Number == 1 { // its only group may be the one that hangs
		h.untilPaced = max(config.Settings.Timeout/2, r.pace.least(config.Settings.Timeout))
	}

	passed := make([]bool, len(round.Groups))
	errs := make([]error, len(round.Groups))
	var running sync.WaitGroup
	for i, ranks := range round.Groups {
		var places []protocol.Place
		for _, rank := range ranks {
			places = append(places, r.request.Places[rank])
		}
		running.Go(func() {
			passed[i], errs[i] = r.try(ctx, config, places, h, func(g *RankGroup) error {
				if invocation == nil {
					return nil
				}
				return g.repeat(ctx, *invocation, round.IsGlance)
			})
		})
	}
	running.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return passed, nil
}

// FailsAfresh reports whether the invocations, each made once, fail on a whole new world with those settings changed.
func (r *Reruns) FailsAfresh(ctx context.Context, invocations []Invocation, changed map[string]string) bool {
	config, err := r.prepare(ctx, changed)
	if err != nil {
		return false
	}
	h := r.newHaste()
	if r.failure.HasStall {
		h.untilPaced = r.pace.least(config.Settings.Timeout)
	}
	passed, err := r.try(ctx, config, r.request.Places, h, func(g *RankGroup) error {
		for _, invocation := range invocations {
			if _, reusable, err := g.run(ctx, invocation); !reusable {
				return err
			}
		}
		return nil
	})
	return err == nil && !passed
}

func (r *Reruns) newHaste() *haste {
	return &haste{pace: &r.pace, ranksPerHost: mostOnOneHost(r.request.Places)}
}

func (r *Reruns) prepare(ctx context.Context, changed map[string]string) (protocol.Config, error) {
	config := r.pool.options.Config
	s, err := config.Settings.With(changed)
	if err != nil {
		return protocol.Config{}, err
	}
	config.Settings = s
	r.pool.makeRoom(ctx, r.request.World)
	return config, nil
}

// try is the whole life of a subgroup. It has a second if the driver was stopped during the first.
func (r *Reruns) try(
	ctx context.Context, config protocol.Config, places []protocol.Place, h *haste, use func(*RankGroup) error,
) (passed bool, err error) {
	for range 2 {
		g := &RankGroup{pool: r.pool, request: r.request, config: config, places: places, haste: h}
		err = g.start(ctx)
		if err == nil {
			err = use(g)
		}
		killErr := g.kill()
		if _, failed := errors.AsType[*diagnose.Failure](err); failed && !diagnose.IsUnavailable(err) && ctx.Err() == nil {
			return false, nil
		}
		if !errors.Is(err, ErrSuspended) {
			return true, errors.Join(err, killErr)
		}
	}
	return true, err
}

// repeat runs a body until it fails, the ranks are spent, or it has run often enough.
func (g *RankGroup) repeat(ctx context.Context, invocation Invocation, isGlance bool) error {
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
		if try < leastTries && !isGlance {
			allowed = g.pool.options.Timing.SlowRerunTime
		}
		if time.Since(began) >= allowed {
			break
		}
	}
	return nil
}
