package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/internal/console"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

// minPatience keeps a timeout that is meant for specs from losing a task that is slow to start.
const minPatience = 5 * time.Second

// mergingLaunchers put all tasks' output in one log, where a line from each would bury the first task's summary.
var mergingLaunchers = []string{"slurm", "openmpi", "mpich"}

// meetingOf returns nil where no launcher started this process.
func meetingOf(s *settings.Settings) (*fixtures.Meeting, error) {
	launch, err := fixtures.DetectLaunch(s.Text("launcher"), append(s.Numbers("job-size"), 0)[0])
	if launch == nil {
		return nil, err
	}
	if config, _ := ginkgo.GinkgoConfiguration(); config.ParallelTotal > 1 {
		return nil, fmt.Errorf(`%w: "ginkgo -p" cannot run under %s. Leave -p out, or set launcher to "none"`, fixtures.ErrUsage, launch.Launcher)
	}
	launch.JobID += s.Text("job-id")
	patience, _ := time.ParseDuration(s.Text("join-timeout")) // checked when it was set
	return &fixtures.Meeting{
		Launch: *launch, Coordinator: s.Text("coordinator"),
		Patience: cmp.Or(patience, max(s.Timeout, minPatience)),
		Silence:  s.Timeout * 3 / 4, // so that a lost host is named before its ranks are blamed for a stall
	}, nil
}

func (d *driver) lead(meeting fixtures.Meeting) error {
	cluster, err := fixtures.Lead(d.ctx, meeting)
	d.pool.Cluster, d.relaunch = cluster, meeting.Command
	context.AfterFunc(cluster.Context(), func() { d.cut(context.Cause(cluster.Context())) })
	return err
}

// follow serves the first task, and takes its status.
func (d *driver) follow(meeting fixtures.Meeting) error {
	ending, err := fixtures.Follow(d.ctx, meeting)
	if err != nil {
		d.result.Error(err)
		return err
	}
	if d.result.Status = verdict.Status(ending.Status); d.result.Status != verdict.Pass {
		reason := cmp.Or(ending.Message, "the job did not pass: the output of task 0 says why")
		err = errors.New(console.Clean(reason))
	}
	if !slices.Contains(mergingLaunchers, meeting.Launcher) {
		d.result.Err = err
	}
	return err
}

// dismiss gives the other tasks the status. It comes last, since mpirun kills the rest as soon as one has failed.
func (d *driver) dismiss(reason error) {
	if d.pool == nil || d.pool.Cluster == nil {
		return
	}
	ending := fixtures.Ending{Status: int(d.result.Status)}
	if reason != nil {
		ending.Message, _, _ = strings.Cut(console.Clean(reason.Error()), "\n")
	}
	if d.isCommand && d.result.Err != nil {
		fmt.Fprintf(os.Stderr, "%s: %s\n", d.result.Program, console.Clean(d.result.Err.Error()))
		d.result.Err = nil
	}
	d.pool.Cluster.Finish(ending)
}
