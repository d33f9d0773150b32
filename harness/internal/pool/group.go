package pool

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/verdict"
)

// Request says which ranks are wanted.
type Request struct {
	World protocol.World
	// Places is by rank.
	Places []protocol.Place
	// Outline is the driver's spec tree, which every rank must build alike. It is nil if no body will be run.
	Outline []string
	// Sizes is [protocol.Config.Sizes].
	Sizes []int
}

// Invocation is a body, by its number among the world's, with its encoded input.
type Invocation struct {
	Body  int
	Input []byte
	// Inputs, if set, takes the place of Input. It is by rank in the whole world, even in a rerun.
	Inputs [][]byte
	// OnFailure, if set, is told as soon as a rank has found something wrong by itself, while the others are still to be heard.
	// It is told only once, and not in a rerun.
	OnFailure func(*diagnose.Failure)
}

// Outcome is what the ranks made of a body.
type Outcome struct {
	// Values are the results, by rank.
	Values [][]byte
	// Skip is that of the lowest rank that skipped, if any did.
	Skip    *protocol.Skip
	Remarks []verdict.Remark
	Choices verdict.Choices
}

// RankGroup is the driver's side of a world's live processes.
type RankGroup struct {
	// Identities says what each rank runs on.
	Identities []protocol.Identity

	pool    *Pool
	request Request
	config  protocol.Config
	// places are those of the request or, in a rerun, some of them.
	places []protocol.Place
	// haste is set in a rerun, which also drops what the ranks print.
	haste *haste

	job     Job
	service io.Closer
	limits  protocol.Limits
	// uneven lists the capabilities that only some of the ranks have.
	uneven []string
	runs   int
}

// start returns when every rank has joined the communicator. Even after an error, the caller must kill the group.
func (g *RankGroup) start(ctx context.Context) error {
	world := g.request.World
	what := "starting " + world.String()
	backend := protocol.BackendNamed(g.pool.options.Backends, world.Backend)
	if err := g.spawn(ctx, backend); err != nil {
		return ccl.Errorf(ccl.ErrUnavailable, "%s: %w", what, err)
	}
	g.limits = g.pool.limitsFor(world.Size, world.OnGPUs)
	limits := g.pool.startLimits(g.limits, backend.StartUp)
	answers, err := g.ask(ctx, command{what: what, forRank: g.startCommands(), limits: limits, isStart: true})
	if err != nil {
		return err
	}
	identities := make([]protocol.Identity, len(answers))
	for rank, answer := range answers {
		if answer.Done.Identity == nil {
			return fmt.Errorf("%s: rank %d did not say what it runs on", what, rank)
		}
		identities[rank] = *answer.Done.Identity
	}
	g.Identities = identities
	g.uneven = unevenCapabilities(identities)
	if backend.Survey == nil { // only now is it known whether such a backend uses GPUs
		g.limits = g.pool.limitsFor(world.Size, world.OnGPUs && identities[0].Hardware)
	}
	return nil
}

// spawn starts the backend's service, if it has one, and the processes.
func (g *RankGroup) spawn(ctx context.Context, backend ccl.Backend) (err error) {
	options := fixtures.Options{Env: environment(g.request.World, g.ranksPerHost())}
	for _, place := range g.places {
		options.Placement = append(options.Placement, place.Task)
	}
	if backend.Serve != nil {
		options.Service, g.service, err = backend.Serve(g.config.Settings.Map())
		if err != nil {
			return proc.ExplainShortage(err)
		}
	}
	g.job, err = g.pool.spawn(ctx, options)
	return err
}

// ranksPerHost counts those of the whole world, since the subgroups of a rerun run side by side.
func (g *RankGroup) ranksPerHost() int {
	if g.haste != nil {
		return g.haste.ranksPerHost
	}
	return mostOnOneHost(g.places)
}

