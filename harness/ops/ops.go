// Package ops offers the collectives that training code uses, over tensors.
//
// Each op takes a *tensor.Tensor, or slices and maps of them nested to any
// depth, and returns new tensors in the same structure. It has completed when
// it returns, and leaves its input unchanged. While the op checker is on, ranks
// whose calls differ all get one [*trace.MismatchError], and the backend is not entered.
package ops

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/callsite"
)

// Rank is where an op runs. Both *harness.Rank and *mock.Rank are one.
type Rank interface {
	Context() context.Context
	Comm() ccl.Comm
	Stream() ccl.Stream
	// Tensors owns the results.
	Tensors() *tensor.Scope
	// Checker is nil while the op checker is off.
	Checker() *trace.Checker
}

// op describes one use of an op to the checker.
type op struct {
	name string
	// args are the arguments, besides the tensors, on which ranks must agree.
	args []trace.Term
	// shape, if set, gives the part of a tensor's shape on which they must agree.
	shape func(*tensor.Tensor) string
}

const maxShown = 4

func (o op) agree(r Rank, leaves []leaf) error {
	if r.Checker() == nil {
		return nil
	}
	var (
		shown, paths []string
		perTensor    []trace.Term
	)
	for i, l := range leaves {
		shape := fmt.Sprint(l.tensor.Shape())
		if o.shape != nil {
			shape = o.shape(l.tensor)
		}
		paths = append(paths, l.path)
		perTensor = append(perTensor, term("dtype"+l.of(), l.tensor.DType()), term("shape"+l.of(), shape))
		if i < maxShown {
			shown = append(shown, l.String())
		}
	}
	terms := slices.Concat([]trace.Term{term("call", o.name)}, o.args, []trace.Term{term("structure", fmt.Sprintf("%q", paths))}, perTensor)
	if len(leaves) > maxShown {
		shown = append(shown, fmt.Sprintf("%d more", len(leaves)-maxShown))
	}
	for _, arg := range o.args {
		shown = append(shown, arg.Name+" "+arg.Value)
	}
	text := fmt.Sprintf("%s(%s)", o.name, strings.Join(shown, ", "))
	return r.Checker().Agree(r.Context(), trace.Call{Text: text, Site: callsite.Here(), Terms: terms})
}

func term(name string, value any) trace.Term { return trace.Term{Name: name, Value: fmt.Sprint(value)} }

// apply checks the op, then replaces each tensor with what each makes of a contiguous version of it.
func apply[T any](r Rank, o op, value T, each func(*tensor.Tensor) (*tensor.Tensor, error)) (T, error) {
	var none T
	leaves, err := leavesOf(value)
	if err != nil {
		return none, fmt.Errorf("%s: %w", o.name, err)
	}
	if err := o.agree(r, leaves); err != nil {
		return none, err
	}
	results := make([]*tensor.Tensor, len(leaves))
	for i, l := range leaves {
		input, err := l.tensor.Contiguous()
		if err == nil {
			results[i], err = each(input)
		}
		if err != nil {
			return none, err
		}
	}
	return withLeaves(value, results), nil
}

// collective runs a call from input, which may be nil, into a new tensor, and waits for it.
func collective(r Rank, call ccl.Call, input *tensor.Tensor, shape ...int) (*tensor.Tensor, error) {
	output, err := r.Tensors().Empty(call.DType, shape...)
	if err != nil {
		return nil, err
	}
	call.Comm, call.Stream, call.Recv = r.Comm(), r.Stream(), output.Buffer()
	if input != nil {
		call.Send = input.Buffer()
	}
	device := r.Tensors().Device()
	if err := device.Enqueue(r.Context(), call); err != nil {
		return nil, err
	}
	return output, device.Sync(r.Context(), r.Stream())
}
