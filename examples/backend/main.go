// Command ring-check is allcheck's command line and all its specs, for one vendor's library.
package main

import (
	"os"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/cli"
	"github.com/allcheck/allcheck/mock/fault"
	"github.com/allcheck/allcheck/suites"

	"example.com/ring-check/ring"
)

var backend = fault.Wrap(ccl.Backend{Name: "ring", Open: ring.Open})

func main() {
	suites.Register()
	os.Exit(cli.Program{Name: "ring-check", Backends: []ccl.Backend{backend}}.Main())
}
