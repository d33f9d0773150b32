package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/hostlist"
)

// place is where one of a world's ranks runs.
type place struct {
	Task                       int
	Rank, LocalRank, LocalSize int
	Host                       string
	Hosts                      int
	Address, Interface         string
}

// layout is how a backend's ranks can be dealt out. Each slice is by task.
type layout struct {
	// views is equal for tasks that are on one host and see the same GPUs.
	views []string
	// room is how many ranks each task takes in a world of the whole job.
	room []int
	// surveys is nil for a backend that has none.
	surveys []ccl.Inventory
}

// HostsError is a failure that some tasks' hosts have and the others do not.
type HostsError struct {
	error
	Tasks []fixtures.Task
}

func (e *HostsError) Unwrap() error { return e.error }

// onHosts ties the error to the tasks, unless they cover every host.
func (p *Pool) onHosts(err error, tasks []fixtures.Task) error {
	if len(hostsOf(tasks)) == len(hostsOf(p.tasks())) {
		return err
	}
	return &HostsError{err, tasks}
}

func hostsOf(tasks []fixtures.Task) []string {
	hosts := make([]string, len(tasks))
	for i, task := range tasks {
		hosts[i] = task.Host
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// tasks has one entry where there is no launcher.
func (p *Pool) tasks() []fixtures.Task {
	if p.Cluster == nil {
		return []fixtures.Task{{Host: fixtures.HostName()}}
	}
	return p.Cluster.Tasks()
}

func (p *Pool) layoutOf(backend string) layout {
	if l, ok := p.layouts[backend]; ok {
		return l
	}
	var l layout
	for _, task := range p.tasks() {
		l.views, l.room = append(l.views, task.Host), append(l.room, 1)
	}
	return l
}

// showAllGPUs is the launch that works with NCCL, whatever the launcher does to keep tasks apart.
const showAllGPUs = "let every task see all of its host's GPUs (under Slurm, ask for --gpus-per-node, and not for --gpus-per-task or --gpu-bind)"

// layOut gives a task all its GPUs if no other sees them, and otherwise one.
func layOut(tasks []fixtures.Task, surveys []ccl.Inventory) (l layout, warnings []string, err error) {
	l.surveys = surveys
	sharers, viewOfGPU := map[string]int{}, map[[2]string]string{}
	for i, task := range tasks {
		view := task.Host
		for _, gpu := range surveys[i].GPUs {
			view += "\x00" + gpu.UUID
		}
		for _, gpu := range surveys[i].GPUs {
			key := [2]string{task.Host, gpu.UUID}
			if other, seen := viewOfGPU[key]; seen && other != view && gpu.UUID != "" {
				return l, nil, fmt.Errorf("the tasks on %s share %s but see different lists of GPUs: %s", task.Host, gpu.UUID, showAllGPUs)
			}
			viewOfGPU[key] = view
		}
		l.views = append(l.views, view)
		sharers[view]++
	}
	var idle []fixtures.Task
	for i, task := range tasks {
		gpus, room := len(surveys[i].GPUs), 1
		switch sharing := sharers[l.views[i]]; {
		case sharing == 1:
			room = gpus
		case sharing < gpus:
			idle = append(idle, task)
		case sharing > gpus && !surveys[i].Shared:
			return l, nil, fmt.Errorf("%d tasks on %s need a GPU each, and see %d. Start fewer, or set nccl.share-gpus", sharing, task.Host, gpus)
		}
		l.room = append(l.room, room)
	}
	if idle != nil {
		warnings = []string{"some GPUs are not tested on " + hostlist.Format(hostsOf(idle)) + ": start one task for each host, or one for each GPU"}
	}
	if divided := l.dividedHosts(tasks); divided != nil {
		warnings = append(warnings, "the tasks on "+hostlist.Format(divided)+" each see only their own GPUs, so copies between those of two tasks are not tested. "+
			`If a cgroup hides the others, NCCL's peer-to-peer transport also fails, with "invalid device ordinal". Instead, `+showAllGPUs)
	}
	return l, warnings, nil
}

// dividedHosts lists the hosts whose tasks do not all see the same GPUs.
func (l layout) dividedHosts(tasks []fixtures.Task) []string {
	var divided []fixtures.Task
	firstView := map[string]string{}
	for i, task := range tasks {
		view, seen := firstView[task.Host]
		if !seen {
			firstView[task.Host] = l.views[i]
		} else if view != l.views[i] {
			divided = append(divided, task)
		}
	}
	if divided == nil {
		return nil
	}
	return hostsOf(divided)
}

func (l layout) size() (ranks int) {
	for _, room := range l.room {
		ranks += room
	}
	return ranks
}

// gpusByHost counts each GPU once.
func (l layout) gpusByHost() map[string]int {
	counts, seen := map[string]int{}, map[string]bool{}
	for task, view := range l.views {
		if host, _, _ := strings.Cut(view, "\x00"); !seen[view] && l.surveys != nil {
			counts[host] += len(l.surveys[task].GPUs)
		}
		seen[view] = true
	}
	return counts
}

// deal says how many ranks each task gets: one each in turn, and more than its room only once all are full.
func (l layout) deal(size int) []int {
	counts, free := make([]int, len(l.room)), l.size()
	for task := 0; size > 0; task = (task + 1) % len(counts) {
		if counts[task] < l.room[task] || free <= 0 {
			counts[task]++
			size, free = size-1, free-1
		}
	}
	return counts
}

// places numbers a world's ranks task by task.
func (p *Pool) places(world World) []place {
	tasks, l := p.tasks(), p.layoutOf(world.Backend)
	addresses := map[string]bool{}
	for _, task := range tasks {
		addresses[task.Address] = true
	}
	hosts := max(len(hostsOf(tasks)), len(addresses)) // hosts may share a name, or a test's share an address
	var places []place
	inView := map[string]int{}
	for number, count := range l.deal(world.Size) {
		at := place{Task: number, Host: tasks[number].Host, Hosts: hosts}
		if hosts > 1 {
			at.Address, at.Interface = tasks[number].Address, tasks[number].Interface
		}
		for range count {
			at.Rank, at.LocalRank = len(places), inView[l.views[number]]
			places = append(places, at)
			inView[l.views[number]]++
		}
	}
	for rank := range places {
		places[rank].LocalSize = inView[l.views[places[rank].Task]]
	}
	return places
}

// Location is where a rank of a world runs, whether or not it has ever started.
type Location struct {
	Task int
	Host string
	// GPU is a UUID, or "" if none is known.
	GPU string
}

// Locations is by rank.
func (p *Pool) Locations(world World) []Location {
	surveys := p.layoutOf(world.Backend).surveys
	var locations []Location
	for _, at := range p.places(world) {
		location := Location{Task: at.Task, Host: at.Host}
		if surveys != nil {
			gpus := surveys[at.Task].GPUs
			location.GPU = gpus[at.LocalRank%len(gpus)].UUID
		}
		locations = append(locations, location)
	}
	return locations
}
