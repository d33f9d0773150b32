package burn

import (
	"fmt"
	"slices"
	"time"

	"github.com/allcheck/allcheck/internal/partition"
	"github.com/allcheck/allcheck/internal/ranklist"
)

// lastingRounds is for how many rounds on end a group must be slow. Noise only ever adds to a time, so each round gives its fastest call.
const lastingRounds = 5

// roundsForGradualSlowing is how many it takes to time a rank while it is cold, and to see it stay slow afterwards. Fewer show only a sudden slowing.
const roundsForGradualSlowing = 2*lastingRounds + 2

// How many times as long as expected a call may take. Other traffic may share the links between hosts, and other processes a processor.
const (
	limitWithinHost  = 1.25
	limitAcrossHosts = 1.5
	limitWithoutGPUs = 3
)

// history is how fast one group's large all-reduce has been.
type history struct {
	group Group
	// best is the fastest of all, and latest has the fastest of each of the last rounds.
	best   time.Duration
	latest [lastingRounds]time.Duration
}

func (h *history) recent() time.Duration { return slices.Min(h.latest[:]) }

// slowing is how many times as long as at its best the group takes now.
func (h *history) slowing() float64 { return float64(h.recent()) / float64(h.best) }

// addTimes takes the times of a round's large calls, and adds the groups that have slowed to the evidence.
func (b *Burn) addTimes(round Round, results []Result) {
	if round.Bytes != b.pace.bytes { // the size has grown since, and the next times would not compare
		return
	}
	for i, part := range round.Parts {
		if part.IsSmall {
			continue
		}
		if b.histories[part.Layout] == nil {
			for _, group := range b.shape.groups(part.Layout) {
				b.histories[part.Layout] = append(b.histories[part.Layout], &history{group: group})
			}
		}
		for _, h := range b.histories[part.Layout] {
			took := longestIn(h.group, func(rank int) time.Duration { return results[rank].Parts[i].Fastest })
			h.latest[b.timedRounds%lastingRounds] = took
			if h.best == 0 || took < h.best {
				h.best = took
			}
		}
	}
	b.timedRounds++
	if !b.canTellSuddenSlowing() {
		return
	}
	for _, layout := range b.shape.layouts() {
		// A rank that is left over uses no link and waits for nobody, so it is no peer of a pair.
		for _, peers := range partition.By(b.histories[layout], func(h *history) bool { return h.group.Size == 1 }) {
			b.findSlowed(peers)
		}
	}
}

func (b *Burn) canTellSuddenSlowing() bool { return b.timedRounds > lastingRounds }

// longestIn returns the time of the group's slowest member, which is more than 0.
func longestIn(group Group, timeOf func(rank int) time.Duration) time.Duration {
	longest := time.Duration(1)
	for member := range group.Size {
		longest = max(longest, timeOf(group.Rank(member)))
	}
	return longest
}

// findSlowed looks among groups that work side by side for those that have slowed more than the usual one, and are now slower than that too.
// So a machine that slows evenly has none, and nor has one whose groups were never alike.
func (b *Burn) findSlowed(peers []*history) {
	var slowings []float64
	var times []time.Duration
	for _, h := range peers {
		slowings = append(slowings, h.slowing())
		times = append(times, h.recent())
	}
	usualSlowing, usualTime := lowerMedian(slowings), lowerMedian(times)
	for _, h := range peers {
		expected := max(time.Duration(float64(h.best)*usualSlowing), usualTime)
		limit := b.limitFor(h.group, expected)
		if h.recent() <= limit {
			continue
		}
		who := ranklist.Format(h.group.ranks()...)
		if h.group.Size == 1 {
			who += " alone"
		}
		b.slow.add(h.group, fmt.Sprintf("%s, an all-reduce on %s takes %s, and took %s earlier; its peers take %s, and the limit is %s",
			b.when(), who, microseconds(h.recent()), microseconds(h.best), microseconds(usualTime), microseconds(limit)))
	}
}

func (b *Burn) limitFor(group Group, expected time.Duration) time.Duration {
	times := func(factor float64) time.Duration { return time.Duration(factor * float64(expected)) }
	host := b.ranks[group.First].Host
	switch {
	case !b.ranks[0].OnGPU:
		return times(limitWithoutGPUs) + b.timing.LeastSlowing
	case slices.ContainsFunc(group.ranks(), func(rank int) bool { return b.ranks[rank].Host != host }):
		return times(limitAcrossHosts) + b.timing.LeastSlowingOnGPUs
	default:
		return times(limitWithinHost) + b.timing.LeastSlowingOnGPUs
	}
}

// evenSlowing describes how the whole world has slowed, if it has by more than one group may. Otherwise it is "".
func (b *Burn) evenSlowing() string {
	if !b.canTellSuddenSlowing() || len(b.slow) > 0 {
		return ""
	}
	world := b.histories[All][0]
	if world.recent() <= b.limitFor(world.group, world.best) {
		return ""
	}
	return fmt.Sprintf("an all-reduce on all ranks takes %s at the end of the burn, and took %s earlier; no group of ranks has slowed more than its peers",
		microseconds(world.recent()), microseconds(world.best))
}

// lowerMedian sorts the values. Of two it takes the lesser, so that one slow group of two stands out.
func lowerMedian[T float64 | time.Duration](values []T) T {
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

func microseconds(d time.Duration) string { return fmt.Sprintf("%d us", d.Microseconds()) }
