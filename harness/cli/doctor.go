package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/plan"
	"github.com/allcheck/allcheck/harness/internal/pool"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/internal/verdict"
)

func (p Program) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say what was found, what is missing, and what to do about it",
		Long: `Say what was found, what is missing, and what to do about it.

It exits 3 if a backend that the settings name cannot run, or if the host has a GPU that no backend can use.`,
		Args:    cobra.NoArgs,
		Example: p.examples("doctor", "doctor --backends gloo --python ~/venv/bin/python"),
		RunE:    func(cmd *cobra.Command, _ []string) error { return p.doctor(cmd.Context(), givenSettings(cmd)) },
	}
	addConfigFlag(cmd)
	p.addSettings(cmd, "backends", "timeout", "init-timeout", "python", "torch.device", "torch.import", "nccl.library")
	return cmd
}

func (p Program) doctor(ctx context.Context, flags map[string]string) error {
	s, err := settings.Load(flags)
	if err != nil {
		return exit{status: verdict.BadUsage, err: err}
	}
	if err := s.CheckBackends(p.backendNames()); err != nil {
		return exit{status: verdict.BadUsage, err: err}
	}
	show("ok", "settings", cmp.Or(s.File, "no ginkgo.yml: defaults, the environment and flags"))

	processes := p.doctorPool(*s)
	var problems []error
	for _, backend := range p.selected(s.Backends) {
		found, err := examine(ctx, processes, backend)
		if err != nil {
			show("missing", backend.Name, err.Error())
			problems = append(problems, problemOfMissing(backend, s.Backends != nil))
			continue
		}
		show("ok", backend.Name, found...)
	}
	p.showDropIn(ctx)
	problems = append(problems, processes.Close(ctx))
	if err := errors.Join(problems...); err != nil {
		return exit{status: verdict.NoRun, err: err}
	}
	return nil
}

// doctorPool names every backend in its settings, since a backend looks harder for its libraries when it is named.
func (p Program) doctorPool(s settings.Settings) *pool.Pool {
	s.Backends = p.backendNames()
	return pool.New(pool.Options{
		Config:   protocol.Config{Settings: &s},
		Backends: p.Backends,
		Tasks:    protocol.TasksOf(nil),
		Spawn:    pool.Processes([]string{rankArgument}, nil),
		Timing:   timing.Default().Driver,
	})
}

// selected returns the named backends under those names or, with none named, all that have a name of their own.
func (p Program) selected(named []string) []ccl.Backend {
	if named == nil {
		return slices.DeleteFunc(slices.Clone(p.Backends), func(b ccl.Backend) bool { return settings.IsFamily(b.Name) })
	}
	var backends []ccl.Backend
	for _, name := range named {
		backend := protocol.BackendNamed(p.Backends, name)
		backend.Name = name
		backends = append(backends, backend)
	}
	return backends
}

// problemOfMissing returns nil for a backend that cannot run and that nothing needs.
func problemOfMissing(backend ccl.Backend, isNamed bool) error {
	if isNamed {
		return fmt.Errorf("backend %s is named in the settings, and cannot run", backend.Name)
	}
	if backend.Installed == nil {
		return nil
	}
	if gpus := backend.Installed(); len(gpus) > 0 {
		return fmt.Errorf("backend %s cannot use this host's GPUs (%s)", backend.Name, strings.Join(gpus, ", "))
	}
	return nil
}

// examine returns lines that say what a backend has found, or why it cannot run.
func examine(ctx context.Context, processes *pool.Pool, backend ccl.Backend) ([]string, error) {
	if backend.Survey == nil {
		return startOneRank(ctx, processes, backend.Name)
	}
	surveys, err := processes.Survey(ctx, backend.Name)
	if err != nil {
		return nil, err
	}
	inventory := surveys[0]
	found := slices.Concat([]string{inventory.GPUs[0].Library}, inventory.Notes, inventory.Warnings)
	for _, gpu := range inventory.GPUs {
		found = append(found, fmt.Sprintf("%s  %s  %s", gpu.Location, gpu.Name, gpu.UUID))
	}
	return found, nil
}

func startOneRank(ctx context.Context, processes *pool.Pool, backend string) ([]string, error) {
	group, err := processes.Get(ctx, pool.Request{
		World:  protocol.World{Backend: backend, Size: 1},
		Places: plan.PlacesWithoutGPUs(protocol.TasksOf(nil), 1),
	})
	if err == nil {
		return []string{group.Identities[0].Library}, nil
	}
	failure, onRank := errors.AsType[*diagnose.Failure](err)
	if !onRank {
		return nil, err
	}
	cause := failure.Causes[0]
	if cause.Reported { // the headline would only say that it failed
		return nil, errors.New(cause.Detail)
	}
	return nil, errors.New(cause.String())
}

func (p Program) showDropIn(ctx context.Context) {
	if p.Mock == nil {
		return
	}
	folder, err := p.Mock.Libraries(ctx)
	if err != nil {
		show("missing", "drop-in", err.Error())
		return
	}
	show("ok", "drop-in", "the mock's C libraries are in "+folder)
}

// show prints one entry, with its further lines under the first.
func show(state, subject string, lines ...string) {
	heading := fmt.Sprintf("%-8s %-12s ", state, subject)
	margin := strings.Repeat(" ", len(heading))
	fmt.Println(heading + strings.ReplaceAll(strings.Join(lines, "\n"), "\n", "\n"+margin))
}
