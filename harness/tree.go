package harness

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/harness/internal/engine"
)

// tree is the harness's part of Ginkgo's spec tree, of which a process has one.
type tree struct {
	worlds []*World
	// growing is the world whose specs are being declared, if any.
	growing *World
	nodes   []node
}

// node is one line of the outline by which a rank proves that it numbers bodies as the driver does.
type node struct {
	// world is nil for a node that every process declares.
	world *World
	text  string
}

var specs tree

// Ginkgo's reports sort the specs, and so would hide a difference in order. Hence the outline is taken as they are declared.
func init() {
	ginkgo.AddTreeConstructionNodeArgsTransformer(func(kind types.NodeType, _ ginkgo.Offset, text string, args []any) (string, []any, []error) {
		if kind.Is(types.NodeTypesForContainerAndIt) {
			specs.note(fmt.Sprintf("%s %q", kind, text))
		}
		return text, args, nil
	})
}

func (t *tree) note(text string) { t.nodes = append(t.nodes, node{t.growing, text}) }

func (t *tree) plant(worlds []engine.World, config engine.Config, d *driver) {
	for _, world := range worlds {
		t.worlds = append(t.worlds, &World{world: world, config: config, driver: d})
	}
}

func (t *tree) outline(w *World) []string {
	var lines []string
	for _, n := range t.nodes {
		if n.world == nil || n.world == w {
			lines = append(lines, n.text)
		}
	}
	return lines
}

// parked is closed when a rank's Ginkgo has built the tree and begun its run.
var parked = make(chan struct{})

// A rank leaves Ginkgo waiting for ever in the first node of a run, which is declared here so that it
// comes before any of the suite's own. Even a preview would otherwise run the suite's report nodes.
func init() {
	if engine.IsRank() {
		ginkgo.ReportBeforeSuite(func(ginkgo.Report) {
			close(parked)
			select {}
		})
	}
}

// growAlone builds, in a rank, the specs of its own world only.
func (t *tree) growAlone(description string, world engine.World, config engine.Config) engine.Tree {
	t.plant([]engine.World{world}, config, nil)
	go ginkgo.PreviewSpecs(description)
	<-parked
	signal.Reset(os.Interrupt, syscall.SIGTERM) // Ginkgo would hold these up
	return engine.Tree{Bodies: t.worlds[0].bodies, Outline: t.outline(t.worlds[0])}
}

// EachWorld declares specs once for every backend and world size in the settings.
// They get the labels backend:NAME and ranks:N. Call it where a Describe could stand.
func EachWorld(declare func(w *World)) bool {
	ginkgo.GinkgoHelper()
	location := types.NewCodeLocation(0)
	// At the top level, Ginkgo puts this container off until Run has read the settings.
	return ginkgo.Describe("", location, func() {
		if specs.growing != nil {
			panic("harness.EachWorld cannot be nested")
		}
		if specs.worlds == nil {
			panic("harness.EachWorld needs the suite to be started by harness.Run, not by RunSpecs")
		}
		defer func() { specs.growing = nil }()
		for i, w := range specs.worlds {
			specs.growing = w
			labels := ginkgo.Label(backendLabel+w.world.Backend, fmt.Sprint("ranks:", w.Size()))
			// Ginkgo would interleave the worlds, whose ranks might then have to start again for every spec.
			// It sorts by location or, under --randomize-all, by priority.
			position := types.CodeLocation{FileName: "harness.EachWorld", LineNumber: i + 1}
			decorators := []any{position, ginkgo.SpecPriority(-i), labels}
			if w.world.OnGPUs { // ginkgo -p must never put two worlds on one GPU
				decorators = append(decorators, ginkgo.Serial)
			}
			ginkgo.Context("on "+w.world.String(), decorators, func() { declare(w) })
		}
	})
}

const backendLabel = "backend:"
