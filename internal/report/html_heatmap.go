package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/allcheck/allcheck/internal/partition"
)

const (
	// maxGrid is the most ranks that get a row and a column each.
	maxGrid = 16
	// maxTiles bounds a map of a larger job, where a tile shows the slowest of the pairs that it stands for.
	maxTiles = 2048
	// maxSlowest is how many slow pairs are named under a map.
	maxSlowest = 5
	// maxPercent keeps a share of the median within an int, however small the median.
	maxPercent = 1e6
)

// shadeFloors are the shares of the median, in percent, below each of which a tile is one shade darker.
// The scale is fixed, so that even figures look even.
var shadeFloors = []int{90, 80, 65, 50}

// heatMap is one kind of pair figure in one world.
type heatMap struct {
	Title  string
	Mock   bool
	Median float64
	Pairs  int
	// Columns and Rows are set for a grid of ranks. Otherwise Tiles are, each of which stands for PerTile pairs.
	Columns []int
	Rows    []heatRow
	Tiles   []tile
	PerTile int
	// Slowest are the slowest of the pairs that are shaded.
	Slowest []tile
}

// heatRow is the pairs from one rank. A cell is nil where there is no figure.
type heatRow struct {
	Rank  int
	Cells []*tile
}

// tile is a pair as a map shows it.
type tile struct {
	Pair
	// Percent is its share of the median, and Shade the number of shadeFloors that it is below.
	Percent int
	Shade   int
}

// heatMaps returns one for each kind of pair and world.
func heatMaps(pairs []Pair) []heatMap {
	titleOf := func(p Pair) string { return fmt.Sprintf("%s on %s", p.What, worldName(p.Backend, p.Ranks)) }
	var all []heatMap
	for _, group := range partition.By(pairs, titleOf) {
		all = append(all, newHeatMap(titleOf(group[0]), group))
	}
	return all
}

func newHeatMap(title string, pairs []Pair) heatMap {
	slowestFirst := slices.SortedStableFunc(slices.Values(pairs), bySpeed)
	m := heatMap{
		Title:  title,
		Mock:   slices.ContainsFunc(pairs, func(p Pair) bool { return p.Mock }),
		Median: slowestFirst[len(pairs)/2].GBps,
		Pairs:  len(pairs),
	}
	for _, pair := range slowestFirst[:min(len(pairs), maxSlowest)] {
		if slow := m.tileOf(pair); slow.Shade > 0 {
			m.Slowest = append(m.Slowest, slow)
		}
	}
	ranks := ranksOf(pairs)
	isDiagonal := !slices.ContainsFunc(pairs, func(p Pair) bool { return p.From != p.To })
	if len(ranks) > maxGrid || isDiagonal {
		m.fillTiles(pairs)
	} else {
		m.fillGrid(ranks, slowestFirst)
	}
	return m
}

func bySpeed(a, b Pair) int { return cmp.Compare(a.GBps, b.GBps) }

func byRanks(a, b Pair) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) }

// ranksOf returns the ranks at either end of any pair, sorted.
func ranksOf(pairs []Pair) []int {
	ranks := map[int]bool{}
	for _, pair := range pairs {
		ranks[pair.From] = true
		ranks[pair.To] = true
	}
	return slices.Sorted(maps.Keys(ranks))
}

func (m *heatMap) tileOf(pair Pair) tile {
	t := tile{Pair: pair, Percent: 100}
	if m.Median > 0 {
		t.Percent = int(min(100*pair.GBps/m.Median, maxPercent))
	}
	for _, floor := range shadeFloors {
		if t.Percent < floor {
			t.Shade++
		}
	}
	return t
}

// fillGrid gives each rank a row and a column. A cell that has several figures shows the slowest.
func (m *heatMap) fillGrid(ranks []int, slowestFirst []Pair) {
	m.Columns = ranks
	for _, from := range ranks {
		m.Rows = append(m.Rows, heatRow{Rank: from, Cells: make([]*tile, len(ranks))})
	}
	for _, pair := range slowestFirst {
		cells := m.Rows[slices.Index(ranks, pair.From)].Cells
		if column := slices.Index(ranks, pair.To); cells[column] == nil {
			cells[column] = new(m.tileOf(pair))
		}
	}
}

// fillTiles lays the pairs out in the order of their ranks, into which it sorts them.
func (m *heatMap) fillTiles(pairs []Pair) {
	slices.SortStableFunc(pairs, byRanks)
	m.PerTile = divideUp(len(pairs), maxTiles)
	for neighbours := range slices.Chunk(pairs, m.PerTile) {
		m.Tiles = append(m.Tiles, m.tileOf(slices.MinFunc(neighbours, bySpeed)))
	}
}

// Ends names the pair's ranks, with their hosts.
func (t tile) Ends() string {
	if t.From == t.To {
		return rankOnHost(t.From, t.FromHost)
	}
	return rankOnHost(t.From, t.FromHost) + " to " + rankOnHost(t.To, t.ToHost)
}

func rankOnHost(rank int, host string) string {
	if host == "" {
		return fmt.Sprintf("rank %d", rank)
	}
	return Peer{Rank: rank, Host: host}.String()
}
