// Command allcheck runs the suites on this host's GPUs, and any program on mock ones.
package main

import (
	"os"

	"github.com/allcheck/allcheck/cuda"
	"github.com/allcheck/allcheck/harness/bridge"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/cli"
	"github.com/allcheck/allcheck/mock"
	"github.com/allcheck/allcheck/mock/dropin"
	"github.com/allcheck/allcheck/mock/fault"
	"github.com/allcheck/allcheck/suites"
)

// version is stamped by a release build.
var version string

func main() {
	suites.Register()
	backends := []ccl.Backend{mock.Backend(), cuda.NCCL(), cuda.RCCL(), bridge.Gloo(), bridge.NIXL(), bridge.Torch(), bridge.Paddle(), bridge.XLA()}
	for i := range backends {
		backends[i] = fault.Wrap(backends[i])
	}
	os.Exit(cli.Program{
		Name:     "allcheck",
		Version:  version,
		Backends: backends,
		Score:    fault.Score,
		Mock:     &cli.Mock{Libraries: dropin.Libraries, Run: dropin.Run},
	}.Main())
}
