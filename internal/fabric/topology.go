package fabric

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// SlurmSwitch returns the leaf switch or the block that Slurm gives a task's node, or "" if it gives none.
//
// SLURM_TOPOLOGY_ADDR has a name for each level of switches, the leaf last, and then the node's, joined by dots. Its _PATTERN says
// what each is, as in "switch.switch.node" or "block.node". A level may be empty, or a list such as "leaf[1-8]".
func SlurmSwitch(getenv func(name string) string) string {
	levels := strings.Count(getenv("SLURM_TOPOLOGY_ADDR_PATTERN"), ".")
	if levels == 0 {
		return ""
	}
	path, endsInNode := strings.CutSuffix(getenv("SLURM_TOPOLOGY_ADDR"), "."+getenv("SLURMD_NODENAME"))
	names := strings.Split(path, ".")
	switch {
	case len(names) < levels:
		return ""
	case len(names) > levels && endsInNode: // the switches' own names have dots, so only the whole path tells them apart
		return path
	default:
		return names[levels-1]
	}
}

// switchLabels name a node's leaf switch. The first that a node has counts.
var switchLabels = []string{
	// Topograph's, from its latest releases to its first.
	"fabric.topograph.run/tier-0",
	"network.topology.nvidia.com/leaf",
	"network.topology.nvidia.com/block",
	// The clouds'. On AWS the highest layer is the nearest, and only some instances have a fourth.
	"topology.k8s.aws/network-node-layer-4",
	"topology.k8s.aws/network-node-layer-3",
	"cloud.google.com/gce-topology-subblock",
	"oci.oraclecloud.com/host.network_block_id",
}

// Node is what matters here of a Kubernetes Node.
type Node struct {
	// Switch is "" if its labels give none.
	Name, Switch string
}

// ParseNode reads a Node as JSON.
func ParseNode(text []byte) (Node, error) {
	var parsed struct {
		Kind     string
		Metadata struct {
			Name   string
			Labels map[string]string
		}
	}
	if err := json.Unmarshal(text, &parsed); err != nil {
		return Node{}, fmt.Errorf("it is not a Node in JSON: %w", err)
	}
	if parsed.Kind != "Node" {
		return Node{}, errors.New(`it is not a Node: write it with "kubectl get node NAME -o json"`)
	}
	node := Node{Name: parsed.Metadata.Name}
	for _, label := range switchLabels {
		node.Switch = cmp.Or(node.Switch, parsed.Metadata.Labels[label])
	}
	return node, nil
}
