package harness

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/engine"
	"github.com/allcheck/allcheck/internal/blame"
	"github.com/allcheck/allcheck/internal/report"
)

// maxSearches is how many of a world's failures are rerun while none has a culprit.
const maxSearches = 3

func addMark(mark report.Mark) {
	ginkgo.AddReportEntry(report.MarkName, mark.Encode(), ginkgo.ReportEntryVisibilityNever)
}

// findCulprit reruns on subgroups what has failed, and adds the result to the current spec.
func (d *driver) findCulprit(err error, requirements []Requirement) {
	failure, ok := errors.AsType[*engine.Failure](err)
	if !ok || failure.Unavailable || !d.isCommand && d.folder == "" || d.pool.Config.Settings["no-blame"] == "true" {
		return
	}
	world, ok := failure.World()
	world = world.Plain()
	if !ok || d.searches[world] >= maxSearches || d.knownReason(ginkgo.CurrentSpecReport()) != "" {
		return
	}
	if world.Size < 3 && world != d.largest(world.Backend) || unmet(requirements, engine.World{Size: 2}, nil) != "" {
		return
	}
	locations := d.pool.Locations(world)
	for rank, identity := range failure.Identities {
		locations[rank].GPU = cmp.Or(identity.UUID, locations[rank].GPU)
	}
	var result blame.Result
	if failure.Replay != nil { // these are quick, but may not suit fewer ranks
		result = d.search(failure, failure.Replay, locations)
	}
	if result.Suspects == nil {
		result = d.search(failure, nil, locations)
	}
	if d.searches[world]++; result.Suspects != nil {
		d.searches[world] = maxSearches
	}
	for i := range result.Suspects {
		suspect := &result.Suspects[i]
		suspect.Evidence = slices.Insert(suspect.Evidence, 0, "rerun on subgroups: "+strings.TrimSpace(ginkgo.CurrentSpecReport().FullText()))
		if suspect.Kind != report.BadHost {
			suspect.GPU = locations[suspect.Rank].GPU
		}
		if suspect.Peer != nil {
			suspect.Peer.GPU = locations[suspect.Peer.Rank].GPU
		}
	}
	addMark(report.Mark{Suspects: result.Suspects, Unblamed: result.Unblamed})
}

func (d *driver) search(failure *engine.Failure, changed map[string]string, locations []engine.Location) blame.Result {
	hosts := make([]string, len(locations))
	for rank, location := range locations {
		hosts[rank] = location.Host
	}
	var stopped error
	rounds, repeated := 0, false
	result := blame.Isolate(hosts, nil, func(groups [][]int) (passed []bool) {
		if rounds++; d.isCommand {
			d.say(fmt.Sprintf("looking for the culprit, round %d: %d of %d ranks, in groups of %d\n", rounds, len(slices.Concat(groups...)), len(hosts), len(groups[0])))
		}
		passed, stopped = d.pool.Rerun(d.ctx, failure, changed, groups)
		if stopped = cmp.Or(d.cutShort(), stopped); stopped != nil {
			return nil
		}
		repeated = repeated || slices.Contains(passed, false)
		return passed
	})
	switch {
	case result.Suspects != nil:
	case stopped != nil:
		result.Unblamed = "the search was called off: " + firstLine(stopped.Error())
	case failure.Struck && rounds > 0 && !repeated && changed == nil:
		for rank, cause := range failure.Causes {
			evidence := []string{"it alone " + firstLine(cause), "that did not happen again in any rerun"}
			return blame.Result{Suspects: []report.Suspect{{Kind: report.BadRank, Rank: rank, Host: hosts[rank], Evidence: evidence}}}
		}
	}
	return result
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// largest returns the backend's largest world or, for "", the run's.
func (d *driver) largest(backend string) (largest engine.World) {
	for _, world := range d.plan.Worlds {
		if (backend == "" || world.Backend == backend) && world.Size > largest.Size {
			largest = world
		}
	}
	return largest
}

// accuseUnhealthy takes a GPU's own readings as evidence. Where a spec compares ranks or runs calls, those that fail must be a minority.
func (d *driver) accuseUnhealthy(failure *engine.Failure, requirements []Requirement) {
	readsOnly := !slices.ContainsFunc(requirements, func(r Requirement) bool {
		return r.ranks > 1 || slices.ContainsFunc(r.capabilities, func(c ccl.Capability) bool { return c != ccl.HealthReadings })
	})
	spec, failed, size := ginkgo.CurrentSpecReport(), len(failure.Causes), len(failure.Identities)
	if d.knownReason(spec) != "" {
		return
	}
	if 2*failed >= size && (!readsOnly || failed == size && size > 1) {
		addMark(report.Mark{Unblamed: "no minority of the GPUs stands out in the check of health"})
		return
	}
	var mark report.Mark
	for _, rank := range slices.Sorted(maps.Keys(failure.Causes)) {
		at := failure.Identities[rank]
		mark.Suspects = append(mark.Suspects, report.Suspect{
			Kind: report.BadRank, Rank: rank, Host: at.Host, GPU: at.UUID, Evidence: []string{"failed the check of health: " + spec.LeafNodeText},
		})
	}
	addMark(mark)
}

func (d *driver) accuseOfIncidents(backend string, incidents []engine.Incident) {
	var mark report.Mark
	locations := d.pool.Locations(d.largest(backend))
	for _, incident := range incidents {
		rank := slices.IndexFunc(locations, func(l engine.Location) bool { return l.Host == incident.Host && l.GPU == incident.GPU })
		if rank >= 0 && !incident.Benign {
			mark.Suspects = append(mark.Suspects, report.Suspect{
				Kind: report.BadRank, Rank: rank, Host: incident.Host, GPU: incident.GPU, Evidence: []string{"its GPU reported: " + incident.What},
			})
		}
	}
	addMark(mark)
}

// accuseHosts makes suspects of the hosts, if any, that an error names: those that are lost, missing, or short of GPUs.
func (d *driver) accuseHosts(err error) {
	var tasks []fixtures.Task
	if loss, ok := errors.AsType[*fixtures.Loss](err); ok {
		tasks, err = loss.Tasks, loss
	} else if some, ok := errors.AsType[*engine.HostsError](err); ok {
		tasks, err = some.Tasks, some
	} else {
		return
	}
	firstRank := map[int]int{}
	if world := d.largest(""); world.Size > 0 {
		for rank, location := range slices.Backward(d.pool.Locations(world)) {
			firstRank[location.Task] = rank
		}
	}
	for _, task := range tasks {
		if task.Host != "" { // before there is a world, a task's number stands for its rank
			d.final.Accuse(report.Suspect{
				Kind: report.BadHost, Rank: cmp.Or(firstRank[task.Number], task.Number), Host: task.Host, Evidence: []string{firstLine(err.Error())},
			})
		}
	}
}
