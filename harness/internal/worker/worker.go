// Package worker is a rank's side of a run. It carries out the driver's commands, runs bodies, and reports how they go.
//
// It keeps no time: it sends signs of progress, and the driver decides when a rank has taken too long.
package worker

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/foreign"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/harness/trace"
)

// Connection is a rank's way to the driver and to the store. A *fixtures.Member is one.
type Connection interface {
	ccl.Store
	// Rank and Size place the process in its rank group, which in a rerun is only part of the world.
	Rank() int
	Size() int
	// Service is [ccl.Seat.Service].
	Service() string
	Send(message []byte) error
	Receive(ctx context.Context) ([]byte, error)
}

// Body is the part of a spec that runs on a rank. Its input and its result are encoded.
type Body func(s *Session, input []byte) []byte

// Tree is what a rank finds when it builds the specs of its world.
type Tree struct {
	// Bodies and Outline are in the order of declaration.
	Bodies  []Body
	Outline []string
}

// Worker serves as one rank, or as a monitor.
type Worker struct {
	connection Connection
	backends   []ccl.Backend
	buildTree  func(protocol.World, protocol.Config) Tree
	recorder   *trace.Recorder
	reporter   *reporter

	// ctx ends with an interrupt, after which the driver has no more use for the process.
	ctx       context.Context
	interrupt context.CancelCauseFunc

	// A rank has these once it has started.
	config protocol.Config
	bodies []Body
	seat   ccl.Seat
	device ccl.Device
	stream ccl.Stream
	comm   ccl.Comm
	kept   []keptComm
	// algorithmCalls is [ccl.Choices.Algorithms] as of the last body.
	algorithmCalls map[string]int

	// incidents is set in a monitor whose survey gave it one.
	incidents func() []ccl.Incident
}

// New returns a worker that calls buildTree when the driver says which world it belongs to.
func New(connection Connection, backends []ccl.Backend, buildTree func(protocol.World, protocol.Config) Tree) *Worker {
	w := &Worker{
		connection: connection,
		backends:   backends,
		buildTree:  buildTree,
		reporter:   &reporter{connection: connection},
	}
	w.recorder = trace.NewRecorder(w.reporter.progress)
	w.reporter.recorder = w.recorder
	w.ctx, w.interrupt = context.WithCancelCause(context.Background())
	return w
}

var errInterrupted = errors.New("the driver stopped the rank")

// Serve carries out commands until the connection fails, and returns why it did.
// A rank's process does not live to see that, since it ends with its driver.
func (w *Worker) Serve() error {
	commands := make(chan protocol.Command, 1)
	defer close(commands)
	defer w.interrupt(errInterrupted)
	executor := w.startExecutor(commands)
	for {
		message, err := w.connection.Receive(context.Background())
		if err != nil {
			return fmt.Errorf("waiting for the driver's command: %w", err)
		}
		command, err := protocol.Decode[protocol.Command](message)
		switch {
		case err != nil:
			w.reporter.fail(protocol.Failure{Message: "reading the driver's command: " + err.Error()})
		case command.Interrupt:
			w.reporter.sendSnapshot(describeStack(executor))
			w.interrupt(errInterrupted)
		default:
			commands <- command
		}
	}
}

// startExecutor starts the goroutine that carries out commands, so that [Worker.Serve] stays free to hear an interrupt.
func (w *Worker) startExecutor(commands <-chan protocol.Command) foreign.Goroutine {
	started := make(chan foreign.Goroutine)
	go func() {
		runtime.LockOSThread() // NCCL's groups and CUDA's context belong to the thread
		started <- foreign.CurrentGoroutine()
		for command := range commands {
			w.execute(command)
		}
	}()
	return <-started
}

// execute answers even if the goroutine ends, as it does at a failed assertion.
func (w *Worker) execute(command protocol.Command) {
	var done protocol.Done
	defer func() {
		summary := w.recorder.Summary()
		done.Spent = summary.ReleasedOlder
		if summary.Err != nil {
			done.DeviceError = clip(summary.Err.Error())
		}
		if command.Run != nil {
			done.Choices = w.newChoices()
		}
		w.recorder.Reset()
		w.reporter.send(protocol.Report{Done: &done})
	}()
	w.guard(func() {
		if err := w.dispatch(command, &done); err != nil {
			failure := protocol.Failure{Message: err.Error()}
			blameTheMachine(&failure, err)
			w.reporter.fail(failure)
		}
	})
}

func (w *Worker) dispatch(command protocol.Command, done *protocol.Done) error {
	switch {
	case command.Start != nil:
		return w.start(command.Start, done)
	case command.Run != nil:
		newSession(w, command.Run).run(w.bodies[command.Run.Body], command.Run.Input, done)
	case command.Stop:
		return w.stop()
	case command.Survey != nil:
		return w.survey(command.Survey, done)
	case command.Reach != nil:
		return w.reach(command.Reach, done)
	case command.Poll && w.incidents != nil:
		done.Incidents = w.incidents()
	}
	return nil
}

// guard runs do, and turns a panic or an unexplained end of the goroutine into a failure.
func (w *Worker) guard(do func()) {
	returned := false
	defer func() {
		if value := recover(); value != nil {
			w.reporter.fail(describePanic(value))
		} else if !returned { // after Fail, this second failure is dropped
			const message = "the body ended its goroutine, as t.FailNow and t.Skip do: use Gomega, r.Fail or r.Skip"
			w.reporter.fail(protocol.Failure{Message: message})
		}
	}()
	do()
	returned = true
}

// Fail reports a failed assertion, and ends the goroutine that made it, whichever that is.
// No recover in the code under test can swallow that, as it could a panic.
func (w *Worker) Fail(message, site string) {
	w.reporter.fail(protocol.Failure{Message: message, Site: site})
	runtime.Goexit()
}
