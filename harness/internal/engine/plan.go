package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/settings"
)

var defaultSizes = []int{1, 2, 3, 4}

// Plan is what a run will test.
type Plan struct {
	Worlds []World
	// PassedOver says, for each GPU that the host has and "backends: auto" cannot test, why not.
	PassedOver error
	// Warnings are the surveys'.
	Warnings []string
	// gpus is the most that any backend has found.
	gpus int
}

// Plan returns the worlds that the settings ask for. It surveys the GPU backends among them.
func (p *Pool) Plan(ctx context.Context, s *settings.Settings) (Plan, error) {
	known, err := namesOf(p.Backends)
	if err == nil {
		err = s.CheckBackends(known)
	}
	if err != nil {
		return Plan{}, err
	}
	var plan Plan
	for _, name := range s.List("backends") {
		if err := p.include(ctx, &plan, name, s.Numbers("ranks")); err != nil {
			return Plan{}, err
		}
	}
	if s.List("backends") == nil {
		if err := p.includeWhatRuns(ctx, &plan, s.Numbers("ranks")); err != nil {
			return Plan{}, err
		}
	}
	if expected := s.Numbers("expect.gpus"); expected != nil && plan.gpus < expected[0] {
		short := ccl.Errorf(ErrUnfit, "expect.gpus is %d, and the backends under test find %d", expected[0], plan.gpus)
		return Plan{}, errors.Join(short, plan.PassedOver)
	}
	return plan, nil
}

func namesOf(backends []ccl.Backend) ([]string, error) {
	var names []string
	for _, backend := range backends {
		if backend.Name == "" || backend.Open == nil || slices.Contains(names, backend.Name) {
			return nil, fmt.Errorf("backend %q needs a Name of its own and an Open", backend.Name)
		}
		names = append(names, backend.Name)
	}
	if names == nil {
		return nil, errors.New("the suite has no backend: pass one to harness.Run, such as mock.Backend()")
	}
	return names, nil
}

// errNoGPU marks a failed survey, which "auto" may forgive.
var errNoGPU = ccl.Errorf(ccl.ErrUnavailable, "no usable GPU")

func (p *Pool) include(ctx context.Context, plan *Plan, name string, sizes []int) error {
	backend := backendNamed(p.Backends, name)
	if err := p.checkFault(backend); err != nil {
		return err
	}
	world, automatic := World{Backend: name, OnGPUs: backend.Survey != nil || backend.MayUseGPUs}, defaultSizes
	if backend.Survey != nil {
		inventory, err := p.Survey(ctx, name)
		if err != nil {
			return ccl.Errorf(errNoGPU, "backend %s cannot run: %w", name, err)
		}
		gpus := len(inventory.GPUs)
		plan.Warnings = append(plan.Warnings, inventory.Warnings...)
		plan.gpus, automatic = max(plan.gpus, gpus), slices.Compact([]int{1, 2, max(gpus, 2)})
		if gpus == 1 && !inventory.Shared {
			automatic = automatic[:1]
		}
		if sizes != nil && slices.Max(sizes) > gpus && !inventory.Shared {
			return ccl.Errorf(ccl.ErrUnavailable, "backend %s cannot run %d ranks: each needs a GPU, and there are %d. "+
				"Lower the ranks setting, or set nccl.share-gpus", name, slices.Max(sizes), gpus)
		}
	}
	if sizes == nil {
		sizes = automatic
	}
	for _, world.Size = range sizes {
		plan.Worlds = append(plan.Worlds, world)
	}
	return nil
}

// includeWhatRuns is "backends: auto".
func (p *Pool) includeWhatRuns(ctx context.Context, plan *Plan, sizes []int) error {
	anyUnasked := slices.ContainsFunc(p.Backends, func(b ccl.Backend) bool { return !b.OnRequest })
	var reasons []error
	for _, backend := range p.Backends {
		err := ccl.Errorf(errNoGPU, "backend %s runs only when the backends setting names it", backend.Name)
		if (!backend.OnRequest || !anyUnasked) && !settings.IsFamily(backend.Name) {
			err = p.include(ctx, plan, backend.Name, sizes)
		}
		if err != nil && !errors.Is(err, errNoGPU) {
			return err
		}
		if reasons = append(reasons, err); err == nil || backend.Installed == nil {
			continue
		}
		if installed := backend.Installed(); len(installed) > 0 {
			plan.PassedOver = errors.Join(plan.PassedOver,
				ccl.Errorf(ccl.ErrUnavailable, "this host has a GPU that is not being tested (%s): %w", strings.Join(installed, ", "), err))
		}
	}
	if plan.Worlds == nil {
		return errors.Join(reasons...)
	}
	return nil
}

// checkFault refuses a fault that the backend would ignore, since that would be a pass on one that was never injected.
func (p *Pool) checkFault(backend ccl.Backend) error {
	if p.Config.Settings["mock.fault"] == "" {
		return nil
	}
	err := fmt.Errorf("backend %s takes no fault: wrap it with fault.Wrap", backend.Name)
	if backend.CheckFault != nil {
		err = backend.CheckFault(p.Config.Settings)
	}
	if err != nil && !errors.Is(err, ccl.ErrUnavailable) {
		return fmt.Errorf("%w: mock.fault: %w", settings.ErrInvalid, err)
	}
	return err
}
