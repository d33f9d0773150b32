package suites

import (
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/burn"
	"github.com/allcheck/allcheck/internal/kv"
	"github.com/allcheck/allcheck/internal/settings"
)

const (
	// A lap of large calls starts with an all-reduce that lines the ranks up, and then has timedSums more.
	timedSums = 3
	// A lap of small calls has smallCalls, each of smallCount elements from every rank.
	smallCalls = 128
	smallCount = 16
)

// burnRound is the body that makes a round's calls. It reads the sensors right after the first and heaviest part.
// A wrong result does not fail it: only the driver, which sees those of all ranks, can say where one came from.
func burnRound(r *Rank, round burn.Round, given *settings.Settings) burn.Result {
	round.Shape.Ranks = r.Size() // which differs while a hang or a crash is rerun on subgroups
	var result burn.Result
	var runner *verify.Runner
	for i, part := range round.Parts {
		group := round.Shape.GroupOf(part.Layout, r.ID())
		if i == 0 || part.Layout != round.Parts[i-1].Layout {
			runner = newGroupRunner(r, part.Layout, group)
		}
		mix := largeMix(round, group.Size, given.MaxPeers)
		if part.IsSmall {
			mix = smallMix(round)
		}
		program := numbered(filtered(mix, func(s verify.Step) bool { return r.Supports(s.Needs()...) }), round.Number*len(round.Parts)+i)
		result.Parts = append(result.Parts, makeLaps(runner, program, part))
		if i == 0 {
			result.Sensors = readSensors(r)
		}
		if i == len(round.Parts)-1 || part.Layout != round.Parts[i+1].Layout {
			Expect(runner.Close()).To(Succeed())
		}
	}
	result.Ports, result.PortsFailure = readPortsForBurn(r, given.Sysfs)
	return result
}

// newGroupRunner returns a runner on the group's communicator, which is formed in the first round and kept.
func newGroupRunner(r *Rank, layout burn.Layout, group burn.Group) *verify.Runner {
	name := fmt.Sprintf("burn %d from rank %d/", layout, group.First)
	member := rankInSet{Rank: r, comm: r.Comm(), store: kv.WithPrefix(r.Store(), name)}
	if layout != burn.All {
		var err error
		member.comm, err = r.KeptComm(name, group.Member(r.ID()), group.Size)
		Expect(err).NotTo(HaveOccurred())
	}
	runner := verify.NewRunner(member, r.Seed())
	runner.Finding = r.Finding
	return runner
}

// largeMix fills the links of a group of that size. Its roots and peers move on with each round.
// A large group makes only the calls whose cost to a rank does not grow with it.
func largeMix(round burn.Round, size, maxPeers int) verify.Program {
	count := round.Bytes / ccl.Float32.Size()
	sum := verify.Step{Kind: ccl.AllReduce, DType: ccl.Float32, Count: count}
	mix := slices.Repeat(verify.Program{sum}, 1+timedSums)
	if size == 1 {
		return mix
	}
	mix = append(mix,
		verify.Step{Kind: ccl.AllReduce, DType: ccl.BFloat16, Count: round.Bytes / ccl.BFloat16.Size(), InPlace: true},
		verify.Step{Kind: ccl.Broadcast, DType: ccl.Float32, Count: count, Root: round.Number},
	)
	if size > min(burn.MostInExchange, maxPeers) {
		return mix
	}
	const aligned = 1 << 7 // a block that starts anywhere else takes the library's slow path
	block := count / size / aligned * aligned
	return append(mix,
		verify.Step{Kind: ccl.AllGather, DType: ccl.Float32, Count: block},
		verify.Step{Kind: ccl.ReduceScatter, DType: ccl.Float32, Count: block},
		verify.Step{Kind: ccl.AllToAll, DType: ccl.Float32, Count: block},
		verify.Step{Kind: ccl.Send, DType: ccl.Float32, Count: count, Root: 1 + round.Number%(size-1)},
	)
}

// smallMix has the calls of which a single wrong one is likeliest to name its rank: every rank gets the same result,
// and all but the sum show whose data was wrong.
func smallMix(round burn.Round) verify.Program {
	product := verify.Step{Kind: ccl.AllReduce, DType: ccl.Uint64, Op: ccl.Prod}
	gather := verify.Step{Kind: ccl.AllGather, DType: ccl.Float32}
	kinds := []verify.Step{product, gather, {Kind: ccl.AllReduce, DType: ccl.Float32}, gather, product, {Kind: ccl.Broadcast, DType: ccl.Float32}}
	mix := make(verify.Program, smallCalls)
	for i := range mix {
		mix[i] = kinds[i%len(kinds)]
		mix[i].Count = smallCount
		mix[i].Root = round.Number + i/len(kinds)
	}
	return mix
}

// numbered gives each step data that no step of a program with another number has.
func numbered(program verify.Program, number int) verify.Program {
	for i := range program {
		program[i].ID = number*smallCalls + i + 1
	}
	return program
}

func makeLaps(runner *verify.Runner, program verify.Program, part burn.Part) burn.PartResult {
	var result burn.PartResult
	var inSums time.Duration
	err := runner.Sustain(program, part.Laps, !part.IsSmall, func(lap verify.Lap) {
		for _, wrong := range lap.Wrong {
			kind := program[wrong.Index].Kind
			result.AddFlaw(burn.Flaw{
				Call:     result.Results + wrong.Index,
				Reduces:  kind.Reduces(),
				IsShared: kind == ccl.AllReduce || kind == ccl.AllGather || kind == ccl.Broadcast,
				From:     wrong.From,
				Text:     wrong.Err.Error(),
			})
		}
		result.Results += len(program)
		result.Took += lap.Took
		if part.IsSmall {
			return
		}
		for _, took := range lap.Times[1:][:timedSums] {
			inSums += took
			if result.Fastest == 0 || took < result.Fastest {
				result.Fastest = took
			}
		}
	})
	Expect(err).NotTo(HaveOccurred())
	result.Mean = inSums / time.Duration(timedSums*part.Laps)
	return result
}
