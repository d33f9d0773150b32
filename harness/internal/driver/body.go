package driver

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"

	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/plan"
	"github.com/allcheck/allcheck/harness/internal/pool"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/console"
	"github.com/allcheck/allcheck/internal/verdict"
)

// Body is a function that has been declared in every process, and that the driver can have a world's ranks run.
type Body struct {
	world  *World
	number int
	needs  plan.Needs
}

// Run runs the body on every rank, and returns the results by rank. It must be called from a spec.
// If the body does not pass it ends the spec, as failed or skipped, and does not return.
func (b *Body) Run(ctx context.Context, input []byte) [][]byte {
	ginkgo.GinkgoHelper()
	return b.runOrFail(ctx, b.begin(input))
}

// RunEach is [Body.Run] with an input of its own for each rank.
func (b *Body) RunEach(ctx context.Context, inputs [][]byte) [][]byte {
	ginkgo.GinkgoHelper()
	a := b.begin(nil)
	a.invocation.Inputs = inputs
	return b.runOrFail(ctx, a)
}

// runOrFail takes an attempt that has begun, and ends it.
func (b *Body) runOrFail(ctx context.Context, a *attempt) [][]byte {
	ginkgo.GinkgoHelper()
	defer a.end()
	a.invocation.OnFailure = a.recordOwnFailure
	values, err := a.run(ctx)
	if err == nil {
		return values
	}
	if a.isUnhealthy(err) { // that has its suspects already
		a.recordFailure(verdict.Unhealthy, err)
	} else {
		a.recordFailure(verdict.Failed, err)
		a.findCulprits(err, &a.invocation, b.needs)
	}
	a.fail(err)
	return nil
}

// Try is [Body.Run], except that it returns the body's failure. It still ends the spec if the
// body is skipped, if the ranks cannot start, or if a GPU reports errors.
func (b *Body) Try(ctx context.Context, input []byte) ([][]byte, error) {
	ginkgo.GinkgoHelper()
	a := b.begin(input)
	defer a.end()
	a.mayFail = true
	return a.run(ctx)
}

// attempt is one run of a body, in the spec that is running. The driver's lock is held throughout.
// Its methods end that spec as Ginkgo's Fail and Skip do, by a panic.
type attempt struct {
	driver     *driver
	world      *World
	needs      plan.Needs
	request    pool.Request
	invocation pool.Invocation
	// mayFail means that the spec expects a failure of the body, which is then no finding.
	mayFail bool
	// history is nil until there are ranks to run the body.
	history *history
}

// begin takes the driver's lock, which [attempt.end] releases.
func (b *Body) begin(input []byte) *attempt {
	d := b.world.driver
	if d == nil {
		panic("a body is run by the driver, not from another body")
	}
	request := b.world.request()
	request.World = b.needs.Apply(request.World)
	d.mu.Lock()
	return &attempt{
		driver:     d,
		world:      b.world,
		needs:      b.needs,
		request:    request,
		invocation: pool.Invocation{Body: b.number, Input: input},
	}
}

func (a *attempt) end() {
	defer a.driver.mu.Unlock()
	a.driver.recordStopErrors()
}

// run returns only if the body passed or failed on the ranks, and the error is that failure.
func (a *attempt) run(ctx context.Context) ([][]byte, error) {
	ginkgo.GinkgoHelper()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(a.driver.ctx, cancel)
	defer stop()

	outcome, err := a.runDespiteSuspension(ctx)
	markFindings(outcome)
	unfit := a.pollIncidents(ctx)
	if err == nil && unfit == nil {
		a.endUnlessPassed(outcome)
		return outcome.Values, nil
	}

	if a.driver.cutShort() != nil || ctx.Err() != nil { // Ginkgo may hear of a signal first
		a.recordWhatStands(err)
		a.skipIfCutShort()
	}
	if ctx.Err() != nil && !a.mayFail { // Ginkgo has ended the spec, and says why
		a.driver.failUnlessKnown(console.Clean(errors.Join(err, unfit).Error()), "", 0)
	}
	switch {
	case diagnose.IsUnavailable(err) && !a.mayFail:
		a.failAs(verdict.Unavailable, errors.Join(err, unfit))
	case unfit != nil && (err == nil || a.isUnhealthy(err)):
		hasPassed := err == nil && !judgesInDriver(ginkgo.CurrentSpecReport())
		markAccusation(diagnose.Accusation{OthersPassed: hasPassed})
		a.failAs(verdict.Unhealthy, errors.Join(err, unfit))
	case unfit != nil:
		a.failAs(verdict.Failed, errors.Join(err, unfit))
	case a.isUnhealthy(err):
		markOutcome(verdict.Unhealthy)
		a.accuseUnhealthy(err)
	}
	return nil, err
}

// skipIfCutShort comes before any judgement of a failure but [attempt.recordWhatStands].
func (a *attempt) skipIfCutShort() {
	ginkgo.GinkgoHelper()
	if err := a.driver.cutShort(); err != nil {
		skipAs(verdict.NotRun, "not run: "+err.Error())
	}
}

func (a *attempt) skipIfLacking(identities []protocol.Identity) {
	ginkgo.GinkgoHelper()
	if lack := a.needs.Lack(a.world.Size(), identities); lack != "" {
		skipAs(verdict.Unsupported, protocol.Skip{Kind: protocol.Unsupported, Reason: lack}.String())
	}
}

// endUnlessPassed ends the spec if its body, though it failed on no rank, was skipped or met a known defect that is to fail it.
func (a *attempt) endUnlessPassed(outcome pool.Outcome) {
	ginkgo.GinkgoHelper()
	if defects := verdict.Defects(outcome.Remarks); defects != nil && a.driver.settings.FailOnKnownDefects {
		a.failAs(verdict.Failed, errors.New("known defect: "+strings.Join(defects, "\nknown defect: ")))
	}
	if outcome.Skip == nil {
		return
	}
	switch outcome.Skip.Kind {
	case protocol.Unsupported:
		markOutcome(verdict.Unsupported)
	case protocol.Declined:
		markDeclined()
	}
	ginkgo.Skip(outcome.Skip.String())
}

// isUnhealthy reports whether the error is a failed assertion in a check of health, and so no wrong result.
func (a *attempt) isUnhealthy(err error) bool {
	failure, ok := errors.AsType[*diagnose.Failure](err)
	return ok && failure.Asserted && slices.Contains(ginkgo.CurrentSpecReport().Labels(), healthLabel)
}

// pollIncidents returns an error that lists what the GPUs have reported. If all of that is benign, it only adds it to the spec's report.
func (a *attempt) pollIncidents(ctx context.Context) error {
	d, backend := a.driver, a.request.World.Backend
	incidents := d.pool.Incidents(ctx, backend)
	if len(incidents) == 0 {
		return nil
	}
	err := diagnose.IncidentError(incidents)
	if err == nil {
		ginkgo.AddReportEntry("GPU incidents", diagnose.DescribeIncidents(incidents))
		return nil
	}
	markAccusation(diagnose.AccuseOfIncidents(incidents, d.plan.Places(d.plan.Largest(backend))))
	return err
}
