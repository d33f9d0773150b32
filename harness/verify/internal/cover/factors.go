package cover

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
)

// A factor is one way in which the matrix's cases differ. Each has a few levels, numbered from 0.
type factor int

const (
	// bySize is an index into [Plan.sizes].
	bySize factor = iota
	byDType
	byKind
	byOp
	byValues
	// byRoot is an index into [Plan.roots].
	byRoot
	// byPlacement is outOfPlace or inPlace.
	byPlacement
	// byOffsets is an index into alignments.
	byOffsets
	// byClass follows from the size.
	byClass
	factors
)

const (
	// noOp and noRoot are the levels of a kind that has no op, or no root. Each is the last of its factor.
	noOp   = uint8(ccl.Avg) + 1
	noRoot = mostRoots

	mostRoots = 8

	outOfPlace, inPlace = 0, 1
)

// A row is a case, as a level of each factor.
type row [factors]uint8

// call returns a case that has only the row's kind, dtype and op.
func (r row) call() Case {
	c := Case{Kind: ccl.Kind(r[byKind]), DType: ccl.DType(r[byDType])}
	if r[byOp] != noOp {
		c.Op = ccl.Op(r[byOp])
	}
	return c
}

// alignments are offsets in elements: aligned, either buffer not, both alike, and both differently.
var alignments = []struct{ send, recv int }{{0, 0}, {1, 0}, {0, 1}, {3, 3}, {2, 5}}

// levelCounts returns how many levels each factor has, in a plan with so many sizes.
func levelCounts(sizes int) [factors]int {
	return [factors]int{
		bySize:      sizes,
		byDType:     len(ccl.DTypes()),
		byKind:      len(Kinds()),
		byOp:        int(noOp) + 1,
		byValues:    len(oracle.AllValues()),
		byRoot:      noRoot + 1,
		byPlacement: 2,
		byOffsets:   len(alignments),
		byClass:     sizeClasses,
	}
}

// roots returns all the ranks of a small world. Of a large one, it returns the ends and some between.
func (p Plan) roots() []int {
	if p.Ranks > mostRoots {
		atRandom := int(oracle.Below(uint64(p.Ranks), oracle.Mix(uint64(p.Seed), 0)))
		return sortedSet(0, 1, p.Ranks/2, p.Ranks-1, atRandom)
	}
	roots := make([]int, p.Ranks)
	for rank := range roots {
		roots[rank] = rank
	}
	return roots
}

// shapes lists every supported combination of the factors that constrain each other: all but the size and the offsets.
func (p Plan) shapes() []row {
	var shapes []row
	for _, kind := range Kinds() {
		ops := []ccl.Op{ccl.Op(noOp)}
		if kind.Reduces() {
			ops = ccl.Ops()
		}
		for _, dtype := range ccl.DTypes() {
			for _, op := range ops {
				if p.Supports(Case{Kind: kind, DType: dtype, Op: op}.Needs()...) {
					shapes = p.appendShapes(shapes, kind, dtype, op)
				}
			}
		}
	}
	return shapes
}

// appendShapes adds the call with each of its kinds of values, roots and placements.
func (p Plan) appendShapes(shapes []row, kind ccl.Kind, dtype ccl.DType, op ccl.Op) []row {
	rootLevels := []uint8{noRoot}
	if kind.HasRoot() {
		rootLevels = nil
		for level := range p.roots() {
			rootLevels = append(rootLevels, uint8(level))
		}
	}
	placements := []uint8{outOfPlace}
	if HasInPlaceForm(kind) {
		placements = append(placements, inPlace)
	}
	for _, values := range oracle.AllValues() {
		isOnlyForReductions := values == oracle.Inexact || values == oracle.Overflowing
		if isOnlyForReductions && (!kind.Reduces() || !values.Suits(dtype, op)) {
			continue
		}
		for _, root := range rootLevels {
			for _, placement := range placements {
				shapes = append(shapes, row{
					byKind:      uint8(kind),
					byDType:     uint8(dtype),
					byOp:        uint8(op),
					byValues:    uint8(values),
					byRoot:      root,
					byPlacement: placement,
				})
			}
		}
	}
	return shapes
}

// factorSets lists the sets of factors of which every combination is to be made: every pair, and the larger sets in which
// faults are likeliest. The pairs with a size come first. Their cases cost the most, and so should carry the rest.
func (p Plan) factorSets() [][]factor {
	var sets [][]factor
	for first := bySize; first < byClass; first++ {
		for second := first + 1; second < byClass; second++ {
			sets = append(sets, []factor{first, second})
		}
	}
	sets = append(sets,
		[]factor{byClass, byKind, byDType},
		[]factor{byClass, byDType, byOp},
		[]factor{byClass, byKind, byOp},
		[]factor{byClass, byKind, byPlacement, byOffsets},
		[]factor{byClass, byKind, byRoot},
		[]factor{byClass, byKind, byValues},
		[]factor{byClass, byDType, byValues},
		[]factor{byKind, byDType, byOp, byValues},
		[]factor{byKind, byDType, byOp, byPlacement},
		[]factor{byKind, byRoot, byPlacement},
		[]factor{byKind, byDType, byOffsets},
	)
	if p.Full {
		sets = append(sets,
			[]factor{byClass, byKind, byDType, byOp},
			[]factor{byClass, byDType, byOp, byValues},
			[]factor{bySize, byKind, byPlacement},
		)
	}
	return sets
}
