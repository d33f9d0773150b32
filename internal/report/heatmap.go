package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

const (
	// maxGrid is the most ranks that get a row and a column each.
	maxGrid = 16
	// maxTiles bounds a map of a larger job, where a tile shows the slowest of the pairs that it stands for.
	maxTiles     = 2048
	slowestPairs = 5
)

// heatMap is one kind of pair figure in one world.
type heatMap struct {
	Title  string
	Mock   bool
	Median float64
	Pairs  int
	// Either Columns and Rows are set, or Tiles.
	Columns []int
	Rows    []heatRow
	Tiles   []tile
	PerTile int
	Slowest []tile
}

type heatRow struct {
	Rank  int
	Cells []*tile
}

type tile struct {
	Pair
	// Shade is from 0, as fast as the median, to 4, under half of it. The scale is fixed, so that even figures look even.
	Shade   int
	Percent int
}

func heatMaps(pairs []Pair) []heatMap {
	title := func(p Pair) string { return fmt.Sprintf("%s on %s", p.What, worldName(p.Backend, p.Ranks)) }
	var all []heatMap
	for _, group := range groupBy(pairs, title) {
		m := heatMap{Title: title(group[0]), Pairs: len(group), Mock: slices.ContainsFunc(group, func(p Pair) bool { return p.Mock })}
		sorted := slices.SortedStableFunc(slices.Values(group), bySpeed)
		m.Median = sorted[len(sorted)/2].GBps
		for _, p := range sorted[:min(len(sorted), slowestPairs)] {
			if t := m.tile(p); t.Shade > 0 {
				m.Slowest = append(m.Slowest, t)
			}
		}
		if !m.fillGrid(sorted) {
			m.fillTiles(group)
		}
		all = append(all, m)
	}
	return all
}

func bySpeed(a, b Pair) int { return cmp.Compare(a.GBps, b.GBps) }

func (m *heatMap) tile(p Pair) tile {
	t := tile{Pair: p, Percent: 100}
	if m.Median > 0 {
		t.Percent = int(min(100*p.GBps/m.Median, 1e6))
	}
	for _, floor := range []int{90, 80, 65, 50} {
		if t.Percent < floor {
			t.Shade++
		}
	}
	return t
}

// fillGrid takes the pairs slowest first, and returns false if a grid would be too large, or only a diagonal.
func (m *heatMap) fillGrid(pairs []Pair) bool {
	ranks, cells := map[int]bool{}, map[[2]int]*tile{}
	for _, p := range pairs {
		if ranks[p.From], ranks[p.To] = true, true; len(ranks) > maxGrid {
			return false
		}
		if cells[[2]int{p.From, p.To}] == nil {
			cells[[2]int{p.From, p.To}] = new(m.tile(p))
		}
	}
	if !slices.ContainsFunc(pairs, func(p Pair) bool { return p.From != p.To }) {
		return false
	}
	m.Columns = slices.Sorted(maps.Keys(ranks))
	for _, from := range m.Columns {
		row := heatRow{Rank: from}
		for _, to := range m.Columns {
			row.Cells = append(row.Cells, cells[[2]int{from, to}])
		}
		m.Rows = append(m.Rows, row)
	}
	return true
}

func (m *heatMap) fillTiles(pairs []Pair) {
	slices.SortStableFunc(pairs, func(a, b Pair) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
	m.PerTile = (len(pairs) + maxTiles - 1) / maxTiles
	for some := range slices.Chunk(pairs, m.PerTile) {
		m.Tiles = append(m.Tiles, m.tile(slices.MinFunc(some, bySpeed)))
	}
}

// Ends names the pair's ranks, with their hosts.
func (t tile) Ends() string {
	end := func(rank int, host string) string {
		if host == "" {
			return fmt.Sprintf("rank %d", rank)
		}
		return Peer{Rank: rank, Host: host}.String()
	}
	if t.From == t.To {
		return end(t.From, t.FromHost)
	}
	return end(t.From, t.FromHost) + " to " + end(t.To, t.ToHost)
}
