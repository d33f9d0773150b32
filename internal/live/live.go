// Package live carries, in a spec's context, what the driver offers a spec that measures while it runs.
package live

import (
	"context"
	"io"
	"time"

	"github.com/allcheck/allcheck/internal/rdma"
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
	// Accuse puts suspects in the ledger at once.
	Accuse func(suspects []report.Suspect)
	// Describe changes what the reports say beside the verdict, and has that saved soon. It is for what must outlast a spec that never ends.
	// A checkpoint may be reading what an earlier change has stored, so a change replaces a list and leaves its items alone.
	Describe func(change func(*report.Report))
	// Progress shows how far a long spec has come: the part that is done, from 0 to 1, and a few words.
	Progress func(part float64, text string)
	// TimeLeft is how long specs may still run before the deadline. Its second result is false if there is none.
	TimeLeft func() (time.Duration, bool)
	// Remark adds to the running spec something that is no failure.
	Remark func(kind verdict.RemarkKind, text string)
	// Unsupported ends the running spec, for lack of something in its world.
	Unsupported func(lack string)
	// FirstPorts returns each host's RDMA ports as the run began. A host where nothing has started has the zero value.
	FirstPorts func() map[string]rdma.Reading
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
