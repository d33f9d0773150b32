package driver

import (
	"context"
	"errors"

	"github.com/onsi/ginkgo/v2"

	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/plan"
	"github.com/allcheck/allcheck/harness/internal/pool"
	"github.com/allcheck/allcheck/internal/verdict"
)

// maxSuspensions is how often a body is begun again because the driver was stopped while it ran.
const maxSuspensions = 3

// runDespiteSuspension begins again on new ranks if they timed out only because the driver was stopped.
// It cannot if the spec has run an earlier body, which may have left something on the old ranks. The spec is then not run.
func (a *attempt) runDespiteSuspension(ctx context.Context) (pool.Outcome, error) {
	ginkgo.GinkgoHelper()
	for suspensions := 0; ; suspensions++ {
		group, err := a.rankGroup(ctx)
		var outcome pool.Outcome
		if err == nil {
			markRan(group.Identities)
			a.noteRun(group)
			outcome, err = group.Run(ctx, a.invocation)
		}
		if !errors.Is(err, pool.ErrSuspended) {
			return outcome, err
		}
		hadEarlierBody := a.history != nil && len(a.history.invocations) > 1
		if suspensions == maxSuspensions || hadEarlierBody {
			skipAs(verdict.NotRun, "not run: "+err.Error())
		}
	}
}

// rankGroup returns live ranks that have what the body needs, or ends the spec. Its only error is a [pool.ErrSuspended].
func (a *attempt) rankGroup(ctx context.Context) (*pool.RankGroup, error) {
	ginkgo.GinkgoHelper()
	a.skipIfCutShort()
	a.skipIfLacking(nil)
	if a.request.World.Env != "" { // the plain ranks may show that there is no need to start others
		a.skipIfLacking(a.driver.pool.Identities(ctx, a.world.request()))
	}
	group, err := a.driver.pool.Get(ctx, a.request)
	a.driver.recordStopErrors()
	a.skipIfCutShort()
	if err != nil && ctx.Err() != nil { // Ginkgo has ended the spec, and says why
		ginkgo.Fail(err.Error())
	}
	if errors.Is(err, pool.ErrSuspended) {
		return nil, err
	}
	if err != nil {
		a.failToStart(ctx, err)
	}
	a.skipIfLacking(group.Identities)
	return group, nil
}

func (a *attempt) failToStart(ctx context.Context, err error) {
	ginkgo.GinkgoHelper()
	if errors.Is(err, pool.ErrGivenUp) {
		skipAs(verdict.NotRun, err.Error())
	}
	a.history = nil
	withIncidents := errors.Join(err, a.pollIncidents(ctx))
	if diagnose.IsUnavailable(err) {
		a.failAs(verdict.Unavailable, withIncidents)
	}
	a.recordFailure(verdict.Failed, withIncidents)
	a.findCulprits(err, nil, plan.Needs{})
	a.fail(withIncidents)
}
