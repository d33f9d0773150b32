package verify

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/cover"
	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
)

// Attempts is how often a call is made for a fault that shows one time in four to be missed less than once in 1,000.
const Attempts = cover.Attempts

// Plan says what calls to choose. Every rank must have the same.
type Plan struct {
	Ranks int
	// Full asks for larger sizes and more combinations.
	Full bool
	Seed int64
	// Supports reports whether every rank's device declares all the capabilities.
	Supports func(...ccl.Capability) bool
}

// Matrix returns single calls that cover every supported pair of kind, dtype, op, values, root, placement, alignment and
// size, and the larger combinations in which faults are likeliest. Each kind is called [Attempts] times in each size
// class, as is each power of two. Equal plans give the same steps in the same order.
func (p Plan) Matrix() []Step { return stepsOf(cover.Plan(p).Matrix()) }

// ForMode returns plain single calls, to which the caller gives a [Mode]. Among them that mode meets every supported kind,
// dtype, op, placement, alignment and size class, and each kind in each size class. With sumsOnly they are the sums that a
// scalar suits. Their values are exact, and they differ with the purpose.
func (p Plan) ForMode(purpose string, sumsOnly bool) []Step {
	return stepsOf(cover.Plan(p).ForMode(purpose, func(c cover.Case) bool {
		isSum := c.Kind.Reduces() && c.Op == ccl.Sum
		return (isSum || !sumsOnly) && p.canJudge(c)
	}))
}

// canJudge reports whether the case's result can be judged on any of a runner's communicators.
func (p Plan) canJudge(c cover.Case) bool {
	steps := Program{Step{Comm: World}.withCase(c), Step{Comm: Halves}.withCase(c)}
	if p.Ranks > 1 {
		steps = append(steps, Step{Mode: Shrunk}.withCase(c))
	}
	return steps.checkJudgeable(p.Ranks) == nil
}

func stepsOf(cases []cover.Case) []Step {
	steps := make([]Step, len(cases))
	for i, c := range cases {
		steps[i] = Step{}.withCase(c)
	}
	return steps
}

// asCase returns the step's call, without its relations to other steps.
func (s Step) asCase() cover.Case {
	return cover.Case{
		ID:         s.ID,
		Kind:       s.Kind,
		DType:      s.DType,
		Op:         s.Op,
		Count:      s.Count,
		Root:       s.Root,
		Values:     oracle.Values(s.Values),
		InPlace:    s.InPlace,
		SendOffset: s.SendOffset,
		RecvOffset: s.RecvOffset,
	}
}

// withCase returns the step with its call replaced.
func (s Step) withCase(c cover.Case) Step {
	s.ID = c.ID
	s.Kind = c.Kind
	s.DType = c.DType
	s.Op = c.Op
	s.Count = c.Count
	s.Root = c.Root
	s.Values = Values(c.Values)
	s.InPlace = c.InPlace
	s.SendOffset = c.SendOffset
	s.RecvOffset = c.RecvOffset
	return s
}
