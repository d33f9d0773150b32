package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/internal/verdict"
)

// A short timeout is meant for specs. Starting and stopping processes get at least these.
const (
	minJoinTimeout  = 30 * time.Second
	minStartTimeout = 5 * time.Second
)

// Ranks is the driver's side of a world's running processes.
type Ranks struct {
	// Identities says where each rank runs.
	Identities []Identity

	pool    *Pool
	world   World
	outline []string
	job     *fixtures.Job
	service io.Closer
	runs    int
	uneven  []string
}

// Outcome is what the ranks made of a body that failed on none.
type Outcome struct {
	// Values are the results, by rank.
	Values [][]byte
	// Skipped is the reason, if any rank skipped.
	Skipped     string
	Unsupported bool
	Remarks     []verdict.Remark
}

func (p *Pool) start(ctx context.Context, world World, outline []string) (_ *Ranks, err error) {
	r := &Ranks{pool: p, world: world, outline: outline}
	defer func() {
		if err != nil {
			err = errors.Join(err, r.kill())
		}
	}()
	backend, request := backendNamed(p.Backends, world.Backend), start{Config: p.Config, World: world, Outline: digest(outline)}
	if backend.Serve != nil {
		if request.Service, r.service, err = backend.Serve(p.Config.Settings); err != nil {
			return nil, fmt.Errorf("starting %s: %w", world, err)
		}
	}
	if r.job, err = p.spawn(ctx, world.Size, strings.FieldsFunc(world.Env, func(r rune) bool { return r == '\n' })...); err != nil {
		return nil, fmt.Errorf("starting %s: %w", world, err)
	}
	answers, err := r.ask(ctx, "starting "+world.String(), command{Start: &request}, max(p.Config.Timeout, minStartTimeout)+backend.StartUp)
	if err != nil {
		return nil, err
	}
	for _, answer := range answers {
		r.Identities = append(r.Identities, *answer.done.Identity)
	}
	r.uneven = unevenCapabilities(r.Identities)
	return r, nil
}

func unevenCapabilities(identities []Identity) (uneven []string) {
	holders := map[string]int{}
	for _, identity := range identities {
		for name, isDeclared := range identity.Capabilities {
			if isDeclared {
				holders[name]++
			}
		}
	}
	for name, count := range holders {
		if count < len(identities) {
			uneven = append(uneven, name)
		}
	}
	return uneven
}

func (p *Pool) spawn(ctx context.Context, size int, env ...string) (*fixtures.Job, error) {
	return fixtures.Start(ctx, fixtures.Options{Ranks: size, Args: p.Args, Env: append(rankEnvironment(size), env...), Timeout: max(p.Config.Timeout, minJoinTimeout)})
}

// rankEnvironment leaves alone what the user has set.
func rankEnvironment(size int) []string {
	// The second tells the mock's C libraries that how this process ends is judged here.
	env := []string{"GINKGO_NO_COLOR=true", "_ALLCHECK_SUPERVISED=1"}
	if os.Getenv("GOMAXPROCS") == "" {
		env = append(env, fmt.Sprint("GOMAXPROCS=", max(runtime.GOMAXPROCS(0)/size, 1)))
	}
	if os.Getenv("GORACE") == "" { // a race that only printed would go unseen
		env = append(env, "GORACE=halt_on_error=1")
	}
	return env
}

func (r *Ranks) ask(ctx context.Context, what string, c command, timeout time.Duration) ([]rankState, error) {
	w, err := ask(ctx, r.job, r.world.Size, c, timeout)
	r.showOutput(w.ranks)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", what, err)
	}
	if failure := w.failure(what, r.Identities, r.outline); failure != nil {
		return nil, failure
	}
	return w.ranks, nil
}

func (r *Ranks) showOutput(ranks []rankState) {
	outputs := map[int]string{}
	for rank := range ranks {
		if output := ranks[rank].output; output != "" {
			outputs[rank] = withoutDump(output)
		}
	}
	for _, group := range ranklist.Fold(outputs) {
		for line := range strings.Lines(group.Value) {
			_, _ = fmt.Fprintf(r.pool.Output, "[%s] %s\n", ranklist.Format(group.Ranks...), strings.TrimSuffix(line, "\n"))
		}
	}
}

// Run runs a body on every rank. After a failure, or any error from a device, the pool will start new ranks.
func (r *Ranks) Run(ctx context.Context, body int, input []byte) (Outcome, error) {
	r.runs++
	keys := fmt.Sprintf("run %d/", r.runs)
	answers, err := r.ask(ctx, r.world.String(), command{Run: &run{Body: body, Input: input, Keys: keys, Uneven: r.uneven}}, r.pool.Config.Timeout)
	r.job.Forget(keys)
	var outcome Outcome
	trusted := err == nil
	for _, answer := range answers {
		outcome.Values = append(outcome.Values, answer.done.Value)
		outcome.Remarks = verdict.AddRemarks(outcome.Remarks, answer.done.Remarks...)
		if outcome.Skipped == "" {
			outcome.Skipped, outcome.Unsupported = answer.done.Skipped, answer.done.Unsupported
		}
		trusted = trusted && answer.done.DeviceError == "" && !answer.done.Crashing && !answer.done.Spent && !answer.interrupted
	}
	if !trusted {
		r.pool.remove(r)
		if killErr := r.kill(); killErr != nil {
			err = errors.Join(err, killErr)
		}
	}
	return outcome, err
}

// stop has the ranks release their devices, which is part of what is tested.
func (r *Ranks) stop(ctx context.Context) error {
	_, err := r.ask(ctx, "shutting down "+r.world.String(), command{Stop: true}, max(r.pool.Config.Timeout, minStartTimeout))
	return errors.Join(err, r.kill())
}

func (r *Ranks) kill() error {
	var failures []error
	if r.job != nil {
		failures = append(failures, r.job.Close())
	}
	if r.service != nil {
		failures = append(failures, r.service.Close())
	}
	return errors.Join(failures...)
}