func (g *RankGroup) startCommands() func(rank int) []byte {
	start := protocol.Start{
		Config:         g.config,
		World:          g.request.World,
		Limits:         g.limits,
		BackendTimeout: g.limits.Longer() + g.pool.options.Timing.BackendMargin,
		Outline:        protocol.Digest(g.request.Outline),
	}
	start.Config.Sizes = g.request.Sizes
	return func(rank int) []byte {
		start.Place = g.places[rank]
		return protocol.Encode(protocol.Command{Start: &start})
	}
}

func unevenCapabilities(identities []protocol.Identity) []string {
	holders := map[string]int{}
	for _, identity := range identities {
		for name, isDeclared := range identity.Capabilities {
			if isDeclared {
				holders[name]++
			}
		}
	}
	var uneven []string
	for name, count := range holders {
		if count < len(identities) {
			uneven = append(uneven, name)
		}
	}
	return uneven
}

// Run runs a body on every rank. If that fails on any, the error is a [*diagnose.Failure] and the outcome has only its choices.
//
// After a failure, or anything else that may have left the ranks unsound, they are killed and the group
// must not be used again: [Pool.Get] will start another.
func (g *RankGroup) Run(ctx context.Context, invocation Invocation) (Outcome, error) {
	outcome, reusable, err := g.run(ctx, invocation)
	if reusable {
		return outcome, nil
	}
	g.pool.remove(g)
	if killErr := g.kill(); killErr != nil {
		err = errors.Join(err, killErr)
	}
	return outcome, err
}

func (g *RankGroup) run(ctx context.Context, invocation Invocation) (outcome Outcome, reusable bool, err error) {
	g.runs++
	run := protocol.Run{
		Body:      invocation.Body,
		Input:     invocation.Input,
		KeyPrefix: fmt.Sprintf("run %d/", g.runs),
		Uneven:    g.uneven,
	}
	answers, err := g.ask(ctx, command{
		what:      g.request.World.String(),
		forRank:   g.runCommands(run, invocation.Inputs),
		limits:    g.limits,
		onFailure: invocation.OnFailure,
	})
	g.job.Forget(run.KeyPrefix)
	if failure, ok := errors.AsType[*diagnose.Failure](err); ok {
		outcome.Choices = failure.Choices
	}
	if err != nil {
		return outcome, false, err
	}
	reusable = true
	for _, answer := range answers {
		done := answer.Done
		outcome.add(done)
		if done.DeviceError != "" || done.Crashing || done.Spent || answer.Interrupted {
			reusable = false
		}
	}
	return outcome, reusable, nil
}

// runCommands gives each rank its own of the inputs, if there are any.
func (g *RankGroup) runCommands(run protocol.Run, inputs [][]byte) func(rank int) []byte {
	if inputs == nil {
		return toAll(protocol.Command{Run: &run})
	}
	return func(rank int) []byte {
		own := run
		own.Input = inputs[g.places[rank].Rank]
		return protocol.Encode(protocol.Command{Run: &own})
	}
}

func (o *Outcome) add(done *protocol.Done) {
	o.Values = append(o.Values, done.Value)
	o.Remarks = verdict.AddRemarks(o.Remarks, done.Remarks...)
	o.Choices = o.Choices.With(done.Choices)
	if o.Skip == nil {
		o.Skip = done.Skip
	}
}

// stop has the ranks release their devices, which is part of what is tested, and then kills them.
func (g *RankGroup) stop(ctx context.Context) error {
	what := "shutting down " + g.request.World.String()
	_, err := g.ask(ctx, command{what: what, forRank: toAll(protocol.Command{Stop: true}), limits: g.pool.startLimits(g.limits, 0)})
	if errors.Is(err, ErrSuspended) {
		err = nil
	}
	killErr := g.kill()
	return errors.Join(err, killErr)
}

// kill ends the processes, and then the service that they used.
func (g *RankGroup) kill() error {
	var errs []error
	if g.job != nil {
		errs = append(errs, g.job.Close())
	}
	if g.service != nil {
		errs = append(errs, g.service.Close())
	}
	return errors.Join(errs...)
}
