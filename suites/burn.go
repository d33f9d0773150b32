package suites

import (
	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/internal/settings"
)

// burnSpecs declares the burn-in, in the largest world of a run that has asked for it.
func burnSpecs(*World, *settings.Settings) {}
