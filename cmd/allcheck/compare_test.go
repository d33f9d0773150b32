package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/compare"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// The other hosts' reports are copies of one, so that nothing here depends on how fast this machine is.
func TestAFleetIsComparedAndItsBaselineIsUsed(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	folder := t.TempDir()
	in := func(args ...string) testenv.Result { return runBare(t, folder, args...) }
	bench := []string{"bench", "all-reduce", "--backends=mock", "--ranks=2", "-b=1M", "-e=1M", "--focus=all-reduce is right"}
	g.Expect(in(slices.Concat(bench, []string{"--report-dir=timed"})...)).To(ends(0))
	for name, gbps := range map[string]float64{"node1": 1e-6, "node2": 1e-6, "node3": 1e-7, "fast": 1e6} {
		r := reportIn(t, filepath.Join(folder, "timed"))
		r.Inventory.Hosts[0].Name = name
		r.Worlds = nil
		for i := range r.Figures {
			r.Figures[i].BusBW = gbps
		}
		g.Expect(report.Write(filepath.Join(folder, name), r)).To(Succeed())
	}

	g.Expect(in("compare", "node1", "node2/report.json", "node3", "--write-baseline=slow.json")).To(ends(4, `outliers: node3\n`, `in 2 reports`))
	g.Expect(in(slices.Concat(bench, []string{"--baseline=slow.json"})...)).To(ends(0))
	g.Expect(in("compare", "node1", "fast", "--write-baseline=fast.json", "--tolerance=5%")).To(ends(0, `faster`))
	g.Expect(in(slices.Concat(bench, []string{"--baseline=fast.json"})...)).To(ends(4, `below the baseline's`))

	var forPrograms compare.Comparison
	g.Expect(json.Unmarshal([]byte(in("compare", "node1", "node2", "node3", "--json").Output), &forPrograms)).To(Succeed())
	g.Expect(forPrograms.Outliers).To(Equal("node3"))

	g.Expect(os.Truncate(filepath.Join(folder, "node2", "report.json"), 100)).To(Succeed())
	g.Expect(in("compare", "node1", "node2")).To(ends(2, `node2/report.json .* cut short`))
	g.Expect(in("compare", "node1", "node3", "--write-baseline=node1/report.json")).To(ends(2, `would replace node1`))
	g.Expect(in("compare", "node1", "node3", "--tolerance=NaN")).To(ends(2, `want a percentage`))
	g.Expect(in("compare", "node1")).To(ends(2, `at least 2`))
}
