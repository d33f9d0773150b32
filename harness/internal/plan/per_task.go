package plan

import (
	"fmt"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
)

// TooFewGPUs is the error for tasks that cannot each have the GPUs that [Inputs.RanksPerTask] asks for.
type TooFewGPUs struct {
	Host string
	// Wanted is for all the tasks of the host that see the same GPUs.
	Wanted, Found int
}

func (e *TooFewGPUs) Error() string {
	return fmt.Sprintf("the ranks on %s need %d GPUs, and see %d", e.Host, e.Wanted, e.Found)
}

// evenlyOnGPUs gives each task so many GPUs. Tasks that see the same ones take them in turn.
func evenlyOnGPUs(tasks []fixtures.Task, surveys []ccl.Inventory, ranks int) (placement, error) {
	p := evenly(tasks, ranks)
	sharers, err := p.setViews(surveys)
	if err != nil {
		return nil, err
	}
	for i, slot := range p {
		wanted := sharers[slot.view] * ranks
		if wanted > len(slot.gpus) && !surveys[i].Shared {
			return nil, &TooFewGPUs{Host: slot.task.Host, Wanted: wanted, Found: len(slot.gpus)}
		}
	}
	return p, nil
}
