package diagnose

import (
	"errors"
	"fmt"
	"strings"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/hostlist"
	"github.com/allcheck/allcheck/internal/ranklist"
)

// HostsError is a failure that some tasks' hosts have and the others do not.
type HostsError struct {
	// Tasks are those that have it.
	Tasks []fixtures.Task
	text  string
}

func (e *HostsError) Error() string { return e.text }

// ByHost makes one error of the tasks' reasons, which are by task's number. It is nil if there are none,
// and a [*HostsError] if some host has none.
func ByHost(tasks protocol.Tasks, reasons map[int]string) error {
	if len(reasons) == 0 {
		return nil
	}
	text := strings.Join(LinesByHost(tasks, reasons), "\n")
	var affected []fixtures.Task
	for number, task := range tasks.All {
		if _, hasReason := reasons[number]; hasReason {
			affected = append(affected, task)
		}
	}
	if len(protocol.HostsOf(affected)) == len(protocol.HostsOf(tasks.All)) {
		return errors.New(text)
	}
	return &HostsError{Tasks: affected, text: text}
}

// maxReasons is how many different reasons [LinesByHost] gives.
const maxReasons = 8

// LinesByHost gives each different reason once, after the hosts that have it. Without a launcher it names no host.
func LinesByHost(tasks protocol.Tasks, reasons map[int]string) []string {
	var lines []string
	for i, group := range ranklist.Fold(reasons) {
		if !tasks.Launched {
			return []string{group.Value}
		}
		if i == maxReasons {
			return append(lines, "and more on other hosts")
		}
		var alike []fixtures.Task
		for _, number := range group.Ranks {
			alike = append(alike, tasks.All[number])
		}
		lines = append(lines, fmt.Sprintf("on %s: %s", hostlist.Format(protocol.HostsOf(alike)), group.Value))
	}
	return lines
}
