// Command command runs the specs of package covered.
package main

import (
	"os"

	"github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/cli"
	"github.com/allcheck/allcheck/harness/testdata/covered"
	"github.com/allcheck/allcheck/mock"
)

func main() {
	harness.EachWorld(func(w *harness.World) { covered.Specs(w) })
	os.Exit(cli.Program{Name: "covered", Backends: []ccl.Backend{mock.Backend()}}.Main())
}
