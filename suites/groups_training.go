package suites

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
	"github.com/allcheck/allcheck/harness/ops"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/judge"
)

func trainingSpecs(w *World) {
	It("a data-parallel step all-reduces every gradient before its update, and ends as one rank would", w.OnRanks(func(r *Rank) {
		// Only rank 0 starts with the right weights.
		weights := mapped(firstWeights, func(weight float64) *tensor.Tensor { return r.Tensor(weight + float64(r.ID())) })
		parameters := mapped(weights, func(t *tensor.Tensor) group.Parameter { return group.Parameter{Tensor: t} })
		Expect(group.Rings{worldLink(r)}.Broadcast(r.Context(), parameters)).To(Succeed())

		for range trainingSteps {
			trainingStep(r, weights, r.Tensor(learningRate))
		}
		Expect(r.Trace()).To(ReduceGradientsBeforeUpdates())
		Expect(r.Trace()).To(HaveInOrder(trace.Entry.IsLossGradient, trace.Entry.IsOptimizer))
		Expect(r.Trace()).To(HaveInOrder(trace.Entry.IsBackward, trace.Entry.IsUpdate))
		Expect(judge.SameList("the trained weights", mapped(weights, scalarOf), trainAlone(r))).To(Succeed())
	}, Needs(ccl.Broadcast, ccl.AllReduce, ccl.Reduction{DType: ccl.Float64, Op: ccl.Sum})))
}

// What is trained is a line, fitted by least squares. Its numbers are small multiples of
// powers of two, so two steps are exact in float64, in any order and on up to 16,384 ranks.
const (
	trainingSteps = 2
	learningRate  = 0x1p-12
)

// firstWeights are the line's slope and offset before training.
var firstWeights = []float64{1, -2}

// gradientsOf returns the gradient of each weight, for the one sample that a rank trains on.
func gradientsOf(r *Rank, rank int, weights []float64) []float64 {
	x := float64(1 + rank%4)
	y := float64((uint64(r.Seed()) + uint64(rank)) % 7)
	miss := weights[0]*x + weights[1] - y
	return []float64{miss * x, miss}
}

// trainAlone returns the weights that one rank would reach with all the samples.
func trainAlone(r *Rank) []float64 {
	weights := slices.Clone(firstWeights)
	for range trainingSteps {
		totals := make([]float64, len(weights))
		for rank := range r.Size() {
			for i, gradient := range gradientsOf(r, rank, weights) {
				totals[i] += gradient
			}
		}
		for i, total := range totals {
			weights[i] -= learningRate * total
		}
	}
	return weights
}

// trainingStep is one step of data-parallel descent, with each phase noted in the rank's trace as a framework would.
func trainingStep(r *Rank, weights []*tensor.Tensor, rate *tensor.Tensor) {
	log := r.Trace()
	current := mapped(weights, scalarOf)
	log.Note(trace.Entry{Name: "predict", Role: trace.Forward})
	log.Note(trace.Entry{Name: "differentiate the loss", Role: trace.Backward | trace.Loss})

	var gradients []*tensor.Tensor
	log.As(trace.Backward, func() {
		own := mapped(gradientsOf(r, r.ID(), current), func(gradient float64) *tensor.Tensor { return r.Tensor(gradient) })
		var err error
		gradients, err = ops.Reduce(r, own, ops.Sum)
		Expect(err).NotTo(HaveOccurred())
	})
	log.As(trace.Optimize, func() {
		for i, weight := range weights {
			log.Note(trace.Entry{Name: "sgd", Parameter: weight.Buffer(), Gradient: gradients[i].Buffer(), LearningRate: rate.Buffer()})
			updated, err := tensor.Encode(ccl.Float64, current[i]-scalarOf(rate)*scalarOf(gradients[i]))
			Expect(err).NotTo(HaveOccurred())
			Expect(r.Device().Write(weight.Buffer(), updated)).To(Succeed())
		}
	})
}

// scalarOf reads a tensor of one element.
func scalarOf(t *tensor.Tensor) float64 {
	values, err := tensor.Values[float64](t)
	Expect(err).NotTo(HaveOccurred())
	return values[0]
}
