// Package ops offers the collectives and transfers that training code uses, over tensors.
//
// Each op takes a *tensor.Tensor, or slices and maps of them nested to any
// depth, and returns new tensors in the same structure. It has completed when
// it returns, and leaves its input unchanged. While the op checker is on, ranks
// whose calls differ all get one [*trace.MismatchError], and the backend is not entered.
// An op that the device does not declare returns a [ccl.ErrUnsupported].
//
// An op whose name ends in Async only starts, and returns a [Pending]. It may meet either form of the op on other ranks.
// A rank's ops run in the order in which it starts them, each to its end, except for those of one [Group].
package ops

import (
	"context"
	"fmt"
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

// opUse describes one use of an op to the checker.
type opUse struct {
	name string
	// args are the arguments, besides the tensors, on which ranks must agree.
	args []trace.Term
	// agreedShape, if set, gives the part of a tensor's shape on which they must agree. Otherwise that is all of it.
	agreedShape func(*tensor.Tensor) []int
	// isTransfer is set for a send or a recv. Its name and args then only describe it, since those of the other end differ.
	isTransfer bool
}

// maxShown is how many of an op's tensors a message names.
const maxShown = 4

// agree waits until all ranks have come to an op, and fails unless theirs are alike. It waits for nobody while the checker is off.
// It is the first step of every collective that blocks, so it also fails inside a group.
func (use opUse) agree(r Rank, leaves []leaf) error {
	if err := refuseInGroup(r, use.name); err != nil {
		return err
	}
	checker := r.Checker()
	if checker == nil {
		return nil
	}
	return checker.Agree(r.Context(), use.call(leaves))
}

// call returns the use as the checker takes it.
func (use opUse) call(leaves []leaf) trace.Call {
	return trace.Call{Text: use.describe(leaves), Site: callsite.Here(), Terms: use.terms(leaves)}
}

// terms returns what ranks must agree on, the most basic first.
func (use opUse) terms(leaves []leaf) []trace.Term {
	var paths []string
	for _, item := range leaves {
		paths = append(paths, item.path)
	}
	var terms []trace.Term
	if !use.isTransfer {
		terms = append(terms, term("call", use.name))
		terms = append(terms, use.args...)
	}
	terms = append(terms, term("structure", fmt.Sprintf("%q", paths)))
	for _, item := range leaves {
		shape := item.tensor.Shape()
		if use.agreedShape != nil {
			shape = use.agreedShape(item.tensor)
		}
		terms = append(terms, term(item.property("dtype"), item.tensor.DType()), term(item.property("shape"), shape))
	}
	return terms
}

// describe gives "broadcast(float32[2 3], root 0)".
func (use opUse) describe(leaves []leaf) string {
	var parts []string
	for _, item := range leaves[:min(len(leaves), maxShown)] {
		parts = append(parts, item.String())
	}
	if len(leaves) > maxShown {
		parts = append(parts, fmt.Sprintf("%d more", len(leaves)-maxShown))
	}
	for _, arg := range use.args {
		parts = append(parts, arg.Name+" "+arg.Value)
	}
	return fmt.Sprintf("%s(%s)", use.name, strings.Join(parts, ", "))
}

func term(name string, value any) trace.Term { return trace.Term{Name: name, Value: fmt.Sprint(value)} }

// apply has the ranks agree on the op. It then returns value with each tensor replaced by what each makes of a contiguous version of it.
func apply[T any](r Rank, use opUse, value T, each func(*tensor.Tensor) (*tensor.Tensor, error)) (T, error) {
	var none T
	leaves, err := leavesOf(value)
	if err != nil {
		return none, fmt.Errorf("%s: %w", use.name, err)
	}
	if err := use.agree(r, leaves); err != nil {
		return none, err
	}
	results := make([]*tensor.Tensor, len(leaves))
	for i, item := range leaves {
		input, err := item.tensor.Contiguous()
		if err != nil {
			return none, err
		}
		results[i], err = each(input)
		if err != nil {
			return none, err
		}
	}
	return withLeaves(value, results), nil
}

// Barrier returns when every rank has called it.
func Barrier(r Rank) error {
	use := opUse{name: "barrier"}
	if err := use.agree(r, nil); err != nil {
		return err
	}
	barrier := step{call: ccl.Call{Kind: ccl.Barrier, Comm: r.Comm(), Stream: r.Stream()}}
	_, err := barrier.run(r)
	return err
}

// product returns the number of elements of a tensor whose dimensions have these lengths.
func product(lengths []int) int {
	total := 1
	for _, length := range lengths {
		total *= length
	}
	return total
}
