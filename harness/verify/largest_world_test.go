package verify

import (
	"testing"

	. "github.com/onsi/gomega"
)

// The guard in internal/test/growth runs real ranks, and so too few for a square to stand out among the matrix's large calls.
func TestNoBufferOfAPlanGrowsWithTheSquareOfTheRanks(t *testing.T) {
	largestRoomOn := func(ranks int) int {
		plan := planFor(ranks, 1)
		programs := []Program{plan.Chooser("a purpose").Program(200, 8<<10)}
		for _, step := range append(plan.Matrix(), plan.ForMode("a purpose", false)...) {
			programs = append(programs, Program{step})
		}
		return largestRoom(programs, ranks)
	}
	NewWithT(t).Expect(largestRoomOn(1 << 14)).To(BeNumerically("<", 4*largestRoomOn(1<<10)))
}
