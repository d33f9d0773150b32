package dropin

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/alarm"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/mock/internal/faults"
	"github.com/allcheck/allcheck/mock/internal/rawio"
	"github.com/allcheck/allcheck/mock/internal/server"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// Run runs a program on mock GPUs, as the settings mock.devices, mock.fault and timeout describe them, and waits for it.
// With a seed, that chooses the order in which its ranks and streams advance. With a report-dir, timeline.json is written there.
// The settings skip-kernels, allow-overlap, allow-queries-only and plain-torch are the flags of "allcheck mock".
//
// It returns what the mock found, joined as by [errors.Join]: each a [ccl.ErrMisuse], or a [ccl.ErrUnsupported] for a call that
// the mock lacks. Failing that it returns a [ccl.ErrUnavailable] if the program could not start, if no call of its reached the mock,
// if it succeeded having only asked about versions and devices, or before an outage of mock.fault had struck, or
// if the host denied the mock the descriptors or the memory to serve it. Otherwise it returns what cmd.Run does.
// Settings that it cannot use are an error of none of those kinds, and the program is not started.
func Run(ctx context.Context, given ccl.Settings, cmd *exec.Cmd) error {
	m, err := newMachine(given)
	if err != nil {
		return err
	}
	libraries, err := Libraries(ctx)
	if err != nil {
		return err
	}
	var notes finding.Notes
	err = m.run(finding.WithNotes(ctx, &notes), libraries, cmd)
	finding.LeaveNotes(ctx, notes)
	if err == nil && ctx.Err() == nil && notes.OnlyQueried && !m.settings.Mock.AllowQueriesOnly {
		return onlyQueried(notes.Queries)
	}
	return err
}

// machine is a set of mock GPUs as the settings describe it.
type machine struct {
	settings *settings.Settings
	timing   timing.Program
	// The setting mock.fault names either a fault in the calls or a state of health.
	fault  faults.Mix
	health *health
}

func newMachine(given ccl.Settings) (*machine, error) {
	s, err := settings.FromMap(given)
	if err != nil {
		return nil, err
	}
	m := &machine{settings: s, timing: timing.Default().Program, health: &health{}}
	m.fault, err = faults.ParseMix(s.Mock.Fault)
	if errors.Is(err, faults.ErrUnknown) {
		m.health, err = parseHealth(s.Mock.Fault, s.Mock.Devices)
	}
	if err != nil {
		return nil, fmt.Errorf("mock.fault: %w", err)
	}
	if m.fault.CheckFabric(0) != nil {
		return nil, errors.New(`mock.fault: a fault of the fabric strikes only allcheck's own ranks: give it to "allcheck bench"`)
	}
	return m, nil
}

// run is [Run], with the folder of the libraries. It passes a program that has only made queries.
func (m *machine) run(ctx context.Context, libraries string, cmd *exec.Cmd) error {
	hub, err := m.startHub()
	if err != nil {
		return ccl.Errorf(ccl.ErrUnavailable, "starting the mock's hub: %w", err)
	}
	mark := wire.AddressVariable + "=" + hub.address()
	inherited := cmd.Environ()
	cmd.Env = slices.Concat(inherited, loaderEnvironment(inherited, libraries), suiteEnvironment(inherited, libraries), m.environment(), []string{mark})
	if standsInForPytest() {
		separateUnlessOnTerminal(cmd)
	}
	if err := cmd.Start(); err != nil {
		hub.stop()
		return ccl.Errorf(ccl.ErrUnavailable, "cannot run the program: %w", rawio.ExplainShortage(err))
	}
	if standsInForPytest() {
		defer leaveInterruptsTo(cmd)()
	}
	program := &runningProgram{cmd: cmd, mark: mark, timing: m.timing}
	w := newWatcher(hub, program, m.settings.Timeout, m.timing)
	knots := &knotFinder{hub: hub, threads: &program.threads}
	computing := &computeMeter{hub: hub, program: program, interval: m.settings.Timeout / readingsPerTimeout}
	hasRaised := false
	w.alsoAtEachLook = func() {
		if !hasRaised && hub.Shortage().Err == nil && !hub.Suite().HasRunner { // a runner may yet excuse it
			hasRaised = raiseFirstMistake(ctx, hub.Findings())
		}
		if hub.Shortage().LostClient {
			hub.stop() // finding the program's processes takes descriptors
			w.cutShort()
			return
		}
		knots.look()
		computing.look()
	}
	waitErr := w.watch(ctx)
	hub.stop() // only then has every client's exit been judged
	finding.LeaveNotes(ctx, hub.Notes())

	findings, shortage := blameShortage(hub.Shortage(), w.findings(), waitErr)
	findings = finding.Fold(findings)
	wasReached := hub.Clients() > 0
	var timelineErr error
	if dir := m.settings.ReportDir; dir != "" && wasReached {
		timelineErr = writeTimeline(dir, hub.timeline(findings))
	}
	switch {
	case len(findings) > 0:
		if err := errors.Join(shortage, timelineErr); err != nil {
			program.say(err.Error())
		}
		return errors.Join(findings...)
	case shortage != nil:
		return shortage
	case !wasReached && !standsInForPytest():
		return notReached(proc.ExitOf(cmd.ProcessState))
	case timelineErr != nil:
		return ccl.Errorf(ccl.ErrUnavailable, "%w", timelineErr)
	case waitErr == nil && ctx.Err() == nil && m.fault.Unstruck() != "":
		return ccl.Errorf(ccl.ErrUnavailable, "--mock-fault never struck, so no recovery was checked: the program ended before the %s", m.fault.Unstruck())
	default:
		return waitErr
	}
}

// raiseFirstMistake tells the context's listener of a mistake while the program goes on, and reports whether there was one.
func raiseFirstMistake(ctx context.Context, findings []error) bool {
	for _, found := range withoutLeaks(findings) {
		if errors.Is(found, ccl.ErrMisuse) {
			alarm.Raise(alarm.Armed(ctx), found)
			return true
		}
	}
	return false
}

// blameShortage returns the findings that stand, and the shortage if that has spoilt the run.
// Whatever goes wrong after a shortage is put down to it. A program that was refused a buffer and does well without it has been checked.
func blameShortage(shortage server.Shortage, findings []error, waitErr error) ([]error, error) {
	wentWrong := shortage.LostClient || waitErr != nil || len(findings) > 0
	if shortage.Err == nil || !wentWrong {
		return findings, nil
	}
	return withoutLeaks(shortage.FindingsBefore), ccl.Errorf(ccl.ErrUnavailable, "this host cannot check the program: %w", shortage.Err)
}

func notReached(exit proc.Exit) error {
	return ccl.Errorf(ccl.ErrUnavailable, `no call of the program reached the mock, so nothing was checked (it %s). Likely causes:
  - a test suite that skips all its GPU tests
  - static linking of NCCL or the CUDA runtime, which is nvcc's default: give it "-cudart shared"
  - a launcher that clears the environment`, exit)
}
