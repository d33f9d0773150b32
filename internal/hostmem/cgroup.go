package hostmem

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// controller names the memory controller's files in one version of control groups.
type controller struct {
	mount                string
	limitFile, usageFile string
	killsFile            string
	// reclaimableKey is the line of memory.stat for the part of the usage that the kernel can take back.
	reclaimableKey string
}

var (
	version1 = controller{
		mount:          "sys/fs/cgroup/memory",
		limitFile:      "memory.limit_in_bytes",
		usageFile:      "memory.usage_in_bytes",
		killsFile:      "memory.oom_control",
		reclaimableKey: "total_inactive_file",
	}
	version2 = controller{
		mount:          "sys/fs/cgroup",
		limitFile:      "memory.max",
		usageFile:      "memory.current",
		killsFile:      "memory.events",
		reclaimableKey: "inactive_file",
	}
)

// available returns the least that is free in the group and its ancestors, since any of them may hold the limit.
func (c controller) available(root, group string) int {
	free := unlimited
	for group = filepath.Join("/", group); ; group = filepath.Dir(group) {
		free = min(free, c.availableIn(filepath.Join(root, c.mount, group)))
		if group == "/" {
			return free
		}
	}
}

// availableIn returns what is free by one group's own limit.
func (c controller) availableIn(folder string) int {
	limit, err := strconv.Atoi(readText(folder, c.limitFile))
	if err != nil { // the file says "max", or is not there
		return unlimited
	}
	used, _ := strconv.Atoi(readText(folder, c.usageFile))
	for line := range strings.SplitSeq(readText(folder, "memory.stat"), "\n") {
		if value, found := strings.CutPrefix(line, c.reclaimableKey+" "); found {
			reclaimable, _ := strconv.Atoi(value)
			used -= reclaimable
		}
	}
	return limit - max(used, 0)
}

// readText returns a file's content without the space around it, or "" if it cannot be read.
func readText(folder, name string) string {
	content, _ := os.ReadFile(filepath.Join(folder, name))
	return strings.TrimSpace(string(content))
}
