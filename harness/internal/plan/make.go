package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/settings"
)

// defaultSizes are the worlds of a backend without GPUs, where neither the settings nor a launcher give any.
var defaultSizes = []int{1, 2, 3, 4}

// Inputs is what a plan is made from.
type Inputs struct {
	Settings *settings.Settings
	// Backends must have passed [CheckBackends].
	Backends []ccl.Backend
	Tasks    protocol.Tasks
	// Survey returns what a GPU backend finds on each task, which is at least one GPU.
	Survey func(backend string) ([]ccl.Inventory, error)
	// RanksPerTask, if not 0, gives each task so many ranks, and each backend one world of them all unless the settings give sizes.
	RanksPerTask int
}

// CheckBackends fails unless the backends are well formed, and include all that the settings name.
func CheckBackends(backends []ccl.Backend, s *settings.Settings) error {
	if len(backends) == 0 {
		return errors.New("the suite has no backend: pass one to harness.Run, such as mock.Backend()")
	}
	var names []string
	for _, backend := range backends {
		if backend.Name == "" || backend.Open == nil || slices.Contains(names, backend.Name) {
			return fmt.Errorf("backend %q needs a Name of its own and an Open", backend.Name)
		}
		names = append(names, backend.Name)
	}
	return s.CheckBackends(names)
}

// Make returns the worlds that the settings ask for, of which there is at least one. It surveys the GPU backends among them.
//
// The error is a [ccl.ErrUnavailable] if a backend that must run cannot, a [diagnose.ErrUnfit]
// if a host has too few GPUs, and a [settings.ErrInvalid] for a fault that cannot be injected.
func Make(inputs Inputs) (Plan, error) {
	p := planner{Inputs: inputs, plan: Plan{placements: map[string]placement{}}}
	if err := p.addBackends(); err != nil {
		return Plan{}, err
	}
	if err := p.checkFaultStrikes(); err != nil {
		return Plan{}, err
	}
	if err := p.checkGPUCounts(); err != nil {
		return Plan{}, errors.Join(err, p.plan.Untested)
	}
	return p.plan, nil
}

// planner holds a plan while it is made.
type planner struct {
	Inputs
	plan Plan
}

// errPassable is the kind of error for a backend that "backends: auto" may pass over.
var errPassable = ccl.Errorf(ccl.ErrUnavailable, "no usable GPU")

func (p *planner) addBackends() error {
	if p.Settings.Backends == nil {
		return p.addWhatRuns()
	}
	for _, name := range p.Settings.Backends {
		if err := p.add(name); err != nil {
			return err
		}
	}
	return nil
}

// addWhatRuns is "backends: auto".
func (p *planner) addWhatRuns() error {
	var reasons []error
	for _, backend := range p.Backends {
		err := p.addUnasked(backend)
		if err == nil {
			continue
		}
		// GPUs that work on some hosts and not on others are never passed over.
		_, isOnSomeHosts := errors.AsType[*diagnose.HostsError](err)
		if isOnSomeHosts || !errors.Is(err, errPassable) {
			return err
		}
		wasSurveyed := backend.Survey != nil && !backend.OnRequest
		if wasSurveyed || !p.Tasks.Launched {
			reasons = append(reasons, err)
		}
		p.noteUntestedGPUs(backend, err)
	}
	if p.plan.Worlds != nil {
		return nil
	}
	if p.Tasks.Launched {
		const advice = `under a launcher, "backends: auto" tests only GPUs. Name any other backend, as in --backends mock`
		reasons = append(reasons, p.plan.Untested, ccl.Errorf(errPassable, advice))
	}
	return errors.Join(reasons...)
}

// addUnasked adds a backend that the settings do not name, or says why not.
func (p *planner) addUnasked(backend ccl.Backend) error {
	allOnRequest := !slices.ContainsFunc(p.Backends, func(other ccl.Backend) bool { return !other.OnRequest })
	switch {
	case p.Tasks.Launched && !mayUseGPUs(backend):
		return ccl.Errorf(errPassable, "backend %s is not hardware", backend.Name)
	case settings.IsFamily(backend.Name), backend.OnRequest && !allOnRequest:
		return ccl.Errorf(errPassable, "backend %s runs only when the backends setting names it", backend.Name)
	default:
		return p.add(backend.Name)
	}
}

func mayUseGPUs(backend ccl.Backend) bool { return backend.Survey != nil || backend.MayUseGPUs }

// noteUntestedGPUs is for a backend that has been passed over, for that reason.
func (p *planner) noteUntestedGPUs(backend ccl.Backend, reason error) {
	if backend.Installed == nil {
		return
	}
	if installed := backend.Installed(); len(installed) > 0 {
		const format = "this host has a GPU that is not being tested (%s): %w"
		untested := ccl.Errorf(ccl.ErrUnavailable, format, strings.Join(installed, ", "), reason)
		p.plan.Untested = errors.Join(p.plan.Untested, untested)
	}
}

