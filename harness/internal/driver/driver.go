// Package driver runs the declared specs on rank processes, and says what the run amounts to.
//
// [Run] is the whole of the driver, and [Serve] the whole of a rank. harness.Run adapts them to a Go test and
// package cli to a command. Whatever differs between those two is a field of [Options].
//
// A body's way is in body.go. What a spec finds is written into its Ginkgo report (marks.go) and read back from there
// (outcome.go), since under "ginkgo -p" the run is judged in another process. record.go keeps what was read and
// decides nothing; judge.go decides the status, and display.go prints.
package driver

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/plan"
	"github.com/allcheck/allcheck/harness/internal/pool"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

// Run runs the specs that have been declared, writes the reports, and returns when no process that it started is left.
// Under a launcher, the first task does that, and the others start ranks for it until it has ended.
//
// A process can call it once, since Ginkgo runs one suite. A rank must call [Serve] instead: see [IsRank].
func Run(options Options) Result {
	ctx, cut := context.WithCancelCause(context.Background())
	defer cut(nil)
	stop := context.AfterFunc(options.Context, func() { cut(errors.New("interrupted")) })
	defer stop()

	meeting, err := meetingOf(options.Settings, options.Timing)
	if err != nil {
		return options.failWith(err)
	}
	if meeting != nil && meeting.Task > 0 {
		return follow(ctx, *meeting, options)
	}
	if meeting == nil && options.RanksWithoutLauncher != 0 {
		options.Settings, err = withRanks(options.Settings, options.RanksWithoutLauncher)
		if err != nil {
			return options.failWith(err)
		}
	}
	d := &driver{
		options:  options,
		settings: options.Settings,
		meeting:  meeting,
		ctx:      ctx,
		cut:      cut,
		display:  display{out: options.Output, failuresOnly: options.Display == FailuresOnly},
		searches: map[protocol.World]int{},
	}
	err = d.drive()
	return d.conclude(err)
}

// failWith ends a run that had not begun.
func (o Options) failWith(err error) Result {
	o.tell(err)
	return Result{Status: StatusOf(err), Err: err}
}

func (o Options) tell(err error) {
	if err != nil && o.OnError != nil {
		o.OnError(err)
	}
}

// driver is one run, in the process that runs the specs.
type driver struct {
	options  Options
	settings *settings.Settings
	// suiteConfig is Ginkgo's, with the settings and the options applied.
	suiteConfig types.SuiteConfig

	// ctx ends when the run is cut short: by an interrupt, or by the loss of a host.
	ctx context.Context
	cut context.CancelCauseFunc
	// meeting and cluster are nil where there is no launcher.
	meeting *fixtures.Meeting
	cluster *fixtures.Cluster
	plan    plan.Plan

	// mu guards the pool and the searches. It matters when Ginkgo abandons an
	// interrupted spec, or when a spec runs bodies from several goroutines.
	mu   sync.Mutex
	pool *pool.Pool
	// searches counts, by plain world, the searches for a culprit that have been used up.
	searches map[protocol.World]int

	// hasFailed means that a spec has failed in this process.
	hasFailed bool
	recorder  recorder
	judgement judgement
	display   display
}

func (d *driver) config() protocol.Config {
	return protocol.Config{Settings: d.settings, Seed: d.suiteConfig.RandomSeed}
}

// drive returns what went wrong outside any spec. It leaves the driver with a pool, whatever else happens.
func (d *driver) drive() error {
	prepareErr := d.prepare()
	leadErr := d.lead() // even after an error, which the other tasks must hear of
	tasks := protocol.TasksOf(d.cluster)
	d.pool = pool.New(pool.Options{
		Config:   d.config(),
		Backends: d.options.Backends,
		Tasks:    tasks,
		Spawn:    pool.Processes(d.options.RankArgs, d.cluster),
		Timing:   d.options.Timing,
	})
	if prepareErr != nil {
		return prepareErr
	}
	if leadErr != nil {
		return leadErr
	}
	planErr := d.makePlan(tasks)
	if planErr == nil {
		d.runSpecs()
	}
	closeErr := d.closePool()
	return errors.Join(planErr, closeErr)
}

