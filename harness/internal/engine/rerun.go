package engine

import (
	"context"
	"errors"
	"io"
	"maps"
	"sync"
	"time"
)

// origin is what a world's ranks were doing when they failed.
type origin struct {
	world   World
	outline []string
	// run is nil if they were starting.
	run *run
}

// World returns the world whose ranks failed to start or to run a body, which [Pool.Rerun] can try again.
func (f *Failure) World() (_ World, ok bool) {
	if f.origin == nil {
		return World{}, false
	}
	return f.origin.world, true
}

// ErrNeedsMore is the answer of a body that skips itself on a subgroup.
var ErrNeedsMore = errors.New("the spec does not run on fewer ranks")

// Rerun does again what failed, with some settings changed, on disjoint groups of the world's ranks side by side.
// Each group is a job of new processes, so what becomes of one cannot disturb another.
func (p *Pool) Rerun(ctx context.Context, f *Failure, changed map[string]string, groups [][]int) (passed []bool, err error) {
	world, config := f.origin.world, p.Config
	config.Settings = maps.Clone(config.Settings)
	maps.Copy(config.Settings, changed)
	p.makeRoom(ctx, world)
	places := p.places(world)
	passed, errs := make([]bool, len(groups)), make([]error, len(groups))
	var running sync.WaitGroup
	for i, group := range groups {
		r := &Ranks{pool: p, config: config, output: io.Discard, world: world, outline: f.origin.outline, crowd: crowdOf(places)}
		for _, rank := range group {
			r.places = append(r.places, places[rank])
		}
		running.Go(func() { passed[i], errs[i] = r.repeat(ctx, f.origin.run) })
	}
	running.Wait()
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	return passed, nil
}

// A short body is run many times, so that a fault which strikes only some calls still fails each round.
const (
	leastTries, mostTries = 25, 100
	tryTime               = 300 * time.Millisecond
)

// repeat's error means that the attempt says nothing of these ranks.
func (r *Ranks) repeat(ctx context.Context, again *run) (passed bool, err error) {
	var outcome Outcome
	err = r.start(ctx)
	began, trusted := time.Now(), err == nil && again != nil
	for try := 0; trusted && outcome.Skipped == "" && (try < leastTries && time.Since(began) < 5*tryTime || try < mostTries && time.Since(began) < tryTime); try++ {
		outcome, trusted, err = r.run(ctx, again.Body, again.Input)
	}
	killErr := r.kill()
	if _, failed := errors.AsType[*Failure](err); failed {
		return false, nil
	}
	if outcome.Skipped != "" {
		return false, ErrNeedsMore
	}
	return true, errors.Join(err, killErr)
}
