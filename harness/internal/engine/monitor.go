package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
)

// ErrUnfit is the kind of error for GPUs that are unhealthy or too few.
var ErrUnfit = errors.New("unfit")

// Survey asks a GPU backend what it finds, in a process of its own, since loading a library may crash or
// hang. That process then stays to watch the GPUs, which a rank that dies with one could not do.
func (p *Pool) Survey(ctx context.Context, backend string) (ccl.Inventory, error) {
	job, err := p.spawn(ctx, 1)
	if err != nil {
		return ccl.Inventory{}, ccl.Errorf(ccl.ErrUnavailable, "%w", err)
	}
	if p.monitors == nil {
		p.monitors = map[string]*fixtures.Job{}
	}
	p.monitors[backend] = job
	answer, err := p.askMonitor(ctx, backend, command{Survey: &start{Config: p.Config, World: World{Backend: backend}}})
	if err == nil && len(answer.Inventory.GPUs) == 0 {
		err = errors.Join(errors.New("there is no GPU"), p.dismiss(backend))
	}
	if err != nil {
		return ccl.Inventory{}, ccl.Errorf(ccl.ErrUnavailable, "%w", err)
	}
	return *answer.Inventory, nil
}

// askMonitor dismisses a monitor that fails.
func (p *Pool) askMonitor(ctx context.Context, backend string, c command) (*done, error) {
	w, err := ask(ctx, p.monitors[backend], 1, c, max(p.Config.Timeout, minStartTimeout))
	if failure := w.failure("", nil, nil); err == nil && failure != nil {
		if fault := w.ranks[0].fault; fault != nil {
			err = errors.New(fault.Message)
		} else {
			err = errors.New("the process that loaded the libraries: " + failure.Causes[0])
		}
	}
	if err != nil {
		return nil, errors.Join(err, p.dismiss(backend))
	}
	return w.ranks[0].done, nil
}

func (p *Pool) dismiss(backend string) error {
	job := p.monitors[backend]
	if delete(p.monitors, backend); job == nil {
		return nil
	}
	return job.Close()
}

// Incidents returns what has gone wrong with a backend's GPUs since it was last asked.
func (p *Pool) Incidents(ctx context.Context, backend string) []ccl.Incident {
	if p.monitors[backend] == nil || ctx.Err() != nil {
		return nil
	}
	answer, err := p.askMonitor(ctx, backend, command{Poll: true})
	if err != nil {
		return []ccl.Incident{{GPU: "all GPUs", What: "can no longer be watched: " + err.Error()}}
	}
	return answer.Incidents
}

// DescribeIncidents gives a line for each.
func DescribeIncidents(incidents []ccl.Incident) string {
	lines := make([]string, len(incidents))
	for i, incident := range incidents {
		if lines[i] = fmt.Sprintf("%s: %s", incident.GPU, incident.What); incident.Benign {
			lines[i] += " (which a program can cause)"
		}
	}
	return strings.Join(lines, "\n  ")
}

// IncidentError returns an [ErrUnfit] unless all the incidents are benign.
func IncidentError(incidents []ccl.Incident) error {
	for _, incident := range incidents {
		if !incident.Benign {
			return ccl.Errorf(ErrUnfit, "a GPU reported errors meanwhile\n  %s", DescribeIncidents(incidents))
		}
	}
	return nil
}
