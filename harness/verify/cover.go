package verify

import (
	"math/rand/v2"
	"slices"
)

// factor is one way in which the matrix's calls differ.
type factor int

const (
	bySize factor = iota
	byDType
	byKind
	byOp
	byValues
	byRoot
	byPlacement
	byOffsets
	// byClass follows from the size.
	byClass
	factors
)

// The levels of a kind that has no op, or no root.
const noOp, noRoot = 5, 8

// row gives a level of each factor.
type row [factors]uint8

// cover chooses rows until each combination that is asked for is in one. It is greedy, so there are a few more than the least.
type cover struct {
	shapes []row
	sizes  []size
	sets   []combinations
	random *rand.Rand
	rows   []row
}

// combinations says which of some factors' have been made.
type combinations struct {
	factors []factor
	strides []int
	made    []bool
}

func (c *combinations) of(r *row) int {
	index := 0
	for i, f := range c.factors {
		index += int(r[f]) * c.strides[i]
	}
	return index
}

func newCover(shapes []row, sizes []size, sets [][]factor, seed uint64) *cover {
	c := &cover{shapes: shapes, sizes: sizes, random: rand.New(rand.NewPCG(seed, 0))}
	c.random.Shuffle(len(shapes), func(i, j int) { shapes[i], shapes[j] = shapes[j], shapes[i] })
	levels := [factors]int{
		bySize: len(sizes), byDType: len(formats), byKind: len(Kinds()), byOp: noOp + 1, byValues: len(valuesNames),
		byRoot: noRoot + 1, byPlacement: 2, byOffsets: len(offsets), byClass: len(classLimits) + 1,
	}
	for _, set := range sets {
		next, total := combinations{factors: set}, 1
		for _, f := range set {
			next.strides, total = append(next.strides, total), total*levels[f]
		}
		next.made = make([]bool, total)
		c.sets = append(c.sets, next)
	}
	return c
}

// cheap lists the sizes that fit, but for those that would cost far more than the least.
func (c *cover) cheap(fits func(size) bool) (levels []uint8) {
	const free = 64 << 10
	least := -1
	for level, s := range c.sizes {
		if fits(s) && least < 0 {
			least = s.bytes
		}
		if fits(s) && (s.bytes < 2*least || s.bytes <= free) {
			levels = append(levels, uint8(level))
		}
	}
	return levels
}

// sizeChoices gives, for each level of the set's size or class, the sizes that will do for it.
func (c *cover) sizeChoices(set []factor) (choices [][]uint8) {
	switch {
	case slices.Contains(set, bySize):
		for level := range slices.Backward(c.sizes) {
			choices = append(choices, []uint8{uint8(level)})
		}
	case slices.Contains(set, byClass):
		for class := range c.sizes[len(c.sizes)-1].class() + 1 {
			choices = append(choices, c.cheap(func(s size) bool { return s.class() == class && (s.bytes > 8 || s.count > 0) }))
		}
	default: // enough elements for every special value and every rank's turn
		choices = append(choices, c.cheap(func(s size) bool { return s.bytes >= 2<<10 }))
	}
	return choices
}

func (c *cover) complete() {
	for i := range c.sets {
		set := &c.sets[i]
		// A combination is looked for once, and its row chosen among the shapes that have it.
		alike := map[int][]row{}
		var keys []int
		for _, shape := range c.shapes {
			key := set.of(&shape)
			if alike[key] == nil {
				keys = append(keys, key)
			}
			alike[key] = append(alike[key], shape)
		}
		alignments := []int{-1}
		if slices.Contains(set.factors, byOffsets) {
			alignments = []int{0, 1, 2, 3, 4}
		}
		for _, sizes := range c.sizeChoices(set.factors) {
			for _, alignment := range alignments {
				for _, key := range keys {
					if r := c.draw(alike[key], sizes, alignment); !set.made[set.of(&r)] {
						c.add(alike[key], sizes, alignment)
					}
				}
			}
		}
	}
}

// draw takes any alignment for -1.
func (c *cover) draw(shapes []row, sizes []uint8, alignment int) row {
	r := shapes[c.random.IntN(len(shapes))]
	if alignment < 0 {
		alignment = c.random.IntN(len(offsets))
	}
	r[bySize], r[byOffsets] = sizes[c.random.IntN(len(sizes))], uint8(alignment)
	r[byClass] = uint8(c.sizes[r[bySize]].class())
	return r
}

// add takes the best of a few rows, and looks harder where a row costs more.
func (c *cover) add(shapes []row, sizes []uint8, alignment int) {
	var best row
	most := -1
	for range 4 << c.sizes[sizes[0]].class() {
		r, gain := c.draw(shapes, sizes, alignment), 0
		for i := range c.sets {
			if set := &c.sets[i]; !set.made[set.of(&r)] {
				gain++
			}
		}
		// Of rows that gain alike, a large one had better be of a wide dtype, which has fewer elements to reduce.
		if gain *= 2; c.sizes[r[bySize]].bytes >= 1<<19 && formats[r[byDType]].width >= 32 {
			gain++
		}
		if gain > most {
			best, most = r, gain
		}
	}
	for i := range c.sets {
		c.sets[i].made[c.sets[i].of(&best)] = true
	}
	c.rows = append(c.rows, best)
}

// topUp adds rows until there are [Attempts] of that sort, not counting empty calls.
func (c *cover) topUp(isShape func(row) bool, isSize func(size) bool) {
	counts := func(s size) bool { return isSize(s) && (s.bytes > 8 || s.count > 0) }
	shapes, sizes := slices.DeleteFunc(slices.Clone(c.shapes), func(r row) bool { return !isShape(r) }), c.cheap(counts)
	missing := Attempts
	for _, r := range c.rows {
		if isShape(r) && counts(c.sizes[r[bySize]]) {
			missing--
		}
	}
	for ; missing > 0 && len(shapes) > 0 && len(sizes) > 0; missing-- {
		c.add(shapes, sizes, -1)
	}
}
