package suites

import (
	"cmp"
	"fmt"
	"os"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/fabric"
	"github.com/allcheck/allcheck/internal/input"
	"github.com/allcheck/allcheck/internal/ncclenv"
	"github.com/allcheck/allcheck/internal/pci"
	"github.com/allcheck/allcheck/internal/rdma"
	"github.com/allcheck/allcheck/internal/settings"
)

// maxNodeSize is more than Kubernetes stores of any object.
const maxNodeSize = 4 << 20

// location is what a rank knows of its place in the fabric.
type location struct {
	Place fabric.Place
	// Node is the name of the Kubernetes Node that it has read, if any.
	Node string
	// Problem says why its switch could not be read.
	Problem string
}

// mockPlace returns the rank's place in the mock's fabric, if it has one. A real GPU never does.
func mockPlace(r *Rank, given *settings.Settings) (place fabric.Place, isMock bool) {
	if !given.Groups.HasMockFabric() || isOnGPU(r) {
		return fabric.Place{}, false
	}
	host := r.Seat().Rank / given.Mock.Devices
	place.Host = fmt.Sprint("mock", host)
	place.NICs = []string{fmt.Sprint("mocknic", r.Seat().Rank%given.Mock.Devices)}
	if hosts := given.Groups.MockHostsPerSwitch; hosts > 0 {
		place.Switch = fmt.Sprint("leaf", host/hosts)
	}
	if hosts := given.Groups.MockHostsPerDomain; hosts > 0 {
		place.Domain = fmt.Sprint("nvl", host/hosts)
	}
	return place, true
}

// locateRank is the body that finds the rank's domain, switch and NICs. A Node's labels come before Slurm's topology.
func locateRank(r *Rank, given *settings.Settings) location {
	if place, isMock := mockPlace(r, given); isMock {
		return location{Place: place}
	}
	var found location
	node, err := readNode(r, given.Groups.KubernetesNode)
	if err != nil {
		found.Problem = fmt.Sprintf("kubernetes-node %s cannot be used: %v", given.Groups.KubernetesNode, err)
	}
	found.Node = node.Name
	found.Place.Switch = cmp.Or(node.Switch, fabric.SlurmSwitch(os.Getenv))
	found.Place.NICs = nearestNICs(r, given.Sysfs)
	if r.Supports(ccl.HealthReadings) {
		found.Place.Domain = r.Device().Extras().Health().Fabric.Value.Domain
	}
	return found
}

func readNode(r *Rank, path string) (fabric.Node, error) {
	if path == "" {
		return fabric.Node{}, nil
	}
	text, err := input.Read(r.Context(), path, maxNodeSize)
	if err != nil {
		return fabric.Node{}, err
	}
	return fabric.ParseNode(text)
}

// nearestNICs returns none if they cannot be told. The checks of hosts say what is wrong with sysfs.
func nearestNICs(r *Rank, sysfs string) []string {
	reading, err := rdma.Read(sysfs)
	if err != nil {
		return nil
	}
	nearest := reading.Select(ncclenv.Value(rdma.SelectionVariable)).Nearest(pci.Find(sysfs, r.Device().Info().PCIAddress))
	return mapped(nearest, func(nic rdma.Device) string { return nic.Name })
}
