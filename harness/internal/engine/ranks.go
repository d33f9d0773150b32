package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/internal/verdict"
)

// Ranks is the driver's side of a world's running processes.
type Ranks struct {
	// Identities says where each rank runs.
	Identities []Identity

	pool   *Pool
	config Config
	output io.Writer
	world  World
	// places has fewer than the world's size in a subgroup. crowd is the most of the whole world's that share a host.
	places  []place
	crowd   int
	outline []string
	job     *fixtures.Job
	service io.Closer
	runs    int
	uneven  []string
	limits  limits
}

// Outcome is what the ranks made of a body that failed on none.
type Outcome struct {
	// Values are the results, by rank.
	Values [][]byte
	// Skipped is the reason, if any rank skipped.
	Skipped     string
	Unsupported bool
	Declined    bool
	Remarks     []verdict.Remark
	Choices     verdict.Choices
}

// start leaves the caller to kill what it has begun, even after an error.
func (r *Ranks) start(ctx context.Context) (err error) {
	what, backend := "starting "+r.world.String(), backendNamed(r.pool.Backends, r.world.Backend)
	options := fixtures.Options{Env: slices.Concat(rankEnvironment(r.crowd, r.world.Timed), strings.FieldsFunc(r.world.Env, func(r rune) bool { return r == '\n' }))}
	if backend.Serve != nil {
		if options.Service, r.service, err = backend.Serve(r.config.Settings); err != nil {
			return fmt.Errorf("%s: %w", what, err)
		}
	}
	for _, at := range r.places {
		options.Placement = append(options.Placement, at.Task)
	}
	if r.job, err = r.pool.spawn(ctx, options); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	r.limits = limitsOf(r.config, r.world.Size, r.world.OnGPUs)
	request := command{Start: &start{Config: r.config, World: r.world, Limits: r.limits, Outline: digest(r.outline)}, places: r.places}
	answers, err := r.ask(ctx, what, request, r.limits.forProcesses(backend))
	if err != nil {
		return err
	}
	identities := make([]Identity, len(answers))
	for rank, answer := range answers {
		if answer.done.Identity == nil {
			return fmt.Errorf("%s: rank %d did not say what it runs on", what, rank)
		}
		identities[rank] = *answer.done.Identity
	}
	r.Identities, r.uneven = identities, unevenCapabilities(identities)
	if backend.Survey == nil { // only now is it known whether such a backend uses GPUs
		r.limits = limitsOf(r.config, r.world.Size, r.world.OnGPUs && identities[0].Hardware)
	}
	return nil
}

func crowdOf(places []place) (most int) {
	counts := map[string]int{}
	for _, at := range places {
		counts[at.Host]++
		most = max(most, counts[at.Host])
	}
	return most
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

// spawn starts a process for each entry of the options' placement.
func (p *Pool) spawn(ctx context.Context, options fixtures.Options) (*fixtures.Job, error) {
	options.Ranks, options.Args, options.Cluster = len(options.Placement), p.Args, p.Cluster
	options.Timeout = max(p.Config.Timeout, minJoinTimeout)
	return fixtures.Start(ctx, options)
}

// rankEnvironment is for that many ranks on a host. It leaves alone what the user has set.
func rankEnvironment(size int, timed bool) []string {
	// The second tells the mock's C libraries that how this process ends is judged here.
	env := []string{"GINKGO_NO_COLOR=true", "_ALLCHECK_SUPERVISED=1"}
	if os.Getenv("GOMAXPROCS") == "" {
		least := 1
		if timed { // with no processor to spare, Go hands its one to another thread during each call into C that lasts 20 µs
			least = 2
		}
		env = append(env, fmt.Sprint("GOMAXPROCS=", max(runtime.GOMAXPROCS(0)/size, least)))
	}
	if os.Getenv("GORACE") == "" { // a race that only printed would go unseen
		env = append(env, "GORACE=halt_on_error=1")
	}
	return env
}

func (r *Ranks) ask(ctx context.Context, what string, c command, l limits) ([]rankState, error) {
	w, err := ask(ctx, r.job, len(r.places), c, l)
	r.showOutput(w.ranks)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", what, err)
	}
	identities := r.Identities
	if identities == nil && r.pool.Cluster != nil { // which host failed to start is the first thing to know
		for _, at := range r.places {
			identities = append(identities, Identity{Host: at.Host})
		}
	}
	if failure := w.failure(what, identities, r.outline); failure != nil {
		for _, s := range w.ranks {
			if s.done != nil {
				failure.Choices = failure.Choices.With(s.done.Choices)
			}
		}
		if !c.Stop {
			failure.origin = &origin{world: r.world, outline: r.outline, run: c.Run}
		}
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
			_, _ = fmt.Fprintf(r.output, "[%s] %s\n", ranklist.Format(group.Ranks...), strings.TrimSuffix(line, "\n"))
		}
	}
}

// Run runs a body on every rank. After a failure, or any error from a device, the pool will start new ranks.
func (r *Ranks) Run(ctx context.Context, body int, input []byte) (Outcome, error) {
	r.output = r.pool.Output
	outcome, trusted, err := r.run(ctx, body, input)
	if !trusted {
		r.pool.remove(r)
		if killErr := r.kill(); killErr != nil {
			err = errors.Join(err, killErr)
		}
	}
	return outcome, err
}

func (r *Ranks) run(ctx context.Context, body int, input []byte) (outcome Outcome, trusted bool, err error) {
	r.runs++
	keys := fmt.Sprintf("run %d/", r.runs)
	answers, err := r.ask(ctx, r.world.String(), command{Run: &run{Body: body, Input: input, Keys: keys, Uneven: r.uneven}}, r.limits)
	r.job.Forget(keys)
	trusted = err == nil
	for _, answer := range answers {
		outcome.Values = append(outcome.Values, answer.done.Value)
		outcome.Remarks = verdict.AddRemarks(outcome.Remarks, answer.done.Remarks...)
		if outcome.Skipped == "" {
			outcome.Skipped, outcome.Unsupported, outcome.Declined = answer.done.Skipped, answer.done.Unsupported, answer.done.Declined
		}
		outcome.Choices = outcome.Choices.With(answer.done.Choices)
		trusted = trusted && answer.done.DeviceError == "" && !answer.done.Crashing && !answer.done.Spent && !answer.interrupted
	}
	return outcome, trusted, err
}

// stop has the ranks release their devices, which is part of what is tested.
func (r *Ranks) stop(ctx context.Context) error {
	r.output = r.pool.Output
	_, err := r.ask(ctx, "shutting down "+r.world.String(), command{Stop: true}, r.limits.forProcesses(ccl.Backend{}))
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
