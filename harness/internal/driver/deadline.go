package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/internal/verdict"
)

// processStart is when a deadline begins to run.
var processStart = time.Now()

// deadline has the moments at which a run is wound up, in their order. The zero value is no deadline.
// Unlike a timeout, it accuses nobody, and so runs on while the process is stopped.
type deadline struct {
	limit time.Duration
	// stopRanks ends the bodies, and stopSpecs whatever a spec is doing in the driver. Ginkgo gives that the grace to return.
	stopRanks time.Time
	stopSpecs time.Time
	grace     time.Duration
	// abandon has the reports written, whatever has yet to return. leave ends the run even if that is held up.
	abandon time.Time
	leave   time.Time
}

// newDeadline returns the deadline of a run that began at start and may last for the limit, or none for a limit of 0.
func newDeadline(start time.Time, limit time.Duration, t timing.Driver) deadline {
	if limit == 0 {
		return deadline{}
	}
	reserve := min(max(limit/10, t.MinReserve), t.MaxReserve, limit/2)
	tenth := reserve / 10
	stopRanks := start.Add(limit - reserve)
	return deadline{
		limit:     limit,
		stopRanks: stopRanks,
		stopSpecs: stopRanks.Add(3 * tenth),
		grace:     tenth,
		abandon:   stopRanks.Add(6 * tenth),
		leave:     stopRanks.Add(9 * tenth),
	}
}

func (d deadline) isSet() bool { return d.limit > 0 }

// reason says why something was not checked.
func (d deadline) reason() string { return fmt.Sprintf("the deadline of %s left no time", d.limit) }

// lastWord is how long another task waits for the first one's status, which still leaves it time to write the reports itself.
func (d deadline) lastWord() time.Time { return d.abandon.Add(d.grace) }

// errDeadline is the cause with which a deadline cuts the run short.
type errDeadline struct{ reason string }

func (e errDeadline) Error() string { return e.reason }
func (errDeadline) Unwrap() error   { return context.DeadlineExceeded }

// isOutOfTime reports whether a run was cut short by the deadline of any of its tasks.
func isOutOfTime(cut error) bool { return errors.Is(cut, context.DeadlineExceeded) }

// bound returns what run does, and cuts that short when it is time to stop the ranks. If run has not returned when it is time to
// abandon it, the result is that of abandon instead, which runs beside it and may be nil.
// If neither returns in time, it is that of leave, which must not block.
func (d deadline) bound(cut context.CancelCauseFunc, run, abandon, leave func() Result) Result {
	if !d.isSet() {
		return run()
	}
	stopping := time.AfterFunc(time.Until(d.stopRanks), func() { cut(errDeadline{d.reason()}) })
	defer stopping.Stop()
	results := make(chan Result, 2)
	go func() { results <- run() }()
	if abandon != nil {
		abandoning := time.AfterFunc(time.Until(d.abandon), func() { results <- abandon() })
		defer abandoning.Stop()
	}
	select {
	case result := <-results:
		return result
	case <-time.After(time.Until(d.leave)):
		return leave()
	}
}

// abandon ends a run that something holds up past its deadline, such as a rank that cannot be killed, or an output that nobody reads.
// It takes no lock that the run may be holding. The janitor ends the ranks when this process has gone.
func (d *driver) abandon() Result {
	d.recorder.OutOfTime(d.deadline.reason())
	return d.end(func() Result {
		err := d.recorder.finish()
		const format = "allcheck had not wound the run up %s before its deadline, and has left it as it was"
		heldUp := fmt.Errorf(format, d.deadline.leave.Sub(d.deadline.abandon)+d.deadline.grace)
		return Result{Status: d.recorder.Status(), Err: errors.Join(heldUp, err)}
	})
}

// leave returns the result of a run that could not even be abandoned in time. It is a pass only if the reports say so.
func (d *driver) leave() Result {
	if result := d.result.Load(); result != nil {
		return *result
	}
	if reported := d.reported.Load(); reported != nil {
		return d.options.restate(*reported)
	}
	return d.options.restate(Result{
		Status: cmp.Or(d.recorder.Status(), verdict.NoRun),
		Err:    errors.New("the reports could not be written within the deadline"),
	})
}

// keepGinkgoWithinDeadline shortens Ginkgo's own timeout, which alone can stop a spec that is busy in the driver.
func (d *driver) keepGinkgoWithinDeadline() {
	if !d.deadline.isSet() {
		return
	}
	left := max(time.Until(d.deadline.stopSpecs), time.Nanosecond)
	if d.suiteConfig.Timeout == 0 || left < d.suiteConfig.Timeout {
		d.suiteConfig.Timeout = left
		d.suiteConfig.GracePeriod = max(d.deadline.grace, time.Nanosecond)
	}
}

// timeLeft is how long bodies may still run. Its second result is false if there is no limit.
func (d *driver) timeLeft() (time.Duration, bool) {
	end := d.suiteDeadline
	if d.deadline.isSet() && d.deadline.stopRanks.Before(end) {
		end = d.deadline.stopRanks
	}
	return time.Until(end), !end.IsZero()
}

// mostTellingFirst puts the worlds on GPUs before the others, and of each sort the largest first, since that has every GPU and link in it.
func mostTellingFirst(worlds []protocol.World) []protocol.World {
	return slices.SortedStableFunc(slices.Values(worlds), func(a, b protocol.World) int {
		switch {
		case a.OnGPUs == b.OnGPUs:
			return cmp.Compare(b.Size, a.Size)
		case a.OnGPUs:
			return -1
		default:
			return 1
		}
	})
}

// absentTasks says how many of a launch's tasks have not arrived, or is nil if all have.
func (d *driver) absentTasks() error {
	if d.cluster == nil {
		return nil
	}
	tasks := d.cluster.Tasks()
	absent := 0
	for _, task := range tasks {
		if task.Host == "" {
			absent++
		}
	}
	if absent == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d tasks had not arrived by the deadline of %s", absent, len(tasks), d.deadline.limit)
}
