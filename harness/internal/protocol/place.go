package protocol

import (
	"slices"

	"github.com/allcheck/allcheck/fixtures"
)

// Place is where one of a world's ranks runs, whether or not it has ever started.
type Place struct {
	// Task is the number of the task that starts the rank.
	Task int
	// GPU is the UUID of the GPU that the rank is expected to use, or "" if none is known.
	GPU string

	// The rest are the fields of the same names in the rank's ccl.Seat.
	Rank      int
	LocalRank int
	LocalSize int
	Host      string
	Hosts     int
	Address   string
	Interface string
}

// Tasks are the copies of the executable that can start ranks.
type Tasks struct {
	// All is by number. The first is the driver.
	All []fixtures.Task
	// Launched is false where no launcher started the driver, which is then the only task.
	Launched bool
}

// TasksOf returns the tasks of a cluster or, for nil, this process alone.
func TasksOf(cluster *fixtures.Cluster) Tasks {
	if cluster == nil {
		return Tasks{All: []fixtures.Task{{Host: fixtures.HostName()}}}
	}
	return Tasks{All: cluster.Tasks(), Launched: true}
}

// HostsOf returns the names of the tasks' hosts, sorted and each once.
func HostsOf(tasks []fixtures.Task) []string {
	var hosts []string
	for _, task := range tasks {
		hosts = append(hosts, task.Host)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
