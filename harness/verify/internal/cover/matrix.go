package cover

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
)

// Attempts is how often a call is made for a fault that shows one time in four to be missed less than once in 1,000.
const Attempts = 25

// Matrix returns cases that cover every supported pair of kind, dtype, op, values, root, placement, alignment and size,
// and the larger combinations in which faults are likeliest. Each kind is called [Attempts] times in each size class.
// So is an all-reduce, or else any kind, at each power of two.
func (p Plan) Matrix() []Case {
	array := newCoveringArray(p, p.shapes(), p.factorSets(), uint64(p.Seed))
	array.coverAll()
	for _, kind := range Kinds() {
		for class := range sizeClasses {
			array.topUp(isOfKind(kind), func(s size) bool { return s.class() == class })
		}
	}
	for power := range 32 {
		isNear := func(s size) bool { return s.bytes == 1<<power }
		array.topUp(isOfKind(ccl.AllReduce), isNear)
		array.topUp(func(row) bool { return true }, isNear)
	}

	cases := p.casesOf(array)
	cases = append(cases, p.wideBlocks(cases)...)
	cases = append(cases, p.unevenReductions()...)
	for i := range cases {
		cases[i].ID = i + 1
	}
	// Large and small calls alternate, as they do in use, so that one may leave something behind for the next.
	shuffle(array.random, cases)
	return cases
}

func isOfKind(kind ccl.Kind) func(row) bool {
	return func(r row) bool { return r[byKind] == uint8(kind) }
}

// casesOf returns the case that each of the array's rows stands for.
func (p Plan) casesOf(array *coveringArray) []Case {
	roots := p.roots()
	cases := make([]Case, len(array.rows))
	for i, r := range array.rows {
		c := r.call()
		c.Values = oracle.Values(r[byValues])
		c.InPlace = r[byPlacement] == inPlace
		c.SendOffset = alignments[r[byOffsets]].send
		c.RecvOffset = alignments[r[byOffsets]].recv
		if c.InPlace { // there is only one buffer to misalign
			c.SendOffset = max(c.SendOffset, c.RecvOffset)
			c.RecvOffset = 0
		}
		if r[byRoot] != noRoot {
			c.Root = roots[r[byRoot]]
		} else if c.Kind == ccl.Send {
			c.Root = roots[array.random.IntN(len(roots))]
		}
		c.Count = array.sizes[r[bySize]].countFor(c.Kind, c.DType, p.Ranks)
		cases[i] = c
	}
	return cases
}

// wideBlocks returns, for each kind that has a block for each rank, a variant of one of the cases in which the block
// alone is past the largest size of a plan that is not full. A world of very many ranks has no room for those.
func (p Plan) wideBlocks(cases []Case) []Case {
	const blockBytes, mostRanks = 4 << 20, 64
	if p.Ranks > mostRanks {
		return nil
	}
	var wide []Case
	for _, kind := range Kinds() {
		i := slices.IndexFunc(cases, func(c Case) bool { return c.Kind == kind && c.Values == oracle.Exact })
		if i < 0 || Blocks(kind, p.Ranks) == 1 {
			continue
		}
		c := cases[i]
		c.Count = blockBytes/c.DType.Size() + 1
		wide = append(wide, c)
	}
	return wide
}

// unevenReductions returns, for each op, a float and an integer all-reduce that leave one element over when a kernel divides
// them among all its blocks. They are out of place, so that it shows even on one rank if that element is not written.
func (p Plan) unevenReductions() []Case {
	const bytes = 1 << 20
	var cases []Case
	for _, dtype := range []ccl.DType{ccl.Float32, ccl.Int32} {
		for _, op := range ccl.Ops() {
			c := Case{Kind: ccl.AllReduce, DType: dtype, Op: op, Values: oracle.Exact, Count: bytes/dtype.Size() + 1}
			if p.Supports(c.Needs()...) {
				cases = append(cases, c)
			}
		}
	}
	return cases
}
