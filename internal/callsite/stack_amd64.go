package callsite

// readStack follows the frame pointers, which is far quicker than runtime.Callers. Every call to a device pays for it.
//
//go:noescape
func readStack(into *stack)
