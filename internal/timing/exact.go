package timing

import "context"

type exactKey struct{}

// Exactly returns a context for waits that are timed by the host's clock. They poll as [Binding.ExactPolling] says.
func Exactly(ctx context.Context) context.Context { return context.WithValue(ctx, exactKey{}, true) }

// IsExact reports whether the context comes from [Exactly].
func IsExact(ctx context.Context) bool { return ctx.Value(exactKey{}) != nil }
