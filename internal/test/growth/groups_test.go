package growth

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

func TestAFaultShowsInAGroupThatNamesItsRanks(t *testing.T) {
	inGroups := func(fault, focus string) testenv.Result {
		return job{flags: []string{"--mock-fault", fault, "--focus", focus}}.run(t, t.TempDir(), 7)
	}
	g := NewWithT(t)
	g.Expect(inGroups("bitflip:rank=5", "all-to-all gives each rank")).
		To(testenv.Ends(1, `failed on 1 rank\n +rank 5 `, "this was in the group of ranks 4-6, which numbers them from 0"))
	g.Expect(inGroups("swap-blocks", "all-to-all is right throughout")).
		To(testenv.Ends(1, "blocks in the wrong order", "this was in the group of ranks 0-3"))
}
