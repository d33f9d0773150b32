// Package driver runs the declared specs on rank processes, and says what the run amounts to.
//
// [Run] is the whole of the driver, and [Serve] the whole of a rank. harness.Run adapts them to a Go test and
// package cli to a command. Whatever differs between those two is a field of [Options].
//
// A body's way is in body.go. What a spec finds is written into its Ginkgo report (marks.go) and read back from there
// (outcome.go), since under "ginkgo -p" the run is judged in another process. All of it goes into one ledger
// (record.go), beside what was asked for (asks.go). The ledger alone decides the status, and display.go prints.
package driver

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/plan"
	"github.com/allcheck/allcheck/harness/internal/pool"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/ledger"
	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
)

// Run runs the specs that have been declared, writes the reports, and returns when no process that it started is left.
// Under a launcher, the first task does that, and the others start ranks for it until it has ended.
// It returns within the settings' deadline in any case, and the caller must then let the process end.
//
// A process can call it once, since Ginkgo runs one suite. A rank must call [Serve] instead: see [IsRank].
func Run(options Options) Result {
	ctx, cut := context.WithCancelCause(context.Background())
	defer cut(nil)
	stop := context.AfterFunc(options.Context, func() { cut(errInterrupted) })
	defer stop()

	limit := newDeadline(processStart, options.Settings.Deadline, options.Timing)
	meeting, err := meetingOf(options.Settings, options.Timing)
	if err != nil {
		return options.refuse(err)
	}
	if meeting != nil && meeting.Task > 0 {
		return follow(ctx, cut, *meeting, options, limit)
	}
	if meeting == nil && options.RanksWithoutLauncher != 0 {
		changed, err := withRanks(options.Settings, options.RanksWithoutLauncher)
		if err != nil {
			return options.refuse(err)
		}
		options.Settings = changed
	}
	d := &driver{
		options:   options,
		settings:  options.Settings,
		meeting:   meeting,
		ctx:       ctx,
		cut:       cut,
		deadline:  limit,
		display:   display{out: options.Output, failuresOnly: options.Display == FailuresOnly},
		inquiries: map[protocol.World]*inquiry{},
		histories: map[protocol.World]*history{},
	}
	return limit.bound(cut, func() Result { return d.conclude(d.drive()) }, d.abandon, d.leave)
}

// refuse ends a run that had not begun.
func (o Options) refuse(err error) Result {
	result := o.restate(refuseWith(o.Settings, err, o.Version))
	o.tell(result.Err)
	return result
}

func (o Options) restate(result Result) Result {
	if o.Restate == nil {
		return result
	}
	return o.Restate(result)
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

	// ctx ends when the run is cut short: by an interrupt, the loss of a host, or the deadline.
	ctx      context.Context
	cut      context.CancelCauseFunc
	deadline deadline
	// ending lets either the run or its deadline end it. result is set once the reports are final.
	ending sync.Once
	result atomic.Pointer[Result]
	// reported is what those say. It is set before the last lines are printed, which may block.
	reported atomic.Pointer[Result]
	// meeting and cluster are nil where there is no launcher.
	meeting *fixtures.Meeting
	cluster *fixtures.Cluster
	plan    plan.Plan
	// baseline is nil unless the settings name one.
	baseline *report.Report

	// mu guards the pool, the inquiries and the histories. It matters when Ginkgo abandons an
	// interrupted spec, or when a spec runs bodies from several goroutines.
	mu   sync.Mutex
	pool *pool.Pool
	// inquiries is by plain world, and histories by the world of a rank group.
	inquiries map[protocol.World]*inquiry
	histories map[protocol.World]*history

	// suiteDeadline is when Ginkgo's own timeout ends the specs, or zero if it has none.
	suiteDeadline time.Time
	// hasFailed means that a spec has failed in this process.
	hasFailed bool
	// hasSummary means that the specs have come to their end, and this process has summed them up.
	hasSummary bool
	// ginkgoFailed is Ginkgo's own view. It may have a reason that the specs do not show.
	ginkgoFailed bool
	// stopErrors are the failures of ranks that were shut down to make room, which the ledger has already.
	stopErrors []error
	recorder   recorder
	display    display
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
	d.describeMachine()
	planErr := d.makePlan(tasks)
	var specsErr error
	if planErr == nil {
		d.describeMachine()
		specsErr = d.runSpecs()
	}
	closeErr := d.closePool()
	return errors.Join(planErr, specsErr, closeErr)
}

// prepare writes down what is asked for and begins the reports. It then refuses what is wrong with the inputs, before anything starts.
func (d *driver) prepare() (err error) {
	d.suiteConfig = suiteConfigFor(d.options, d.meeting != nil)
	d.settings = withBurnIfAsked(d.settings, d.suiteConfig.LabelFilter)
	d.recorder.Ask(asksOf(d.settings, d.suiteConfig.LabelFilter)...)
	if err := d.recorder.begin(d.settings, d.suiteConfig, d.options.Version); err != nil {
		return err
	}
	if err := checkValues(d.settings); err != nil {
		return err
	}
	if err := checkGinkgoFlags(d.suiteConfig, d.settings); err != nil {
		return err
	}
	if err := plan.CheckBackends(d.options.Backends, d.settings); err != nil {
		return err
	}
	if err := proc.CheckMemoryLimit(); err != nil {
		return err
	}
	d.baseline, err = readBaseline(d.ctx, d.settings)
	return err
}

func (d *driver) makePlan(tasks protocol.Tasks) (err error) {
	d.plan, err = plan.Make(plan.Inputs{
		Settings:     d.settings,
		Backends:     d.options.Backends,
		Tasks:        tasks,
		RanksPerTask: d.options.RanksPerTask,
		Survey:       func(backend string) ([]ccl.Inventory, error) { return d.pool.Survey(d.ctx, backend) },
	})
	if expected := d.settings.Expect.GPUs; expected != nil && (err == nil || errors.Is(err, diagnose.ErrUnfit)) {
		d.recorder.Check(ledger.GPUs(*expected).Judged(err))
	}
	if err != nil {
		return err
	}
	if d.plan.Untested != nil && d.options.RefuseUntestedGPUs {
		return fmt.Errorf("%w\nTo test only the mock, use --backends mock", d.plan.Untested)
	}
	if d.options.LargestWorldOnly {
		d.plan = d.plan.Narrowed(d.settings)
	}
	if d.deadline.isSet() {
		d.plan.Worlds = mostTellingFirst(d.plan.Worlds)
	}
	worlds := d.plan.Describe()
	d.recorder.Describe(func(run *report.Report) { run.Worlds = worlds })
	return checkRoot(d.settings, d.plan)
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

// describeMachine puts in the ledger what is known so far of the hosts.
func (d *driver) describeMachine() {
	d.mu.Lock()
	inventory := d.pool.Inventory()
	d.mu.Unlock()
	d.recorder.describeMachine(inventory, d.warnings())
}

func (d *driver) warnings() []string {
	warnings := append([]string(nil), d.plan.Warnings...)
	if d.plan.Untested != nil {
		warnings = append(warnings, d.plan.Untested.Error())
	}
	return warnings
}
