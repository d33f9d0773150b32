package cover

import "github.com/allcheck/allcheck/harness/verify/internal/oracle"

// ForMode returns the cases to make in one way of calling the library, so that it meets every supported kind, dtype, op,
// placement, alignment and size class, and each kind in each size class. In a full plan it also meets every size, and each
// kind with each dtype. The cases have exact values, and differ with the purpose. Only those that admits accepts are chosen.
func (p Plan) ForMode(purpose string, admits func(Case) bool) []Case {
	var shapes []row
	for _, shape := range p.shapes() {
		if oracle.Values(shape[byValues]) == oracle.Exact && admits(shape.call()) {
			shapes = append(shapes, shape)
		}
	}
	sets := [][]factor{{byClass, byKind}, {byKind, byPlacement}, {byDType}, {byOp}, {byOffsets}}
	if p.Full {
		sets = append([][]factor{{bySize}, {byKind, byDType}, {byClass, byDType}}, sets...)
	}
	array := newCoveringArray(p, shapes, sets, p.seedFor(purpose))
	array.coverAll()
	cases := p.casesOf(array)
	for i := range cases {
		cases[i].ID = i + 1
	}
	shuffle(array.random, cases)
	return cases
}
