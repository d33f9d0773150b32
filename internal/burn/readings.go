package burn

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/report"
)

const (
	// throttledRounds is in how many rounds on end a GPU must say that it is throttled, so that a flicker fails nothing.
	throttledRounds = 2
	// mostGPUs is how many the report lists.
	mostGPUs = 16
)

func sensorSeries() [sensorCount]*series {
	return [...]*series{
		Celsius:        {name: "temperature", unit: "°C"},
		Watts:          {name: "power", unit: "W"},
		ClockMHz:       {name: "SM clock", unit: "MHz"},
		MemoryClockMHz: {name: "memory clock", unit: "MHz"},
		ECCErrors:      {name: "uncorrectable ECC errors", unit: "errors"},
		NVLinkErrors:   {name: "NVLink errors", unit: "errors"},
	}
}

// bandwidthSeries has one for each layout that loads the links, at the layout's number.
func bandwidthSeries(shape Shape) []*series {
	names := []string{All: "all ranks", Blocks: "neighbouring ranks", NearRails: "distant ranks", FarRails: "the most distant ranks"}
	if shape.ByHost {
		names = []string{All: "all ranks", Blocks: "each host", NearRails: "rails of neighbouring hosts", FarRails: "rails of distant hosts"}
	}
	var all []*series
	for _, name := range names {
		all = append(all, &series{name: "all-reduce on " + name, unit: "GB/s"})
	}
	return all
}

// addBandwidths records the bus bandwidth of each group's large all-reduces, under its first rank.
func (b *Burn) addBandwidths(round Round, results []Result) {
	for i, part := range round.Parts {
		if part.IsSmall || int(part.Layout) >= len(b.bandwidths) {
			continue
		}
		var values spread
		for _, group := range b.shape.groups(part.Layout) {
			took := longestIn(group, func(rank int) time.Duration { return results[rank].Parts[i].Mean })
			call := report.Figure{Call: "all-reduce", Ranks: group.Size, Bytes: int64(round.Bytes)}
			figure := perf.Measure(call, []perf.Times{{Mean: took, Each: []time.Duration{took}}})
			if group.Size > 1 {
				values.add(group.First, figure.BusBW)
			} else if part.Layout == All { // one rank has no bus
				values.add(group.First, figure.AlgBW)
			}
		}
		b.bandwidths[part.Layout].add(b.elapsed, values)
	}
}

// counter follows a count of errors, which may be reset.
type counter struct {
	isRead     bool
	last, rise float64
}

// read returns how far the count has risen since it was first read.
func (c *counter) read(count float64) float64 {
	if c.isRead {
		c.rise += max(count-c.last, 0)
	}
	c.isRead = true
	c.last = count
	return c.rise
}

// gpu is the worst that one rank's GPU has shown.
type gpu struct {
	report.BurnGPU
	ecc, nvLink counter
	// throttled counts the latest rounds in which it was.
	throttled int
}

// note takes the value of a sensor, and returns what is plotted for it.
func (g *gpu) note(sensor Sensor, value float64) float64 {
	switch sensor {
	case Celsius:
		g.Celsius = max(g.Celsius, value)
	case Watts:
		g.Watts = max(g.Watts, value)
	case ClockMHz:
		g.ClockMHz = min(cmp.Or(g.ClockMHz, value), value)
	case ECCErrors:
		g.ECCErrors = int64(g.ecc.read(value))
		return g.ecc.rise
	case NVLinkErrors:
		g.NVLinkErrors = int64(g.nvLink.read(value))
		return g.nvLink.rise
	}
	return value
}

// addSensors records each GPU's readings, and adds those that are throttled to the evidence.
func (b *Burn) addSensors(results []Result) {
	var values [sensorCount]spread
	for rank, result := range results {
		g := &b.gpus[rank]
		for sensor, value := range result.Sensors.Values {
			values[sensor].add(rank, g.note(sensor, value))
		}
		g.throttled++
		if result.Sensors.Throttling == "" {
			g.throttled = 0
		}
		if g.throttled >= throttledRounds {
			g.Throttled = true
			b.throttled.add(only(rank), fmt.Sprintf("%s, on rank %d: %s", b.when(), rank, result.Sensors.Throttling))
		}
	}
	for sensor, s := range b.sensors {
		s.add(b.elapsed, values[sensor])
	}
}

// worstGPUs puts suspects first, then those with wrong results or errors, and then the hottest.
func (b *Burn) worstGPUs(suspects []report.Suspect) []report.BurnGPU {
	all := make([]report.BurnGPU, len(b.gpus))
	for rank := range all {
		all[rank] = b.gpus[rank].BurnGPU
	}
	if b.canTellSuddenSlowing() {
		for _, h := range b.histories[Alone] {
			all[h.group.First].Slowing = h.slowing()
		}
	}
	suspicion := make([]int, len(all))
	for _, suspect := range suspects {
		if suspect.Kind == report.BadRank {
			suspicion[suspect.Rank] = 1
		}
	}
	slices.SortFunc(all, func(x, y report.BurnGPU) int {
		return cmp.Or(
			cmp.Compare(suspicion[y.Rank], suspicion[x.Rank]),
			cmp.Compare(y.Wrong, x.Wrong),
			cmp.Compare(y.ECCErrors, x.ECCErrors),
			cmp.Compare(y.NVLinkErrors, x.NVLinkErrors),
			cmp.Compare(y.Celsius, x.Celsius),
			cmp.Compare(x.Rank, y.Rank),
		)
	})
	return slices.Clone(all[:min(len(all), mostGPUs)])
}
