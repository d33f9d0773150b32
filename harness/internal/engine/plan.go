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
	// gpus is, by host, the most that any backend has found.
	gpus map[string]int
}

// CheckBackends fails unless the pool's backends are well formed, and include all that the settings name.
func (p *Pool) CheckBackends(s *settings.Settings) error {
	known, err := namesOf(p.Backends)
	if err != nil {
		return err
	}
	return s.CheckBackends(known)
}

// Plan returns the worlds that the settings ask for. It surveys the GPU backends among them.
func (p *Pool) Plan(ctx context.Context, s *settings.Settings) (Plan, error) {
	plan := Plan{gpus: map[string]int{}}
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
	if expected := s.Numbers("expect.gpus"); expected != nil {
		short := map[int]string{}
		for _, task := range p.tasks() {
			if found := plan.gpus[task.Host]; found < expected[0] {
				short[task.Number] = fmt.Sprintf("expect.gpus is %d, and the backends under test find %d", expected[0], found)
			}
		}
		if err := p.byHost(short); err != nil {
			return Plan{}, errors.Join(ccl.Errorf(ErrUnfit, "%w", err), plan.PassedOver)
		}
	}
	return plan, nil
}

// Narrow keeps, of what "auto" has chosen, the largest worlds, and those on GPUs if there are any.
func (plan *Plan) Narrow(s *settings.Settings) {
	all := slices.Clone(plan.Worlds)
	plan.Worlds = slices.DeleteFunc(plan.Worlds, func(w World) bool {
		return slices.ContainsFunc(all, func(other World) bool {
			return s.List("backends") == nil && other.OnGPUs && !w.OnGPUs || s.List("ranks") == nil && other.Backend == w.Backend && other.Size > w.Size
		})
	})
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
		if err := p.surveyFor(ctx, plan, name); err != nil {
			return err
		}
		l := p.layoutOf(name)
		gpus, shared := l.size(), l.surveys[0].Shared
		if automatic = slices.Compact([]int{1, 2, max(gpus, 2)}); gpus == 1 && !shared {
			automatic = automatic[:1]
		}
		if sizes != nil && slices.Max(sizes) > gpus && !shared {
			return ccl.Errorf(ccl.ErrUnavailable, "backend %s cannot run %d ranks: each needs a GPU, and there are %d. "+
				"Lower the ranks setting, or set nccl.share-gpus", name, slices.Max(sizes), gpus)
		}
	}
	if whole := p.layoutOf(name).size(); p.Cluster != nil {
		if automatic = []int{whole}; sizes != nil && slices.Max(sizes) < whole {
			plan.warn(fmt.Sprintf("the job has room for %d ranks of %s, and the ranks setting tests only %d", whole, name, slices.Max(sizes)))
		}
	}
	if sizes == nil {
		sizes = automatic
	}
	for _, world.Size = range sizes {
		world.Hosts = p.hostsUsedBy(world)
		plan.Worlds = append(plan.Worlds, world)
	}
	return nil
}

func (p *Pool) hostsUsedBy(world World) int {
	hosts := map[[2]string]bool{}
	for _, at := range p.places(world) {
		hosts[[2]string{at.Host, at.Address}] = true
	}
	return len(hosts)
}

func (p *Pool) surveyFor(ctx context.Context, plan *Plan, name string) error {
	surveys, err := p.Survey(ctx, name)
	if err != nil {
		return ccl.Errorf(errNoGPU, "backend %s cannot run: %w", name, err)
	}
	l, warnings, err := layOut(p.tasks(), surveys)
	if err != nil {
		return ccl.Errorf(ccl.ErrUnavailable, "backend %s cannot run: %w", name, err)
	}
	if p.layouts == nil {
		p.layouts = map[string]layout{}
	}
	p.layouts[name] = l
	for host, gpus := range l.gpusByHost() {
		plan.gpus[host] = max(plan.gpus[host], gpus)
	}
	byTask := map[int]string{}
	for task, survey := range surveys {
		if len(survey.Warnings) > 0 {
			byTask[task] = strings.Join(survey.Warnings, "\n")
		}
	}
	if theirs := p.byHost(byTask); theirs != nil {
		warnings = append(warnings, strings.Split(theirs.Error(), "\n")...)
	}
	plan.warn(warnings...)
	return nil
}

func (plan *Plan) warn(warnings ...string) { plan.Warnings = append(plan.Warnings, warnings...) }

// includeWhatRuns is "backends: auto".
func (p *Pool) includeWhatRuns(ctx context.Context, plan *Plan, sizes []int) error {
	anyUnasked := slices.ContainsFunc(p.Backends, func(b ccl.Backend) bool { return !b.OnRequest })
	var reasons []error
	for _, backend := range p.Backends {
		err := ccl.Errorf(errNoGPU, "backend %s runs only when the backends setting names it", backend.Name)
		if p.Cluster != nil && backend.Survey == nil && !backend.MayUseGPUs {
			err = ccl.Errorf(errNoGPU, "backend %s is not hardware", backend.Name)
		} else if (!backend.OnRequest || !anyUnasked) && !settings.IsFamily(backend.Name) {
			err = p.include(ctx, plan, backend.Name, sizes)
		}
		if _, onSome := errors.AsType[*HostsError](err); onSome || err != nil && !errors.Is(err, errNoGPU) {
			return err
		}
		if p.Cluster == nil || backend.Survey != nil && !backend.OnRequest {
			reasons = append(reasons, err)
		}
		if err == nil || backend.Installed == nil {
			continue
		}
		if installed := backend.Installed(); len(installed) > 0 {
			plan.PassedOver = errors.Join(plan.PassedOver,
				ccl.Errorf(ccl.ErrUnavailable, "this host has a GPU that is not being tested (%s): %w", strings.Join(installed, ", "), err))
		}
	}
	if plan.Worlds == nil && p.Cluster != nil {
		advice := ccl.Errorf(errNoGPU, `under a launcher, "backends: auto" tests only GPUs. Name any other backend, as in --backends mock`)
		return errors.Join(append(reasons, plan.PassedOver, advice)...)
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
