package verify

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/mock"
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

// forgetful is a rank whose device puts zeros in place of its share of a reduction.
type forgetful struct{ *mock.Rank }

func (f forgetful) Device() ccl.Device { return forgetfulDevice{Device: f.Rank.Device()} }

type forgetfulDevice struct{ ccl.Device }

func (d forgetfulDevice) Enqueue(ctx context.Context, calls ...ccl.Call) error {
	if calls[0].Kind == ccl.Reduce {
		if err := d.Write(calls[0].Send, make([]byte, calls[0].Send.Size)); err != nil {
			return err
		}
	}
	return d.Device.Enqueue(ctx, calls...)
}

func TestTheLargestWorldIsRightOnTheMockUntilAShareIsLeftOut(t *testing.T) {
	testenv.Nightly(t)
	const culprit = 9001
	var right Program
	for _, dtype := range ccl.DTypes() {
		right = append(right, Step{Kind: ccl.AllReduce, DType: dtype, Count: 33, Sync: true})
	}
	right = append(right, Step{Kind: ccl.Broadcast, DType: ccl.Int8, Count: 33, Root: culprit}, Step{Kind: ccl.Send, DType: ccl.Int8, Count: 33, Root: 1})
	var atRoot error
	err := mock.Run(t.Context(), settings.MaxRanks, func(r *mock.Rank) error {
		var rank Rank = r
		if r.ID() == culprit {
			rank = forgetful{Rank: r}
		}
		runner := NewRunner(rank, 1)
		if err := runner.Run(right); err != nil {
			return err
		}
		wrong := runner.Run(Program{{Kind: ccl.Reduce, DType: ccl.Float32, Count: 33}})
		if r.ID() == 0 {
			atRoot = wrong
		}
		return runner.Close()
	}, mock.Timeout(10*time.Minute))
	g := NewWithT(t)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(atRoot).To(MatchError(ContainSubstring("the share of rank 9001 is missing")))
}
