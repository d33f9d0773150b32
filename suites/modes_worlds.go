package suites

import (
	"slices"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/ranklist"
)

// At level quick, a backend's worlds do not each run all of every mode. This file says which runs what.

func (m modes) largestSize() int { return slices.Max(m.world.Sizes()) }

// runsAllOf reports whether this world runs all of the spec's programs. At level quick a smaller world runs a quarter, to save time.
func (m modes) runsAllOf(spec modeSpec) bool {
	size := m.world.Size()
	return m.world.Full() || size == m.largestSize() || size == 1 && spec.hasOneRankKernel
}

// quarterOf returns every fourth program, and at least one if there is any. Four turns that follow each other have them all.
func quarterOf(programs []verify.Program, turn uint64) []verify.Program {
	stride := min(4, len(programs))
	var quarter []verify.Program
	for i, program := range programs {
		if i%stride == int(turn%uint64(stride)) {
			quarter = append(quarter, program)
		}
	}
	return quarter
}

// onlyInWorldOf ends the body at level quick, unless this is the world of that size.
func (m modes) onlyInWorldOf(r *Rank, size int) {
	if !m.world.Full() && m.world.Size() != size {
		r.Unsupported("at level quick it runs only with " + ranklist.Count(size))
	}
}

// enduringSize is that of the one world that endures at level quick. On GPUs, mock ones too, that is the largest, since any may be the flaky one.
// Other ranks share a host's cores, and take as long as all their calls together, so there it is the smallest with several.
func (m modes) enduringSize(r *Rank) int {
	sizes := m.world.Sizes()
	firstOfSeveral := slices.IndexFunc(sizes, func(size int) bool { return size > 1 })
	if r.Device().Info().Hardware || firstOfSeveral < 0 {
		return m.largestSize()
	}
	return sizes[firstOfSeveral]
}
