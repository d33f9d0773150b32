package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/hostlist"
	"github.com/allcheck/allcheck/internal/ranklist"
)

// ErrUnfit is the kind of error for GPUs that are unhealthy or too few.
var ErrUnfit = errors.New("unfit")

// Survey asks a GPU backend what it finds on each task, in a process of its own, since loading a library may crash
// or hang. That process then stays to watch the GPUs, which a rank that dies with one could not do.
func (p *Pool) Survey(ctx context.Context, backend string) ([]ccl.Inventory, error) {
	tasks, options := p.tasks(), fixtures.Options{Env: rankEnvironment(1, false)}
	for _, task := range tasks {
		options.Placement = append(options.Placement, task.Number)
	}
	job, err := p.spawn(ctx, options)
	if err != nil {
		return nil, ccl.Errorf(ccl.ErrUnavailable, "%w", err)
	}
	if p.monitors == nil {
		p.monitors = map[string]*fixtures.Job{}
	}
	p.monitors[backend] = job
	answers, err := p.askMonitors(ctx, backend, command{Survey: &start{Config: p.Config, World: World{Backend: backend}}})
	if err != nil {
		return nil, ccl.Errorf(ccl.ErrUnavailable, "%w", err)
	}
	surveys := make([]ccl.Inventory, len(tasks))
	for task, answer := range answers {
		surveys[task] = *answer.done.Inventory
		for _, gpu := range surveys[task].GPUs {
			p.record(backend, Identity{Host: tasks[task].Host, Variables: answer.done.Identity.Variables, Info: gpu})
		}
	}
	return surveys, nil
}

// askMonitors dismisses them all if one fails.
func (p *Pool) askMonitors(ctx context.Context, backend string, c command) ([]rankState, error) {
	l := limitsOf(p.Config, len(p.tasks()), true).forProcesses(ccl.Backend{})
	if c.Survey != nil { // it starts the driver, which is the slow part of opening a device
		l.Timeout = l.InitTimeout
	}
	w, err := ask(ctx, p.monitors[backend], len(p.tasks()), c, l)
	if err == nil {
		err = p.byHost(w.monitorFailures(c.Survey != nil))
	}
	if err != nil {
		return nil, errors.Join(err, p.dismiss(backend))
	}
	return w.ranks, nil
}

// monitorFailures is by task.
func (w *watch) monitorFailures(isSurvey bool) map[int]string {
	reasons := map[int]string{}
	if failure := w.failure("", nil, nil); failure != nil {
		for task, cause := range failure.Causes {
			reasons[task] = "the process that loaded the libraries: " + cause
		}
	}
	for task, s := range w.ranks {
		if s.fault != nil {
			reasons[task] = s.fault.Message
		} else if isSurvey && s.done != nil && (s.done.Identity == nil || s.done.Inventory == nil || len(s.done.Inventory.GPUs) == 0) {
			reasons[task] = "there is no GPU"
		}
	}
	return reasons
}

// byHost makes one error of the tasks' reasons, with a line for the hosts that have each.
func (p *Pool) byHost(reasons map[int]string) error {
	if len(reasons) == 0 {
		return nil
	}
	if p.Cluster == nil {
		return errors.New(reasons[0])
	}
	const most = 8
	tasks, lines, all := p.tasks(), []string{}, []fixtures.Task{}
	for i, group := range ranklist.Fold(reasons) {
		first := len(all)
		for _, task := range group.Ranks {
			all = append(all, tasks[task])
		}
		if i < most {
			lines = append(lines, fmt.Sprintf("on %s: %s", hostlist.Format(hostsOf(all[first:])), group.Value))
		} else if i == most {
			lines = append(lines, "and more on other hosts")
		}
	}
	return p.onHosts(errors.New(strings.Join(lines, "\n")), all)
}

func (p *Pool) dismiss(backend string) error {
	job := p.monitors[backend]
	if delete(p.monitors, backend); job == nil {
		return nil
	}
	return job.Close()
}

// Incident is a [ccl.Incident], and the host of its GPU if one reported it.
type Incident struct {
	ccl.Incident
	Host string
}

// Incidents returns what has gone wrong with a backend's GPUs since it was last asked.
func (p *Pool) Incidents(ctx context.Context, backend string) (incidents []Incident) {
	if p.monitors[backend] == nil || ctx.Err() != nil {
		return nil
	}
	answers, err := p.askMonitors(ctx, backend, command{Poll: true})
	if err != nil {
		return []Incident{{Incident: ccl.Incident{GPU: "all GPUs", What: "can no longer be watched: " + err.Error()}}}
	}
	tasks := p.tasks()
	for task, answer := range answers {
		earlier := incidents // tasks that see the same GPU each hear of it
		for _, reported := range answer.done.Incidents {
			if incident := (Incident{reported, tasks[task].Host}); !slices.Contains(earlier, incident) {
				incidents = append(incidents, incident)
			}
		}
	}
	return incidents
}

// DescribeIncidents gives a line for each.
func DescribeIncidents(incidents []Incident) string {
	lines := make([]string, len(incidents))
	for i, incident := range incidents {
		lines[i] = fmt.Sprintf("%s: %s", incident.GPU, incident.What)
		if incident.Benign {
			lines[i] += ". This does not fail the run"
		}
	}
	return strings.Join(lines, "\n  ")
}

// IncidentError returns an [ErrUnfit] unless all the incidents are benign.
func IncidentError(incidents []Incident) error {
	for _, incident := range incidents {
		if !incident.Benign {
			return ccl.Errorf(ErrUnfit, "a GPU reported errors meanwhile\n  %s", DescribeIncidents(incidents))
		}
	}
	return nil
}
