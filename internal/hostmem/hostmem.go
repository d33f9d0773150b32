// Package hostmem says how much more memory this process can use before the kernel kills something.
// Linux grants any allocation and kills later, so whoever stands host memory in for a GPU's must ask first.
package hostmem

import (
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Room returns most of what is free on the host and within the process's control groups, in bytes. Where that is not known, it is the largest int.
func Room() int {
	const keptBack = 8 // one part in so many
	free := available(os.DirFS("/"))
	return free - free/keptBack
}

// controller names the files of one version of control groups.
type controller struct{ root, limit, usage, reclaimable string }

var (
	version1 = controller{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"}
	version2 = controller{"sys/fs/cgroup", "memory.max", "memory.current", "inactive_file"}
)

func available(root fs.FS) int {
	free := math.MaxInt
	if kilobytes, ok := number(root, "proc/meminfo", "MemAvailable:"); ok {
		free = kilobytes << 10
	}
	memberships, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(memberships)) {
		switch fields := strings.SplitN(strings.TrimSpace(line), ":", 3); {
		case len(fields) < 3:
		case fields[1] == "":
			free = min(free, version2.available(root, fields[2]))
		case slices.Contains(strings.Split(fields[1], ","), "memory"):
			free = min(free, version1.available(root, fields[2]))
		}
	}
	return max(free, 0)
}

// available goes up to the root, since any parent may hold the limit.
func (c controller) available(root fs.FS, group string) int {
	free := math.MaxInt
	for group = path.Join("/", group); ; group = path.Dir(group) {
		if limit, ok := number(root, path.Join(c.root, group, c.limit), ""); ok {
			usage, _ := number(root, path.Join(c.root, group, c.usage), "")
			reclaimable, _ := number(root, path.Join(c.root, group, "memory.stat"), c.reclaimable)
			free = min(free, limit-max(usage-reclaimable, 0))
		}
		if group == "/" {
			return free
		}
	}
}

// number reads the word after the label, or with no label the first.
func number(root fs.FS, file, label string) (int, bool) {
	text, _ := fs.ReadFile(root, file)
	words := append([]string{""}, strings.Fields(string(text))...)
	i := slices.Index(words, label)
	if i < 0 || i+1 == len(words) {
		return 0, false
	}
	n, err := strconv.Atoi(words[i+1])
	return n, err == nil
}
