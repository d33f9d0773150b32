package hub

import (
	"cmp"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
)

// overlapInGroup finds two calls of a group that race for the same bytes. Copies are not part of a launch.
func overlapInGroup(accesses []access) error {
	byAllocation := map[*allocation][]use{}
	for _, a := range accesses {
		if a.call.member != nil {
			byAllocation[a.allocation] = append(byAllocation[a.allocation], a.use)
		}
	}
	for _, a := range accesses {
		uses := byAllocation[a.allocation]
		delete(byAllocation, a.allocation)
		slices.SortStableFunc(uses, func(a, b use) int { return cmp.Compare(a.start, b.start) })
		if err := firstOverlap(uses); err != nil {
			return err
		}
	}
	return nil
}

// firstOverlap takes uses in the order of their starts. Reads of one buffer may be many, so only those near a write are compared.
func firstOverlap(uses []use) error {
	var reads, writes []use
	for _, next := range uses {
		over := func(u use) bool { return u.end <= next.start }
		writes = slices.DeleteFunc(writes, over)
		rivals := writes
		if next.writes {
			reads = slices.DeleteFunc(reads, over)
			rivals, writes = slices.Concat(reads, writes), append(writes, next)
		} else {
			reads = append(reads, next)
		}
		for _, rival := range rivals {
			if m := next.call.member; rival.call != next.call && !sendsToItself(rival, next) {
				return finding.By(ccl.Errorf(ccl.ErrInvalidArgument,
					"%s: two calls of one group, which run in no fixed order, use the same bytes\n  %s\n  %s", m.name(), &rival, &next), m.label)
			}
		}
	}
	return nil
}

// sendsToItself is the in-place form of a transfer, which moves nothing.
func sendsToItself(a, b use) bool {
	isOwn := func(u use) bool { return u.call.Kind.HasPeer() && u.call.Peer == u.call.member.rank }
	return isOwn(a) && isOwn(b) && a.writes != b.writes && a.start == b.start && a.end == b.end
}
