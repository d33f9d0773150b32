package nccltests_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/internal/nccltests"
	"github.com/allcheck/allcheck/internal/test/golden"
)

// shapeOf returns that of the command's first row on so many ranks.
func shapeOf(t *testing.T, command *nccltests.Command, ranks int) nccltests.Shape {
	t.Helper()
	chosen := command.Series(ranks)[0]
	chosen.Size = command.MinBytes
	var err error
	chosen.Traffic, err = command.ReadTraffic(t.Context(), ranks)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return chosen.ShapeOn(ranks)
}

func TestEachProgramHasItsSizesAndBandwidths(t *testing.T) {
	for line, want := range map[string]struct {
		bytes, count int
		// algorithm and bus are the bytes that the bandwidths count.
		algorithm, bus float64
	}{
		"all_reduce_perf":       {1000, 250, 1000, 1500},
		"reduce_perf -d double": {1000, 125, 1000, 1000},
		"broadcast_perf":        {1000, 250, 1000, 1000},
		"sendrecv_perf":         {1000, 250, 1000, 1000},
		"all_gather_perf":       {960, 60, 960, 720},
		"reduce_scatter_perf":   {960, 60, 960, 720},
		"alltoall_perf -d int8": {960, 240, 960, 720},
		"gather_perf -r 3":      {960, 60, 960, 720},
		"scatter_perf -r 3":     {960, 60, 960, 720},
		"hypercube_perf":        {960, 60, 720, 720},
		"alltoallv_perf":        {960, 60, 960, 720},
		"NCCL_TESTS_ALLTOALLV_SPREAD=0.3 alltoallv_perf": {928, 60, 928, 696},
	} {
		g, command := NewWithT(t), mustParse(t, line+" -b 1003")
		shape := shapeOf(t, command, 4)
		g.Expect([]int{shape.Bytes(), shape.Count}).To(Equal([]int{want.bytes, want.count}), line)
		half := command.SumUp(shape, []nccltests.Measured{{Time: 1e-3}})
		g.Expect(half.AlgBW).To(BeNumerically("~", want.algorithm, 1e-6), line)
		g.Expect(half.BusBW).To(BeNumerically("~", want.bus, 1e-6), line)
	}
}

func TestAThreadIsAsSlowAsItsSlowestGPU(t *testing.T) {
	byRank := []nccltests.Measured{{Time: 1, IssueTime: 0.5}, {Time: 4}, {Time: 2}, {Time: 1}, {Time: 3}, {Time: 9}}
	for flags, want := range map[string]float64{"-a 0": 4, "-a 1": 5, "-a 2": 2, "-a 3": 9, "-C 1": 0.5} {
		command := mustParse(t, "all_reduce_perf -t 3 -g 2 "+flags)
		NewWithT(t).Expect(command.SumUp(shapeOf(t, command, 6), byRank).ShownTime).To(Equal(want), flags)
	}
}

func TestOnlyTheFirstWrongCallIsCounted(t *testing.T) {
	command := mustParse(t, "all_reduce_perf -t 3 -g 2 -c 5")
	byRank := []nccltests.Measured{{Wrong: 3, WrongCall: 2}, {Wrong: 4, WrongCall: 2}, {Wrong: 50, WrongCall: 4}, {}, {}, {Wrong: 1, WrongCall: 2}}
	NewWithT(t).Expect(command.SumUp(shapeOf(t, command, 6), byRank)).
		To(And(HaveField("Wrong", 8), HaveField("WrongThreads", 2), HaveField("IsChecked", true)))
}

// printed returns the text of a run on two ranks, with one row that each has measured like that.
func printed(t *testing.T, line string, measured nccltests.Measured) string {
	t.Helper()
	command := mustParse(t, line)
	var text strings.Builder
	output := nccltests.NewOutput(command, &text, func() time.Time { return time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC) })
	output.Begin(22705, []nccltests.Device{
		{PID: 41, Host: "node7", PCI: "0000:1b:00", Model: "NVIDIA H100"},
		{Rank: 1, PID: 42, Host: "node7", Ordinal: 1, PCI: "0000:43:00", Model: "NVIDIA H100"},
	}, []string{"NCCL_DEBUG=WARN"})
	output.Headings(1 << 30)
	row := nccltests.Row{Shape: shapeOf(t, command, 2)}
	for place := range row.Halves {
		row.Halves[place] = command.SumUp(row.Shape, []nccltests.Measured{measured, measured})
	}
	output.Add(row)
	output.End(nccltests.Memory{Initialization: 500 << 20, Buffers: 3 << 30, Collective: 12})
	NewWithT(t).Expect(output.Close([]string{"a remark"})).To(Succeed())
	return "$ " + line + "\n" + text.String()
}

