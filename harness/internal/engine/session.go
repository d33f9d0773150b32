package engine

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/callsite"
	"github.com/allcheck/allcheck/internal/kv"
	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/verdict"
)

// Session is one run of a body on one rank.
type Session struct {
	Context context.Context
	Config  Config
	Seat    ccl.Seat
	Device  ccl.Device
	Comm    ccl.Comm
	Stream  ccl.Stream
	Store   ccl.Store
	Tensors *tensor.Scope
	Checker *trace.Checker
	// Uneven lists the capabilities that only some of the ranks have.
	Uneven []string
	Peer   *group.Peer

	worker     *Worker
	cancel     context.CancelFunc
	goroutines sync.WaitGroup

	mu       sync.Mutex
	cleanups []func()
	expected []string
	remarks  []verdict.Remark
}

func newSession(w *Worker, r *run) *Session {
	s := &Session{
		worker: w, Uneven: r.Uneven, Config: w.config, Seat: w.seat, Device: w.device, Comm: w.comm, Stream: w.stream,
		Store: w.recorder.Store(kv.WithPrefix(w.member, r.Keys)), Tensors: tensor.NewScope(w.device, ccl.Local),
	}
	s.Context, s.cancel = context.WithCancel(w.ctx)
	s.Checker = trace.NewChecker(s.Store, "world", w.comm.Rank, w.comm.Size)
	s.Peer = group.NewPeer(s.Device, s.Store, w.comm.Rank, w.comm.Size)
	return s
}

// Trace returns the log of this body's calls.
func (s *Session) Trace() *trace.Log { return s.worker.recorder.Log() }

// Crash kills the process and its helpers, having told the driver that this is meant.
func (s *Session) Crash() {
	s.worker.send(report{Done: &done{Crashing: true}})
	proc.KillOwnGroup()
	select {}
}

// skip is the panic that ends a skipped body.
type skip struct {
	reason                string
	unsupported, declined bool
}

// Skip ends the body.
func (s *Session) Skip(reason string) { panic(skip{reason: "skipped: " + reason}) }

// Unsupported ends the body, for lack of something.
func (s *Session) Unsupported(lack string) {
	panic(skip{reason: "unsupported: " + lack, unsupported: true})
}

// Declined ends the body, since the library did not do what was forced on it.
func (s *Session) Declined(reason string) {
	s.Remark(verdict.NotRunRemark, reason)
	panic(skip{reason: "not run: " + reason, declined: true})
}

// Fail fails the spec at the caller's line, and ends the goroutine.
func (s *Session) Fail(message string) { s.FailAt(message, callsite.Here()) }

// FailAt is [Session.Fail] at another line.
func (s *Session) FailAt(message, site string) { s.worker.Fail(message, site) }

// Error fails the spec at the caller's line, and lets the body go on.
func (s *Session) Error(message string) {
	s.worker.fault(fault{Message: message, Site: callsite.Here()})
}

// FailReplayedBy is [Session.Fail] for a failure that those settings bring out sooner.
func (s *Session) FailReplayedBy(message string, settings map[string]string) {
	s.worker.fault(fault{Message: message, Site: callsite.Here(), Replay: settings})
	runtime.Goexit()
}

// Remark keeps something for the report that is no failure.
func (s *Session) Remark(kind verdict.RemarkKind, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remarks = verdict.AddRemarks(s.remarks, verdict.Remark{Kind: kind, Text: clip(text)})
}

const stepPrefix = "STEP: "

// By names the step that the rank is at, and counts as progress.
func (s *Session) By(step string) {
	fmt.Println(stepPrefix + step)
	s.worker.setStep(step)
	s.worker.progress()
}

// Go runs do on a goroutine, whose panic fails the spec. The body is not over until that is.
func (s *Session) Go(do func()) { s.goroutines.Go(func() { s.worker.guard(do) }) }

// Cleanup runs do after the body, last in first out, however that ends.
func (s *Session) Cleanup(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, do)
}

func (s *Session) run(body Body, input []byte, result *done) {
	defer s.cancel()
	s.worker.setStep("")
	func() {
		defer s.runCleanups()
		s.worker.guard(func() {
			defer func() {
				switch value := recover().(type) {
				case nil:
				case skip:
					result.Skipped, result.Unsupported, result.Declined = value.reason, value.unsupported, value.declined
				default:
					s.worker.fault(describePanic(value))
				}
			}()
			result.Value = body(s, input)
			s.goroutines.Wait()
		})
	}()
	s.worker.setStep("")
	s.mu.Lock()
	result.Remarks = s.remarks
	s.mu.Unlock()
	if s.worker.hasFaulted() {
		return
	}
	if err := s.checkTeardown(); err != nil {
		s.worker.fault(fault{Message: "teardown check: " + err.Error()})
	}
}

// runCleanups goes on to the earlier cleanups even when one ends the goroutine.
func (s *Session) runCleanups() {
	s.mu.Lock()
	if len(s.cleanups) == 0 {
		s.mu.Unlock()
		return
	}
	last := s.cleanups[len(s.cleanups)-1]
	s.cleanups = s.cleanups[:len(s.cleanups)-1]
	s.mu.Unlock()
	defer s.runCleanups()
	s.worker.guard(last)
}
