package burn

import (
	"encoding/json"
	"fmt"
	"runtime"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/internal/verdict"
)

func TestABurnLastsItsDurationAndReportsEveryFewSeconds(t *testing.T) {
	g := NewWithT(t)
	m := newMachine(2, 8, 10*time.Minute)
	for !m.IsDone() {
		g.Expect(m.round()).To(BeNumerically("<", 6*time.Second))
		if m.pace.rounds == 60 {
			part, text := m.Progress()
			g.Expect(part).To(BeNumerically("~", m.elapsed.Minutes()/10, 0.001))
			g.Expect(text).To(MatchRegexp(`^burn: 5m\d+s left; 0 wrong of \d+,\d{3},\d{3} results; 3\d\d\.\d GB/s; up to 70 °C$`))
		}
	}
	g.Expect(m.elapsed).To(BeNumerically("~", 10*time.Minute, 100*time.Millisecond))
}

func TestABriefBurnGoesOnUntilItCanSeeARankSlow(t *testing.T) {
	g := NewWithT(t)
	m := newMachine(1, 4, time.Millisecond)
	m.round()
	m.round()
	g.Expect(m.IsWhole()).To(BeTrue())
	g.Expect(m.Remarks()).To(ConsistOf(HaveField("Kind", verdict.NotChecked)))
	m.burn()
	g.Expect(m.Remarks()).To(BeEmpty())
}

func TestABriefBurnOfSlowRoundsHasThemAllOrSaysSo(t *testing.T) {
	burnWithRoundsOf := func(length time.Duration) *machine {
		m := newMachine(1, 4, time.Millisecond)
		for !m.IsDone() {
			before := m.elapsed
			m.round()
			m.elapsed = before + length
		}
		return m
	}
	g := NewWithT(t)
	whole := burnWithRoundsOf(2 * time.Second)
	g.Expect(whole.timedRounds).To(Equal(12))
	g.Expect(whole.Remarks()).To(BeEmpty())
	g.Expect(burnWithRoundsOf(7 * time.Second).Remarks()).To(ConsistOf(HaveField("Text", HaveSuffix("it timed 8 rounds, and that takes 12"))))
}

func TestARoundFitsInTheTimeLeft(t *testing.T) {
	g := NewWithT(t)
	m := newMachine(2, 8, time.Hour)
	for range 20 {
		m.round()
	}
	var planned time.Duration
	for i, part := range m.Next(2 * time.Second).Parts {
		planned += time.Duration(part.Laps) * m.pace.laps[i]
	}
	g.Expect(planned).To(BeNumerically("~", time.Second, 100*time.Millisecond))
	g.Expect(m.FitsIn(2 * time.Second)).To(BeTrue())
	g.Expect(m.FitsIn(100 * time.Millisecond)).To(BeFalse())
}

func TestTimeInWhichTheJobStoodStillIsNoLoad(t *testing.T) {
	m := newMachine(1, 2, time.Hour)
	m.spoil = func(round Round, results []Result) { m.Add(round, results, 2*time.Hour) }
	m.round()
	m.round()
	NewWithT(t).Expect(m.elapsed).To(BeNumerically("<", time.Minute))
}

func TestLargeCallsSuitTheLinksAndTheMemory(t *testing.T) {
	bytesAfterFirstRound := func(slowness float64, freeMemory int) int {
		m := newMachine(1, 2, time.Minute)
		ranks := ranksOn(1, 2)
		ranks[1].FreeMemory = freeMemory
		m.Burn = New(ranks, time.Minute, timing.Default().Burn)
		m.slowness = func(Group) float64 { return slowness }
		m.round()
		return m.Next(noDeadline).Bytes
	}
	g := NewWithT(t)
	g.Expect(bytesAfterFirstRound(1, 80<<30)).To(Equal(128 << 20))
	g.Expect(bytesAfterFirstRound(400, 80<<30)).To(Equal(16<<20), "at 0.5 GB/s")
	g.Expect(bytesAfterFirstRound(1, 3<<30)).To(Equal(32<<20), "with 3 GiB free")
}

func TestMergedPointsKeepTheExtremes(t *testing.T) {
	var s series
	for second := range 100_000 {
		var values spread
		values.add(0, 50)
		values.add(1, 70)
		if second == 777 {
			values.add(5, 99)
			values.add(6, 21)
		}
		s.add(time.Duration(second)*time.Second, values)
	}
	g := NewWithT(t)
	merged := s.report()
	g.Expect(len(merged.Points)).To(And(BeNumerically(">=", mostPoints/2), BeNumerically("<=", mostPoints)))
	g.Expect(merged.Extremes()).To(Equal(report.Point{Least: 21, LeastRank: 6, Most: 99, MostRank: 5}))
	g.Expect(merged.Points).To(HaveEach(HaveField("Mean", 60.0)))
	g.Expect(merged.Points[len(merged.Points)-1].Seconds).To(Equal(99_999.0))
}

func TestTheReportListsTheWorstGPUsAndCountsErrorsFromTheStart(t *testing.T) {
	m := newMachine(8, 8, time.Second)
	m.spoil = func(round Round, results []Result) {
		results[40].Sensors.Values[Celsius] = 85
		results[50].Sensors.Values[NVLinkErrors] = []float64{17, 20, 0, 2}[min(round.Number, 3)] // with a reset
		plant(round, results, Blocks, inGather(4), 56, 57, 58, 59, 60, 61, 62, 63)
	}
	recorded := m.Report(m.burn().Suspects)
	var ranks []int
	for _, gpu := range recorded.GPUs {
		ranks = append(ranks, gpu.Rank)
	}
	g := NewWithT(t)
	g.Expect(ranks).To(Equal([]int{60, 56, 57, 58, 59, 61, 62, 63, 50, 40, 0, 1, 2, 3, 4, 5}))
	g.Expect(recorded.GPUs[8].NVLinkErrors).To(BeEquivalentTo(5))
	g.Expect(recorded.GPUs[9].Celsius).To(Equal(85.0))
}

func liveBytes() float64 {
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return float64(memory.HeapAlloc)
}

// BenchmarkTheDriversCost has made-up results. Its time includes making them up.
func BenchmarkTheDriversCost(b *testing.B) {
	for _, size := range []struct {
		hosts    int
		duration time.Duration
	}{{1, 10 * time.Minute}, {1, 7 * 24 * time.Hour}, {64, 10 * time.Minute}, {2048, 10 * time.Minute}} {
		b.Run(fmt.Sprintf("%d ranks for %s", 8*size.hosts, size.duration), func(b *testing.B) {
			before := liveBytes()
			var m *machine
			var recorded report.Burn
			for b.Loop() {
				m = newMachine(size.hosts, 8, size.duration)
				for !m.IsDone() {
					m.round()
					recorded = m.Report(m.Judge().Suspects)
				}
			}
			b.ReportMetric((liveBytes()-before)/1024, "KiB-kept")
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*m.pace.rounds*len(m.ranks)), "us/rank/round")
			encoded, err := json.Marshal(recorded)
			NewWithT(b).Expect(err).NotTo(HaveOccurred())
			b.ReportMetric(float64(len(encoded))/1024, "KiB-of-JSON")
		})
	}
}
