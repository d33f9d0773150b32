package hostmem

import (
	"math"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"
)

func TestTheTightestLimitCounts(t *testing.T) {
	const meminfo = "MemTotal: 99 kB\nMemAvailable: 10 kB\n"
	for name, tc := range map[string]struct {
		files map[string]string
		want  int
	}{
		"nothing known": {nil, math.MaxInt},
		"no limit":      {map[string]string{"proc/meminfo": meminfo, "proc/self/cgroup": "0::/a\n", "sys/fs/cgroup/a/memory.max": "max\n"}, 10240},
		"a parent's limit, less what cannot be reclaimed": {map[string]string{
			"proc/meminfo": meminfo, "proc/self/cgroup": "0::/job/step\n",
			"sys/fs/cgroup/job/memory.max": "5000\n", "sys/fs/cgroup/job/memory.current": "3000\n", "sys/fs/cgroup/job/memory.stat": "anon 1\ninactive_file 500\n",
		}, 2500},
		"a container on version 1": {map[string]string{
			"proc/meminfo": meminfo, "proc/self/cgroup": "4:cpu,memory:/docker/x\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "4000\n", "sys/fs/cgroup/memory/memory.usage_in_bytes": "1000\n",
		}, 3000},
	} {
		root := fstest.MapFS{}
		for path, text := range tc.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		NewWithT(t).Expect(available(root)).To(Equal(tc.want), name)
	}
}

func TestABudgetKeepsToItsShare(t *testing.T) {
	g, room, budget := NewWithT(t), Room(), Budget{Shares: 2}
	if room == math.MaxInt || room/3 <= unasked {
		t.Skip("the host's free memory is unknown, or too little")
	}
	fits := func(size int) bool { _, ok := budget.Take(size); return ok }
	g.Expect([]bool{fits(math.MaxInt), fits(room / 3), fits(room / 3)}).To(Equal([]bool{false, true, false}))
	budget.Release(room / 3)
	g.Expect(fits(room / 3)).To(BeTrue())
}
