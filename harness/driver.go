package harness

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/harness/internal/engine"
	"github.com/allcheck/allcheck/internal/console"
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
	// config is Ginkgo's, with the settings applied.
	config      types.SuiteConfig
	description string

	t T
	// result holds the status. It is t itself if isCommand, which means that a command line runs the specs.
	result    *engine.Invocation
	isCommand bool
	// ctx ends when the run is cut short: by a signal, or by the loss of a host.
	ctx           context.Context
	cut           context.CancelCauseFunc
	stopListening func()
	// relaunch starts the job's tasks again.
	relaunch string

	records
	// searches counts, by world, the searches for a culprit that have been used up.
	searches map[engine.World]int
	// unexplained is the last failure of a body, and required what that needs of a world.
	unexplained *engine.Failure
	required    []Requirement
}

func newDriver(t T) *driver {
	d := &driver{t: t, searches: map[engine.World]int{}, records: records{out: os.Stdout}}
	if d.result, d.isCommand = t.(*engine.Invocation); !d.isCommand {
		d.result = &engine.Invocation{}
	}
	if d.result.Quiet {
		d.out = &commented{out: d.out}
	}
	d.ctx, d.cut = context.WithCancelCause(context.Background())
	signals, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	detach := context.AfterFunc(signals, func() { d.cut(errors.New("interrupted")) })
	d.stopListening = func() {
		// A command is about to exit. A launcher that has seen another copy do so sends SIGTERM, which must not change the status.
		if detach(); !d.isCommand {
			stop()
		}
	}
	return d
}

// cutShort says why the run cannot go on, or is nil.
func (d *driver) cutShort() error {
	if d.pool != nil && d.pool.Cluster != nil {
		if err := d.pool.Cluster.Err(); err != nil {
			d.cut(err)
		}
	}
	return context.Cause(d.ctx)
}

// skipIfCutShort comes before any judgement of a failure, since ranks fail in every way when a host is lost.
func (d *driver) skipIfCutShort() {
	ginkgo.GinkgoHelper()
	if err := d.cutShort(); err != nil {
		markSpec(verdict.Spec{Outcome: verdict.NotRun})
		ginkgo.Skip("not run: " + err.Error())
	}
}

// run ends the spec itself unless the body ran. Its error is the body's failure.
func (d *driver) run(ctx context.Context, w *World, body int, input []byte, requirements []Requirement) ([][]byte, error) {
	ginkgo.GinkgoHelper()
	d.mu.Lock()
	defer d.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(d.ctx, cancel)()
	d.skipIfCutShort()
	skipIfUnmet(unmet(requirements, w.world, nil))
	world, outline := worldFor(requirements, w.world), func() []string { return specs.outline(w) }
	if world.Env != "" { // the plain ranks may show that there is no need to start others
		skipIfUnmet(unmet(requirements, world, d.pool.Identities(ctx, w.world, outline)))
	}
	ranks, err := d.pool.Get(ctx, world, outline)
	d.skipIfCutShort()
	if errors.Is(err, engine.ErrGivenUp) {
		markSpec(verdict.Spec{Outcome: verdict.NotRun})
		ginkgo.Skip(err.Error())
	}
	if engine.IsUnavailable(err) {
		markSpec(verdict.Spec{Outcome: verdict.Unavailable})
	}
	if err != nil {
		err = errors.Join(err, d.attachIncidents(ctx, w))
		d.findCulprit(err, nil)
		d.failWith(w, err)
	}
	skipIfUnmet(unmet(requirements, w.world, ranks.Identities))

	markSpec(verdict.Spec{Ran: platformOf(ranks.Identities)})
	outcome, err := ranks.Run(ctx, body, input)
	if failure, ok := errors.AsType[*engine.Failure](err); ok {
		outcome.Choices = failure.Choices
	}
	markFindings(outcome)
	unfit := d.attachIncidents(ctx, w)
	if err != nil || unfit != nil {
		d.skipIfCutShort()
	}
	failure, isFailure := errors.AsType[*engine.Failure](err)
	failsHealth := isFailure && failure.Asserted && slices.Contains(ginkgo.CurrentSpecReport().Labels(), healthLabel)
	if unfit != nil {
		if err == nil || failsHealth {
			markSpec(verdict.Spec{Outcome: verdict.Unhealthy})
		}
		d.failWith(w, errors.Join(err, unfit))
	}
	if failsHealth {
		markSpec(verdict.Spec{Outcome: verdict.Unhealthy})
		d.accuseUnhealthy(failure, requirements)
	} else if isFailure {
		d.unexplained, d.required = failure, requirements
	}
	if err == nil {
		d.endIfDue(w, outcome)
	}
	return outcome.Values, err
}

// endIfDue ends the spec if its body, though it failed on no rank, was skipped or met a known defect that is to fail it.
func (d *driver) endIfDue(w *World, outcome engine.Outcome) {
	ginkgo.GinkgoHelper()
	if defects := verdict.Defects(outcome.Remarks); defects != nil && w.config.Settings["fail-on-known-defects"] == "true" {
		d.failWith(w, errors.New("known defect: "+strings.Join(defects, "\nknown defect: ")))
	}
	switch {
	case outcome.Unsupported:
		markSpec(verdict.Spec{Outcome: verdict.Unsupported})
	case outcome.Declined:
		markSpec(verdict.Spec{Outcome: verdict.NotRun, Declined: true})
	}
	if outcome.Skipped != "" {
		ginkgo.Skip(outcome.Skipped)
	}
}

// healthLabel marks the specs whose failed assertion means an unhealthy GPU, and not a wrong result.
const healthLabel = "area:health"

// attachIncidents adds to the current spec what the GPUs have reported, and returns an error unless that is benign.
func (d *driver) attachIncidents(ctx context.Context, w *World) error {
	incidents := d.pool.Incidents(ctx, w.world.Backend)
	if len(incidents) > 0 {
		ginkgo.AddReportEntry("GPU incidents", engine.DescribeIncidents(incidents))
		d.accuseOfIncidents(w.world.Backend, incidents)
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

const replayHeading = "\n  replay: "

// failOn takes an error of [driver.run] that the spec does not expect.
func (d *driver) failOn(w *World, err error) {
	ginkgo.GinkgoHelper()
	if err == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.unexplained != nil && errors.Is(err, d.unexplained) {
		d.findCulprit(err, d.required)
	}
	d.failWith(w, err)
}

func (d *driver) failWith(w *World, err error) {
	ginkgo.GinkgoHelper()
	if engine.IsUnavailable(err) || errors.Is(err, engine.ErrUnfit) { // no list of known failures excuses these
		ginkgo.Fail(console.Clean(err.Error()))
	}
	if err != nil {
		var sooner map[string]string
		if failure, ok := errors.AsType[*engine.Failure](err); ok {
			sooner = failure.Replay
		}
		d.fail(console.Clean(err.Error() + replayHeading + d.replay(w, sooner)))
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

// close has nothing to report of a run that is cut short, whose ranks are simply killed.
func (d *driver) close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.pool.Close(d.ctx); d.cutShort() == nil {
		return err
	}
	return nil
}
