package pool

import (
	"context"
	"errors"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/protocol"
)

// Survey returns what a GPU backend finds on each task, which is at least one GPU. Any error is a [ccl.ErrUnavailable].
//
// It asks in a process of its own on each task, since loading a library may crash or hang.
// That process then stays as a monitor of the GPUs, which a rank that dies with one could not be.
func (p *Pool) Survey(ctx context.Context, backend string) ([]ccl.Inventory, error) {
	tasks := p.options.Tasks.All
	options := fixtures.Options{Env: environment(protocol.World{}, 1)}
	for _, task := range tasks {
		options.Placement = append(options.Placement, task.Number)
	}
	job, err := p.spawn(ctx, options)
	if err != nil {
		return nil, ccl.Errorf(ccl.ErrUnavailable, "%w", err)
	}
	p.monitors[backend] = job
	survey := protocol.Survey{Config: p.options.Config, Backend: backend}
	answers, err := p.askMonitors(ctx, backend, protocol.Command{Survey: &survey})
	if err != nil {
		return nil, ccl.Errorf(ccl.ErrUnavailable, "%w", err)
	}
	surveys := make([]ccl.Inventory, len(tasks))
	for task, answer := range answers {
		surveys[task] = *answer.Done.Inventory
		identity := *answer.Done.Identity
		identity.Host = tasks[task].Host
		for _, gpu := range surveys[task].GPUs {
			identity.Info = gpu
			p.addToInventory(backend, identity)
		}
	}
	return surveys, nil
}

// Incidents returns what has gone wrong with a backend's GPUs since it was last asked, or nil if it has no monitors.
// The loss of a monitor is itself an incident.
func (p *Pool) Incidents(ctx context.Context, backend string) []diagnose.Incident {
	if p.monitors[backend] == nil || ctx.Err() != nil {
		return nil
	}
	answers, err := p.askMonitors(ctx, backend, protocol.Command{Poll: true})
	if err != nil {
		return []diagnose.Incident{{Incident: ccl.Incident{GPU: "all GPUs", What: "can no longer be watched: " + err.Error()}}}
	}
	var incidents []diagnose.Incident
	firstTask := map[diagnose.Incident]int{} // tasks that see the same GPU each hear of it
	for task, answer := range answers {
		for _, reported := range answer.Done.Incidents {
			incident := diagnose.Incident{Incident: reported, Host: p.options.Tasks.All[task].Host}
			if first, isHeard := firstTask[incident]; !isHeard || first == task {
				firstTask[incident] = task
				incidents = append(incidents, incident)
			}
		}
	}
	return incidents
}

// askMonitors returns the answers by task. If one monitor fails, it closes them all.
func (p *Pool) askMonitors(ctx context.Context, backend string, command protocol.Command) ([]diagnose.Observation, error) {
	tasks := p.options.Tasks
	isSurvey := command.Survey != nil
	limits := p.startLimits(p.limitsFor(len(tasks.All), true), 0)
	if isSurvey { // it starts the GPU's driver, which is the slow part of opening a device
		limits.Timeout = limits.InitTimeout
	}
	answers, err := newWatch(p.monitors[backend], len(tasks.All), limits, p.options.Timing).run(ctx, toAll(command))
	if err == nil {
		err = diagnose.ByHost(tasks, monitorFailures(answers, isSurvey))
	}
	if err != nil {
		closeErr := p.closeMonitors(backend)
		return nil, errors.Join(err, closeErr)
	}
	return answers, nil
}

// monitorFailures says, by task, why a monitor is of no use.
func monitorFailures(answers []diagnose.Observation, isSurvey bool) map[int]string {
	reasons := map[int]string{}
	if failure := diagnose.Explain(diagnose.Evidence{Ranks: answers}); failure != nil {
		for task, cause := range failure.Causes {
			reasons[task] = "the process that loaded the libraries: " + cause.String()
		}
	}
	for task, answer := range answers {
		switch {
		case answer.Failure != nil:
			reasons[task] = answer.Failure.Message
		case isSurvey && answer.Done != nil && !listsGPUs(answer.Done):
			reasons[task] = "there is no GPU"
		}
	}
	return reasons
}

func listsGPUs(done *protocol.Done) bool {
	return done.Identity != nil && done.Inventory != nil && len(done.Inventory.GPUs) > 0
}

func (p *Pool) closeMonitors(backend string) error {
	job := p.monitors[backend]
	if job == nil {
		return nil
	}
	delete(p.monitors, backend)
	return job.Close()
}
