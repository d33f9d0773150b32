package compare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
)

// noise is how healthy hosts vary. The first three are standard deviations of a logarithm: of all a host's figures together,
// of one figure of over 8 MiB or of a copy, and of a smaller one. stalls is the chance that a collective's figure loses 20% to 80%.
type noise struct{ host, large, small, stalls float64 }

var (
	quiet = noise{host: 0.01, large: 0.01, small: 0.05, stalls: 0.002}
	noisy = noise{host: 0.03, large: 0.03, small: 0.10, stalls: 0.01}
	// wild hosts often differ by more than the tolerance, so that only the fleet's own spread can excuse them.
	wild = noise{host: 0.08, large: 0.05, small: 0.15, stalls: 0.02}
)

// simulation makes the runs of hosts that time every collective, and a copy to each GPU.
type simulation struct {
	noise
	random *rand.Rand
	ideal  *run
}

func newSimulation(n noise) *simulation {
	everyCall := func(r *report.Report) {
		r.Figures = nil
		for _, call := range settings.Timed {
			timeCollective(r, call)
		}
	}
	return &simulation{noise: n, random: rand.New(rand.NewPCG(1, 2)), ideal: summarize("ideal", madeUp("ideal", everyCall))}
}

// run returns a host's, whose collectives of over 8 MiB have that share of their bandwidth.
func (s *simulation) run(name string, share float64) *run {
	r := *s.ideal
	r.Hosts = name
	r.hosts = []host{{name: name}}
	r.figures = nil
	ofHost := s.host * s.random.NormFloat64()
	for _, f := range s.ideal.figures {
		sizes := f.key.Value().series.Value().sizes
		deviation := s.large
		if sizes == smallSizes || sizes == middleSizes {
			deviation = s.small
		}
		f.gbps *= math.Exp(ofHost + deviation*s.random.NormFloat64())
		if sizes != "" && s.random.Float64() < s.stalls {
			f.gbps *= 0.2 + 0.6*s.random.Float64()
		}
		if sizes == largeSizes {
			f.gbps *= share
		}
		r.figures = append(r.figures, f)
	}
	return &r
}

// score compares fleets whose first host has that share of its bandwidth. It counts those first hosts that are named, and the other hosts.
func (s *simulation) score(fleets, size int, share float64) (first, others int) {
	for range fleets {
		runs := []*run{s.run("node0", share)}
		for number := 1; number < size; number++ {
			runs = append(runs, s.run(fmt.Sprint("node", number), 1))
		}
		compare(runs, Options{})
		for i, r := range runs {
			switch {
			case r.isSlow && i == 0:
				first++
			case r.isSlow:
				others++
			}
		}
	}
	return first, others
}

func TestOnlyTheSlowHostOfANoisyFleetIsAccused(t *testing.T) {
	for _, tc := range []struct {
		noise        noise
		fleets, size int
		share        float64
	}{
		{noise: quiet, fleets: 50, size: 3, share: 0.6},
		{noise: noisy, fleets: 20, size: 16, share: 0.7},
		{noise: noisy, fleets: 1, size: 500, share: 0.7},
		{noise: wild, fleets: 5, size: 64, share: 0.4},
	} {
		caught, accused := newSimulation(tc.noise).score(tc.fleets, tc.size, tc.share)
		g := NewWithT(t)
		g.Expect(caught).To(Equal(tc.fleets), "%+v", tc)
		g.Expect(accused).To(BeZero(), "%+v", tc)
	}
}

// BenchmarkOutliers scores the rule. Run it with -benchtime 1x.
func BenchmarkOutliers(b *testing.B) {
	const healthyHosts, slowHosts = 10_240, 50
	for _, level := range []struct {
		name string
		noise
	}{{"quiet", quiet}, {"noisy", noisy}, {"wild", wild}} {
		for _, size := range []int{4, 16, 64, 2048} {
			b.Run(fmt.Sprintf("%s/%d-hosts", level.name, size), func(b *testing.B) {
				for b.Loop() {
					s := newSimulation(level.noise)
					first, others := s.score(healthyHosts/size, size, 1)
					b.ReportMetric(float64(first+others), "accused/10240-healthy")
					if size > 64 { // a larger fleet knows its spread no better
						continue
					}
					for _, loss := range []int{20, 30, 50} {
						caught, _ := s.score(slowHosts, size, 1-float64(loss)/100)
						b.ReportMetric(100*float64(caught)/slowHosts, fmt.Sprintf("%%-caught-at-%d%%-slower", loss))
					}
				}
			})
		}
	}
}

// rerun counts the hosts that are called slower in a second run, in which they have that share of their bandwidth.
func (s *simulation) rerun(hosts int, share float64) (slower int) {
	for range hosts {
		after := s.run("node1", share)
		compare([]*run{s.run("node1", 1), after}, Options{})
		if after.isSlow {
			slower++
		}
	}
	return slower
}

func TestNoiseBetweenTwoRunsIsNoRegression(t *testing.T) {
	const hosts = 100
	g := NewWithT(t)
	g.Expect(newSimulation(quiet).rerun(hosts, 1)).To(BeZero())
	g.Expect(newSimulation(quiet).rerun(hosts, 0.8)).To(Equal(hosts))
}

// BenchmarkBeforeAndAfter scores the rule for two runs of one host. Run it with -benchtime 1x.
func BenchmarkBeforeAndAfter(b *testing.B) {
	const healthyHosts, slowHosts = 2000, 200
	for name, level := range map[string]noise{"quiet": quiet, "noisy": noisy} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s := newSimulation(level)
				b.ReportMetric(float64(s.rerun(healthyHosts, 1)), "accused/2000-healthy")
				b.ReportMetric(100*float64(s.rerun(slowHosts, 0.8))/slowHosts, "%-caught-at-20%-slower")
			}
		})
	}
}
