package cli

import (
	"os"
	"strings"

	"github.com/allcheck/allcheck/harness/internal/driver"
	"github.com/allcheck/allcheck/harness/internal/nccltests"
	"github.com/allcheck/allcheck/harness/internal/standin"
	"github.com/allcheck/allcheck/internal/settings"
)

// standIn runs one of nccl-tests' programs, if this one has been called by its name, or has that as its first argument.
func (p Program) standIn() (status int, isStandIn bool) {
	for i, word := range os.Args[:min(len(os.Args), 2)] {
		program, isProgram := nccltests.ProgramAt(word)
		if !isProgram || i > 0 && strings.HasPrefix(word, "-") {
			continue
		}
		ctx, _ := driver.CatchSignals()
		options := func(s *settings.Settings) driver.Options { return p.driverOptions(ctx, s) }
		return standin.Run(ctx, program, os.Args[i:], outputTo(ctx, os.Stderr), options), true
	}
	return 0, false
}
