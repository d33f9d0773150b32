//go:build !amd64

package callsite

import "runtime"

func readStack(into *stack) { runtime.Callers(3, into[:depth]) }
