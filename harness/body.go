package harness

import (
	"context"
	"fmt"

	"github.com/onsi/ginkgo/v2"

	"github.com/allcheck/allcheck/harness/internal/driver"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/harness/internal/worker"
	"github.com/allcheck/allcheck/internal/govalue"
)

// Body is a function that the driver can run on every rank of a world, passing a value in and getting results back.
// Both travel by encoding/gob, up to 32 MiB each.
type Body[In, Out any] struct {
	declared *driver.Body
	ranks    int
}

// NewBody declares a body. Call it beside the It that runs it, not inside.
func NewBody[In, Out any](w *World, body func(r *Rank, in In) Out, requirements ...Requirement) *Body[In, Out] {
	onRank := func(s *worker.Session, input []byte) []byte {
		in, err := govalue.Decode[In](input)
		if err != nil {
			s.Fail("reading the body's input: " + err.Error())
		}
		out := body(&Rank{session: s}, in)
		result, err := encodeValue(out)
		if err != nil {
			s.Fail("sending the body's result: " + err.Error())
		}
		return result
	}
	return &Body[In, Out]{declared: w.world.Declare(onRank, needsOf(requirements)), ranks: w.Size()}
}

// Run returns the results by rank. It fails the spec if the body fails on any rank.
// A rank that called [Rank.Crash] has the zero value. Call it from a spec, and not from another body.
func (b *Body[In, Out]) Run(ctx context.Context, in In) []Out {
	ginkgo.GinkgoHelper()
	values := b.declared.Run(ctx, encodeInput(in))
	return decodeResults[Out](values)
}

// RunEach is [Body.Run] with an input for each rank, which is sent only its own. Prefer it to one input that grows with the world.
// While a failure is rerun on subgroups, a rank keeps the input that it had in the whole world.
func (b *Body[In, Out]) RunEach(ctx context.Context, byRank []In) []Out {
	ginkgo.GinkgoHelper()
	if len(byRank) != b.ranks {
		ginkgo.Fail(fmt.Sprintf("the body has %d inputs for %d ranks", len(byRank), b.ranks))
	}
	inputs := make([][]byte, len(byRank))
	for rank, in := range byRank {
		inputs[rank] = encodeInput(in)
	}
	values := b.declared.RunEach(ctx, inputs)
	return decodeResults[Out](values)
}

// Try is [Body.Run] for a failure that the spec expects: see [FailOn]. Ranks that cannot start still fail the spec.
func (b *Body[In, Out]) Try(ctx context.Context, in In) ([]Out, error) {
	ginkgo.GinkgoHelper()
	values, err := b.declared.Try(ctx, encodeInput(in))
	if err != nil {
		return nil, err
	}
	return decodeResults[Out](values), nil
}

func encodeValue[T any](value T) ([]byte, error) {
	encoded, err := govalue.Encode(value)
	if len(encoded) > protocol.MaxValue {
		return nil, fmt.Errorf("%d bytes is over the limit of %d MiB", len(encoded), protocol.MaxValue>>20)
	}
	return encoded, err
}

// encodeInput fails the spec on an error.
func encodeInput[In any](in In) []byte {
	ginkgo.GinkgoHelper()
	input, err := encodeValue(in)
	if err != nil {
		ginkgo.Fail("sending the body's input: " + err.Error())
	}
	return input
}

// decodeResults fails the spec on an error.
func decodeResults[Out any](values [][]byte) []Out {
	ginkgo.GinkgoHelper()
	results := make([]Out, len(values))
	for rank, value := range values {
		if value == nil { // the rank has crashed on purpose
			continue
		}
		result, err := govalue.Decode[Out](value)
		if err != nil {
			ginkgo.Fail(fmt.Sprintf("reading the result of rank %d: %v", rank, err))
		}
		results[rank] = result
	}
	return results
}
