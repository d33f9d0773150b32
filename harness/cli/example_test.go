package cli_test

import (
	"os"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/cli"
	"github.com/allcheck/allcheck/mock"
	"github.com/allcheck/allcheck/suites"
)

// This is the main function of a command that has all the specs. A vendor gives its own backend in place of the mock.
func ExampleProgram() {
	suites.Register()
	os.Exit(cli.Program{Name: "acme-check", Backends: []ccl.Backend{mock.Backend()}}.Main())
}
