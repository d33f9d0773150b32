package compare

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

const gpusOnHost = 8

// edit changes a made-up report.
type edit func(*report.Report)

// madeUp returns the report of a passing bench on one host with GPUs. It times all-reduce and all-gather, at the default sizes, and copies to each GPU.
func madeUp(name string, edits ...edit) *report.Report {
	r := &report.Report{
		Verdict:     report.Pass,
		Hardware:    true,
		ToolVersion: "v1.0.0",
		Started:     time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC),
		Settings:    map[string]string{"backends": "nccl", "level": "quick", "report-dir": name},
	}
	addHost(r, name)
	for _, call := range []string{"all-reduce", "all-gather"} {
		timeCollective(r, call)
	}
	r.Specs = append(r.Specs, passedSpec("host-to-device"))
	for rank := range gpusOnHost {
		r.Pairs = append(r.Pairs, report.Pair{
			Backend: "nccl", Ranks: gpusOnHost, What: "host-to-device", From: rank, To: rank, FromHost: name, ToHost: name, GBps: 50,
		})
	}
	for _, change := range edits {
		change(r)
	}
	return r
}

func addHost(r *report.Report, name string) {
	h := report.Host{
		Name:      name,
		Serial:    "S-" + name,
		Driver:    "570.86",
		NICs:      []report.NIC{{Name: "mlx5_0", Model: "MT4129", GUID: "guid-" + name, Firmware: "28.39"}},
		Libraries: []report.Library{{Backend: "nccl", Version: "NCCL 2.27.3", Path: "/usr/lib/libnccl.so.2"}},
	}
	for index := range gpusOnHost {
		h.GPUs = append(h.GPUs, report.GPU{Index: index, UUID: fmt.Sprint("GPU-", name, "-", index), Model: "Example GPU", Firmware: "96.00.74"})
	}
	r.Inventory.Hosts = append(r.Inventory.Hosts, h)
}

func passedSpec(call string) report.Spec {
	return report.Spec{Text: call + " is fast enough", Backend: "nccl", Ranks: gpusOnHost, Area: "bandwidth", Outcome: verdict.Passed}
}

// timeCollective adds the figures of a call that has a latency of 20 us, and then moves 400 GB/s.
func timeCollective(r *report.Report, call string) {
	r.Specs = append(r.Specs, passedSpec(call))
	for bytes := int64(16); bytes <= 256<<20; bytes *= 4 {
		for _, inPlace := range []bool{false, true} {
			f := report.Figure{Backend: "nccl", Ranks: gpusOnHost, Call: call, DType: "float", Root: -1, InPlace: inPlace, Bytes: bytes, Count: bytes / 4}
			r.Figures = append(r.Figures, perf.WithBandwidth(f, float64(bytes)/(20e3+float64(bytes)/400)))
		}
	}
}

// scale multiplies the bandwidth of the collectives' figures that are chosen.
func scale(factor float64, isChosen func(report.Figure) bool) edit {
	return func(r *report.Report) {
		for i, f := range r.Figures {
			if isChosen(f) {
				r.Figures[i] = perf.WithBandwidth(f, f.BusBW*factor)
			}
		}
	}
}

func anyFigure(report.Figure) bool        { return true }
func largeAllReduce(f report.Figure) bool { return f.Call == "all-reduce" && f.Bytes > 8<<20 }

func onTheMock(r *report.Report) {
	r.Hardware = false
	for i := range r.Figures {
		r.Figures[i].Mock = true
	}
	for i := range r.Pairs {
		r.Pairs[i].Mock = true
	}
}

func withOutcome(outcome verdict.Outcome) edit {
	return func(r *report.Report) {
		r.Specs[0].Outcome = outcome
		r.ExitStatus = outcome.Status()
		r.Verdict = report.VerdictOf(r.ExitStatus)
	}
}

func cutShort(r *report.Report) {
	r.Verdict = report.Partial
	r.ExitStatus = verdict.NoRun
	r.Reason = "the run was cut short"
}

// burnt adds a burn with those bandwidths over time.
func burnt(gbps ...float64) edit {
	overTime := report.Series{Name: "all-reduce on all ranks", Unit: "GB/s"}
	for _, mean := range gbps {
		overTime.Points = append(overTime.Points, report.Point{Mean: mean})
	}
	return func(r *report.Report) {
		r.Burns = append(r.Burns, report.Burn{Backend: "nccl", Ranks: gpusOnHost, Bytes: 128 << 20, Series: []report.Series{overTime}})
	}
}

func withRail(size int, gbps float64) edit {
	return func(r *report.Report) {
		r.Groups = append(r.Groups, report.Group{Backend: "nccl", Ranks: gpusOnHost, Kind: "rail", Name: "3", Size: size, BusBW: gbps})
	}
}

func withDriver(version string) edit {
	return func(r *report.Report) { r.Inventory.Hosts[0].Driver = version }
}

func withModel(model string) edit {
	return func(r *report.Report) {
		for i := range r.Inventory.Hosts[0].GPUs {
			r.Inventory.Hosts[0].GPUs[i].Model = model
		}
	}
}

// fleetOf returns the reports of node1 and up, with the edits for each by its number.
func fleetOf(size int, edits map[int][]edit) []*report.Report {
	var reports []*report.Report
	for number := 1; number <= size; number++ {
		reports = append(reports, madeUp(fmt.Sprint("node", number), edits[number]...))
	}
	return reports
}

// compared gives the reports the paths r1 and up.
func compared(options Options, reports ...*report.Report) *Comparison {
	var runs []*run
	for i, r := range reports {
		runs = append(runs, summarize(fmt.Sprint("r", i+1), r))
	}
	return compare(runs, options)
}

// enterEmptyFolder makes one the working folder. The golden files can be found only after leave.
func enterEmptyFolder(t *testing.T) (leave func()) {
	home, err := os.Getwd()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Chdir(t.TempDir())
	return func() { t.Chdir(home) }
}

// saved returns the path of a file with the report.
func saved(t testing.TB, folder, name string, r *report.Report) string {
	path := filepath.Join(folder, name)
	NewWithT(t).Expect(report.WriteFile(path, r)).To(Succeed())
	return path
}
