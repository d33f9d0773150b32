package fault

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/internal/verdict"
	"github.com/allcheck/allcheck/mock/internal/faults"
)

// Score runs this program's specs against each of the named faults, or all, and prints a Markdown table of the first
// spec that caught each. It is for [cli.Program]. With dropIn, the faults lie behind the C libraries of the mock command.
//
// It returns false if a fault was missed, the wrong rank was named, the replay command did not fail likewise, or none was tried. Faults that need level full are run
// only if the settings ask for that. The error is a [ccl.ErrUnavailable] if the specs fail with no fault, or a run does not finish.
func Score(ctx context.Context, out io.Writer, settings ccl.Settings, dropIn bool, names []string) (bool, error) {
	trials, err := trialsOf(names)
	if err != nil {
		return false, err
	}
	program, err := os.Executable()
	if err != nil {
		return false, err
	}
	r := runner{program: program, settings: readSettings(settings), dropIn: dropIn, timing: timing.Default().Program}
	return score(out, trials, r.settings.isLevelFull, runs{
		atOnce:   r.trialsAtOnce(),
		isDropIn: dropIn,
		trial:    func(t trial) (*report.Report, error) { return r.run(ctx, r.program, r.arguments(t)...) },
		replay:   func(command string) (*report.Report, error) { return r.replay(ctx, command) },
	})
}

// runs are the ways to get the report of a trial, and of a replay command.
type runs struct {
	trial  func(trial) (*report.Report, error)
	replay func(command string) (*report.Report, error)
	// atOnce is how many trials may run side by side. 0 means one.
	atOnce   int
	isDropIn bool
}

// score is [Score], given ways to run the program.
func score(out io.Writer, trials []trial, isLevelFull bool, run runs) (bool, error) {
	// A suite that failed anyway would catch everything.
	control, err := run.trial(trial{})
	if err != nil {
		return false, err
	}
	if !haveAllSpecsPassed(control) {
		return false, ccl.Errorf(ccl.ErrUnavailable, "the specs do not pass with no fault: %s", firstFailure(control))
	}

	fmt.Fprint(out, "| fault | what it does | first caught by | suspects |\n|---|---|---|---|\n")
	var caught, tried int
	for i, next := range run.startAll(trials, isLevelFull) {
		if next.err != nil {
			return false, next.err
		}
		printRow(out, trials[i], next.outcome)
		if next.wasTried {
			tried++
		}
		if next.isRight {
			caught++
		}
	}
	fmt.Fprintf(out, "\n%d of %d faults caught, with the right suspects\n", caught, tried)
	return caught == tried && tried > 0, nil
}

// haveAllSpecsPassed overlooks a floor or the like that the user's settings ask for, and that a trial does not check.
func haveAllSpecsPassed(written *report.Report) bool {
	if written.Ledger == nil {
		return written.ExitStatus == verdict.Pass
	}
	isOfSpecsAndUnmet := func(entry report.Entry) bool {
		return entry.State != report.Met && (entry.Kind == report.SpecsEntry || entry.Kind == report.BackendEntry)
	}
	return len(written.Ledger.Findings) == 0 && !slices.ContainsFunc(written.Ledger.Entries, isOfSpecsAndUnmet)
}

func printRow(out io.Writer, t trial, result outcome) {
	what := t.What
	if t.Report != "" {
		what += " (" + t.Report + ")"
	}
	fmt.Fprintf(out, "| `%s` | %s | %s | %s |\n", t.text, what, result.caughtBy, result.suspects)
}

// runner runs each trial in a copy of this program.
type runner struct {
	program  string
	settings userSettings
	dropIn   bool
	timing   timing.Program
}

// trialsAtOnce is more than one only on the mock, where a trial mostly waits, and shares no GPU with the others.
func (r runner) trialsAtOnce() int {
	const most = 8
	if !r.dropIn && r.backends() != "mock" {
		return 1
	}
	return min(runtime.GOMAXPROCS(0)+1, most)
}

// replay has a shell run the command, as a user would. The search for the culprit has been made already.
func (r runner) replay(ctx context.Context, command string) (*report.Report, error) {
	return r.run(ctx, "/bin/sh", "-c", `cd / && exec env `+command+` --no-blame "$0"`)
}

// run adds a last argument that asks for a report, and returns that.
func (r runner) run(ctx context.Context, program string, arguments ...string) (*report.Report, error) {
	folder, err := os.MkdirTemp("", "allcheck-score")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	cmd := exec.CommandContext(ctx, program, append(arguments, "--report-dir="+folder)...)
	cmd.Env = append(os.Environ(), "ALLCHECK_METRICS_FILE="+folder+"/trial.prom") // the user's own would show an injected fault as the host's
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	output, _ := cmd.CombinedOutput() // the report has the status
	written, err := report.Read(folder)
	if err != nil || ctx.Err() != nil {
		return nil, ccl.Errorf(ccl.ErrUnavailable, "%s did not finish:\n%s", cmd, output)
	}
	return written, nil
}

func (r runner) arguments(t trial) []string {
	arguments := append(r.command(t.Needs),
		"--backends="+r.backends(),
		"--seed="+r.settings.seed,
		"--python="+r.settings.python,
		"--mock-fault="+t.text,
	)
	if t.Part != "" {
		arguments = append(arguments, t.world.flags()...)
	}
	if t.IsOfMode { // which spares the time of the areas before it
		arguments = append(arguments, "--label-filter=area:modes")
	}
	if r.dropIn {
		return append([]string{"mock", "--mock-fault=" + t.text, "--", r.program}, arguments...)
	}
	return arguments
}

// command returns the cheapest run that meets the need.
func (r runner) command(need faults.Need) []string {
	switch need {
	case faults.OneRank:
		return []string{"run", "--fail-fast", "--level=quick", "--ranks=1"}
	case faults.Full:
		// The rest of that level takes long, and more ranks take more memory than many hosts have.
		return []string{"run", "--fail-fast", "--level=full", "--ranks=2", "--focus=right (from|past)"}
	case faults.Endurance:
		return []string{"run", "--level=quick", "--ranks=4", "--focus=small calls on one communicator"}
	case faults.Timing:
		return []string{"bench", "all-reduce", "--level=quick", "--ranks=4"}
	case faults.WrongInBurn, faults.SlowInBurn:
		return []string{"burn", "--ranks=4", "--duration=" + r.timing.InjectedBurn.String()}
	case faults.Deadline:
		limit := r.timing.InjectedHang.String()
		return []string{"run", "--fail-fast", "--level=quick", "--ranks=4", "--timeout=" + limit, "--init-timeout=" + limit}
	default:
		return []string{"run", "--fail-fast", "--level=quick", "--ranks=4"}
	}
}

func (r runner) backends() string {
	switch {
	case r.dropIn:
		return "nccl"
	case r.settings.backends != "":
		return r.settings.backends
	default:
		return "mock"
	}
}
