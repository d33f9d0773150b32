package fabric_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/fabric"
	"github.com/allcheck/allcheck/internal/test/golden"
)

func TestTheLeafOfSlurmsAddress(t *testing.T) {
	for _, tc := range []struct{ address, pattern, node, want string }{
		{"core.spine2.leaf7.n1", "switch.switch.switch.node", "n1", "leaf7"},
		{"b8.n1", "block.node", "n1", "b8"},
		{"spine.leaf[1-8].n1", "switch.switch.node", "n1", "leaf[1-8]"},
		{"spine.leaf7.n1.example", "switch.switch.node", "n1.example", "leaf7"},
		{"spine.leaf7.n1.example", "switch.switch.node", "", "leaf7"},
		{"spine.ib.leaf7.ib.n1", "switch.switch.node", "n1", "spine.ib.leaf7.ib"},
		{"..n1", "switch.switch.node", "n1", ""},
		{"n1", "node", "n1", ""},
		{"n1", "switch.switch.node", "n1", ""},
		{"", "", "", ""},
	} {
		env := map[string]string{"SLURM_TOPOLOGY_ADDR": tc.address, "SLURM_TOPOLOGY_ADDR_PATTERN": tc.pattern, "SLURMD_NODENAME": tc.node}
		NewWithT(t).Expect(fabric.SlurmSwitch(func(name string) string { return env[name] })).To(Equal(tc.want), tc.address)
	}
}

func TestTheLeafOfANodesLabels(t *testing.T) {
	g := NewWithT(t)
	for labels, want := range map[string]string{
		`"network.topology.nvidia.com/spine": "s1", "network.topology.nvidia.com/leaf": "l3"`:        "l3",
		`"topology.k8s.aws/network-node-layer-3": "a", "topology.k8s.aws/network-node-layer-4": "b"`: "b",
		`"topology.kubernetes.io/zone": "z"`:                                                         "",
	} {
		g.Expect(fabric.ParseNode([]byte(`{"kind": "Node", "metadata": {"name": "n1", "labels": {` + labels + `}}}`))).
			To(Equal(fabric.Node{Name: "n1", Switch: want}))
	}
	for _, text := range []string{``, `{"kind": "Status"}`, `{"kind": "Node", "metadata": 3}`} {
		g.Expect(fabric.ParseNode([]byte(text))).Error().To(MatchError(ContainSubstring("it is not a Node")))
	}
}

func TestAKindThatCannotBeTimedSaysWhy(t *testing.T) {
	none := func(int) bool { return false }
	var gaps []string
	for _, kind := range fabric.Kinds {
		gaps = append(gaps, fabric.NewLayout([]fabric.Place{{Host: "n0"}}, none).Gap(kind))
		NewWithT(t).Expect(fabric.NewLayout(racks.places(), none).Gap(kind)).To(BeEmpty())
	}
	places := racks.places()
	places[len(places)-1].Switch = ""
	gaps = append(gaps, fabric.NewLayout(places, none).Gap(fabric.Switch))
	golden.Failure(t, "gaps", strings.Join(gaps, "\n"))
}