func TestTheTextIsThatOfNCCLTests(t *testing.T) {
	golden.Failure(t, "tables", strings.Join([]string{
		printed(t, "all_reduce_perf -g 2 -b 1G -e 2G -f 2", nccltests.Measured{Time: 123456.7, IsChecked: true, Wrong: 600_000}),
		printed(t, "NCCL_TESTS_MIN_BW=36 broadcast_perf -g 2 -c 0 -M 1 -C 1 -p 1", nccltests.Measured{Time: 1000, IssueTime: 12e7}),
		printed(t, "NCCL_TESTS_MIN_BW=38 broadcast_perf -n 3 -z 3 -I 1 -K 1 -S 1", nccltests.Measured{Time: 1000, Each: []float64{9000, 900, 1100}}),
		printed(t, "NCCL_TESTS_ALLTOALLV_PRINT_SUMMARY=1 alltoallv_perf -g 2", nccltests.Measured{Time: 1000, IsChecked: true}),
	}, "\n"))
}

func TestTheJSONIsThatOfNCCLTestsAndReplacesNoFile(t *testing.T) {
	g := NewWithT(t)
	t.Chdir(t.TempDir())
	g.Expect(os.WriteFile("out.json", []byte("earlier"), 0o600)).To(Succeed())
	text := printed(t, "all_reduce_perf -g 2 -b 1000 -n 1 -I 1 -J out.json", nccltests.Measured{Time: 2, Each: []float64{3}, IsChecked: true})
	g.Expect(text).To(ContainSubstring("# Writing JSON output to out.json.0\n"))
	g.Expect(os.ReadFile("out.json")).To(BeEquivalentTo("earlier"))

	const half = `{"time": 2, "alg_bw": 0.5, "bus_bw": 0.5, "nwrong": 0}`
	const each = `{"skipped_iterations": 0, "min_us": 3, "max_us": 3, "avg_us": 3, "p50_us": 3, "p95_us": 3, "p99_us": 3,
		"stdev_us": 0, "cv_pct": 0, "times_us": [3]}`
	g.Expect(os.ReadFile("out.json.0")).To(MatchJSON(`{
		"version": 3, "start_time": "2026-03-04 05:06:07", "end_time": "2026-03-04 05:06:07",
		"args": ["all_reduce_perf", "-g", "2", "-b", "1000", "-n", "1", "-I", "1", "-J", "out.json"],
		"env": ["NCCL_DEBUG=WARN"], "nccl_version": 22705,
		"config": {"nthreads": 1, "ngpus": 2, "minimum_bytes": 1000, "maximum_bytes": 33554432, "step_bytes": 1048576, "warmup_iters": 1,
			"iterations": 1, "aggregated_iterations": 1, "validation": 1, "graph": 0, "blocking_collectives": "false", "per_iter_timing": "true",
			"per_iter_skip": 0, "parallel_init": "false",
			"devices": [{"rank": 0, "group": 0, "pid": 41, "hostname": "node7", "device": 0, "device_hex": "0000:1b:00", "device_info": "NVIDIA H100"}]},
		"results": [{"size": 1000, "count": 250, "type": "float", "redop": "sum", "root": "    -1", "actual_iterations": 1, "experiment_name": "",
			"out_of_place": ` + half + `, "in_place": ` + half + `, "out_of_place_per_iter": ` + each + `, "in_place_per_iter": ` + each + `}],
		"out_of_bounds": {"count": 0, "okay": "true"}, "average_bus_bandwidth": {"bandwidth": 0.5, "okay": "unchecked"}, "errors": [""],
		"allcheck": {"verified": true, "remarks": ["a remark"]}}`))
}

func TestTheJSONOfARunThatStopsEarlyIsWhole(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "out.json")
	output := nccltests.NewOutput(mustParse(t, "gather_perf -J "+path), new(strings.Builder), time.Now)
	output.Begin(0, nil, nil)
	g.Expect(output.Close(nil)).To(Succeed())
	text, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	var fields map[string]any
	g.Expect(json.Unmarshal(text, &fields)).To(Succeed())
	g.Expect(fields).To(And(HaveKey("results"), Not(HaveKey("out_of_bounds"))))
}
