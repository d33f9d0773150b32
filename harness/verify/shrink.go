package verify

import "slices"

// shrink returns the shortest program, with the plainest steps and the smallest counts, that it finds still to fail.
func shrink(p Program, fails func(Program) bool) Program {
	for before := Program(nil); !slices.Equal(before, p); {
		before = p
		p = withoutSteps(p, fails)
		for i := range p {
			try := func(change func(*Step)) bool {
				changed := slices.Clone(p)
				if change(&changed[i]); changed[i] == p[i] || !fails(changed) {
					return false
				}
				p = changed
				return true
			}
			lowerCount(p[i].Count, func(count int) bool { return try(func(s *Step) { s.Count = count }) })
			for _, simplify := range simplifications {
				try(simplify)
			}
		}
	}
	return p
}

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

// withoutSteps drops halves, then quarters, and so on down to single steps.
func withoutSteps(p Program, fails func(Program) bool) Program {
	for length := len(p) / 2; length > 0; length /= 2 {
		for start := 0; start < len(p) && len(p) > length; {
			if shorter := slices.Concat(p[:start], p[min(start+length, len(p)):]); fails(shorter) {
				p = shorter
			} else {
				start += length
			}
		}
	}
	return p
}

// lowerCount offers take smaller counts. A fault seldom holds for every count above some limit, so it
// first goes up through those where libraries change protocol, and only then bisects below the first that is taken.
func lowerCount(count int, take func(int) bool) {
	passing := -1
search:
	for power := 1; ; power *= 2 {
		for _, candidate := range []int{power - 1, power, power + 1} {
			switch {
			case candidate <= passing:
			case candidate >= count:
				break search
			case take(candidate):
				count = candidate
				break search
			default:
				passing = candidate
			}
		}
	}
	for count-passing > 1 {
		if middle := (count + passing) / 2; take(middle) {
			count = middle
		} else {
			passing = middle
		}
	}
}
