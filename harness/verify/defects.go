package verify

import (
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
)

// defectOf returns what a known defect of the library does to the step on this rank. It is nothing unless the runner can
// report one. It reports a defect that refuses the call at once, since that call will not be made.
func (r *Runner) defectOf(s Step) (ccl.Defect, error) {
	if r.KnownDefect == nil || r.extras.KnownDefect == nil {
		return ccl.Defect{}, nil
	}
	call := s.callAs(s.membershipOf(r.world.Rank, r.world.Size))
	if s.Mode.has(scalarModes) {
		call.PreMul = ccl.PreMul{Handle: 1} // no handle is looked at
	}
	defect, err := r.extras.KnownDefect(r.rank.Context(), call)
	if err != nil {
		return ccl.Defect{}, fmt.Errorf("%s: %w", call, err)
	}
	if defect.Refused {
		r.KnownDefect(defect.Description)
	}
	return defect, nil
}

// isKnownDefect reports whether the damage to a call's output is exactly what the call's defect leaves: so many elements
// at the end that are as they were before the batch. Any more or any less is another fault.
func (d *damage) isKnownDefect(c *placedCall, before image) bool {
	firstUnwritten := c.call.Recv.Size/c.DType.Size() - c.defect.Unwritten
	// Poison is wrong in every element, but an earlier call's input may be right in some by chance.
	isWhole := d.count == c.defect.Unwritten || c.overwritesInput
	isAllSampled := d.count == len(d.samples)
	return isWhole && isAllSampled && d.all(func(sample oracle.Mismatch) bool {
		return sample.Index >= firstUnwritten && c.isUnwritten(sample, before)
	})
}
