package driver

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/allcheck/allcheck/internal/verdict"
)

// conclude closes the ledger with what went wrong outside any spec, and tells its status to the reports and the other tasks.
func (d *driver) conclude(err error) Result {
	switch cut := d.cutShort(); { // any other error is the consequence of that
	case isOutOfTime(cut):
		err = d.recordOutOfTime(cut)
	case cut != nil:
		err = fmt.Errorf("the run was cut short: %w", cut)
		d.recorder.CutShort(err.Error())
	case err != nil:
		d.recorder.fail(err)
	}
	d.accuseHosts(err)
	d.describeMachine()

	return d.end(func() Result {
		var result Result
		if d.suiteConfig.DryRun || d.suiteConfig.ParallelProcess > 1 {
			result = d.handOver()
		} else {
			result = d.finishReports()
		}
		result.Err = errors.Join(errors.Join(d.stopErrors...), err, result.Err)
		return result
	})
}

// recordOutOfTime returns what the summary has not said of the deadline, if anything.
func (d *driver) recordOutOfTime(cut error) error {
	hasSaidSo := d.recorder.IsOutOfTime()
	d.recorder.OutOfTime(cut.Error())
	if err := d.absentTasks(); err != nil {
		d.recorder.Fail(verdict.NoRun, err.Error())
		return err
	}
	if hasSaidSo {
		return nil
	}
	return errors.New(cmp.Or(d.recorder.Unchecked(), cut.Error()))
}

// end has finish write the reports, and then tells the user and the other tasks. Only its first call does, and any other waits for that.
func (d *driver) end(finish func() Result) Result {
	d.ending.Do(func() {
		result := d.options.restate(finish())
		d.result.Store(&result)
		d.options.tell(result.Err)
		d.dismissTasks(result)
	})
	return *d.result.Load()
}

// handOver ends a process that has no verdict to give. It leaves what it has found in the checkpoint, for the first of Ginkgo's processes.
func (d *driver) handOver() Result {
	err := d.recorder.checkpoints.Close()
	if d.recorder.leave != nil {
		d.recorder.leave()
	}
	status := d.recorder.StatusOfFindings()
	if status == verdict.Pass && (err != nil || d.ginkgoFailed) {
		status = verdict.NoRun
	}
	return Result{Status: status, Err: err}
}

func (d *driver) finishReports() Result {
	d.recorder.adoptOthersFindings(d.ctx)
	if d.ginkgoFailed && d.recorder.Status() == verdict.Pass {
		d.recorder.Fail(verdict.NoRun, "Ginkgo failed the suite for a reason of its own, such as its timeout or a pending spec")
	}
	err := d.recorder.finish()
	status := d.recorder.Status()
	d.reported.Store(&Result{Status: status, Err: err})
	if d.hasSummary || status != verdict.BadUsage {
		d.sayWhoAndWhere(err == nil)
		d.sayHosts()
	}
	return Result{Status: status, Err: err}
}

// recordStopErrors puts in the ledger the failures of ranks that were shut down to make room for others. It needs the driver's lock.
func (d *driver) recordStopErrors() {
	if err := d.pool.TakeStopErrors(); err != nil && d.cutShort() == nil {
		d.stopErrors = append(d.stopErrors, err)
		d.recorder.fail(err)
	}
}

func (d *driver) sayWhoAndWhere(hasReports bool) {
	folder := d.recorder.folder
	if !hasReports {
		folder = ""
	}
	suspects, unblamed := d.recorder.Suspects()
	d.display.sayWhoAndWhere(suspects, unblamed, folder)
}
