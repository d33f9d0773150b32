package report

import (
	"math"
	"slices"
	"testing"

	"github.com/go-analyze/charts"
	. "github.com/onsi/gomega"
)

func TestThePagePlotsABurnThatWasCutShort(t *testing.T) {
	t.Parallel()
	const markup = "<script>alert(1)</script>"
	r := cluster(1)
	r.Burns = []Burn{{
		Backend: "nccl", Ranks: 8, Seconds: 192, PlannedSeconds: 600, Bytes: 128 << 20, Results: 9000, Wrong: 1,
		Series: []Series{
			{Name: "temperature", Unit: "°C", Points: []Point{{Least: 40, Mean: 41, Most: 42, LeastRank: 3}, {Seconds: 192, Least: 66, Mean: 70, Most: 88, MostRank: 2}}},
			{Name: "NVLink errors", Unit: "errors", Points: []Point{{}}},
		},
		GPUs: []BurnGPU{{Rank: 2, Host: markup, Wrong: 1, Slowing: 1.8, Celsius: 88}},
	}}
	g := NewWithT(t)
	page := parse(t, content(t, written(t, r), htmlName))
	g.Expect(page.texts).NotTo(HaveKey("script"))
	g.Expect(page.texts["span"]).To(ContainElements("3m12s of 10m under load, and so not finished.", "1 of 9000 results were wrong."))
	g.Expect(page.texts["p"]).To(ContainElements("from 40 (rank 3) to 88 °C (rank 2)", "0 errors throughout"))
	g.Expect(page.texts["td"]).To(ContainElements(markup, "1.8 times"))
	var plots []string
	g.Expect(page.texts["svg"]).To(ContainElement(MatchRegexp(`(?s)most.*mean.*least.*1m.*4m`), &plots))
	g.Expect(plots).To(ConsistOf(MatchRegexp(`(?s)100.*75.*50.*25`), MatchRegexp(`(?s)4.*3.*2.*1.*0`)))
}

func TestTheAxisOfTimeHasRoundLabels(t *testing.T) {
	for seconds, want := range map[float64][]string{
		0:     {"0s", "100ms"},
		2.4:   {"0s", "500ms", "1s", "1.5s", "2s", "2.5s"},
		600.2: {"0s", "2m", "4m", "6m", "8m", "10m"},
		86400: {"0s", "4h", "8h", "12h", "16h", "20h", "24h"},
	} {
		NewWithT(t).Expect(slices.Compact(timeAxisOf(seconds).labels())).To(Equal(want))
	}
}

func TestALineJoinsItsPointsAndKeepsAPeak(t *testing.T) {
	axis := timeAxisOf(6) // which has a place for each 25 ms
	points := []Point{{Seconds: 0.025, Most: 10}, {Seconds: 0.1, Most: 40}, {Seconds: 0.125, Most: 90}, {Seconds: 0.126, Most: 5}}
	line := axis.line(points, func(p Point) float64 { return p.Most }, math.Max)
	none := charts.GetNullValue()
	NewWithT(t).Expect(line[:7]).To(Equal([]float64{none, 10, 20, 30, 40, 90, none}))
}