// prepare refuses what is wrong with the inputs before anything starts, and begins the report.
func (d *driver) prepare() error {
	d.suiteConfig = suiteConfigFor(d.options, d.meeting != nil)
	if err := checkLabelFilter(d.settings); err != nil {
		return err
	}
	if err := plan.CheckBackends(d.options.Backends, d.settings); err != nil {
		return err
	}
	if err := checkBaseline(d.settings); err != nil {
		return err
	}
	if d.suiteConfig.DryRun {
		return nil
	}
	return d.recorder.begin(d.settings, d.suiteConfig, d.options.Version)
}

func (d *driver) makePlan(tasks protocol.Tasks) (err error) {
	d.plan, err = plan.Make(plan.Inputs{
		Settings: d.settings,
		Backends: d.options.Backends,
		Tasks:    tasks,
		Survey:   func(backend string) ([]ccl.Inventory, error) { return d.pool.Survey(d.ctx, backend) },
	})
	if err != nil {
		return err
	}
	if d.plan.Untested != nil && d.options.RefuseUntestedGPUs {
		return fmt.Errorf("%w\nTo test only the mock, use --backends mock", d.plan.Untested)
	}
	if d.options.LargestWorldOnly {
		d.plan = d.plan.Narrowed(d.settings)
	}
	return nil
}

// closePool has nothing to report of a run that is cut short, whose ranks are simply killed.
func (d *driver) closePool() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := d.pool.Close(d.ctx)
	if d.cutShort() != nil {
		return nil
	}
	return err
}

// cutShort says why the run cannot go on, or is nil.
func (d *driver) cutShort() error {
	if d.cluster != nil {
		err := d.cluster.Err()
		if err != nil {
			d.cut(err)
		}
		// A launcher answers a loss with a signal, which may come while the cluster still counts who is lost.
		if loss, ok := errors.AsType[*fixtures.Loss](err); ok {
			return loss
		}
	}
	return context.Cause(d.ctx)
}

// conclude decides the status, given what went wrong outside any spec, and tells it to the reports and the other tasks.
func (d *driver) conclude(err error) Result {
	cut := d.cutShort()
	if cut != nil { // any other error is its consequence
		err = fmt.Errorf("the run was cut short: %w", cut)
	}
	d.judgement.err = err
	d.accuseHosts(err)
	if !d.suiteConfig.DryRun {
		if writeErr := d.finishReport(cut != nil); writeErr != nil {
			d.judgement.err = errors.Join(err, writeErr)
		}
	}
	result := Result{Status: d.judgement.status(), Err: d.judgement.err}
	d.options.tell(result.Err)
	d.dismissTasks(result)
	return result
}

// finishReport writes the final files or, in any of Ginkgo's processes but the first, adds to the checkpoint.
func (d *driver) finishReport(isPartial bool) error {
	if _, onRanks := errors.AsType[*diagnose.Failure](d.judgement.err); onRanks {
		d.recorder.addShutdownFailure(d.judgement.err)
	}
	if d.suiteConfig.ParallelProcess > 1 {
		return d.recorder.handOver()
	}
	d.judgement.failedElsewhere = d.recorder.adoptShutdownFailures()
	status := d.judgement.status()
	err := d.recorder.finish(ending{
		status:          status,
		reason:          d.judgement.reason(),
		isPartial:       isPartial,
		useCheckpointed: isPartial && d.judgement.ofSpecs == nil,
		inventory:       d.inventory(),
		warnings:        d.warnings(),
	})
	if d.judgement.ofSpecs != nil || status != verdict.BadUsage {
		d.sayWhoAndWhere()
	}
	return err
}

func (d *driver) inventory() report.Inventory {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.pool.Inventory()
}

func (d *driver) warnings() []string {
	warnings := append([]string(nil), d.plan.Warnings...)
	if d.plan.Untested != nil {
		warnings = append(warnings, d.plan.Untested.Error())
	}
	return warnings
}

func (d *driver) sayWhoAndWhere() {
	d.display.sayWhoAndWhere(d.recorder.final.Suspects, d.recorder.final.Unblamed, d.recorder.folder)
}
