package bench_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/allcheck/allcheck/internal/test/rig"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/mock/dropin"
)

// cLoop builds testdata/loop.c, which takes the first libnccl on the loader's path.
func cLoop(b *testing.B) string {
	folder, err := dropin.Libraries(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	return testenv.Compile(b, "loop", append(testenv.VendorHeaders(b, "2.32"), "-O2", "testdata/loop.c", "-L"+folder, "-lnccl", "-lcuda")...)
}

// onMock returns a command that runs a program on the drop-in.
func onMock(b *testing.B, args ...string) *exec.Cmd {
	return testenv.Command(b.Context(), nil, testenv.Build(b, "./cmd/allcheck", "build"), append([]string{"mock", "--"}, args...)...)
}

// benchArguments gives bench as many warm-up calls as the C loop makes: one on each of its buffers.
func benchArguments(program, size, calls, buffers string) []string {
	return []string{
		program, "bench", "all-reduce", "--backends=nccl", "--ranks=2", "--focus=timed",
		"-b", size, "-e", size, "-n", calls, "-w", buffers,
	}
}

// benchMeanOf reads the time out of place from the first row of a table.
func benchMeanOf(b *testing.B, bench *exec.Cmd) (mean float64) {
	scan(b, bench, "float", new(string), new(string), &mean)
	return mean
}

func meanOf(b *testing.B, program *exec.Cmd) (mean float64) {
	scan(b, program, "mean", &mean)
	return mean
}

// compare runs the two in turn, seven times in each iteration.
// The ratio is the median of those of neighbouring runs, which the machine's drift affects least.
func compare(b *testing.B, name string, theirs, ours func() float64) {
	var inC, inGo, ratios []float64
	for b.Loop() {
		for range 7 {
			peer := theirs()
			own := ours()
			inC = append(inC, peer)
			inGo = append(inGo, own)
			ratios = append(ratios, own/peer)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(inC), "C-us")
	b.ReportMetric(median(inGo), name+"-us")
	b.ReportMetric(median(ratios), name+"/C")
}

func BenchmarkBenchBesideACLoop(b *testing.B) {
	program := testenv.Build(b, "./cmd/allcheck", "build")
	loop := cLoop(b)
	for _, bytes := range []int{1 << 20, 4 << 20, 16 << 20, 64 << 20} {
		b.Run(fmt.Sprint("MiB=", bytes>>20), func(b *testing.B) {
			// Each call has buffers of its own in both, which have been used before.
			size := fmt.Sprint(bytes)
			calls := fmt.Sprint(max(64<<20/bytes, 4))
			compare(b, "bench",
				func() float64 { return meanOf(b, onMock(b, loop, size, calls, calls)) },
				func() float64 { return benchMeanOf(b, onMock(b, benchArguments(program, size, calls, calls)...)) },
			)
		})
	}
}

// BenchmarkIssuingBesideACLoop times all-reduces of 8 bytes on the rig. Most of that time is the drop-in's,
// so it also times them on NCCL's host code alone, where the way there counts for the most that it ever could.
func BenchmarkIssuingBesideACLoop(b *testing.B) {
	program := testenv.Build(b, "./cmd/allcheck", "build")
	issue := testenv.Build(b, "./internal/test/bench/testdata/issue", "build")
	loop := cLoop(b)
	for _, release := range []string{"2.22", "2.32"} {
		onRig := func(b *testing.B, args ...string) *exec.Cmd {
			const script = `export LD_LIBRARY_PATH=$0:$LD_LIBRARY_PATH && exec env "$@"`
			return onMock(b, append([]string{"sh", "-c", script, filepath.Dir(rig.Library(b, release))}, args...)...)
		}
		b.Run(release+"/rig", func(b *testing.B) {
			compare(b, "bench",
				func() float64 { return meanOf(b, onRig(b, loop, "8", "256", "256")) },
				func() float64 { return benchMeanOf(b, onRig(b, benchArguments(program, "8", "256", "256")...)) },
			)
		})
		b.Run(release+"/host code alone", func(b *testing.B) {
			compare(b, "allcheck",
				func() float64 { return meanOf(b, onRig(b, "RIG_HOST_ONLY=1", loop, "8", "200000", "1")) },
				func() float64 { return meanOf(b, onRig(b, "RIG_HOST_ONLY=1", issue, "run", "--ranks=2")) },
			)
		})
	}
}
