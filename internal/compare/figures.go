package compare

import (
	"fmt"
	"strings"
	"unique"

	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/internal/report"
)

// platform is what a figure was measured on. Figures of different platforms are never compared.
type platform int

const (
	onGPUs platform = iota
	onProcessors
	onMock
)

// platformOf knows Gloo by its name, since a report says only whether any of its backends had a real GPU.
func platformOf(r *report.Report, backend string, isMock bool) platform {
	switch {
	case isMock:
		return onMock
	case !r.Hardware, strings.HasSuffix(backend, "gloo"):
		return onProcessors
	default:
		return onGPUs
	}
}

type world struct {
	backend  string
	ranks    int
	platform platform
}

// String gives "nccl, 8 ranks", and says so if that was on no real GPU.
func (w world) String() string {
	return w.backend + ", " + ranklist.Count(w.ranks) + [...]string{onGPUs: "", onProcessors: ", no GPU", onMock: ", MOCK"}[w.platform]
}

// source is the list of a report that a figure comes from.
type source int

const (
	fromFigures source = iota
	fromPairs
	fromGroups
	fromBurns
)

// sizeRange is the sizes of a collective that are judged together.
type sizeRange string

// Latency bounds the small sizes, and the links bound the large ones.
const (
	smallSizes  sizeRange = "up to 32 KiB"
	middleSizes sizeRange = "32 KiB to 8 MiB"
	largeSizes  sizeRange = "over 8 MiB"
)

func sizeRangeOf(bytes int64) sizeRange {
	switch {
	case bytes <= 32<<10:
		return smallSizes
	case bytes <= 8<<20:
		return middleSizes
	default:
		return largeSizes
	}
}

// series is figures that differ only in their size within a range, their placement, their ranks or their group.
type series struct {
	world
	source source
	// call is the kind of group for a group's, and the name of the series for a burn's.
	call, dtype, op string
	root            int
	sizes           sizeRange
}

// timed gives "all-reduce", "all-reduce of pairs" or "all-reduce by rail".
func (s series) timed() string {
	switch {
	case s.source == fromGroups:
		return "all-reduce by " + s.call
	case s.source == fromBurns:
		return "burn of " + s.call
	case s.source == fromPairs && s.call == "all-reduce":
		return "all-reduce of pairs"
	default:
		return s.call
	}
}

// variant gives "reduce float sum root 2".
func (s series) variant() string {
	words := strings.Fields(s.timed() + " " + s.dtype + " " + s.op)
	if s.root > 0 {
		words = append(words, fmt.Sprint("root ", s.root))
	}
	return strings.Join(words, " ")
}

// what gives "all-reduce float sum, over 8 MiB".
func (s series) what() string {
	if s.source != fromFigures {
		return s.variant()
	}
	return fmt.Sprintf("%s, %s", s.variant(), s.sizes)
}

// figureKey is what a figure shares with the same figure of another run. It leaves out the hosts, as the baseline setting does.
type figureKey struct {
	series unique.Handle[series]
	// count and inPlace are a collective's, from and to a pair's, and group and groupSize a group's. A pair has no bytes.
	bytes, count int64
	inPlace      bool
	from, to     int
	group        string
	groupSize    int
}

// what gives "all-reduce float sum, 4194304 bytes in place".
func (k figureKey) what() string {
	s := k.series.Value()
	switch {
	case s.source == fromPairs:
		return fmt.Sprintf("%s, rank %d to rank %d", s.variant(), k.from, k.to)
	case s.source != fromFigures:
		return strings.TrimSpace(s.variant() + " " + k.group)
	case k.inPlace:
		return fmt.Sprintf("%s, %d bytes in place", s.variant(), k.bytes)
	default:
		return fmt.Sprintf("%s, %d bytes out of place", s.variant(), k.bytes)
	}
}

