package hostmem

import (
	"math"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"
)

// rootWith returns a folder with the files, in which this process is number 1.
func rootWith(t *testing.T, files map[string]string) string {
	tree := fstest.MapFS{}
	for path, text := range files {
		tree[path] = &fstest.MapFile{Data: []byte(text)}
	}
	root := t.TempDir()
	NewWithT(t).Expect(os.CopyFS(root, tree)).To(Succeed())
	if _, isMember := files["proc/1/cgroup"]; isMember {
		NewWithT(t).Expect(os.Symlink("1", filepath.Join(root, "proc", "self"))).To(Succeed())
	}
	return root
}

func TestTheTightestLimitCounts(t *testing.T) {
	const meminfo = "MemTotal: 99 kB\nMemAvailable: 10 kB\n"
	for name, test := range map[string]struct {
		files map[string]string
		want  int
	}{
		"nothing known":     {want: unlimited},
		"no control groups": {want: 10240, files: map[string]string{"proc/meminfo": meminfo}},
		"no limit": {want: 10240, files: map[string]string{
			"proc/meminfo":               meminfo,
			"proc/1/cgroup":              "0::/a\n",
			"sys/fs/cgroup/a/memory.max": "max\n",
		}},
		"a parent's limit, less what cannot be reclaimed": {want: 2500, files: map[string]string{
			"proc/meminfo":                     meminfo,
			"proc/1/cgroup":                    "0::/job/step\n",
			"sys/fs/cgroup/job/memory.max":     "5000\n",
			"sys/fs/cgroup/job/memory.current": "3000\n",
			"sys/fs/cgroup/job/memory.stat":    "anon 1\ninactive_file 500\n",
		}},
		"a container on version 1": {want: 3000, files: map[string]string{
			"proc/meminfo":  meminfo,
			"proc/1/cgroup": "4:cpu,memory:/docker/x\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "4000\n",
			"sys/fs/cgroup/memory/memory.usage_in_bytes": "1000\n",
		}},
	} {
		NewWithT(t).Expect(available(rootWith(t, test.files))).To(Equal(test.want), name)
	}
}

func TestKillsAreThoseOfTheNearestGroup(t *testing.T) {
	for want, files := range []map[string]string{
		{"proc/1/cgroup": "0::/a\n"},
		{"proc/1/cgroup": "4:memory:/docker/x\n0::/\n", "sys/fs/cgroup/memory/memory.oom_control": "oom_kill_disable 0\noom_kill 1\n"},
		{"proc/1/cgroup": "0::/job/step\n", "sys/fs/cgroup/job/step/memory.events": "oom 5\noom_kill 2\n", "sys/fs/cgroup/job/memory.events": "oom_kill 9\n"},
	} {
		NewWithT(t).Expect(kills(rootWith(t, files))).To(Equal(want))
	}
}

func TestABudgetKeepsToItsShare(t *testing.T) {
	third := Room() / 3
	if available("/") == unlimited || third <= unasked {
		t.Skip("the host's free memory is unknown, or too little")
	}
	g := NewWithT(t)
	half := Budget{Shares: 2}
	takes := func(size int) bool {
		_, ok := half.Take(size)
		return ok
	}
	g.Expect(takes(math.MaxInt)).To(BeFalse())
	g.Expect(takes(third)).To(BeTrue())
	g.Expect(takes(third)).To(BeFalse())
	half.Release(third)
	g.Expect(takes(third)).To(BeTrue())
}
