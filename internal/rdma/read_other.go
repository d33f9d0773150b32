//go:build !linux

package rdma

import "time"

// Read finds no device, since only Linux has sysfs.
func Read(string) (Reading, error) { return Reading{At: time.Now()}, nil }
