package bench_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/allcheck/allcheck/internal/rig"
	"github.com/allcheck/allcheck/internal/testenv"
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

func onMock(b *testing.B, args ...string) *exec.Cmd {
	return testenv.Command(b.Context(), nil, testenv.Build(b, "./cmd/allcheck", "build"), append([]string{"mock", "--"}, args...)...)
}

// compare runs the two in turn. The ratio is the median of those of neighbouring runs, which the machine's drift affects least.
func compare(b *testing.B, name string, theirs, ours func() float64) {
	var inC, inGo, ratios []float64
	for b.Loop() {
		c, own := theirs(), ours()
		inC, inGo, ratios = append(inC, c), append(inGo, own), append(ratios, own/c)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(inC), "C-us")
	b.ReportMetric(median(inGo), name+"-us")
	b.ReportMetric(median(ratios), name+"/C")
}

func BenchmarkBenchBesideACLoop(b *testing.B) {
	program, loop := testenv.Build(b, "./cmd/allcheck", "build"), cLoop(b)
	for _, bytes := range []int{1 << 20, 4 << 20, 16 << 20, 64 << 20} {
		b.Run(fmt.Sprint("MiB=", bytes>>20), func(b *testing.B) {
			// Each call has buffers of its own in both, which have been used before.
			size, calls := fmt.Sprint(bytes), fmt.Sprint(max(256<<20/bytes, 8))
			compare(b, "bench", func() (mean float64) {
				scan(b, onMock(b, loop, size, calls, calls), "mean", &mean)
				return mean
			}, func() (mean float64) {
				bench := onMock(b, program, "bench", "all-reduce", "--backends=nccl", "--ranks=2", "--focus=timed", "-b", size, "-e", size, "-n", calls)
				scan(b, bench, "float", new(string), new(string), &mean)
				return mean
			})
		})
	}
}

// The calls go to NCCL's own host code alone. Through the drop-in too they would take far longer, and hide what the way there costs.
func BenchmarkIssuingBesideACLoop(b *testing.B) {
	program, loop := testenv.Build(b, "./internal/bench/testdata/issue", "build"), cLoop(b)
	for _, release := range []string{"2.22", "2.32"} {
		b.Run(release, func(b *testing.B) {
			library := rig.Library(b, release)
			meanOf := func(args ...string) func() float64 {
				return func() (mean float64) {
					const script = `export RIG_HOST_ONLY=1 LD_LIBRARY_PATH=$0:$LD_LIBRARY_PATH && exec "$@"`
					scan(b, onMock(b, append([]string{"sh", "-c", script, filepath.Dir(library)}, args...)...), "mean", &mean)
					return mean
				}
			}
			compare(b, "allcheck", meanOf(loop, "8", "200000", "1"), meanOf(program, "run", "--ranks=2"))
		})
	}
}
