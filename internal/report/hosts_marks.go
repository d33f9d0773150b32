package report

import (
	"slices"

	"github.com/allcheck/allcheck/internal/verdict"
)

// stepwiseAreas have specs of many steps. A wrong result ends such a spec, and a rerun makes up for that one step only.
var stepwiseAreas = []string{"bandwidth", "burn"}

// withMarks returns the spec with what its marks say of the ranks that are no suspects.
func (s Spec) withMarks(marks []Mark) Spec {
	leavesDoubt := slices.ContainsFunc(marks, func(mark Mark) bool { return mark.Unblamed != "" })
	hasStepsLeft := s.Outcome == verdict.Failed && slices.Contains(stepwiseAreas, s.Area)
	clearsOthers := func(mark Mark) bool {
		// A spec that is too slow has measured everyone, and any suspects that it names are what is slow.
		return mark.OthersPassed || s.Outcome == verdict.TooSlow && mark.TooSlow && len(mark.Suspects) > 0
	}
	if isFault(s.Outcome.Status()) && !leavesDoubt && !hasStepsLeft && slices.ContainsFunc(marks, clearsOthers) {
		s.OthersPassed = true
	}
	return s
}
