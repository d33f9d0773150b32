package hostmem

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// Kills counts the processes of this process's control group that the kernel has killed for lack of memory,
// whether the group's or the host's. It is 0 where the kernel does not say.
func Kills() int { return kills("/") }

func kills(root string) int {
	proc, err := procfs.NewFS(filepath.Join(root, "proc"))
	if err != nil {
		return 0
	}
	count := 0
	for _, group := range ownControlGroups(proc) {
		switch {
		case group.HierarchyID == 0:
			count += version2.kills(root, group.Path)
		case slices.Contains(group.Controllers, "memory"):
			count += version1.kills(root, group.Path)
		}
	}
	return count
}

// kills reads the count of the group or, in a container that is not shown that, of the nearest ancestor that has one.
func (c controller) kills(root, group string) int {
	for group = filepath.Join("/", group); ; group = filepath.Dir(group) {
		for line := range strings.SplitSeq(readText(filepath.Join(root, c.mount, group), c.killsFile), "\n") {
			if value, found := strings.CutPrefix(line, "oom_kill "); found {
				count, _ := strconv.Atoi(value)
				return count
			}
		}
		if group == "/" {
			return 0
		}
	}
}
