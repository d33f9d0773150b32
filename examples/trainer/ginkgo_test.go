package trainer_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock"

	"example.com/trainer"
)

func TestSpecs(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "trainer")
}

var _ = Describe("training", func() {
	var set *mock.GroupSet
	BeforeEach(func() { set = mock.NewGroupSet(GinkgoT()) })

	It("gives uneven shards the model that one worker would reach", func(ctx SpecContext) {
		alone, together := workers(5, 9), workers(5, 6, 1, 2)
		Expect(trainer.Train(ctx, set, alone...)).To(Succeed())
		Expect(trainer.Train(ctx, set, together...)).To(Succeed())
		Expect(together).To(HaveEach(And(
			HaveField("Model.Slope", BeNumerically("~", alone[0].Model.Slope)),
			HaveField("Model.Offset", BeNumerically("~", alone[0].Model.Offset)))))
	})

	It("leaves no group behind", func(ctx SpecContext) {
		Expect(trainer.Train(ctx, set, workers(1, 2, 2)...)).To(Succeed())
		Expect(set.Groups()).To(BeEmpty())
		Expect(set.CheckTeardown()).To(Succeed())
	})

	// On GPUs this mistake is a hang.
	It("is told which worker took a step too many", func(ctx SpecContext) {
		all := workers(3, 2, 2, 2)
		all[1].Steps++
		err := trainer.Train(ctx, mock.NewGroupSet(expectingFailure{GinkgoT()}), all...)
		Expect(err).To(MatchError(ccl.ErrMismatch))
		Expect(err).To(MatchError(MatchRegexp(`rank 1 +all-reduce\(sum, float64 x 3\) +worker.go:\d+`)))
	})
})

// expectingFailure logs what the set reports when the spec ends, where that would fail it.
type expectingFailure struct{ mock.T }

func (expectingFailure) Errorf(format string, args ...any) { GinkgoWriter.Printf(format, args...) }
