package worker

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/alarm"
	"github.com/allcheck/allcheck/internal/callsite"
	"github.com/allcheck/allcheck/internal/kv"
	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/verdict"
)

// Session is one run of a body on one rank. harness.Rank is its public face, and documents the fields.
type Session struct {
	Context context.Context
	Seed    int64
	Seat    ccl.Seat
	Device  ccl.Device
	Stream  ccl.Stream
	Tensors *tensor.Scope
	World
	// Uneven lists the capabilities that only some of the ranks have.
	Uneven []string

	worker     *Worker
	reporter   *reporter
	cancel     context.CancelFunc
	goroutines sync.WaitGroup
	// checkers are those of all the worlds that the body has been in.
	checkers []*trace.Checker

	mu       sync.Mutex
	cleanups []func()
	expected []error
	remarks  []verdict.Remark
}

func newSession(w *Worker, run *protocol.Run) *Session {
	var firstWrong sync.Once
	ctx, cancel := context.WithCancel(alarm.NewContext(w.ctx, func(wrong error) {
		firstWrong.Do(func() { w.reporter.sendWrong(wrong) })
	}))
	s := &Session{
		Context:  ctx,
		Seed:     w.config.Seed,
		Seat:     w.seat,
		Device:   w.device,
		Stream:   w.stream,
		Tensors:  tensor.NewScope(w.device, ccl.Local),
		Uneven:   run.Uneven,
		worker:   w,
		reporter: w.reporter,
		cancel:   cancel,
	}
	s.enter("world", w.comm, w.reporter.watchStore(kv.WithPrefix(w.connection, run.KeyPrefix)))
	return s
}

// run runs the body, its cleanups and, unless it has failed, the teardown check.
// It does not return from a failed assertion, which ends the goroutine.
func (s *Session) run(body Body, input []byte, done *protocol.Done) {
	defer s.cancel()
	s.runWithCleanups(body, input, done)
	s.reporter.setStep("")
	s.mu.Lock()
	done.Remarks = s.remarks
	s.mu.Unlock()
	if s.reporter.hasFailed() {
		return
	}
	if err := s.checkTeardown(); err != nil {
		s.reporter.fail(protocol.Failure{Message: "teardown check: " + err.Error()})
	}
}

func (s *Session) runWithCleanups(body Body, input []byte, done *protocol.Done) {
	s.reporter.setStep("")
	defer s.runCleanups()
	s.worker.guard(func() {
		defer func() {
			switch value := recover().(type) {
			case nil:
			case protocol.Skip:
				done.Skip = &value
			default:
				s.reporter.fail(describePanic(value))
			}
		}()
		done.Value = body(s, input)
		s.goroutines.Wait()
	})
}

// runCleanups goes on to the earlier cleanups even when one ends the goroutine.
func (s *Session) runCleanups() {
	last, ok := s.popCleanup()
	if !ok {
		return
	}
	defer s.runCleanups()
	s.worker.guard(last)
}

func (s *Session) popCleanup() (last func(), ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.cleanups) == 0 {
		return nil, false
	}
	last = s.cleanups[len(s.cleanups)-1]
	s.cleanups = s.cleanups[:len(s.cleanups)-1]
	return last, true
}

// Cleanup runs do after the body, last in first out, however that ends.
func (s *Session) Cleanup(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, do)
}

// Go runs do on a goroutine, whose panic fails the spec. The body is not over until that is.
func (s *Session) Go(do func()) {
	s.goroutines.Go(func() { s.worker.guard(do) })
}

// Trace returns the log of this body's calls.
func (s *Session) Trace() *trace.Log { return s.worker.recorder.Log() }

// By names the step that the rank is at, and counts as progress.
// It also prints the step, which shows to which step the rank's other output belongs.
func (s *Session) By(step string) {
	fmt.Println("STEP: " + step)
	s.reporter.setStep(step)
	s.reporter.progress()
}

// Remark keeps something for the report that is no failure.
func (s *Session) Remark(kind verdict.RemarkKind, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remarks = verdict.AddRemarks(s.remarks, verdict.Remark{Kind: kind, Text: clip(text)})
}

// Skip ends the body without failing it. It must be called on the body's own goroutine.
func (s *Session) Skip(kind protocol.SkipKind, reason string) {
	panic(protocol.Skip{Kind: kind, Reason: reason})
}

// Error fails the spec at the caller's line, and lets the body go on.
func (s *Session) Error(message string) {
	s.reporter.fail(protocol.Failure{Message: message, Site: callsite.Here()})
}

// Fail fails the spec at the caller's line, and ends the goroutine.
func (s *Session) Fail(message string) { s.worker.Fail(message, callsite.Here()) }

// FailAt is [Session.Fail] at another line.
func (s *Session) FailAt(message, site string) { s.worker.Fail(message, site) }

// FailReplayedBy is [Session.Fail] for a failure that those settings bring out sooner.
func (s *Session) FailReplayedBy(message string, settings map[string]string) {
	s.reporter.fail(protocol.Failure{Message: message, Site: callsite.Here(), Replay: settings})
	runtime.Goexit()
}

// Crash kills the process and its helpers, having told the driver that this is meant.
func (s *Session) Crash() {
	s.reporter.send(protocol.Report{Done: &protocol.Done{Crashing: true}})
	proc.KillOwnGroup()
	select {}
}

// keptComm is a communicator that outlives the body which made it.
type keptComm struct {
	name string
	comm ccl.Comm
}

// KeptComm returns the communicator of that name, and joins it if this process has not yet.
func (s *Session) KeptComm(name string, rank, size int) (ccl.Comm, error) {
	w := s.worker
	name = s.scope + name
	for _, kept := range w.kept {
		if kept.name == name {
			return kept.comm, nil
		}
	}
	comm, err := ccl.Join(s.Context, s.Device, s.Store, "kept/"+name, rank, size)
	if err != nil {
		return ccl.Comm{}, err
	}
	w.recorder.Keep(comm)
	w.kept = append(w.kept, keptComm{name: name, comm: comm})
	return comm, nil
}
