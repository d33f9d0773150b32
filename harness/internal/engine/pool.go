package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	reports "github.com/allcheck/allcheck/internal/report"
)

// maxIdleRanks is how many processes for each task may wait for their world's next spec. It covers the default worlds of three backends.
const maxIdleRanks = 32

// ErrGivenUp is the answer for a world whose failure to start has been reported already.
var ErrGivenUp = errors.New("not run")

// Pool keeps each world's ranks alive between specs. One goroutine uses it at a time.
type Pool struct {
	Config   Config
	Backends []ccl.Backend
	// Args make a copy of the executable reach the code that serves as a rank.
	Args []string
	// Output takes what the ranks print.
	Output io.Writer
	// Cluster is nil where there is no launcher.
	Cluster *fixtures.Cluster

	// live is in order of use, the latest last.
	live []*Ranks
	// started says whether each world that has been tried has ever started. Size 0 stands for all of a backend's.
	started map[World]bool
	// identities holds those of the last ranks of each world, but for worlds with an environment of their own.
	identities map[World][]Identity
	// late holds the failures of ranks that were shut down to make room.
	late []error
	// monitors holds, by backend, the process on each task that made its survey and now watches its GPUs.
	monitors map[string]*fixtures.Job
	// layouts holds those of the backends that have been surveyed.
	layouts map[string]layout
	hosts   map[string]reports.Host
}

// Get returns the world's ranks, starting them if need be. Their spec tree must have the given outline.
func (p *Pool) Get(ctx context.Context, world World, outline func() []string) (*Ranks, error) {
	if i := slices.IndexFunc(p.live, func(r *Ranks) bool { return r.world == world }); i >= 0 {
		r := p.live[i]
		p.live = append(slices.Delete(p.live, i, i+1), r)
		return r, nil
	}
	for _, earlier := range []World{{Backend: world.Backend}, world} {
		if started, tried := p.started[earlier]; tried && !started {
			return nil, fmt.Errorf("%w: %s failed to start in an earlier spec", ErrGivenUp, world.Backend)
		}
	}
	p.makeRoom(ctx, world)
	r := &Ranks{pool: p, config: p.Config, output: p.Output, world: world, outline: outline(), places: p.places(world)}
	r.crowd = crowdOf(r.places)
	err := r.start(ctx)
	if p.noteStart(world, err); err != nil {
		return nil, errors.Join(err, r.kill())
	}
	if world.Env == "" {
		p.remember(world.Plain(), r.Identities)
	}
	p.live = append(p.live, r)
	return r, nil
}

func (p *Pool) remember(world World, identities []Identity) {
	if p.identities == nil {
		p.identities = map[World][]Identity{}
	}
	p.identities[world] = identities
	for _, identity := range identities {
		p.record(world.Backend, identity)
	}
}

// Identities says where a plain world's ranks run. It starts them only if they have never run, and is nil if they cannot.
func (p *Pool) Identities(ctx context.Context, world World, outline func() []string) []Identity {
	if p.identities[world] == nil {
		_, _ = p.Get(ctx, world, outline) // whoever needs the ranks will meet the failure
	}
	return p.identities[world]
}

func (p *Pool) noteStart(world World, err error) {
	if p.started == nil {
		p.started = map[World]bool{}
	}
	p.started[world] = p.started[world] || err == nil
	if all := (World{Backend: world.Backend}); err == nil || IsUnavailable(err) {
		p.started[all] = p.started[all] || err == nil
	}
}

// IsUnavailable reports whether ranks failed to start because their backend cannot run here.
func IsUnavailable(err error) bool {
	failure, ok := errors.AsType[*Failure](err)
	return ok && failure.Unavailable || errors.Is(err, ccl.ErrUnavailable)
}

func (p *Pool) makeRoom(ctx context.Context, next World) {
	idle := 0
	for _, r := range slices.Backward(slices.Clone(p.live)) {
		if idle += r.world.Size; idle > maxIdleRanks*len(p.tasks()) || r.world.OnGPUs && next.OnGPUs {
			p.remove(r)
			p.late = append(p.late, r.stop(ctx))
		}
	}
}

func (p *Pool) remove(r *Ranks) {
	p.live = slices.DeleteFunc(p.live, func(other *Ranks) bool { return other == r })
}

// Close shuts every world down, and returns what failed in any shutdown.
func (p *Pool) Close(ctx context.Context) error {
	for _, r := range p.live {
		p.late = append(p.late, r.stop(ctx))
	}
	for backend := range p.monitors {
		p.late = append(p.late, IncidentError(p.Incidents(ctx, backend)), p.dismiss(backend))
	}
	err := errors.Join(p.late...)
	p.live, p.late = nil, nil
	return err
}
