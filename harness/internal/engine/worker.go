package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/kv"
	"github.com/allcheck/allcheck/internal/settings"
)

// Body is the part of a spec that runs on a rank.
type Body func(s *Session, input []byte) []byte

// Tree is what a rank finds when it builds the specs of its world.
type Tree struct {
	Bodies []Body
	// Outline lists the nodes in the order in which they were declared.
	Outline []string
}

// Worker is a rank process.
type Worker struct {
	member   *fixtures.Member
	backends []ccl.Backend
	build    func(World, Config) Tree

	config   Config
	seat     ccl.Seat
	bodies   []Body
	recorder *trace.Recorder
	device   ccl.Device
	comm     ccl.Comm
	stream   ccl.Stream
	kept     []keptComm
	// algorithmCalls is [ccl.Choices.Algorithms] as of the last body.
	algorithmCalls map[string]int
	// incidents is set in a process that has made a survey.
	incidents func() []ccl.Incident

	// ctx ends with an interrupt, after which the driver has no more use for the process.
	ctx       context.Context
	interrupt context.CancelCauseFunc

	hasReportedLately atomic.Bool

	mu           sync.Mutex
	limits       limits
	step         string
	faulted      bool
	lastProgress time.Time
}

// NewWorker joins the driver that started this process.
func NewWorker(backends []ccl.Backend, build func(World, Config) Tree) (*Worker, error) {
	member, err := fixtures.Join()
	w := &Worker{member: member, backends: backends, build: build}
	w.recorder = trace.NewRecorder(w.progress)
	w.ctx, w.interrupt = context.WithCancelCause(context.Background())
	return w, err
}

// Serve carries out the driver's commands until that ends the process.
func (w *Worker) Serve() {
	commands := make(chan command, 1)
	go func() {
		// NCCL's groups and CUDA's context belong to the thread.
		runtime.LockOSThread()
		for c := range commands {
			w.execute(c)
		}
	}()
	for {
		var c command
		message, err := w.member.Receive(context.Background())
		if err == nil {
			err = json.Unmarshal(message, &c)
		}
		switch {
		case err != nil:
			w.fault(fault{Message: "reading the driver's command: " + err.Error()})
		case c.Interrupt:
			w.send(report{Snapshot: w.snapshot()})
			w.interrupt(errors.New("the driver stopped the rank"))
		default:
			commands <- c
		}
	}
}

// execute answers even if the goroutine ends, as it does at a failed assertion.
func (w *Worker) execute(c command) {
	var result done
	defer func() {
		summary := w.recorder.Summary()
		if result.Spent = summary.ReleasedOlder; summary.Err != nil {
			result.DeviceError = clip(summary.Err.Error())
		}
		if c.Run != nil {
			result.Choices = w.newChoices()
		}
		w.recorder.Reset()
		w.send(report{Done: &result})
	}()
	w.guard(func() {
		var err error
		switch {
		case c.Start != nil:
			result.Identity, err = w.start(c.Start, *c.Place)
		case c.Run != nil:
			newSession(w, c.Run).run(w.bodies[c.Run.Body], c.Run.Input, &result)
		case c.Stop:
			err = w.stop()
		case c.Survey != nil:
			result.Identity = &Identity{Variables: libraryVariables()}
			result.Inventory, err = w.survey(c.Survey)
		case c.Poll && w.incidents != nil:
			result.Incidents = w.incidents()
		}
		if err != nil {
			w.fault(fault{Message: err.Error(), Unavailable: errors.Is(err, ccl.ErrUnavailable)})
		}
	})
}

// guard turns a panic, or an unexplained end of the goroutine, into a fault.
func (w *Worker) guard(do func()) {
	returned := false
	defer func() {
		if value := recover(); value != nil {
			w.fault(describePanic(value))
		} else if !returned {
			w.fault(fault{Message: "the body ended its goroutine, as t.FailNow and t.Skip do: use Gomega, r.Fail or r.Skip"})
		}
	}()
	do()
	returned = true
}

