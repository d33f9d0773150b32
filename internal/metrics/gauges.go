package metrics

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	dto "github.com/prometheus/client_model/go"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

const verdictName = "allcheck_verdict"

// bytesInGB turns the reports' bandwidths into Prometheus' base unit.
const bytesInGB = 1e9

// familiesOf returns the gauges that have any series. No label holds a reason, a rank, a size or a run's id,
// so there are three series for each host, and a number of others that does not grow with the job or over time.
func familiesOf(r *report.Report) []*dto.MetricFamily {
	var families []*dto.MetricFamily
	for _, g := range slices.Concat(runGauges(r), hostGauges(r), bandwidthGauges(r)) {
		if len(g.series) > 0 {
			families = append(families, g.family())
		}
	}
	return families
}

func runGauges(r *report.Report) []*gauge {
	verdicts := newGauge(verdictName, "1 for the verdict of the latest run, and 0 for the others.", "verdict")
	for _, each := range []report.Verdict{report.Pass, report.Fail, report.Error, report.Partial} {
		verdicts.set(oneIf(each == r.Verdict), string(each))
	}
	hardware := newGauge("allcheck_hardware", "1 if any real GPU was tested.")
	hardware.set(oneIf(r.Hardware))
	start := newGauge("allcheck_start_time_seconds", "When the run began, in Unix time.")
	start.set(float64(r.Started.Unix()))

	status := newGauge("allcheck_exit_status", "The exit status of a run that has ended.")
	duration := newGauge("allcheck_duration_seconds", "How long a run that has ended took.")
	if !r.Ended.IsZero() {
		status.set(float64(r.ExitStatus))
		duration.set(r.Ended.Sub(r.Started).Seconds())
	}

	specs := newGauge("allcheck_specs", "How many specs had each outcome.", "outcome")
	counts := map[verdict.Outcome]int{verdict.Passed: 0, verdict.Failed: 0}
	for _, spec := range r.Specs {
		counts[spec.Outcome]++
	}
	for outcome, count := range counts {
		specs.set(float64(count), string(outcome))
	}

	suspects := newGauge("allcheck_suspects", "How many suspects of each kind the evidence singles out.", "kind")
	byKind := map[report.SuspectKind]int{}
	for _, suspect := range r.Suspects {
		byKind[suspect.Kind]++
	}
	for kind, count := range byKind {
		suspects.set(float64(count), string(kind))
	}
	return []*gauge{verdicts, status, hardware, start, duration, specs, suspects}
}

func hostGauges(r *report.Report) []*gauge {
	results := newGauge("allcheck_host_result", "1 for each host's result, and 0 for the others. A host that failed is one to drain.", "host", "result")
	for _, host := range r.HostResults() {
		for _, each := range report.Results {
			results.set(oneIf(each == host.Result), report.Redact(host.Name), string(each))
		}
	}
	return []*gauge{results}
}

func bandwidthGauges(r *report.Report) []*gauge {
	peak := newGauge("allcheck_bus_bandwidth_bytes_per_second", "The highest bus bandwidth of each call, at any size.",
		"backend", "ranks", "call", "mock")
	for _, f := range r.Figures {
		if f.Wrong == 0 {
			peak.keep(isHigher, f.BusBW*bytesInGB, f.Backend, strconv.Itoa(f.Ranks), f.Call, strconv.FormatBool(f.Mock))
		}
	}
	pairs := newGauge("allcheck_slowest_pair_bytes_per_second", "The bandwidth of the slowest pair of ranks, or of the slowest copy.",
		"backend", "ranks", "what", "mock")
	for _, p := range r.Pairs {
		pairs.keep(isLower, p.GBps*bytesInGB, p.Backend, strconv.Itoa(p.Ranks), p.What, strconv.FormatBool(p.Mock))
	}
	groups := newGauge("allcheck_slowest_group_bytes_per_second", "The bus bandwidth of the slowest host, rail, domain or switch.",
		"backend", "ranks", "kind", "mock")
	for _, g := range r.Groups {
		groups.keep(isLower, g.BusBW*bytesInGB, g.Backend, strconv.Itoa(g.Ranks), g.Kind, strconv.FormatBool(g.Mock))
	}
	return []*gauge{peak, pairs, groups}
}

func isHigher(a, b float64) bool { return a > b }

func isLower(a, b float64) bool { return a < b }

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// maxLabels is the most that any gauge has.
const maxLabels = 4

// labelValues tell one series of a gauge from the others.
type labelValues [maxLabels]string

// gauge is one metric, with a value for each of its series.
type gauge struct {
	name, help string
	labels     []string
	series     map[labelValues]float64
}

func newGauge(name, help string, labels ...string) *gauge {
	return &gauge{name: name, help: help, labels: labels, series: map[labelValues]float64{}}
}

func (g *gauge) set(value float64, labels ...string) { g.series[valuesOf(labels)] = value }

// keep sets the series unless it has a value already that this one does not beat.
func (g *gauge) keep(beats func(a, b float64) bool, value float64, labels ...string) {
	key := valuesOf(labels)
	if old, isSet := g.series[key]; !isSet || beats(value, old) {
		g.series[key] = value
	}
}

// valuesOf mends any text that is not UTF-8, for which the collector would drop the whole file.
func valuesOf(labels []string) (values labelValues) {
	for i, label := range labels {
		values[i] = strings.ToValidUTF8(label, "?")
	}
	return values
}

// family returns the gauge with its series in the order of their labels.
func (g *gauge) family() *dto.MetricFamily {
	family := &dto.MetricFamily{Name: &g.name, Help: &g.help, Type: dto.MetricType_GAUGE.Enum()}
	inOrder := func(a, b labelValues) int { return slices.Compare(a[:], b[:]) }
	for _, values := range slices.SortedFunc(maps.Keys(g.series), inOrder) {
		metric := &dto.Metric{Gauge: &dto.Gauge{Value: new(g.series[values])}}
		for i := range g.labels {
			metric.Label = append(metric.Label, &dto.LabelPair{Name: &g.labels[i], Value: &values[i]})
		}
		family.Metric = append(family.Metric, metric)
	}
	return family
}
