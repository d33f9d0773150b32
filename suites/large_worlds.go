package suites

import (
	"fmt"
	"slices"
	"strconv"

	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
)

// A large world has more ranks than the max-peers setting. What would connect each of its ranks to every other,
// or take a turn for each, is done in groups that together hold every rank. docs/scale.md lists what that is.

// maxPeers returns the setting of that name.
func maxPeers(r *Rank) int {
	most, err := strconv.Atoi(r.Seat().Settings["max-peers"])
	Expect(err).NotTo(HaveOccurred())
	return most
}

// inGroups makes a body that a large world runs in groups. Any other runs it as it is.
func inGroups(body func(*Rank)) func(*Rank) {
	return func(r *Rank) {
		most := maxPeers(r)
		remarkOnGroups(r, most)
		r.InGroups(most, func() { body(r) })
	}
}

// remarkOnGroups says what a world of more than the most ranks leaves out.
func remarkOnGroups(r *Rank, most int) {
	if r.Size() > most && r.ID() == 0 {
		const format = "with %d ranks, calls that involve every pair or every root are made within groups of up to %d, and not across them: see max-peers"
		r.NotChecked(fmt.Sprintf(format, r.Size(), most))
	}
}

// extent says which of a sweep's programs a sweeper runs, and on which ranks.
type extent int

const (
	// allOnWorld is the whole sweep of a world that is not large.
	allOnWorld extent = iota
	// sparseOnWorld is the first part of a large world's. No rank gets many peers from it.
	sparseOnWorld
	// denseOnGroup is the second part: the programs that the first could not run, or not in full.
	denseOnGroup
)

// denseKinds are the calls that NCCL makes of a send to each rank, or a recv from each.
var denseKinds = []ccl.Capability{ccl.AllToAll, ccl.Gather, ccl.Scatter}

func isDense(capability ccl.Capability) bool { return slices.Contains(denseKinds, capability) }

// supports is [Rank.Supports], but denies what the sweeper's extent leaves to the groups.
func (s *sweeper) supports(capabilities ...ccl.Capability) bool {
	if s.extent == sparseOnWorld && slices.ContainsFunc(capabilities, isDense) {
		return false
	}
	return s.rank.Supports(capabilities...)
}

// withinExtent returns the programs as the sweeper is to run them.
func (s *sweeper) withinExtent(programs []verify.Program) []verify.Program {
	needsGroup := func(step verify.Step) bool { return isDense(step.Kind) || step.From != 0 }
	switch s.extent {
	case sparseOnWorld:
		return mapped(programs, func(program verify.Program) verify.Program { return mapped(program, s.withUsualDistance) })
	case denseOnGroup:
		return filtered(programs, func(program verify.Program) bool { return slices.ContainsFunc(program, needsGroup) })
	default:
		return programs
	}
}

// mostDistances bounds the calls of a group, and a rank's peers in a large world.
const mostDistances = 32

// distances returns how many places on a rank's peers are, itself first: all of a small world, and a spread of a large one.
func (s *sweeper) distances() []int {
	ranks := s.plan.Ranks
	peers := min(ranks, mostDistances, s.maxPeers)
	return mapped(allRanks(peers), func(i int) int { return i * ranks / peers })
}

// withUsualDistance has a transfer go to the next rank, or as far as one of the [sweeper.distances]. Each other would need new connections.
func (s *sweeper) withUsualDistance(step verify.Step) verify.Step {
	if step.Kind != ccl.Send {
		return step
	}
	distances := s.distances()
	index, isUsual := slices.BinarySearch(distances, step.Root%s.plan.Ranks)
	if !isUsual {
		step.Root = max(distances[index-1], 1)
	}
	return step
}
