package harness

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/harness/internal/engine"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

// driver is the Ginkgo process's side of every world.
type driver struct {
	// mu matters when Ginkgo abandons an interrupted spec, or a spec runs bodies from several goroutines.
	mu    sync.Mutex
	pool  *engine.Pool
	plan  engine.Plan
	known []settings.KnownFailure
	// invocation is set when a command line runs the specs.
	invocation *engine.Invocation
}

// run ends the spec itself unless the body ran. Its error is the body's failure.
func (d *driver) run(ctx context.Context, w *World, body int, input []byte, requirements []Requirement) ([][]byte, error) {
	ginkgo.GinkgoHelper()
	d.mu.Lock()
	defer d.mu.Unlock()
	skipIfUnmet(unmet(requirements, w.world, nil))
	world := w.world
	world.Env = environmentOf(requirements)
	if world.Env != "" { // the plain ranks may show that there is no need to start others
		if plain, err := d.pool.Get(ctx, w.world, func() []string { return specs.outline(w) }); err == nil {
			skipIfUnmet(unmet(requirements, world, plain.Identities))
		}
	}
	ranks, err := d.pool.Get(ctx, world, func() []string { return specs.outline(w) })
	if errors.Is(err, engine.ErrGivenUp) {
		markSpec(verdict.Spec{Outcome: verdict.NotRun})
		ginkgo.Skip(err.Error())
	}
	if engine.IsUnavailable(err) {
		markSpec(verdict.Spec{Outcome: verdict.Unavailable})
	}
	if err != nil {
		d.failOn(w, errors.Join(err, d.attachIncidents(ctx, w)))
	}
	skipIfUnmet(unmet(requirements, w.world, ranks.Identities))

	markSpec(verdict.Spec{Ran: platformOf(ranks.Identities)})
	outcome, err := ranks.Run(ctx, body, input)
	if unfit := d.attachIncidents(ctx, w); unfit != nil {
		if err == nil {
			markSpec(verdict.Spec{Outcome: verdict.Unhealthy})
		}
		d.failOn(w, errors.Join(err, unfit))
	}
	if failure, ok := errors.AsType[*engine.Failure](err); ok && failure.Asserted && slices.Contains(ginkgo.CurrentSpecReport().Labels(), healthLabel) {
		markSpec(verdict.Spec{Outcome: verdict.Unhealthy})
	}
	if outcome.Remarks != nil {
		markSpec(verdict.Spec{Remarks: outcome.Remarks})
	}
	if err == nil && outcome.Unsupported {
		markSpec(verdict.Spec{Outcome: verdict.Unsupported})
	}
	if err == nil && outcome.Skipped != "" {
		ginkgo.Skip(outcome.Skipped)
	}
	return outcome.Values, err
}

// healthLabel marks the specs whose failed assertion means an unhealthy GPU, and not a wrong result.
const healthLabel = "area:health"

// attachIncidents adds to the current spec what the GPUs have reported, and returns an error unless that is benign.
func (d *driver) attachIncidents(ctx context.Context, w *World) error {
	incidents := d.pool.Incidents(ctx, w.world.Backend)
	if len(incidents) > 0 {
		ginkgo.AddReportEntry("GPU incidents", engine.DescribeIncidents(incidents))
	}
	return engine.IncidentError(incidents)
}

func skipIfUnmet(lack string) {
	ginkgo.GinkgoHelper()
	if lack != "" {
		markSpec(verdict.Spec{Outcome: verdict.Unsupported})
		ginkgo.Skip("unsupported: " + lack)
	}
}

func (d *driver) failOn(w *World, err error) {
	ginkgo.GinkgoHelper()
	if engine.IsUnavailable(err) || errors.Is(err, engine.ErrUnfit) { // no list of known failures excuses these
		ginkgo.Fail(err.Error())
	}
	if err != nil {
		var sooner map[string]string
		if failure, ok := errors.AsType[*engine.Failure](err); ok {
			sooner = failure.Replay
		}
		d.fail(err.Error() + "\n  replay: " + d.replay(w, sooner))
	}
}

// fail is Ginkgo's Fail, except for a spec that the settings expect to fail.
func (d *driver) fail(message string, callerSkip ...int) {
	ginkgo.GinkgoHelper()
	spec := ginkgo.CurrentSpecReport()
	if reason := d.knownReason(spec); reason != "" && spec.LeafNodeType == types.NodeTypeIt {
		markSpec(verdict.Spec{Outcome: verdict.KnownFailure})
		ginkgo.Skip("known to fail: " + reason + "\n" + message)
	}
	ginkgo.Fail(message, append(callerSkip, 0)[0]+1)
}

func (d *driver) knownReason(spec ginkgo.SpecReport) string {
	for _, known := range d.known {
		if known.Spec.MatchString(strings.TrimSpace(spec.FullText())) {
			return known.Reason
		}
	}
	return ""
}

func (d *driver) close(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.pool.Close(ctx)
}
