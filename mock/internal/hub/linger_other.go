//go:build !linux

package hub

func linger(uintptr) {}

const populate = 0
