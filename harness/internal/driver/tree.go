package driver

import (
	"fmt"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
)

// specs is the only state of the package. Ginkgo's tree is global, and specs are declared before any run begins, so this must be too.
var specs = tree{built: make(chan struct{})}

// tree is the harness's part of Ginkgo's spec tree.
type tree struct {
	worlds []*World
	// declaring is the world whose specs are being declared, if any.
	declaring *World
	nodes     []node
	// built is closed, in a rank, when Ginkgo has built the tree and begun its run.
	built chan struct{}
}

// node is one line of the outline by which a rank proves that it numbers bodies as the driver does.
type node struct {
	// world is nil for a node that every process declares.
	world *World
	text  string
}

func init() {
	// Ginkgo's reports sort the specs, and so would hide a difference in order. Hence the outline is taken as they are declared.
	ginkgo.AddTreeConstructionNodeArgsTransformer(noteNode)

	// A rank leaves Ginkgo waiting for ever in the first node of a run, which is declared here so that it
	// comes before any of the suite's own. Even a preview would otherwise run the suite's report nodes.
	if IsRank() {
		ginkgo.ReportBeforeSuite(func(ginkgo.Report) {
			close(specs.built)
			select {}
		})
	}
}

func noteNode(kind types.NodeType, _ ginkgo.Offset, text string, args []any) (string, []any, []error) {
	if kind.Is(types.NodeTypesForContainerAndIt) {
		specs.note(fmt.Sprintf("%s %q", kind, text))
	}
	return text, args, nil
}

func (t *tree) note(text string) { t.nodes = append(t.nodes, node{world: t.declaring, text: text}) }

func (t *tree) addWorld(w *World) { t.worlds = append(t.worlds, w) }

// outline lists the nodes that a rank of the world declares.
func (t *tree) outline(w *World) []string {
	var lines []string
	for _, n := range t.nodes {
		if n.world == nil || n.world == w {
			lines = append(lines, n.text)
		}
	}
	return lines
}

// EachWorld declares a container in which declare is called for each of the run's worlds. harness.EachWorld has the contract.
func EachWorld(declare func(w *World)) bool {
	ginkgo.GinkgoHelper()
	location := types.NewCodeLocation(0)
	// At the top level, Ginkgo puts this container off until Run has made its plan.
	return ginkgo.Describe("", location, func() {
		if specs.declaring != nil {
			panic("harness.EachWorld cannot be nested")
		}
		if specs.worlds == nil {
			panic("harness.EachWorld needs the suite to be started by harness.Run, not by RunSpecs")
		}
		defer func() { specs.declaring = nil }()
		for i, w := range specs.worlds {
			specs.declaring = w
			ginkgo.Context("on "+w.world.String(), w.decorators(i), func() { declare(w) })
		}
	})
}

// decorators are those of the container of the world that has that index in the plan.
func (w *World) decorators(index int) []any {
	decorators := []any{
		ginkgo.Label(backendLabel+w.world.Backend, fmt.Sprint(ranksLabel, w.world.Size)),
		// Ginkgo would interleave the worlds, whose ranks might then have to start again for every spec.
		// It sorts by location or, under --randomize-all, by priority.
		types.CodeLocation{FileName: "harness.EachWorld", LineNumber: index + 1},
		ginkgo.SpecPriority(-index),
	}
	if w.world.OnGPUs { // ginkgo -p must never put two worlds on one GPU
		decorators = append(decorators, ginkgo.Serial)
	}
	return decorators
}
