package suites

import (
	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/internal/settings"
)

func hostSpecs(*World, *settings.Settings) {}

func portErrorSpec(*World, *settings.Settings) {}
