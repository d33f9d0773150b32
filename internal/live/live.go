// Package live carries, in a spec's context, what the driver offers a spec that measures while it runs.
package live

import (
	"context"
	"io"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

// Run is the driver's side of a run, as its specs see it.
type Run struct {
	// Output is where "allcheck bench" shows each row of a table as soon as that is measured.
	// If it is nil, a spec adds what it has to say to its report.
	Output io.Writer
	// Baseline is the report that the setting of that name gives, or nil. The driver has read it once.
	Baseline *report.Report
	// Found puts a failure of the running spec in the ledger at once. The spec must still fail by itself.
	Found func(outcome verdict.Outcome, message string)
	// Culprits returns the suspects that searches have found in a world.
	Culprits func(backend string, ranks int) []report.Suspect
}

type key struct{}

// NewContext returns a context for which [From] returns the run.
func NewContext(ctx context.Context, run Run) context.Context {
	return context.WithValue(ctx, key{}, run)
}

// From returns the run of a spec's context.
func From(ctx context.Context) Run {
	run, _ := ctx.Value(key{}).(Run)
	return run
}
