package finding

import "context"

// Notes is what the mock has to say of a run besides its findings.
type Notes struct {
	// Remarks are things that the user should hear of, and that are no mistakes.
	Remarks []error
	// SkippedKernels counts the launches that were accepted and not run.
	SkippedKernels int
	// Expected holds, for each misuse that a test has declared, the first mistake that fitted it.
	Expected []error
	// OnlyQueried says that the program did no more than ask about versions and devices. Queries names the functions.
	OnlyQueried bool
	Queries     []string
}

type notesKey struct{}

// WithNotes returns a context for a run on the mock, which has filled in the notes by the time that it returns.
func WithNotes(ctx context.Context, notes *Notes) context.Context {
	return context.WithValue(ctx, notesKey{}, notes)
}

// LeaveNotes fills in the context's notes, if it has any.
func LeaveNotes(ctx context.Context, notes Notes) {
	if wanted, ok := ctx.Value(notesKey{}).(*Notes); ok {
		*wanted = notes
	}
}
