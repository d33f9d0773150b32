// Package hostmem says how much more memory this process can use before the kernel kills something.
// Linux grants any allocation and kills later, so whoever stands host memory in for a GPU's must ask first.
package hostmem

import (
	"math"
	"path/filepath"
	"slices"

	"github.com/prometheus/procfs"
)

// unlimited stands for an amount that is not known, or has no limit.
const unlimited = math.MaxInt

// Room returns seven eighths of the bytes that are free both on the host and within the process's control groups.
// Where neither is known, as without /proc, it is more than any host has.
func Room() int {
	free := available("/")
	return free - free/8
}

// available returns what is free by the proc and sys folders under the root. It passes over whatever it cannot read.
func available(root string) int {
	proc, err := procfs.NewFS(filepath.Join(root, "proc"))
	if err != nil {
		return unlimited
	}
	free := unlimited
	if info, err := proc.Meminfo(); err == nil && info.MemAvailableBytes != nil {
		free = int(*info.MemAvailableBytes)
	}
	for _, group := range ownControlGroups(proc) {
		switch {
		case group.HierarchyID == 0:
			free = min(free, version2.available(root, group.Path))
		case slices.Contains(group.Controllers, "memory"):
			free = min(free, version1.available(root, group.Path))
		}
	}
	return max(free, 0)
}

func ownControlGroups(proc procfs.FS) []procfs.Cgroup {
	self, err := proc.Self()
	if err != nil {
		return nil
	}
	groups, _ := self.Cgroups() // a kernel may have none
	return groups
}
