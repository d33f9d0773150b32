package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/internal/console"
	"github.com/allcheck/allcheck/internal/metrics"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

// mergingLaunchers put all tasks' output in one log, where a line from each would bury the first task's summary.
var mergingLaunchers = []string{"slurm", "openmpi", "mpich"}

// follow is the run of any task but the first: it starts ranks for that, and takes its status.
// At its own deadline it asks the first to stop, so a job's deadline runs from its earliest task's start.
func follow(ctx context.Context, cut context.CancelCauseFunc, meeting fixtures.Meeting, options Options, limit deadline) Result {
	if limit.isSet() {
		meeting.Until = limit.lastWord()
	}
	late := Result{Status: verdict.NoRun, Err: fmt.Errorf("this task could not wind up within the deadline of %s", limit.limit)}
	run := func() Result { return serveFirstTask(ctx, meeting, options) }
	return limit.bound(cut, run, nil, func() Result { return options.restate(late) })
}

func serveFirstTask(ctx context.Context, meeting fixtures.Meeting, options Options) Result {
	ending, err := fixtures.Follow(ctx, meeting)
	if loss, ok := errors.AsType[*fixtures.Loss](err); ok && loss.Deposit != nil {
		return takeOver(loss, meeting.Host, options)
	}
	if err != nil {
		return options.refuse(err)
	}
	result := Result{Status: verdict.Status(ending.Status)}
	if result.Status != verdict.Pass {
		reason := cmp.Or(ending.Message, "the job did not pass: the output of task 0 says why")
		result.Err = errors.New(console.Clean(reason))
	}
	if !slices.Contains(mergingLaunchers, meeting.Launcher) {
		options.tell(result.Err)
	}
	return result
}

// takeOver writes the reports on this host, from the last checkpoint that the first task had deposited here.
func takeOver(loss *fixtures.Loss, host string, options Options) Result {
	left, err := report.ReadCheckpoint(loss.Deposit)
	if err != nil {
		return options.refuse(errors.Join(loss, err))
	}
	s := options.Settings
	folder := cmp.Or(s.ReportDir, left.Settings[s.KeyOf(&s.ReportDir).Name])
	reason := fmt.Sprintf("the run was cut short: %v\n%s has written this report from what the first host had told it", loss, host)
	written, err := report.TakeOver(folder, left, reason, diagnose.AccuseHosts(loss, nil))
	switch {
	case err != nil:
		return options.refuse(errors.Join(loss, err))
	case written.Verdict == report.Pass: // the first task had finished, but this one never heard so
		return options.refuse(loss)
	}
	shown := display{out: options.Output}
	shown.sayWhoAndWhere(written.Suspects, written.Unblamed, folder+", on "+host)
	shown.say(console.Hosts(written.HostResults()))
	err = errors.Join(loss, metrics.Write(s.MetricsFile, written))
	options.tell(err)
	return options.restate(Result{Status: written.ExitStatus, Err: err})
}
