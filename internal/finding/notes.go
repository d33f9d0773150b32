package finding

import "context"

// Notes is what the mock has to say of a run besides its findings. None of it fails the run.
type Notes struct {
	// Remarks are things that the user should hear of, and that are no mistakes.
	Remarks []error
	// SkippedKernels counts the launches that were accepted and not run.
	SkippedKernels int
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
