package harness

import (
	"context"
	"fmt"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/harness/internal/engine"
	"github.com/allcheck/allcheck/internal/callsite"
	"github.com/allcheck/allcheck/internal/govalue"
)

// World is one backend at one size. A spec does not ask which backend that is: it declares a [Requirement].
type World struct {
	world  engine.World
	config engine.Config
	bodies []engine.Body
	// driver is nil in a rank.
	driver *driver
}

// Size is the number of ranks.
func (w *World) Size() int { return w.world.Size }

// Hosts is how many hosts the ranks are spread over.
func (w *World) Hosts() int { return w.world.Hosts }

// Full reports whether the level setting asks for the long version of each spec.
func (w *World) Full() bool { return w.config.Settings["level"] == "full" }

// Setting returns the value of a setting as text, as the environment would give it, or "" if it has none.
func (w *World) Setting(key string) string { return w.config.Settings[key] }

// OnRanks returns a function, for It or BeforeEach, that runs body on every rank and fails if that fails on any.
//
// The body runs in other processes. It sees what was set while the specs were
// declared, but nothing that the driver sets later: see [NewBody] for that.
func (w *World) OnRanks(body func(r *Rank), requirements ...Requirement) func(ginkgo.SpecContext) {
	id := w.register(func(s *engine.Session, _ []byte) []byte { body(&Rank{session: s}); return nil })
	return func(ctx ginkgo.SpecContext) {
		_, err := w.driver.run(ctx, w, id, nil, requirements)
		w.driver.failOn(w, err)
	}
}

func (w *World) register(body engine.Body) int {
	if specs.growing != w {
		panic("a rank's body must be declared with the specs, inside EachWorld and outside any It or BeforeEach, so that " +
			"every process has it: write It(text, w.OnRanks(body)), or call NewBody beside the It")
	}
	specs.note("a body at " + callsite.Here())
	w.bodies = append(w.bodies, heedingGinkgo(body))
	return len(w.bodies) - 1
}

// heedingGinkgo passes on what a body tells Ginkgo directly, through Fail, Skip or GinkgoRecover, which would otherwise be lost.
func heedingGinkgo(body engine.Body) engine.Body {
	return func(s *engine.Session, input []byte) (result []byte) {
		switch state, failure := ginkgo.InterceptSpecState(func() { result = body(s, input) }); state {
		case types.SpecStatePassed:
		case types.SpecStateSkipped:
			s.Skip(failure.Message)
		default:
			s.FailAt(strings.TrimSpace(failure.Message+"\n"+failure.ForwardedPanic), callsite.Short(failure.Location.FileName, failure.Location.LineNumber))
		}
		return result
	}
}

// Body is a function that the driver can run on every rank of a world, passing a value in and getting results back.
// Both travel by encoding/gob, up to 32 MiB each.
type Body[In, Out any] struct {
	world        *World
	id           int
	requirements []Requirement
}

// NewBody declares a body. Call it beside the It that runs it, not inside.
func NewBody[In, Out any](w *World, body func(r *Rank, in In) Out, requirements ...Requirement) *Body[In, Out] {
	id := w.register(func(s *engine.Session, input []byte) []byte {
		in, err := govalue.Decode[In](input)
		if err != nil {
			s.Fail("reading the body's input: " + err.Error())
		}
		result, err := encodeValue(body(&Rank{session: s}, in))
		if err != nil {
			s.Fail("sending the body's result: " + err.Error())
		}
		return result
	})
	return &Body[In, Out]{world: w, id: id, requirements: requirements}
}

func encodeValue[T any](value T) ([]byte, error) {
	encoded, err := govalue.Encode(value)
	if len(encoded) > engine.MaxValue {
		return nil, fmt.Errorf("%d bytes is over the limit of %d MiB", len(encoded), engine.MaxValue>>20)
	}
	return encoded, err
}

// Run returns the results by rank. It fails the spec if the body fails on any rank.
func (b *Body[In, Out]) Run(ctx context.Context, in In) []Out {
	ginkgo.GinkgoHelper()
	results, err := b.Try(ctx, in)
	b.world.driver.failOn(b.world, err)
	return results
}

// Try is [Body.Run] for a failure that the spec expects: see [FailOn]. Ranks that cannot start still fail the spec.
func (b *Body[In, Out]) Try(ctx context.Context, in In) ([]Out, error) {
	ginkgo.GinkgoHelper()
	if b.world.driver == nil {
		panic("a body is run by the driver, not from another body")
	}
	input, err := encodeValue(in)
	if err != nil {
		ginkgo.Fail("sending the body's input: " + err.Error())
	}
	values, err := b.world.driver.run(ctx, b.world, b.id, input, b.requirements)
	if err != nil {
		return nil, err
	}
	results := make([]Out, len(values))
	for rank, value := range values {
		if value == nil { // the rank has crashed on purpose
			continue
		}
		if results[rank], err = govalue.Decode[Out](value); err != nil {
			ginkgo.Fail(fmt.Sprintf("reading the result of rank %d: %v", rank, err))
		}
	}
	return results, nil
}
