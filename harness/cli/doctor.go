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
	"github.com/allcheck/allcheck/harness/internal/engine"
	"github.com/allcheck/allcheck/internal/settings"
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
	p.addSettings(cmd, "backends", "timeout", "init-timeout", "python", "torch.device", "torch.import", "nccl.library")
	return cmd
}

func (p Program) doctor(ctx context.Context, flags map[string]string) error {
	s, err := settings.Load(flags)
	var names []string
	for _, backend := range p.Backends {
		names = append(names, backend.Name)
	}
	if err == nil {
		err = s.CheckBackends(names)
	}
	if err != nil {
		return exit{verdict.BadUsage, err}
	}
	show("ok", "settings", cmp.Or(s.File, "no ginkgo.yml: defaults, the environment and flags"))

	named, problems := s.List("backends"), []error{}
	pool := engine.NewPool(s, 0, p.Backends, engine.RankArguments)
	pool.Config.Settings["backends"] = strings.Join(names, ",") // a backend looks harder for its libraries when it is named
	for _, backend := range p.selected(named) {
		found, err := examine(ctx, pool, backend)
		if err == nil {
			show("ok", backend.Name, found...)
			continue
		}
		show("missing", backend.Name, err.Error())
		if named != nil {
			problems = append(problems, fmt.Errorf("backend %s is named in the settings, and cannot run", backend.Name))
		} else if backend.Installed != nil && len(backend.Installed()) > 0 {
			problems = append(problems, fmt.Errorf("backend %s cannot use this host's GPUs (%s)", backend.Name, strings.Join(backend.Installed(), ", ")))
		}
	}
	if p.Mock != nil {
		if folder, err := p.Mock.Libraries(ctx); err != nil {
			show("missing", "drop-in", err.Error())
		} else {
			show("ok", "drop-in", "the mock's C libraries are in "+folder)
		}
	}
	if err := errors.Join(append(problems, pool.Close(ctx))...); err != nil {
		return exit{verdict.NoRun, err}
	}
	return nil
}

// selected returns the named backends under those names or, with none named, all that have a name of their own.
func (p Program) selected(named []string) []ccl.Backend {
	if named == nil {
		return slices.DeleteFunc(slices.Clone(p.Backends), func(b ccl.Backend) bool { return settings.IsFamily(b.Name) })
	}
	var backends []ccl.Backend
	for _, name := range named {
		backend := p.Backends[slices.IndexFunc(p.Backends, func(b ccl.Backend) bool { return settings.Names(b.Name, name) })]
		backend.Name = name
		backends = append(backends, backend)
	}
	return backends
}

// examine surveys a GPU backend, and starts one rank of any other.
func examine(ctx context.Context, pool *engine.Pool, backend ccl.Backend) ([]string, error) {
	if backend.Survey == nil {
		ranks, err := pool.Get(ctx, engine.World{Backend: backend.Name, Size: 1}, func() []string { return nil })
		if failure, ok := errors.AsType[*engine.Failure](err); ok {
			err = errors.New(strings.TrimPrefix(failure.Causes[0], "failed\n"))
		}
		if err != nil {
			return nil, err
		}
		return []string{ranks.Identities[0].Library}, nil
	}
	surveys, err := pool.Survey(ctx, backend.Name)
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

func show(state, subject string, lines ...string) {
	heading := fmt.Sprintf("%-8s %-12s ", state, subject)
	fmt.Println(heading + strings.ReplaceAll(strings.Join(lines, "\n"), "\n", "\n"+strings.Repeat(" ", len(heading))))
}
