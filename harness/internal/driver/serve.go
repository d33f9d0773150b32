package driver

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/coverage"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/harness/internal/worker"
	"github.com/allcheck/allcheck/internal/callsite"
)

// IsRank reports whether a driver started this process, which must then call [Serve].
func IsRank() bool { return fixtures.IsRank() }

// Serve makes this process a rank of the driver that started it, and returns only if it cannot reach that.
// The description and the backends must be those of the driver's [Options].
func Serve(description string, backends []ccl.Backend) error {
	coverage.SaveOnTermination()
	member, err := fixtures.Join()
	if err != nil {
		return err
	}
	w := worker.New(member, backends, func(world protocol.World, config protocol.Config) worker.Tree {
		return buildTree(description, newWorld(world, config, nil))
	})
	handleAssertions(func(message string, skip int) {
		location := types.NewCodeLocation(skip + 1)
		w.Fail(message, callsite.Short(location.FileName, location.LineNumber))
	})
	return w.Serve()
}

// buildTree has Ginkgo build, in a rank, the specs of that one world.
func buildTree(description string, w *World) worker.Tree {
	specs.addWorld(w)
	go ginkgo.PreviewSpecs(description)
	<-specs.built
	signal.Reset(os.Interrupt, syscall.SIGTERM) // Ginkgo would hold these up
	coverage.SaveOnTermination()
	return worker.Tree{Bodies: w.bodies, Outline: specs.outline(w)}
}
