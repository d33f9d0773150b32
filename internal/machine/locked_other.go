//go:build !linux

package machine

import "math"

// LockableBytes gives no limit, since only Linux has RDMA devices to register memory with.
func LockableBytes() (uint64, error) { return math.MaxUint64, nil }
