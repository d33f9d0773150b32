package verify

import (
	"math/big"
	"math/bits"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Plan says what calls to choose. Every rank must have the same.
type Plan struct {
	Ranks int
	// Full asks for larger sizes and more combinations.
	Full bool
	Seed int64
	// Supports reports whether every rank's device declares all the capabilities.
	Supports func(...ccl.Capability) bool
}

// size is a count, or so many bytes in the larger buffer, give or take an element.
type size struct {
	count, bytes, more int
	isPrime            bool
}

// classLimits divide the sizes about where libraries change protocol or algorithm.
var classLimits = []int{256, 8 << 10, 128 << 10, 1 << 20, 8 << 20}

func (s size) class() int {
	class, _ := slices.BinarySearch(classLimits, s.bytes+1)
	return class
}

func (s size) countFor(step Step, ranks int) int {
	if s.bytes == 0 {
		return s.count
	}
	// A power of two in each block keeps the boundary, and the whole is no smaller.
	count := max(s.bytes/step.DType.Size()>>(bits.Len(uint(step.Blocks(ranks)))-1), 1) + s.more
	for s.isPrime && !big.NewInt(int64(count)).ProbablyPrime(0) {
		count++
	}
	return count
}

func (p Plan) sizes() []size {
	var sizes []size
	for _, count := range slices.Compact(slices.Sorted(slices.Values([]int{0, 1, 2, 3, 5, 7, p.Ranks / 2, p.Ranks - 1, p.Ranks, p.Ranks + 1}))) {
		sizes = append(sizes, size{count: count})
	}
	largest := 22
	if p.Full {
		largest = 26
	}
	for power := 3; power <= largest; power++ {
		sizes = append(sizes, size{bytes: 1 << power}, size{bytes: 1 << power, more: 1}, size{bytes: 1 << power, more: -1})
		if power%2 == 0 && power < largest {
			sizes = append(sizes, size{bytes: 5 << (power - 2), isPrime: true})
		}
	}
	return sizes
}

// offsets are in elements: aligned, either buffer not, both alike, and both differently.
var offsets = [][2]int{{0, 0}, {1, 0}, {0, 1}, {3, 3}, {2, 5}}

// roots are all of a small world's, and of a large one's the ends and some between.
func (p Plan) roots() []int {
	roots := []int{0, 1, p.Ranks / 2, p.Ranks - 1, int(below(uint64(p.Ranks), mix(uint64(p.Seed), 0)))}
	if p.Ranks <= 8 {
		roots = []int{0, 1, 2, 3, 4, 5, 6, 7}[:p.Ranks]
	}
	return slices.Compact(slices.Sorted(slices.Values(roots)))
}

// shapes lists every supported combination of the factors that depend on the kind.
func (p Plan) shapes() (shapes []row) {
	for _, kind := range Kinds() {
		ops, roots, placements := []ccl.Op{noOp}, []int{noRoot}, 1
		if kind.Reduces() {
			ops = ccl.Ops()
		}
		if kind.HasRoot() {
			roots = nil
			for i := range p.roots() {
				roots = append(roots, i)
			}
		}
		if hasInPlaceForm(kind) {
			placements = 2
		}
		for _, dtype := range ccl.DTypes() {
			for _, op := range ops {
				if !p.Supports(Step{Kind: kind, DType: dtype, Op: op}.Needs()...) {
					continue
				}
				for values := range Overflowing + 1 {
					for i := 0; i < len(roots)*placements && (values <= Extreme || kind.Reduces() && values.suits(dtype, op)); i++ {
						shapes = append(shapes, row{
							byKind: uint8(kind), byDType: uint8(dtype), byOp: uint8(op), byValues: uint8(values),
							byRoot: uint8(roots[i/placements]), byPlacement: uint8(i % placements),
						})
					}
				}
			}
		}
	}
	return shapes
}

// combinations lists the sets of factors of which every combination is to be made. The dearest come first, so that they carry the rest.
func (p Plan) combinations() [][]factor {
	var sets [][]factor
	for first := bySize; first < byClass; first++ {
		for second := first + 1; second < byClass; second++ {
			sets = append(sets, []factor{first, second})
		}
	}
	sets = append(sets, [][]factor{
		{byClass, byKind, byDType}, {byClass, byDType, byOp}, {byClass, byKind, byOp}, {byClass, byKind, byPlacement, byOffsets},
		{byClass, byKind, byRoot}, {byClass, byKind, byValues}, {byClass, byDType, byValues},
		{byKind, byDType, byOp, byValues}, {byKind, byDType, byOp, byPlacement}, {byKind, byRoot, byPlacement}, {byKind, byDType, byOffsets},
	}...)
	if p.Full {
		sets = append(sets, []factor{byClass, byKind, byDType, byOp}, []factor{byClass, byDType, byOp, byValues}, []factor{bySize, byKind, byPlacement})
	}
	return sets
}

// Matrix returns single calls that cover every pair of kind, dtype, op, values, root, placement, alignment and size, and the
// larger combinations in which faults are likeliest. Each kind is called [Attempts] times in each size class, as is each power of two.
func (p Plan) Matrix() []Step {
	sizes, roots := p.sizes(), p.roots()
	c := newCover(p.shapes(), sizes, p.combinations(), uint64(p.Seed))
	c.complete()
	for _, kind := range Kinds() {
		for class := range len(classLimits) + 1 {
			c.topUp(func(r row) bool { return r[byKind] == uint8(kind) }, func(s size) bool { return s.class() == class })
		}
	}
	for power := range 32 {
		isNear := func(s size) bool { return s.bytes == 1<<power }
		c.topUp(func(r row) bool { return r[byKind] == uint8(ccl.AllReduce) }, isNear)
		c.topUp(func(row) bool { return true }, isNear)
	}
	steps := make([]Step, len(c.rows))
	for i, r := range c.rows {
		s := Step{
			ID: i + 1, Kind: ccl.Kind(r[byKind]), DType: ccl.DType(r[byDType]), Values: Values(r[byValues]), InPlace: r[byPlacement] == 1,
			SendOffset: offsets[r[byOffsets]][0], RecvOffset: offsets[r[byOffsets]][1],
		}
		if s.InPlace {
			s.SendOffset, s.RecvOffset = max(s.SendOffset, s.RecvOffset), 0
		}
		if r[byOp] != noOp {
			s.Op = ccl.Op(r[byOp])
		}
		if r[byRoot] != noRoot {
			s.Root = roots[r[byRoot]]
		} else if s.Kind == ccl.Send {
			s.Root = roots[c.random.IntN(len(roots))]
		}
		s.Count = sizes[r[bySize]].countFor(s, p.Ranks)
		steps[i] = s
	}
	steps = append(steps, p.wideBlocks(steps)...)
	steps = append(steps, p.unevenReductions(len(steps)+1)...)
	// Large and small calls alternate, as they do in use, so that one may leave something behind for the next.
	c.random.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
	return steps
}

// wideBlocks adds, for each kind that has a block for each rank, a call in which the block alone is past the largest quick size.
func (p Plan) wideBlocks(steps []Step) (more []Step) {
	const blockBytes, mostRanks = 4 << 20, 64
	for _, kind := range Kinds() {
		i := slices.IndexFunc(steps, func(s Step) bool { return s.Kind == kind && s.Values == Exact })
		if i >= 0 && steps[i].Blocks(p.Ranks) > 1 && p.Ranks <= mostRanks {
			s := steps[i]
			s.ID, s.Count = len(steps)+len(more)+1, blockBytes/s.DType.Size()+1
			more = append(more, s)
		}
	}
	return more
}

// unevenReductions returns, for each op, a float and an integer all-reduce that leave one element over when a kernel divides
// them among all its blocks. They are out of place, so that it shows even on one rank if that element is not written.
func (p Plan) unevenReductions(firstID int) (steps []Step) {
	const bytes = 1 << 20
	for _, dtype := range []ccl.DType{ccl.Float32, ccl.Int32} {
		for _, op := range ccl.Ops() {
			s := Step{ID: firstID + len(steps), Kind: ccl.AllReduce, DType: dtype, Op: op, Values: Exact, Count: bytes/dtype.Size() + 1}
			if p.Supports(s.Needs()...) {
				steps = append(steps, s)
			}
		}
	}
	return steps
}
