package suites

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
	"github.com/allcheck/allcheck/harness/ops"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/harness/trace"
)

// The model is a line fitted by least squares. Its numbers are small multiples of
// powers of two, so two steps are exact in float64, in any order and on up to 1,024 ranks.
const (
	trainingSteps = 2
	learningRate  = 0x1p-12
)

var firstWeights = []float64{1, -2}

// sampleOf is the one example that a rank trains on.
func sampleOf(r *Rank, rank int) (x, y float64) {
	return float64(1 + rank%4), float64((uint64(r.Seed()) + uint64(rank)) % 7)
}

func lossGradient(weights []float64, x, y float64) float64 { return weights[0]*x + weights[1] - y }

// trainAlone is what one rank would make of all the samples.
func trainAlone(r *Rank) []float64 {
	weights := firstWeights
	for range trainingSteps {
		var slope, offset float64
		for rank := range r.Size() {
			x, y := sampleOf(r, rank)
			slope, offset = slope+lossGradient(weights, x, y)*x, offset+lossGradient(weights, x, y)
		}
		weights = []float64{weights[0] - learningRate*slope, weights[1] - learningRate*offset}
	}
	return weights
}

func floatsOf(tensors ...*tensor.Tensor) []float64 {
	return mapped(tensors, func(t *tensor.Tensor) float64 {
		values, err := tensor.Values[float64](t)
		Expect(err).NotTo(HaveOccurred())
		return values[0]
	})
}

func trainingStep(r *Rank, weights []*tensor.Tensor, rate *tensor.Tensor) {
	log, current := r.Trace(), floatsOf(weights...)
	x, y := sampleOf(r, r.ID())
	log.Note(trace.Entry{Name: "predict", Role: trace.Forward})
	log.Note(trace.Entry{Name: "differentiate the loss", Role: trace.Backward | trace.Loss})
	delta := lossGradient(current, x, y)

	var gradients []*tensor.Tensor
	log.As(trace.Backward, func() {
		var err error
		gradients, err = ops.Reduce(r, []*tensor.Tensor{r.Tensor(delta * x), r.Tensor(delta)}, ops.Sum)
		Expect(err).NotTo(HaveOccurred())
	})
	log.As(trace.Optimize, func() {
		for i, weight := range weights {
			log.Note(trace.Entry{Name: "sgd", Parameter: weight.Buffer(), Gradient: gradients[i].Buffer(), LearningRate: rate.Buffer()})
			updated, err := tensor.Encode(ccl.Float64, current[i]-floatsOf(rate)[0]*floatsOf(gradients[i])[0])
			Expect(err).NotTo(HaveOccurred())
			Expect(r.Device().Write(weight.Buffer(), updated)).To(Succeed())
		}
	})
}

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
		Expect(r.Trace()).To(And(HaveInOrder(trace.Entry.IsLossGradient, trace.Entry.IsOptimizer), HaveInOrder(trace.Entry.IsBackward, trace.Entry.IsUpdate)))
		Expect(floatsOf(weights...)).To(Equal(trainAlone(r)))
	}, Needs(ccl.Broadcast, ccl.AllReduce, ccl.Reduction{DType: ccl.Float64, Op: ccl.Sum})))
}
