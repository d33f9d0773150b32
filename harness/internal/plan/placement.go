package plan

import (
	"fmt"
	"strings"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/hostlist"
)

// taskSlot is what one task can give to a backend's ranks.
type taskSlot struct {
	task fixtures.Task
	// gpus are those that the task sees. There are none for a backend that has no survey.
	gpus []ccl.Info
	view gpuView
	// room is how many ranks the task takes in a world of the whole job.
	room int
}

// gpuView is equal for tasks that are on one host and see the same GPUs.
type gpuView struct {
	host  string
	uuids string
}

// placement is how a backend's ranks can be dealt out. It is by task's number.
type placement []taskSlot

// onePerTask is the placement of a backend that has no survey.
func onePerTask(tasks []fixtures.Task) placement { return evenly(tasks, 1) }

// evenly gives each task room for so many ranks.
func evenly(tasks []fixtures.Task, ranks int) placement {
	p := make(placement, len(tasks))
	for i, task := range tasks {
		p[i] = taskSlot{task: task, view: gpuView{host: task.Host}, room: ranks}
	}
	return p
}

// showAllGPUs is the launch that works with NCCL, whatever the launcher does to keep tasks apart.
const showAllGPUs = "let every task see all of its host's GPUs " +
	"(under Slurm, ask for --gpus-per-node, and not for --gpus-per-task or --gpu-bind)"

// onGPUs gives a task a rank for each of its GPUs if no other task sees them, and otherwise one rank.
func onGPUs(tasks []fixtures.Task, surveys []ccl.Inventory) (p placement, warnings []string, err error) {
	p = onePerTask(tasks)
	sharers, err := p.setViews(surveys)
	if err != nil {
		return nil, nil, err
	}
	var withIdleGPUs []fixtures.Task
	for i, slot := range p {
		sharing, gpus := sharers[slot.view], len(slot.gpus)
		switch {
		case sharing == 1:
			p[i].room = gpus
		case sharing < gpus:
			withIdleGPUs = append(withIdleGPUs, slot.task)
		case sharing > gpus && !surveys[i].Shared:
			return nil, nil, fmt.Errorf("%d tasks on %s need a GPU each, and see %d. Start fewer, or set nccl.share-gpus",
				sharing, slot.task.Host, gpus)
		}
	}
	if withIdleGPUs != nil {
		warnings = append(warnings, fmt.Sprintf("some GPUs are not tested on %s: start one task for each host, or one for each GPU",
			hostlist.Format(protocol.HostsOf(withIdleGPUs))))
	}
	if divided := p.dividedHosts(); divided != nil {
		warnings = append(warnings, "the tasks on "+hostlist.Format(divided)+" each see only their own GPUs, "+
			"so copies between those of two tasks are not tested. If a cgroup hides the others, "+
			`NCCL's peer-to-peer transport also fails, with "invalid device ordinal". Instead, `+showAllGPUs)
	}
	return p, warnings, nil
}

// setViews gives each task the GPUs of its survey, and counts the tasks that have each view.
func (p placement) setViews(surveys []ccl.Inventory) (sharers map[gpuView]int, err error) {
	sharers = map[gpuView]int{}
	for i := range p {
		p[i].gpus = surveys[i].GPUs
		p[i].view.uuids = joinUUIDs(surveys[i].GPUs)
		sharers[p[i].view]++
	}
	return sharers, p.checkViews()
}

func joinUUIDs(gpus []ccl.Info) string {
	var joined strings.Builder
	for _, gpu := range gpus {
		joined.WriteString(gpu.UUID + "\x00")
	}
	return joined.String()
}

// checkViews refuses tasks whose lists of GPUs overlap and are not equal, since two of their ranks might then take one GPU.
func (p placement) checkViews() error {
	type hostGPU struct{ host, uuid string }
	seenIn := map[hostGPU]gpuView{}
	for _, slot := range p {
		for _, gpu := range slot.gpus {
			key := hostGPU{host: slot.task.Host, uuid: gpu.UUID}
			if other, seen := seenIn[key]; seen && other != slot.view && gpu.UUID != "" {
				return fmt.Errorf("the tasks on %s share %s but see different lists of GPUs: %s", key.host, key.uuid, showAllGPUs)
			}
			seenIn[key] = slot.view
		}
	}
	return nil
}

// dividedHosts lists the hosts whose tasks do not all see the same GPUs.
func (p placement) dividedHosts() []string {
	var divided []fixtures.Task
	firstView := map[string]gpuView{}
	for _, slot := range p {
		first, seen := firstView[slot.task.Host]
		if !seen {
			firstView[slot.task.Host] = slot.view
		} else if first != slot.view {
			divided = append(divided, slot.task)
		}
	}
	return protocol.HostsOf(divided)
}

// room is the size of a world of the whole job.
func (p placement) room() int {
	ranks := 0
	for _, slot := range p {
		ranks += slot.room
	}
	return ranks
}

// gpusByHost counts each GPU once.
func (p placement) gpusByHost() map[string]int {
	counts := map[string]int{}
	counted := map[gpuView]bool{}
	for _, slot := range p {
		if !counted[slot.view] {
			counted[slot.view] = true
			counts[slot.task.Host] += len(slot.gpus)
		}
	}
	return counts
}

// deal says how many ranks each task gets: one each in turn, and more than its room only once all are full.
func (p placement) deal(size int) []int {
	counts := make([]int, len(p))
	room := p.room()
	for task, dealt := 0, 0; dealt < size; task = (task + 1) % len(p) {
		if counts[task] < p[task].room || dealt >= room {
			counts[task]++
			dealt++
		}
	}
	return counts
}

// hostCount tells hosts apart by name or by address, since real ones may share a name and a test's may share an address.
func (p placement) hostCount() int {
	names := map[string]bool{}
	addresses := map[string]bool{}
	for _, slot := range p {
		names[slot.task.Host] = true
		addresses[slot.task.Address] = true
	}
	return max(len(names), len(addresses))
}

// places numbers the ranks of a world of that size, task by task.
func (p placement) places(size int) []protocol.Place {
	hosts := p.hostCount()
	var places []protocol.Place
	ranksInView := map[gpuView]int{}
	for task, count := range p.deal(size) {
		slot := p[task]
		for range count {
			place := protocol.Place{
				Task:      task,
				Rank:      len(places),
				LocalRank: ranksInView[slot.view],
				Host:      slot.task.Host,
				Hosts:     hosts,
			}
			if hosts > 1 {
				place.Address = slot.task.Address
				place.Interface = slot.task.Interface
			}
			if len(slot.gpus) > 0 {
				place.GPU = slot.gpus[place.LocalRank%len(slot.gpus)].UUID
			}
			places = append(places, place)
			ranksInView[slot.view]++
		}
	}
	for rank, place := range places {
		places[rank].LocalSize = ranksInView[p[place.Task].view]
	}
	return places
}

// hostsUsed counts the hosts that have any of the places.
func hostsUsed(places []protocol.Place) int {
	type host struct{ name, address string }
	hosts := map[host]bool{}
	for _, place := range places {
		hosts[host{name: place.Host, address: place.Address}] = true
	}
	return len(hosts)
}
