package callsite

// readStack stores the return addresses of its caller's callers, and leaves the rest of the stack zero.
// It follows the frame pointers, which is far quicker than runtime.Callers. Every call to a device pays for it.
//
//go:noescape
func readStack(into *stack)
