package verify

import (
	"fmt"
	"maps"

	"github.com/allcheck/allcheck/harness/ccl"
)

// defectOf returns what a known defect of the library does to the step on this rank. It is nothing unless the runner can report one.
func (r *Runner) defectOf(s Step) (ccl.Defect, error) {
	if r.KnownDefect == nil || r.extras.KnownDefect == nil {
		return ccl.Defect{}, nil
	}
	g := s.Comm.groupOf(r.world.Rank, r.world.Size)
	call := ccl.Call{Kind: s.Kind, DType: s.DType, Op: s.Op, Count: s.Count, Root: s.Root % g.size, Comm: ccl.Comm{Rank: g.rank, Size: g.size}}
	defect, err := r.extras.KnownDefect(r.rank.Context(), call)
	if err != nil {
		return ccl.Defect{}, fmt.Errorf("%s: %w", call, err)
	}
	if defect.Refused {
		r.KnownDefect(defect.Description)
	}
	return defect, nil
}

// excuseKnownDefects removes the damage that is exactly what a known defect leaves. Any more or any less is another fault.
func (r *Runner) excuseKnownDefects(l *layout, found map[*region]*damage) {
	maps.DeleteFunc(found, func(where *region, d *damage) bool {
		if where.role != output || !d.isUnwrittenTail(where.call, l.before) {
			return false
		}
		r.KnownDefect(where.call.defect.Description)
		return true
	})
}

// isUnwrittenTail reports whether the damage is that the call's defect has left the end of the output as it was before.
func (d *damage) isUnwrittenTail(c *placed, before image) bool {
	size := c.DType.Size()
	first := c.call.Recv.Size/size - c.defect.Unwritten
	// Poison is wrong in every element, but an earlier call's input may be right in some by chance.
	isWhole := d.count == c.defect.Unwritten || c.isOnto
	return isWhole && d.count == len(d.samples) && d.all(func(s sample) bool {
		return s.index >= first && s.got == before.element(c.recvAt+s.index*size, size)
	})
}