func (w *Worker) start(s *start, at place) (*Identity, error) {
	w.mu.Lock()
	w.config, w.limits = s.Config, s.Limits
	w.mu.Unlock()
	if s.Limits.InitTimeout != s.Limits.Timeout {
		go w.reportWaiting(s.Limits.shorter() / waitingShare)
	}
	if s.Outline != "" {
		tree := w.build(s.World, s.Config)
		if w.bodies = tree.Bodies; digest(tree.Outline) != s.Outline {
			w.fault(fault{Message: "the spec tree differs", Outline: append([]string{}, tree.Outline...)})
			return nil, nil
		}
	}
	// In a subgroup, the communicator's rank and size are not the seat's.
	rank, size, variables := w.member.Rank(), w.member.Size(), libraryVariables()
	w.seat = ccl.Seat{
		Backend: s.World.Backend, Rank: at.Rank, Size: s.World.Size, LocalRank: at.LocalRank, LocalSize: at.LocalSize,
		Host: at.Host, Hosts: at.Hosts, Address: at.Address, Interface: at.Interface, Timeout: s.Limits.longer() + seatMargin, Timed: s.World.Timed,
		Store: kv.WithPrefix(w.member, "backend/"), Service: w.member.Service(), Settings: s.Settings,
	}
	var err error
	_ = os.Setenv("_ALLCHECK_JOB_RANK", fmt.Sprint(w.seat.Rank)) // for the mock's C libraries; the name is valid
	if w.device, err = w.recorder.Open(w.ctx, backendNamed(w.backends, s.World.Backend), w.seat); err != nil {
		return nil, err
	}
	if w.stream, err = w.device.NewStream(); err != nil {
		return nil, err
	}
	if w.comm, err = ccl.Join(w.ctx, w.device, w.recorder.Store(w.member), "world", rank, size); err != nil {
		return nil, err
	}
	if w.comm.Rank != rank || w.comm.Size != size {
		return nil, fmt.Errorf("the backend made this rank %d of %d, not %d of %d", w.comm.Rank, w.comm.Size, rank, size)
	}
	return &Identity{Host: at.Host, Driver: driverOf(w.device, s.Settings), Variables: variables, Info: truthfully(w.device.Info())}, nil
}

func (w *Worker) survey(s *start) (*ccl.Inventory, error) {
	inventory, err := backendNamed(w.backends, s.World.Backend).Survey(s.Settings)
	for i, info := range inventory.GPUs {
		inventory.GPUs[i] = truthfully(info)
	}
	w.incidents = inventory.Incidents
	return &inventory, err
}

func (w *Worker) stop() error {
	if err := w.destroyKept(); err != nil {
		return err
	}
	if err := w.device.Destroy(w.ctx, w.comm); err != nil {
		return err
	}
	return errors.Join(w.device.DestroyStream(w.stream), w.device.Close())
}

// Fail reports a failed assertion, and ends the goroutine that made it, whichever that is.
// No recover in the code under test can swallow that, as it could a panic.
func (w *Worker) Fail(message, site string) {
	w.fault(fault{Message: message, Site: site})
	runtime.Goexit()
}

// fault sends only the first, since the ranks are replaced after one.
func (w *Worker) fault(f fault) {
	w.mu.Lock()
	isFirst := !w.faulted
	w.faulted, f.Step = true, w.step
	w.mu.Unlock()
	if isFirst {
		f.Remote = errors.Is(w.recorder.Summary().Err, ccl.ErrRemote)
		f.Message = clip(f.Message)
		w.send(report{Fault: &f})
	}
}

func (w *Worker) hasFaulted() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.faulted
}

func (w *Worker) setStep(step string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.step = step
}

// progress follows every call, even those that are timed, so it reads no clock unless a report is due.
func (w *Worker) progress() {
	if w.hasReportedLately.Load() || w.hasReportedLately.Swap(true) {
		return
	}
	w.mu.Lock()
	w.lastProgress = time.Now()
	time.AfterFunc(w.limits.shorter()/progressShare, func() { w.hasReportedLately.Store(false) })
	w.mu.Unlock()
	w.send(report{})
}

// reportWaiting tells the driver, at each interval, if the rank has spent all of it inside one call.
func (w *Worker) reportWaiting(interval time.Duration) {
	for range time.Tick(interval) {
		// The lock keeps the report from following that of the call's end.
		w.mu.Lock()
		inside, settingUp := w.recorder.Waiting()
		if inside && time.Since(w.lastProgress) >= interval {
			w.send(report{Waiting: &waiting{SettingUp: settingUp}})
		}
		w.mu.Unlock()
	}
}

func (w *Worker) snapshot() *snapshot {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := &snapshot{Step: w.step, Stack: bodyStack()}
	s.LastCall, s.InsideCall = w.recorder.LastCall()
	return s
}

// send cannot report its failure to anyone, and a rank that cannot be heard must not carry on.
func (w *Worker) send(r report) {
	message, err := json.Marshal(r)
	if err == nil {
		err = w.member.Send(message)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot reach the driver:", err)
		os.Exit(1)
	}
}

func backendNamed(backends []ccl.Backend, name string) ccl.Backend {
	for _, backend := range backends {
		if settings.Names(backend.Name, name) {
			return backend
		}
	}
	panic("no backend is named " + name)
}