// add adds the worlds of one backend.
func (p *planner) add(name string) error {
	backend := protocol.BackendNamed(p.Backends, name)
	if err := checkFault(backend, p.Settings); err != nil {
		return err
	}
	where := evenly(p.Tasks.All, max(p.RanksPerTask, 1))
	automatic := defaultSizes
	if backend.Survey != nil {
		var err error
		where, automatic, err = p.survey(name)
		if err != nil {
			return err
		}
	}
	p.plan.placements[name] = where
	for _, size := range p.sizes(name, where, automatic) {
		if err := where.checkSize(name, size); err != nil {
			return err
		}
		p.plan.Worlds = append(p.plan.Worlds, protocol.World{
			Backend: name,
			Size:    size,
			Hosts:   hostsUsed(where.places(size)),
			OnGPUs:  mayUseGPUs(backend),
		})
	}
	return nil
}

// sizes returns those of the settings, or else the whole job under a launcher, or else the automatic ones.
func (p *planner) sizes(backend string, where placement, automatic []int) []int {
	asked := p.Settings.Ranks
	switch {
	case asked == nil && (p.Tasks.Launched || p.RanksPerTask != 0):
		return []int{where.room()}
	case asked == nil:
		return automatic
	}
	if p.Tasks.Launched && slices.Max(asked) < where.room() {
		p.plan.Warnings = append(p.plan.Warnings, fmt.Sprintf(
			"the job has room for %d ranks of %s, and the ranks setting tests only %d", where.room(), backend, slices.Max(asked)))
	}
	return asked
}

// survey places a GPU backend's ranks, and returns the sizes that suit its GPUs: one rank, two, and all.
func (p *planner) survey(backend string) (where placement, automatic []int, err error) {
	surveys, err := p.Survey(backend)
	if err != nil {
		return nil, nil, ccl.Errorf(errPassable, "backend %s cannot run: %w", backend, err)
	}
	var warnings []string
	if p.RanksPerTask == 0 {
		where, warnings, err = onGPUs(p.Tasks.All, surveys)
	} else {
		where, err = evenlyOnGPUs(p.Tasks.All, surveys, p.RanksPerTask)
	}
	if err != nil {
		return nil, nil, ccl.Errorf(ccl.ErrUnavailable, "backend %s cannot run: %w", backend, err)
	}
	p.plan.Warnings = slices.Concat(p.plan.Warnings, warnings, p.warningsOf(surveys))

	gpus, shared := where.room(), surveys[0].Shared
	if asked := p.Settings.Ranks; asked != nil && slices.Max(asked) > gpus && !shared {
		return nil, nil, ccl.Errorf(ccl.ErrUnavailable, "backend %s cannot run %d ranks: each needs a GPU, and there are %d. "+
			"Lower the ranks setting, or set nccl.share-gpus", backend, slices.Max(asked), gpus)
	}
	switch {
	case gpus == 1 && !shared:
		return where, []int{1}, nil
	case gpus <= 2:
		return where, []int{1, 2}, nil
	default:
		return where, []int{1, 2, gpus}, nil
	}
}

// warningsOf gives the surveys' own warnings, a line each, and once for all the hosts that have the same.
func (p *planner) warningsOf(surveys []ccl.Inventory) []string {
	byTask := map[int]string{}
	for task, survey := range surveys {
		if len(survey.Warnings) > 0 {
			byTask[task] = strings.Join(survey.Warnings, "\n")
		}
	}
	var warnings []string
	for _, text := range diagnose.LinesByHost(p.Tasks, byTask) {
		warnings = append(warnings, strings.Split(text, "\n")...)
	}
	return warnings
}

// checkFault refuses a fault that the backend would ignore, since that would be a pass on one that was never injected.
func checkFault(backend ccl.Backend, s *settings.Settings) error {
	if s.Mock.Fault == "" {
		return nil
	}
	err := fmt.Errorf("backend %s takes no fault: wrap it with fault.Wrap", backend.Name)
	if backend.CheckFault != nil {
		err = backend.CheckFault(s.Map())
	}
	if err == nil || errors.Is(err, ccl.ErrUnavailable) {
		return err
	}
	return fmt.Errorf("%w: mock.fault: %w", settings.ErrInvalid, err)
}

// checkFaultStrikes is [checkFault] once the sizes that the settings left open are known.
func (p *planner) checkFaultStrikes() error {
	largest := p.plan.Largest("")
	planned := *p.Settings
	planned.Ranks = []int{largest.Size}
	return checkFault(protocol.BackendNamed(p.Backends, largest.Backend), &planned)
}

// checkGPUCounts holds each host to expect.gpus, by the most that any backend has found on it.
func (p *planner) checkGPUCounts() error {
	expected := p.Settings.Expect.GPUs
	if expected == nil {
		return nil
	}
	found := map[string]int{}
	for _, where := range p.plan.placements {
		for host, gpus := range where.gpusByHost() {
			found[host] = max(found[host], gpus)
		}
	}
	short := map[int]string{}
	for _, task := range p.Tasks.All {
		if found[task.Host] < *expected {
			short[task.Number] = fmt.Sprintf("expect.gpus is %d, and the backends under test find %d", *expected, found[task.Host])
		}
	}
	if err := diagnose.ByHost(p.Tasks, short); err != nil {
		return ccl.Errorf(diagnose.ErrUnfit, "%w", err)
	}
	return nil
}
