package fault

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
	"github.com/allcheck/allcheck/mock/internal/faults"
)

// Score runs this program's specs against each of the named faults, or all, and prints a Markdown table of the first
// spec that caught each. It is for [cli.Program]. With dropIn, the faults lie behind the C libraries of the mock command.
//
// It returns false if a fault was missed or the wrong rank named. Faults that need level full are run only if the settings ask for that.
func Score(ctx context.Context, out io.Writer, settings ccl.Settings, dropIn bool, names []string) (bool, error) {
	trials, err := trialsOf(names)
	if err != nil {
		return false, err
	}
	s := scorer{ctx: ctx, settings: settings, dropIn: dropIn}
	if s.program, err = os.Executable(); err != nil {
		return false, err
	}
	// A suite that failed anyway would catch everything.
	if control, err := s.run(trial{}); err != nil {
		return false, err
	} else if control.ExitStatus != verdict.Pass {
		return false, ccl.Errorf(ccl.ErrUnavailable, "the specs do not pass with no fault: %s", firstFailure(control))
	}
	fmt.Fprint(out, "| fault | what it does | first caught by | suspects |\n|---|---|---|---|\n")
	caught, tried := 0, 0
	for _, t := range trials {
		by, suspects := "not tried: it needs level full", ""
		if t.Needs != faults.Full || settings["level"] == "full" {
			r, err := s.run(t)
			if err != nil {
				return false, err
			}
			var isRight bool
			if by, suspects, isRight = t.judge(r); isRight {
				caught++
			}
			tried++
		}
		if t.Report != "" {
			t.What += " (" + t.Report + ")"
		}
		fmt.Fprintf(out, "| `%s` | %s | %s | %s |\n", t.text, t.What, by, suspects)
	}
	fmt.Fprintf(out, "\n%d of %d faults caught, with the right suspects\n", caught, tried)
	return caught == tried && tried > 0, nil
}

// trial is one fault with its parameters. The zero trial has none.
type trial struct {
	faults.Fault
	text     string
	culprits []int
}

func trialsOf(names []string) (trials []trial, err error) {
	if len(names) == 0 {
		names = faults.Names()
	}
	for _, text := range names {
		if i := slices.Index(faults.Names(), text); i >= 0 && strings.Contains(faults.Catalogue[i].Defaults, "peer=") {
			text += ":rank=1,peer=3"
		} else if i >= 0 && strings.Contains(faults.Catalogue[i].Defaults, "rank=") { // rank 0 might be named by accident
			text += ":rank=2"
		}
		choice, err := faults.Parse(text)
		if err != nil || text == "" {
			return nil, fmt.Errorf("%w (known: %s)", cmp.Or(err, faults.ErrUnknown), strings.Join(faults.Names(), ", "))
		}
		trials = append(trials, trial{choice.Fault(), text, slices.Sorted(slices.Values(choice.Culprits()))})
	}
	return trials, nil
}

func (t trial) judge(r *report.Report) (by, suspects string, isRight bool) {
	var named []int
	for _, suspect := range r.Suspects {
		if named = append(named, suspect.Rank); suspect.Peer != nil {
			named = append(named, suspect.Peer.Rank)
		}
	}
	if suspects = "none"; named != nil {
		suspects = ranklist.Format(named...)
	}
	want := verdict.Fail
	if t.Needs == faults.Timing {
		want = verdict.Unfit
	}
	slices.Sort(named)
	switch {
	case r.ExitStatus != want:
		return fmt.Sprintf("**MISSED**: exit status %d", r.ExitStatus), suspects, false
	case !slices.Equal(named, t.culprits):
		return firstFailure(r), "**WRONG**: " + suspects, false
	default:
		return firstFailure(r), suspects, true
	}
}

func firstFailure(r *report.Report) string {
	i := slices.IndexFunc(r.Specs, report.Spec.Failed)
	if i < 0 {
		return r.Reason
	}
	spec := r.Specs[i]
	return spec.Text[max(strings.Index(spec.Text, spec.Area+": "), 0):]
}

type scorer struct {
	ctx      context.Context
	program  string
	settings ccl.Settings
	dropIn   bool
}

func (s scorer) run(t trial) (*report.Report, error) {
	folder, err := os.MkdirTemp("", "allcheck-score")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	cmd := exec.CommandContext(s.ctx, s.program, append(s.arguments(t), "--report-dir="+folder)...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	output, _ := cmd.CombinedOutput() // the report has the status
	r, err := report.Read(folder)
	if err != nil || s.ctx.Err() != nil {
		return nil, ccl.Errorf(ccl.ErrUnavailable, "%s did not finish:\n%s", cmd, output)
	}
	return r, nil
}

func (s scorer) arguments(t trial) []string {
	given := ccl.Settings{"backends": "mock", "ranks": "4", "level": "quick", "seed": s.settings["seed"], "python": s.settings["python"], "mock-fault": t.text}
	if s.dropIn {
		given["backends"] = "nccl"
	} else if s.settings["backends"] != "auto" {
		given["backends"] = s.settings["backends"]
	}
	args := []string{"run", "--fail-fast"}
	switch {
	case t.Needs == faults.OneRank:
		given["ranks"] = "1"
	case t.Needs == faults.Full: // the rest of that level takes long, and more ranks more memory than many hosts have
		given["ranks"], given["level"], given["focus"] = "2", "full", "right (from|past)"
	case t.Needs == faults.Timing:
		args = []string{"bench", "all-reduce"}
	case t.Name == "hang":
		given["timeout"], given["init-timeout"] = "5s", "5s"
	}
	for flag, value := range given {
		args = append(args, "--"+flag+"="+value)
	}
	if s.dropIn {
		return append([]string{"mock", "--mock-fault=" + t.text, "--", s.program}, args...)
	}
	return args
}
