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
func (p Plan) Matrix() []Step {
	cases := cover.Plan(p).Matrix()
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
