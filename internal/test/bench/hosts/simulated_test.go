//go:build linux

package hosts

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

const mostHosts = settings.MaxRanks / GPUsPerHost

// simulation is how a job of simulated hosts has ended.
type simulation struct {
	testenv.Result
	folder string
}

// simulate runs the specs that match the focus.
func simulate(tb testing.TB, hosts int, focus string) simulation {
	g := NewWithT(tb)
	executable, err := os.Executable()
	g.Expect(err).NotTo(HaveOccurred())
	coordinator := someLoopbackAddress() + ":20000"
	env := append(jobEnvironment(hosts, coordinator), simulatedVariable+"=1", "NODE_NAME="+Name(0))

	ctx, cancel := context.WithCancel(tb.Context())
	simulator := testenv.Build(tb, "./fixtures/internal/simhosts", "build")
	others := testenv.Command(ctx, env, simulator, strconv.Itoa(hosts), coordinator, executable)
	others.Stderr = os.Stderr
	g.Expect(others.Start()).To(Succeed())
	defer func() {
		cancel()
		_ = others.Wait() // the driver has said whether they did their part
	}()

	folder := tb.TempDir()
	driver := testenv.Command(ctx, env, executable, "run", "--backends=simulated", "--seed=1", "--focus", focus, "--report-dir", folder)
	output, _ := driver.CombinedOutput() // the status says how it ended
	return simulation{Result: testenv.Result{Status: driver.ProcessState.ExitCode(), Output: string(output)}, folder: folder}
}

// figuresOf runs a healthy job, and returns the driver's figures by their units.
func figuresOf(tb testing.TB, hosts int) map[string]float64 {
	g := NewWithT(tb)
	run := simulate(tb, hosts, "healthy")
	g.Expect(run.Result).To(testenv.Ends(0))
	saved, err := report.Read(run.folder)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(saved.Inventory.Hosts).To(And(HaveLen(hosts), HaveEach(HaveField("GPUs", HaveLen(GPUsPerHost)))))
	g.Expect(saved.Pairs).To(HaveLen(hosts * GPUsPerHost))
	return figuresIn(run.Output)
}

func TestTheDriverTakesSimulatedHostsForRealOnes(t *testing.T) {
	NewWithT(t).Expect(figuresOf(t, 3)).To(HaveKey("ending-cpu-ms"))
}

func TestAFaultyRankIsFoundInTheLargestWorld(t *testing.T) {
	testenv.Nightly(t)
	NewWithT(t).Expect(simulate(t, mostHosts, "faulty").Result).To(testenv.Ends(1, fmt.Sprintf(`found a culprit: rank %d\b.*%s`, FaultyRank, Name(9))))
}

func TestAJobPastTheLargestWorldIsRefused(t *testing.T) {
	testenv.Nightly(t)
	NewWithT(t).Expect(simulate(t, mostHosts+1, "healthy").Result).To(testenv.Ends(2, "a world may have up to 16384"))
}

// BenchmarkSimulatedHosts gives the driver's figures for each host, with 64 and with 2,048, and their ratios.
// A net ratio leaves out what the driver takes with two hosts, since that fixed cost flatters the larger job.
func BenchmarkSimulatedHosts(b *testing.B) {
	const fewest, few = 2, 64
	for b.Loop() {
		fixed, small, large := figuresOf(b, fewest), figuresOf(b, few), figuresOf(b, mostHosts)
		for unit := range large {
			b.ReportMetric(small[unit]/few, fmt.Sprintf("%s/host@%d", unit, few))
			b.ReportMetric(large[unit]/mostHosts, fmt.Sprintf("%s/host@%d", unit, mostHosts))
		}
		for _, unit := range []string{"cpu-ms", "peak-KiB", "live-KiB"} {
			b.ReportMetric(large[unit]/mostHosts/(small[unit]/few), unit+"-ratio")
			netSmall := (small[unit] - fixed[unit]) / (few - fewest)
			netLarge := (large[unit] - fixed[unit]) / (mostHosts - fewest)
			b.ReportMetric(netLarge/netSmall, unit+"-net-ratio")
		}
	}
}