// band is figures that are judged together, by their median: those of a collective in a range of sizes, of one rank's pairs, of one group or of one series of a burn.
type band struct {
	series unique.Handle[series]
	rank   int
	group  string
}

// bands returns the figure's one band or, for a pair, that of each of its ranks.
func (k figureKey) bands() []band {
	if k.from == k.to {
		return []band{{series: k.series, rank: k.from, group: k.group}}
	}
	return []band{{series: k.series, rank: k.from}, {series: k.series, rank: k.to}}
}

// figure is one bandwidth of a run, in 1e9 bytes a second.
type figure struct {
	key  unique.Handle[figureKey]
	gbps float64
}

// addFigures keeps the bandwidths that were measured and whose results were right. Of several alike it keeps the first, as the baseline setting does.
func (r *run) addFigures(from *report.Report) {
	isKept := map[unique.Handle[figureKey]]bool{}
	add := func(key figureKey, gbps float64) {
		if handle := unique.Make(key); gbps > 0 && !isKept[handle] {
			isKept[handle] = true
			r.figures = append(r.figures, figure{key: handle, gbps: gbps})
		}
	}
	worldOf := func(backend string, ranks int, isMock bool) world {
		return world{backend: backend, ranks: ranks, platform: platformOf(from, backend, isMock)}
	}

	for _, f := range from.Figures {
		s := series{world: worldOf(f.Backend, f.Ranks, f.Mock), call: f.Call, dtype: f.DType, op: f.Op, root: f.Root, sizes: sizeRangeOf(f.Bytes)}
		if f.Wrong == 0 {
			add(figureKey{series: unique.Make(s), bytes: f.Bytes, count: f.Count, inPlace: f.InPlace}, perf.Bandwidth(f))
		}
	}
	for _, p := range from.Pairs {
		s := unique.Make(series{world: worldOf(p.Backend, p.Ranks, p.Mock), source: fromPairs, call: p.What})
		add(figureKey{series: s, from: p.From, to: p.To}, p.GBps)
		r.placeBand(band{series: s, rank: p.From}, p.FromHost)
		r.placeBand(band{series: s, rank: p.To}, p.ToHost)
	}
	for _, g := range from.Groups {
		s := unique.Make(series{world: worldOf(g.Backend, g.Ranks, g.Mock), source: fromGroups, call: g.Kind})
		key := figureKey{series: s, bytes: g.Bytes, group: g.Name, groupSize: g.Size}
		if g.Name == r.Hosts { // the only host's, which is like that of any other lone host
			key.group = ""
		}
		add(key, g.BusBW)
		if g.Kind == "host" {
			r.placeBand(band{series: s, group: g.Name}, g.Name)
		}
	}
	for _, b := range from.Burns {
		for _, overTime := range b.Series {
			if overTime.Unit == "GB/s" && len(overTime.Points) > 0 && b.Wrong == 0 {
				s := series{world: worldOf(b.Backend, b.Ranks, b.Mock), source: fromBurns, call: overTime.Name}
				add(figureKey{series: unique.Make(s), bytes: b.Bytes}, sustained(overTime.Points))
			}
		}
	}
}

// sustained returns the median bandwidth in the second half of a burn, by when the machine is warm.
func sustained(points []report.Point) float64 {
	var means []float64
	for _, point := range points[len(points)/2:] {
		means = append(means, point.Mean)
	}
	return median(means)
}

func (r *run) placeBand(b band, host string) {
	if len(r.hosts) < 2 {
		return
	}
	if r.hostOfBand == nil {
		r.hostOfBand = map[band]string{}
	}
	r.hostOfBand[b] = host
}

// spotOf returns the hosts that a band's figures were measured on.
func (r *run) spotOf(b band) spot { return spot{run: r, host: r.hostOfBand[b]} }

// toleranceOn returns how far below its reference a bandwidth may be, in percent.
func (o Options) toleranceOn(w world) float64 {
	return perf.Tolerance(o.Tolerance, w.platform == onGPUs)
}
