package cover_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/cover"
)

func TestAModeMeetsEveryKindDTypeOpAndSizeClass(t *testing.T) {
	const ranks = 4
	type kindInClass struct {
		kind  ccl.Kind
		class int
	}
	g := NewWithT(t)
	for seed := range int64(10) {
		plan := cover.Plan{Ranks: ranks, Seed: seed, Supports: func(...ccl.Capability) bool { return true }}
		cases := plan.ForMode("a mode", func(cover.Case) bool { return true })
		dtypes, ops, sizes := map[ccl.DType]bool{}, map[ccl.Op]bool{}, map[kindInClass]bool{}
		for _, c := range cases {
			dtypes[c.DType] = true
			if c.Kind.Reduces() {
				ops[c.Op] = true
			}
			// A size one element short of a limit is in the class above it.
			bytes := (c.Count + 1) * c.DType.Size() * cover.Blocks(c.Kind, ranks)
			for class, limit := range []int{0, 256, 8 << 10, 128 << 10, 1 << 20} {
				if bytes >= limit && c.Count > 0 {
					sizes[kindInClass{kind: c.Kind, class: class}] = true
				}
			}
		}
		g.Expect(dtypes).To(HaveLen(len(ccl.DTypes())))
		g.Expect(ops).To(HaveLen(len(ccl.Ops())))
		g.Expect(sizes).To(HaveLen(5 * len(cover.Kinds())))
		g.Expect(len(cases)).To(BeNumerically("<=", 55), "the cases are made for every mode, so they must be few")
		g.Expect(plan.ForMode("another", func(cover.Case) bool { return true })).NotTo(Equal(cases))
	}
}
