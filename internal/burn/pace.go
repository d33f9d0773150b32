package burn

import (
	"slices"
	"time"

	"github.com/allcheck/allcheck/internal/timing"
)

const (
	bytesWithoutGPUs = 128 << 10
	// On GPUs the first round has the least size, and shows how much more the slowest link can bear.
	leastBytesOnGPUs = 4 << 20
	mostBytesOnGPUs  = 128 << 20
	// largeCalls is the most that a lap has. Each has two buffers of the size.
	largeCalls = 10

	// wantedRounds is how many a burn has at least, unless it is too short for that.
	wantedRounds = 60
	// ranksPerLongestRound lengthens the rounds of a large job, since the ranks stand idle while the driver hears them all.
	ranksPerLongestRound = 4096
)

// pace plans each round's laps from the times of the last, so that every load gets its share of the time.
type pace struct {
	timing timing.Burn
	shape  Shape
	loads  []Load
	// bytes is the size of a large call, and mostBytes what it may grow to after the first round.
	bytes, mostBytes int
	// longest bounds a round, and length is what the last was planned to take.
	longest, length time.Duration
	rounds          int
	// laps has the time of a lap of each load. It is nil until the size has been timed.
	laps []time.Duration
}

func newPace(shape Shape, ranks []Rank, duration time.Duration, times timing.Burn) pace {
	longest := times.LongestRound * time.Duration(1+shape.Ranks/ranksPerLongestRound)
	p := pace{
		timing:    times,
		shape:     shape,
		loads:     loadsOf(shape),
		bytes:     bytesWithoutGPUs,
		mostBytes: bytesWithoutGPUs,
		longest:   max(min(duration/wantedRounds, longest), times.ShortestRound),
	}
	if !ranks[0].OnGPU {
		return p
	}
	p.bytes = leastBytesOnGPUs
	p.mostBytes = mostBytesOnGPUs
	for _, rank := range ranks {
		const quarter = 4 // the rest is for the communicators, and for ranks that share the GPU
		if rank.FreeMemory > 0 {
			p.mostBytes = min(p.mostBytes, rank.FreeMemory/quarter/(2*largeCalls))
		}
	}
	return p
}

// loadsOf puts a layout's loads next to each other. A small call on a large group would be slow, and its error would point at nobody.
func loadsOf(shape Shape) []Load {
	var loads []Load
	for _, layout := range shape.layouts() {
		loads = append(loads, Load{Layout: layout})
		if layout != Alone && layout != FarRails && shape.GroupOf(layout, 0).Size <= MostInExchange {
			loads = append(loads, Load{Layout: layout, IsSmall: true})
		}
	}
	return loads
}

// weight is the load's share of a round, against the others'. While a wrong result has no culprit, the pairs get more, since theirs tell most.
func (l Load) weight(isSearching bool) int {
	isPairs := l.Layout == EvenPairs || l.Layout == OddPairs || l.Layout == ClosingPairs
	switch {
	case isPairs && isSearching:
		return 12
	case isPairs, l.Layout == Alone:
		return 1
	case l.IsSmall:
		return 6
	default:
		return 10
	}
}

// next plans a round of at most about that length. Each load has at least one lap.
func (p *pace) next(atMost time.Duration, isSearching bool) Round {
	p.length = min(max(2*p.length, p.timing.ShortestRound/2), p.longest)
	total := 0
	for _, load := range p.loads {
		total += load.weight(isSearching)
	}
	round := Round{Number: p.rounds, Shape: p.shape, Bytes: p.bytes}
	for i, load := range p.loads {
		part := Part{Load: load, Laps: 1}
		if p.laps != nil {
			share := min(p.length, atMost) * time.Duration(load.weight(isSearching)) / time.Duration(total)
			part.Laps = max(int(share/p.laps[i]), 1)
		}
		round.Parts = append(round.Parts, part)
	}
	p.rounds++
	return round
}

// learn takes the times of a round from its slowest ranks.
func (p *pace) learn(round Round, results []Result) {
	p.laps = slices.Repeat([]time.Duration{1}, len(round.Parts))
	var slowestCall time.Duration
	for i, part := range round.Parts {
		for _, result := range results {
			p.laps[i] = max(p.laps[i], result.Parts[i].Took/time.Duration(part.Laps))
			slowestCall = max(slowestCall, result.Parts[i].Fastest)
		}
	}
	if round.Number > 0 {
		return
	}
	for lap := largeCalls * slowestCall; 2*lap <= p.timing.LongestLap && 2*p.bytes <= p.mostBytes; lap *= 2 {
		p.bytes *= 2
		p.laps = nil
	}
}

// shortest is about the least that a round can take, as far as that is known.
func (p *pace) shortest() time.Duration {
	var total time.Duration
	for _, lap := range p.laps {
		total += lap
	}
	return total
}

// mostCredit is the most of a round's time that counts as load. One that took longer has stood still, as in a job that was suspended.
func (p *pace) mostCredit() time.Duration {
	const slack = 4
	return slack * max(p.longest, p.timing.LongestRound)
}
