//go:build !amd64

package callsite

import "runtime"

// readStack stores the return addresses of its caller's callers, and leaves the rest of the stack zero.
func readStack(into *stack) { runtime.Callers(3, into[:depth]) }
