package diagnose

import (
	"errors"
	"fmt"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
)

// ErrUnfit is the kind of error for GPUs that are unhealthy or too few.
var ErrUnfit = errors.New("unfit")

// Incident is a [ccl.Incident], and the host of its GPU if one reported it.
type Incident struct {
	ccl.Incident
	Host string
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

// IncidentError returns an [ErrUnfit] that lists the incidents, or nil if all are benign.
func IncidentError(incidents []Incident) error {
	for _, incident := range incidents {
		if !incident.Benign {
			return ccl.Errorf(ErrUnfit, "a GPU reported errors meanwhile\n  %s", DescribeIncidents(incidents))
		}
	}
	return nil
}
