// Package live carries, in a spec's context, the writer on which the spec may print while it runs.
//
// The driver sets it from its options. It is how "allcheck bench" shows each row of a table as soon as that is measured.
package live

import (
	"context"
	"io"
)

type key struct{}

// NewContext returns a context for which [Output] returns out.
func NewContext(ctx context.Context, out io.Writer) context.Context {
	return context.WithValue(ctx, key{}, out)
}

// Output returns the run's live output, or nil if it has none. A spec then adds what it has to say to its report.
func Output(ctx context.Context) io.Writer {
	out, _ := ctx.Value(key{}).(io.Writer)
	return out
}
