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
	"github.com/allcheck/allcheck/suites"
)

func main() {
	suites.Register()
	os.Exit(cli.Program{
		Name:     "allcheck",
		Backends: []ccl.Backend{mock.Backend(), cuda.NCCL(), cuda.RCCL(), bridge.Gloo(), bridge.NIXL(), bridge.Torch(), bridge.Paddle()},
		Mock:     &cli.Mock{Libraries: dropin.Libraries, Run: dropin.Run},
	}.Main())
}
