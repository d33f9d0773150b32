package diagnose

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/report"
)

// Accusation is whom the evidence singles out.
type Accusation struct {
	Suspects []report.Suspect
	// Unblamed says why there is no suspect.
	Unblamed string
	// OthersPassed means that the ranks which no suspect covers, new or known, were shown to pass what has failed.
	OthersPassed bool
}

// AccuseUnhealthy accuses the ranks whose assertions failed in a check of health.
//
// If the check only reads sensors, each GPU's readings are evidence against it, unless every one of several fails.
// If it compares ranks or runs calls, those that fail must be a minority.
func AccuseUnhealthy(failure *Failure, check string, onlyReadsSensors bool) Accusation {
	failed, size := len(failure.Causes), len(failure.Identities)
	standsOut := 2*failed < size
	if onlyReadsSensors {
		standsOut = failed < size || size == 1
	}
	if !standsOut {
		return Accusation{Unblamed: "no minority of the GPUs stands out in the check of health"}
	}
	accusation := Accusation{OthersPassed: failure.OthersFinished}
	for _, rank := range slices.Sorted(maps.Keys(failure.Causes)) {
		evidence := []string{"failed the check of health: " + check}
		if reading := firstLine(failure.Causes[rank].Detail); reading != "" {
			evidence = slices.Insert(evidence, 0, reading) // a host's reason is its suspect's first line
		}
		accusation.Suspects = append(accusation.Suspects, report.Suspect{
			Kind:     report.BadRank,
			Rank:     rank,
			Host:     failure.Identities[rank].Host,
			GPU:      failure.Identities[rank].UUID,
			Evidence: evidence,
		})
	}
	return accusation
}

// AccuseOfIncidents accuses the first rank, among the places, of each GPU that has reported more than a benign incident.
func AccuseOfIncidents(incidents []Incident, places []protocol.Place) Accusation {
	var accusation Accusation
	for _, incident := range incidents {
		rank := slices.IndexFunc(places, func(place protocol.Place) bool {
			return place.Host == incident.Host && place.GPU == incident.GPU
		})
		if rank < 0 || incident.Benign {
			continue
		}
		accusation.Suspects = append(accusation.Suspects, report.Suspect{
			Kind:     report.BadRank,
			Rank:     rank,
			Host:     incident.Host,
			GPU:      incident.GPU,
			Evidence: []string{"its GPU reported: " + incident.What},
		})
	}
	return accusation
}

// AccuseHosts returns the hosts, if any, that an error names: those that are lost, missing, or short of GPUs.
// Each goes by its first rank among the places or, before there is a world, by its task's number.
func AccuseHosts(err error, places []protocol.Place) []report.Suspect {
	var tasks []fixtures.Task
	var evidence string
	if loss, ok := errors.AsType[*fixtures.Loss](err); ok {
		tasks = loss.Tasks
		evidence = firstLine(loss.Error())
	} else if some, ok := errors.AsType[*HostsError](err); ok {
		tasks = some.Tasks
		evidence = firstLine(some.Error())
	}
	var suspects []report.Suspect
	for _, task := range tasks {
		if task.Host == "" {
			continue
		}
		rank := slices.IndexFunc(places, func(place protocol.Place) bool { return place.Task == task.Number })
		if rank < 0 {
			rank = task.Number
		}
		suspects = append(suspects, report.Suspect{Kind: report.BadHost, Rank: rank, Host: task.Host, Evidence: []string{evidence}})
	}
	return suspects
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
