package cover

import (
	"math/rand/v2"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/partition"
)

// coveringArray chooses rows until each combination that is asked for is in one.
// It is greedy, so it ends with a few more rows than the least.
type coveringArray struct {
	shapes []row
	sizes  []size
	sets   []combinations
	random *rand.Rand
	rows   []row
}

// combinations records which combinations of some factors' levels are in a row already.
type combinations struct {
	factors []factor
	// strides turn the levels into an index into covered.
	strides []int
	covered []bool
}

func newCombinations(set []factor, levels [factors]int) combinations {
	c := combinations{factors: set}
	total := 1
	for _, f := range set {
		c.strides = append(c.strides, total)
		total *= levels[f]
	}
	c.covered = make([]bool, total)
	return c
}

// indexOf returns the number of the combination that the row has.
func (c *combinations) indexOf(r *row) int {
	index := 0
	for i, f := range c.factors {
		index += int(r[f]) * c.strides[i]
	}
	return index
}

// newCoveringArray returns one with no rows, which is to cover the sets with those shapes and the plan's sizes.
func newCoveringArray(p Plan, shapes []row, sets [][]factor, seed uint64) *coveringArray {
	a := &coveringArray{shapes: shapes, sizes: p.sizes(), random: rand.New(rand.NewPCG(seed, 0))}
	shuffle(a.random, a.shapes)
	levels := levelCounts(len(a.sizes))
	for _, set := range sets {
		a.sets = append(a.sets, newCombinations(set, levels))
	}
	return a
}

func shuffle[T any](random *rand.Rand, items []T) {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}

// candidates are the rows that have one of the shapes, one of the sizes, and the alignment.
type candidates struct {
	shapes []row
	// sizes are levels, from the least.
	sizes []uint8
	// alignment is a level, or anyAlignment.
	alignment int
}

const anyAlignment = -1

// coverAll adds rows until every combination of every set is covered, if any supported shape has it.
func (a *coveringArray) coverAll() {
	for i := range a.sets {
		set := &a.sets[i]
		shapeGroups := a.groupShapes(set)
		for _, sizes := range a.groupSizes(set) {
			for _, alignment := range alignmentLevels(set) {
				for _, shapes := range shapeGroups {
					// All of these have the same combination, so any one of them shows whether that is covered.
					alike := candidates{shapes: shapes, sizes: sizes, alignment: alignment}
					example := a.draw(alike)
					if !set.covered[set.indexOf(&example)] {
						a.addBest(alike)
					}
				}
			}
		}
	}
}

// groupShapes puts together the shapes that agree in the set's factors.
func (a *coveringArray) groupShapes(set *combinations) [][]row {
	return partition.By(a.shapes, func(shape row) int { return set.indexOf(&shape) })
}

// groupSizes returns, for each size or class that the set tells apart, the sizes that will do for it.
func (a *coveringArray) groupSizes(set *combinations) [][]uint8 {
	var groups [][]uint8
	switch {
	case slices.Contains(set.factors, bySize):
		for level := range slices.Backward(a.sizes) {
			groups = append(groups, []uint8{uint8(level)})
		}
	case slices.Contains(set.factors, byClass):
		for class := range a.sizes[len(a.sizes)-1].class() + 1 {
			groups = append(groups, a.cheapSizes(func(s size) bool { return s.class() == class && !s.mayBeEmpty() }))
		}
	default:
		const enough = 2 << 10 // for every special value, and every rank's turn
		groups = append(groups, a.cheapSizes(func(s size) bool { return s.bytes >= enough }))
	}
	return groups
}

// alignmentLevels returns those that the set tells apart.
func alignmentLevels(set *combinations) []int {
	if !slices.Contains(set.factors, byOffsets) {
		return []int{anyAlignment}
	}
	levels := make([]int, len(alignments))
	for level := range levels {
		levels[level] = level
	}
	return levels
}

// cheapSizes returns the levels of the sizes that fit, but for those that would cost far more than the least of them.
func (a *coveringArray) cheapSizes(fits func(size) bool) []uint8 {
	const negligible = 64 << 10
	var levels []uint8
	for level, s := range a.sizes {
		if !fits(s) {
			continue
		}
		if levels == nil || s.bytes <= negligible || s.bytes < 2*a.sizes[levels[0]].bytes {
			levels = append(levels, uint8(level))
		}
	}
	return levels
}

// draw returns one of the candidates at random.
func (a *coveringArray) draw(from candidates) row {
	r := from.shapes[a.random.IntN(len(from.shapes))]
	alignment := from.alignment
	if alignment == anyAlignment {
		alignment = a.random.IntN(len(alignments))
	}
	r[byOffsets] = uint8(alignment)
	r[bySize] = from.sizes[a.random.IntN(len(from.sizes))]
	r[byClass] = uint8(a.sizes[r[bySize]].class())
	return r
}

// addBest adds the best of a few candidates. It looks harder where a row costs more.
func (a *coveringArray) addBest(from candidates) {
	var best row
	bestScore := -1
	draws := 4 << a.sizes[from.sizes[0]].class()
	for range draws {
		r := a.draw(from)
		if score := a.score(&r); score > bestScore {
			best = r
			bestScore = score
		}
	}
	for i := range a.sets {
		set := &a.sets[i]
		set.covered[set.indexOf(&best)] = true
	}
	a.rows = append(a.rows, best)
}

// score is higher for a row that covers more new combinations. Of rows that gain alike, a large one had better be of
// a wide dtype, which has fewer elements to reduce.
func (a *coveringArray) score(r *row) int {
	const large = 512 << 10
	score := 0
	for i := range a.sets {
		set := &a.sets[i]
		if !set.covered[set.indexOf(r)] {
			score += 2
		}
	}
	if a.sizes[r[bySize]].bytes >= large && ccl.DType(r[byDType]).Size() >= 4 {
		score++
	}
	return score
}

// topUp adds rows until [Attempts] of them have such a shape and size, not counting those that may be empty.
// It adds none if the plan has no such shape or size.
func (a *coveringArray) topUp(hasShape func(row) bool, hasSize func(size) bool) {
	counts := func(s size) bool { return hasSize(s) && !s.mayBeEmpty() }
	from := candidates{sizes: a.cheapSizes(counts), alignment: anyAlignment}
	missing := Attempts
	for _, r := range a.rows {
		if hasShape(r) && counts(a.sizes[r[bySize]]) {
			missing--
		}
	}
	if missing <= 0 || len(from.sizes) == 0 {
		return
	}
	for _, shape := range a.shapes {
		if hasShape(shape) {
			from.shapes = append(from.shapes, shape)
		}
	}
	if len(from.shapes) == 0 {
		return
	}
	for range missing {
		a.addBest(from)
	}
}
