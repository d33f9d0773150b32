// Package pool keeps the rank groups of a run alive between specs, sends them commands, and keeps the time.
// It also runs the monitors, which survey a backend's GPUs and then watch them.
//
// It reaches its workers only through a [Job], so that tests can run it on workers in memory.
package pool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/rdma"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/timing"
)

// maxIdleRanks is how many processes for each task may wait for their world's next spec.
// It covers the default worlds of three backends.
const maxIdleRanks = 32

// ErrGivenUp is the answer for a world whose failure to start has been reported already.
var ErrGivenUp = errors.New("not run")

// Options is what a pool needs. Every field is required.
type Options struct {
	Config   protocol.Config
	Backends []ccl.Backend
	Tasks    protocol.Tasks
	Spawn    Spawner
	Timing   timing.Driver
}

// Pool owns every process that the driver starts. One goroutine may use it at a time.
type Pool struct {
	options Options

	outputMu sync.Mutex
	output   io.Writer

	// live is in order of use, the latest last.
	live []*RankGroup
	// worldStarted says whether each world that has been tried has ever started.
	// backendStarted says the same of each backend that has started, or has said that it cannot run here.
	worldStarted   map[protocol.World]bool
	backendStarted map[string]bool
	// identities holds, by plain world, those of its latest ranks that had no environment of their own.
	identities map[protocol.World][]protocol.Identity
	// stopErrors holds the failures of groups that were shut down to make room.
	stopErrors []error

	// monitors holds, by backend, a job with one process on each task.
	monitors map[string]Job
	// hosts holds, by name, what monitors and ranks have said of each.
	hosts map[string]report.Host
	// firstPorts holds, by host, the earliest reading of its RDMA ports.
	firstPorts map[string]rdma.Reading
}

// New returns a pool with nothing running, which drops what ranks print.
func New(options Options) *Pool {
	return &Pool{
		options:        options,
		output:         io.Discard,
		worldStarted:   map[protocol.World]bool{},
		backendStarted: map[string]bool{},
		identities:     map[protocol.World][]protocol.Identity{},
		monitors:       map[string]Job{},
		hosts:          map[string]report.Host{},
		firstPorts:     map[string]rdma.Reading{},
	}
}

// SetOutput says where what the ranks print goes from now on. It is written as each command ends. Any goroutine may call it.
func (p *Pool) SetOutput(output io.Writer) {
	p.outputMu.Lock()
	defer p.outputMu.Unlock()
	p.output = output
}

func (p *Pool) print(text string) {
	if text == "" {
		return
	}
	p.outputMu.Lock()
	defer p.outputMu.Unlock()
	_, _ = io.WriteString(p.output, text) // no outcome depends on it
}

// Get returns the live ranks of the request's world, and starts them if need be.
// If they fail to start, the error is a [*diagnose.Failure] where the ranks could be heard.
// A world that has never started is tried once, and after that the error is an [ErrGivenUp].
func (p *Pool) Get(ctx context.Context, request Request) (*RankGroup, error) {
	world := request.World
	for _, group := range p.live {
		if group.request.World == world {
			p.remove(group)
			p.live = append(p.live, group)
			return group, nil
		}
	}
	if p.hasGivenUp(world) {
		return nil, fmt.Errorf("%w: %s failed to start in an earlier spec", ErrGivenUp, world.Backend)
	}
	p.makeRoom(ctx, world)
	group := &RankGroup{pool: p, request: request, config: p.options.Config, places: request.Places}
	err := group.start(ctx)
	if !errors.Is(err, ErrSuspended) {
		p.noteStart(world, err)
	}
	if err != nil {
		killErr := group.kill()
		return nil, errors.Join(err, killErr)
	}
	if world.Env == "" {
		p.identities[world.Plain()] = group.Identities
		for _, identity := range group.Identities {
			p.addToInventory(world.Backend, identity)
		}
	}
	p.live = append(p.live, group)
	return group, nil
}

// Identities says what a plain world's ranks run on. It starts them only if they have never run, and is nil if they cannot.
func (p *Pool) Identities(ctx context.Context, request Request) []protocol.Identity {
	if p.identities[request.World] == nil {
		_, _ = p.Get(ctx, request) // whoever needs the ranks will meet the failure
	}
	return p.identities[request.World]
}

func (p *Pool) hasGivenUp(world protocol.World) bool {
	if started, tried := p.backendStarted[world.Backend]; tried && !started {
		return true
	}
	started, tried := p.worldStarted[world]
	return tried && !started
}

func (p *Pool) noteStart(world protocol.World, err error) {
	if err == nil {
		p.worldStarted[world] = true
		p.backendStarted[world.Backend] = true
		return
	}
	if _, tried := p.worldStarted[world]; !tried {
		p.worldStarted[world] = false
	}
	if _, tried := p.backendStarted[world.Backend]; !tried && diagnose.IsUnavailable(err) {
		p.backendStarted[world.Backend] = false
	}
}

// makeRoom stops the groups that would share GPUs with the next world, and the least recently used if too many ranks are idle.
func (p *Pool) makeRoom(ctx context.Context, next protocol.World) {
	room := maxIdleRanks * len(p.options.Tasks.All)
	for _, group := range slices.Backward(slices.Clone(p.live)) {
		world := group.request.World
		room -= world.Size
		if room < 0 || (world.OnGPUs && next.OnGPUs) {
			p.remove(group)
			p.stopErrors = append(p.stopErrors, group.stop(ctx))
		}
	}
}

func (p *Pool) remove(group *RankGroup) {
	p.live = slices.DeleteFunc(p.live, func(other *RankGroup) bool { return other == group })
}

// TakeStopErrors returns what has failed in shutting groups down to make room for others, and forgets it.
func (p *Pool) TakeStopErrors() error {
	err := errors.Join(p.stopErrors...)
	p.stopErrors = nil
	return err
}

// Close shuts every rank group down, and then the monitors. It returns what failed in any
// shutdown since [Pool.TakeStopErrors], and the incidents that no spec has heard of.
func (p *Pool) Close(ctx context.Context) error {
	errs := make([]error, len(p.live))
	var stopping sync.WaitGroup
	for i, group := range p.live {
		stopping.Go(func() { errs[i] = group.stop(ctx) })
	}
	stopping.Wait()
	for backend := range p.monitors {
		errs = append(errs, diagnose.IncidentError(p.Incidents(ctx, backend)))
		errs = append(errs, p.closeMonitors(backend))
	}
	errs = append(p.stopErrors, errs...)
	p.live = nil
	p.stopErrors = nil
	return errors.Join(errs...)
}
