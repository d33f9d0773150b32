package driver

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/onsi/ginkgo/v2"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/internal/console"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/timing"
)

// meetingOf says how this task finds the others, or returns nil where no launcher started it.
func meetingOf(s *settings.Settings, t timing.Driver) (*fixtures.Meeting, error) {
	launch, err := fixtures.DetectLaunch(s.Launcher, s.JobSize)
	if launch == nil {
		return nil, err
	}
	if config, _ := ginkgo.GinkgoConfiguration(); config.ParallelTotal > 1 {
		const format = `%w: "ginkgo -p" cannot run under %s. Leave -p out, or set launcher to "none"`
		return nil, fmt.Errorf(format, fixtures.ErrUsage, launch.Launcher)
	}
	launch.JobID += s.JobID
	return &fixtures.Meeting{
		Launch:      *launch,
		Coordinator: s.Coordinator,
		Patience:    cmp.Or(s.JoinTimeout, max(s.Timeout, t.MinJoinTimeout)),
		Silence:     s.Timeout * 3 / 4, // so that a lost host is named before its ranks are blamed for a stall
	}, nil
}

// lead waits for the other tasks, if there is a launcher. From then on, the loss of one cuts the run short.
func (d *driver) lead() error {
	if d.meeting == nil {
		return nil
	}
	cluster, err := fixtures.Lead(d.ctx, *d.meeting)
	d.cluster = cluster // even after an error, for the tasks that did arrive
	d.recorder.checkpoints.Copy(cluster.Deposit)
	context.AfterFunc(cluster.Context(), func() { d.cut(context.Cause(cluster.Context())) })
	return err
}

// dismissTasks gives the other tasks the result. It must come last, since mpirun kills the rest as soon as one has failed.
func (d *driver) dismissTasks(result Result) {
	if d.cluster == nil {
		return
	}
	ending := fixtures.Ending{Status: int(result.Status)}
	if result.Err != nil {
		ending.Message, _, _ = strings.Cut(console.Clean(result.Err.Error()), "\n")
	}
	d.cluster.Finish(ending)
}
