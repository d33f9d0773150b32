package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/callsite"
	"github.com/allcheck/allcheck/internal/proc"
)

// reporter tells the driver how the rank is doing. Any goroutine may use it.
type reporter struct {
	connection Connection
	recorder   *trace.Recorder

	// reportedLately is true from a sign of progress until the next is due.
	reportedLately atomic.Bool

	mu           sync.Mutex
	limits       protocol.Limits
	lastProgress time.Time
	step         string
	failed       bool
	// note, unless it is empty, ends the message of a failure.
	note string
	// storeWaits counts the waits in the store that are under way, and storeSite is the line of the latest.
	storeWaits int
	storeSite  string
}

// begin sets how often to report. Reports of long calls go on until ctx ends.
func (r *reporter) begin(ctx context.Context, limits protocol.Limits) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.limits = limits
	if limits.InitTimeout != limits.Timeout { // otherwise it is all one to the driver what the rank waits for
		go r.reportLongCalls(ctx, limits.WaitingInterval())
	}
}

// progress follows every call, even those that are timed, so it reads no clock unless a report is due.
func (r *reporter) progress() {
	if r.reportedLately.Load() || !r.reportedLately.CompareAndSwap(false, true) {
		return
	}
	r.mu.Lock()
	r.lastProgress = time.Now()
	time.AfterFunc(r.limits.ProgressInterval(), func() { r.reportedLately.Store(false) })
	r.mu.Unlock()
	r.send(protocol.Report{})
}

// reportLongCalls tells the driver, at each interval, if the rank has spent all of it inside one call.
func (r *reporter) reportLongCalls(ctx context.Context, interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		r.mu.Lock() // it keeps this report from following that of the call's end
		inside, settingUp := r.recorder.Waiting()
		if inside && time.Since(r.lastProgress) >= interval {
			r.send(protocol.Report{Waiting: &protocol.Waiting{SettingUp: settingUp}})
		}
		r.mu.Unlock()
	}
}

func (r *reporter) setStep(step string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.step = step
}

// swapNote sets the note, and returns the earlier one.
func (r *reporter) swapNote(note string) (earlier string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	earlier = r.note
	r.note = note
	return earlier
}

// messageOf returns a failure's text as it is sent.
func (r *reporter) messageOf(text string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.note == "" {
		return clip(text)
	}
	return clip(text) + "\n" + r.note
}

// fail sends only the first failure, since the ranks are replaced after one.
func (r *reporter) fail(failure protocol.Failure) {
	r.mu.Lock()
	isFirst := !r.failed
	r.failed = true
	failure.Step = r.step
	r.mu.Unlock()
	if !isFirst {
		return
	}
	summary := r.recorder.Summary()
	failure.Remote = errors.Is(summary.Err, ccl.ErrRemote)
	failure.TimedOut = errors.Is(summary.Err, ccl.ErrTimeout)
	failure.AfterError = summary.LastErr != nil
	failure.Message = r.messageOf(failure.Message)
	blameTheMachine(&failure, summary.LastErr)
	r.send(protocol.Report{Failure: &failure})
}

// blameTheMachine marks a failure as no fault of the library's or the rank's, if its cause is that the machine has run out of something.
func blameTheMachine(failure *protocol.Failure, cause error) {
	switch {
	case failure.Unavailable:
	case errors.Is(cause, ccl.ErrUnavailable):
		failure.Unavailable = true
	case errors.Is(cause, ccl.ErrOutOfMemory):
		failure.Unavailable = true
		failure.Message += "\nThe device has too little free memory. End whatever else is using it, give the job more, or run fewer ranks"
	case proc.ShortageOf(cause) != nil:
		failure.Unavailable = true
		failure.Message += "\n" + proc.ShortageOf(cause).Advice(proc.OwnLimits())
	}
}

// sendWrong tells of a wrong result ahead of the failure that will follow.
func (r *reporter) sendWrong(wrong error) {
	r.mu.Lock()
	step := r.step
	r.mu.Unlock()
	r.send(protocol.Report{Wrong: &protocol.Failure{Message: r.messageOf(wrong.Error()), Step: step}})
}

func (r *reporter) hasFailed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failed
}

func (r *reporter) sendSnapshot(stack string) {
	r.mu.Lock()
	snapshot := protocol.Snapshot{Step: r.step, Stack: stack, InStore: r.storeWaits > 0, StoreSite: r.storeSite}
	snapshot.LastCall, snapshot.InsideCall = r.recorder.LastCall()
	r.mu.Unlock()
	r.send(protocol.Report{Snapshot: &snapshot})
}

// send ends the process if it fails, since a rank that cannot be heard must not carry on.
func (r *reporter) send(report protocol.Report) {
	if err := r.connection.Send(protocol.Encode(report)); err != nil {
		fmt.Fprintln(os.Stderr, "cannot reach the driver:", err)
		os.Exit(1)
	}
}

// watchStore returns the store with its waits counted as calls, and told apart from the device's in a snapshot.
func (r *reporter) watchStore(store ccl.Store) ccl.Store {
	return r.recorder.Store(watchedStore{Store: store, reporter: r})
}

type watchedStore struct {
	ccl.Store
	reporter *reporter
}

func (s watchedStore) Get(ctx context.Context, keys ...string) ([][]byte, error) {
	site := callsite.Here()
	r := s.reporter
	r.mu.Lock()
	r.storeWaits++
	r.storeSite = site
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		r.storeWaits--
		r.mu.Unlock()
	}()
	return s.Store.Get(ctx, keys...)
}

// maxMessage is the most bytes of a text that a rank sends.
const maxMessage = 16 << 10

func clip(message string) string {
	if len(message) <= maxMessage {
		return message
	}
	return fmt.Sprintf("%s... (%d more bytes)", strings.ToValidUTF8(message[:maxMessage], ""), len(message)-maxMessage)
}
