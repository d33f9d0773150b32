package fault

import (
	"fmt"
	"strings"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/mock/internal/faults"
)

// fabricWorld is so many ranks in a mock fabric.
type fabricWorld struct {
	faults.Fabric
	ranks int
}

// fabricWorlds are the smallest in which each part can be told from the others.
var fabricWorlds = map[faults.Part]fabricWorld{
	faults.NIC:    {Fabric: faults.Fabric{GPUsPerHost: 2, HostsPerSwitch: 3}, ranks: 6},
	faults.Host:   {Fabric: faults.Fabric{GPUsPerHost: 2, HostsPerSwitch: 3}, ranks: 6},
	faults.Rail:   {Fabric: faults.Fabric{GPUsPerHost: 2, HostsPerSwitch: 3}, ranks: 6},
	faults.Domain: {Fabric: faults.Fabric{GPUsPerHost: 1, HostsPerDomain: 3}, ranks: 6},
	faults.Switch: {Fabric: faults.Fabric{GPUsPerHost: 1, HostsPerSwitch: 2}, ranks: 6},
}

// flags override those of a trial that is timed.
func (w fabricWorld) flags() []string {
	flags := []string{fmt.Sprint("--ranks=", w.ranks), fmt.Sprint("--mock-devices=", w.GPUsPerHost), "--focus=as fast as its peers"}
	if w.HostsPerDomain > 0 {
		return append(flags, fmt.Sprint("--mock-hosts-per-domain=", w.HostsPerDomain))
	}
	return append(flags, fmt.Sprint("--mock-hosts-per-switch=", w.HostsPerSwitch))
}

// isLeftToLevelFull holds for all faults of the fabric but one, since each takes some seconds and must run alone.
func (t trial) isLeftToLevelFull() bool { return t.isUnasked && t.Part != "" && t.Part != faults.Rail }

func describeParts(suspects []report.Suspect) string {
	if len(suspects) == 0 {
		return "none"
	}
	var names []string
	for _, suspect := range suspects {
		switch {
		case suspect.IsOfFabric():
			names = append(names, fmt.Sprint(suspect.Kind, " ", suspect.Name))
		case suspect.Kind == report.BadHost:
			names = append(names, suspect.String())
		default:
			names = append(names, fmt.Sprint(suspect.Kind, " ", suspect.Rank))
		}
	}
	return strings.Join(names, ", ")
}
