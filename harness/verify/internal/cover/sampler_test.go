package cover_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/cover"
)

func TestASamplerDrawsEveryKindWithinItsLimits(t *testing.T) {
	const ranks, bytes = 3, 1000
	g := NewWithT(t)
	plan := cover.Plan{Ranks: ranks, Seed: 1, Supports: func(...ccl.Capability) bool { return true }}
	sampler := plan.Sampler("a purpose", func(c cover.Case) bool { return c.Op != ccl.Avg && c.Kind != ccl.Gather })
	kinds := map[ccl.Kind]bool{}
	for id := 1; id <= 200; id++ {
		c := sampler.Any(bytes)
		kinds[c.Kind] = true
		g.Expect(c.ID).To(Equal(id))
		g.Expect(c.Op).NotTo(Equal(ccl.Avg))
		g.Expect(c.Root).To(BeNumerically("<", ranks))
		g.Expect(c.Count * c.DType.Size() * cover.Blocks(c.Kind, ranks)).To(BeNumerically("<=", bytes))
	}
	g.Expect(kinds).To(HaveLen(len(cover.Kinds()) - 1))
	g.Expect(sampler.Of(ccl.Scatter, bytes).Kind).To(Equal(ccl.Scatter))
	g.Expect(sampler.Of(ccl.Gather, bytes).Kind).NotTo(Equal(ccl.Gather))
	g.Expect(plan.Sampler("", func(cover.Case) bool { return false })).To(BeNil())
}
