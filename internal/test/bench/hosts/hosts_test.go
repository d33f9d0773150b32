//go:build linux

package hosts

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/cli"
	"github.com/allcheck/allcheck/harness/ops"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/mock"
)

const (
	specs   = 20
	timeout = 10 * time.Minute
)

// TestMain lets this executable be the driver, a rank, or all the other hosts.
func TestMain(m *testing.M) {
	if os.Getenv(simulatedVariable) != "" {
		os.Exit(runFirstHost())
	}
	role := ""
	if len(os.Args) > 1 {
		role = os.Args[1]
	}
	switch role {
	case "run", "rank":
		harness.EachWorld(declare)
		os.Exit(cli.Program{Name: "hosts", Backends: []ccl.Backend{mock.Backend()}}.Main())
	case "follow":
		if err := follow(); err != nil {
			panic(err)
		}
	default:
		m.Run()
	}
}

// follow stands for every host but the first. Each has its own connection and its own rank process.
func follow() error {
	hosts, err := strconv.Atoi(os.Getenv("ALLCHECK_JOB_SIZE"))
	if err != nil {
		return err
	}
	var all errgroup.Group
	for task := 1; task < hosts; task++ {
		all.Go(func() error {
			launch := fixtures.Launch{Task: task, Tasks: hosts, Host: Name(task)}
			meeting := fixtures.Meeting{Launch: launch, Coordinator: os.Getenv("ALLCHECK_COORDINATOR"), Patience: timeout}
			_, err := fixtures.Follow(context.Background(), meeting)
			return err
		})
		time.Sleep(30 * time.Millisecond) // each stretches the token, which a real host does on its own cores
	}
	return all.Wait()
}

func usedCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it cannot fail
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// declare has the driver print its figures. They include the mock's hub and the checkpoints.
func declare(w *harness.World) {
	measure := func(name string, body func(*harness.Rank)) {
		ginkgo.Describe(name, ginkgo.Ordered, func() {
			var before time.Duration
			ginkgo.It("warms up", w.OnRanks(body))
			ginkgo.It("notes the time", func() { before = usedCPU() })
			for i := range specs {
				ginkgo.It(strconv.Itoa(i), w.OnRanks(body))
			}
			ginkgo.It("prints", func() {
				fmt.Printf("figure %f %s-cpu-us/host\n", (usedCPU()-before).Seconds()*1e6/specs/float64(w.Size()), name)
				var memory runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&memory)
				fmt.Printf("figure %f live-KiB/host\n", float64(memory.HeapAlloc+memory.StackInuse)/1024/float64(w.Size()))
			})
		})
	}
	measure("empty", func(*harness.Rank) {})
	measure("reduce", func(r *harness.Rank) { Expect(ops.Reduce(r, r.Tensor(1), ops.Sum)).To(harness.HaveValues(r.Size())) })
}

var figure = regexp.MustCompile(`figure (\S+) (\S+)`)

// figuresIn returns those that a driver has printed, by their units.
func figuresIn(output string) map[string]float64 {
	figures := map[string]float64{}
	for _, found := range figure.FindAllStringSubmatch(output, -1) {
		figures[found[2]], _ = strconv.ParseFloat(found[1], 64)
	}
	return figures
}

// someLoopbackAddress is unlikely to be another job's.
func someLoopbackAddress() string { return fmt.Sprintf("127.77.%d.%d", rand.N(256), 1+rand.N(254)) }

// jobEnvironment makes a process the first task of a job.
func jobEnvironment(hosts int, coordinator string) []string {
	return []string{
		"JOB_COMPLETION_INDEX=0",
		fmt.Sprint("ALLCHECK_JOB_SIZE=", hosts),
		fmt.Sprint("ALLCHECK_TOKEN=", rand.Int64()),
		"ALLCHECK_COORDINATOR=" + coordinator,
		fmt.Sprint("ALLCHECK_TIMEOUT=", timeout),
	}
}

// BenchmarkDriver gives its figures for each spec and host, so they stay level if growth is linear.
func BenchmarkDriver(b *testing.B) {
	executable, err := os.Executable()
	NewWithT(b).Expect(err).NotTo(HaveOccurred())
	for _, hosts := range []int{16, 64, 256, 1024} {
		b.Run(fmt.Sprint(hosts, "-hosts"), func(b *testing.B) {
			g := NewWithT(b)
			for b.Loop() {
				env := jobEnvironment(hosts, someLoopbackAddress())
				var complaint strings.Builder
				others := testenv.Command(b.Context(), append(env, "GOMAXPROCS=1"), executable, "follow")
				others.Stderr = &complaint
				g.Expect(others.Start()).To(Succeed())
				driver := testenv.Command(b.Context(), env, executable, "run", "--backends=mock", "--seed=1", "--report-dir", b.TempDir())
				output, err := driver.CombinedOutput()
				g.Expect(err).NotTo(HaveOccurred(), "%s", output)
				g.Expect(others.Wait()).To(Succeed(), complaint.String)
				for unit, value := range figuresIn(string(output)) {
					b.ReportMetric(value, unit)
				}
			}
		})
	}
}
