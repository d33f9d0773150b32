package verify

import "slices"

// LongProgram is the most steps that a failure is shrunk one step at a time, and spelt out. One that needs more is about their number.
const LongProgram = 256

// shrink returns the shortest program, with the plainest steps and the smallest counts, that it finds still to fail.
// It leaves the given one, which must fail, as it is.
func shrink(p Program, fails func(Program) bool) Program {
	s := shrinker{smallest: p, fails: fails}
	for {
		before := s.smallest
		s.dropSteps()
		if len(s.smallest) > LongProgram {
			return s.smallest
		}
		for i := range s.smallest {
			s.dropWays(i)
			s.lowerCount(i)
			for _, simplify := range simplifications {
				s.tryChange(i, simplify)
			}
		}
		if slices.Equal(before, s.smallest) {
			return s.smallest
		}
	}
}

// simplifications each take one complication from a step.
var simplifications = []func(*Step){
	func(s *Step) { s.Delay, s.LateRank = 0, 0 },
	func(s *Step) { s.From = 0 },
	func(s *Step) { s.Onto = 0 },
	func(s *Step) { s.Grouped = false },
	func(s *Step) { s.Free = false },
	func(s *Step) { s.Sync = false },
	func(s *Step) { s.Stream = 0 },
	func(s *Step) { s.Comm = World },
	func(s *Step) { s.SendOffset, s.RecvOffset = 0, 0 },
	func(s *Step) { s.InPlace = false },
	func(s *Step) { s.Root = 0 },
	func(s *Step) { s.Values = Exact },
}

// shrinker holds the smallest program so far that fails.
type shrinker struct {
	smallest Program
	fails    func(Program) bool
}

// try keeps the candidate if it fails, and reports whether it did.
func (s *shrinker) try(candidate Program) bool {
	if !s.fails(candidate) {
		return false
	}
	s.smallest = candidate
	return true
}

// tryChange is try with one step changed. A change that makes no difference is not tried.
func (s *shrinker) tryChange(index int, change func(*Step)) bool {
	candidate := slices.Clone(s.smallest)
	change(&candidate[index])
	return candidate[index] != s.smallest[index] && s.try(candidate)
}

// dropSteps drops halves, then quarters, and so on down to single steps. It stops at eighths while the program stays long.
func (s *shrinker) dropSteps() {
	for length := len(s.smallest) / 2; length > 0; length /= 2 {
		if len(s.smallest) > LongProgram && length < len(s.smallest)/8 {
			return
		}
		for start := 0; start < len(s.smallest) && len(s.smallest) > length; {
			end := min(start+length, len(s.smallest))
			if !s.try(slices.Concat(s.smallest[:start], s.smallest[end:])) {
				start = end
			}
		}
	}
}

// dropWays takes each way of its mode from one step.
func (s *shrinker) dropWays(index int) {
	for _, w := range s.smallest[index].Mode.ways() {
		s.tryChange(index, func(step *Step) { step.Mode &^= w.mode })
	}
}

// lowerCount lowers that of one step. A fault seldom holds for every count above some limit, so it first goes up
// through the counts where libraries change protocol, and only then bisects below the first of those that fails.
func (s *shrinker) lowerCount(index int) {
	failsWith := func(count int) bool { return s.tryChange(index, func(step *Step) { step.Count = count }) }
	passing := -1
	for _, count := range boundaryCounts(s.smallest[index].Count) {
		if failsWith(count) {
			break
		}
		passing = count
	}
	for s.smallest[index].Count-passing > 1 {
		middle := (s.smallest[index].Count + passing) / 2
		if !failsWith(middle) {
			passing = middle
		}
	}
}

// boundaryCounts returns the powers of two and their neighbours that are below the limit, from the least.
func boundaryCounts(limit int) []int {
	var counts []int
	for power := 1; power <= limit; power *= 2 {
		for count := power - 1; count <= power+1 && count < limit; count++ {
			if !slices.Contains(counts, count) {
				counts = append(counts, count)
			}
		}
	}
	return counts
}
