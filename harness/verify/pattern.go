package verify

import (
	"fmt"
	"math/bits"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/ranklist"
)

// A pattern is a guess at the cause. It is given only if it explains every sample of the damage.

// inBits finds the patterns that need no knowledge of the call.
func (d *damage) inBits() string {
	flipped := func(s sample) uint64 { return s.got ^ s.want.low }
	switch first := d.samples[0]; {
	case d.all(func(s sample) bool { return s.want.low == s.want.high && bits.OnesCount64(flipped(s)) == 1 }):
		if d.all(func(s sample) bool { return flipped(s) == flipped(first) }) {
			return fmt.Sprintf("bit %d flipped", bits.TrailingZeros64(flipped(first)))
		}
		return "one bit flipped in each"
	case d.count > 1 && d.all(func(s sample) bool { return s.got == 0 }):
		return "all zero"
	case d.all(func(s sample) bool { return d.format.isNaN(s.got) }):
		return "NaN"
	default:
		return ""
	}
}

// isTelling reports whether there are enough wrong bits for a match among many guesses to be no accident.
func (d *damage) isTelling(guesses int) bool {
	return len(d.samples)*d.format.width >= bits.Len(uint(guesses))+12
}

// inShares tries each rank's share left out, doubled, or taken alone. The result starts at the element with index first.
func (d *damage) inShares(data *Data, first int, rankOf func(place int) int) string {
	if data.ranks == 1 || !d.isTelling(3*data.ranks) {
		return ""
	}
	guesses := []string{"the share of %s is missing", "the share of %s is counted twice", "it is the input of %s alone"}
	misses := make([][3]bool, data.ranks)
	for _, s := range d.samples {
		for rank, results := range data.mistakes(first + s.index) {
			for guess, result := range results {
				misses[rank][guess] = misses[rank][guess] || !d.format.holds(result, s.got)
			}
		}
	}
	for guess, text := range guesses {
		var ranks []int
		for place := range misses {
			if !misses[place][guess] {
				ranks = append(ranks, rankOf(place))
			}
		}
		if len(ranks) == 1 {
			return fmt.Sprintf(text, ranklist.Format(ranks...))
		}
	}
	return ""
}

// mistakes returns, for each rank, what one element would be without its share, with that twice, and with that alone.
func (d *Data) mistakes(index int) [][3]span {
	f, inputs := d.format, make([]uint64, d.ranks)
	for rank := range inputs {
		inputs[rank] = d.Input(rank, index)
	}
	if !f.isFloat() {
		step := func(a, b uint64) uint64 { return f.integerStep(d.op, a, b) }
		return mistakesOf(inputs, func(element uint64) uint64 { return element }, step, func(total uint64) span {
			if d.op == ccl.Avg {
				total = f.quotient(total, d.ranks)
			}
			return exactly(total)
		})
	}
	low, high := d.Expected(index)
	return mistakesOf(inputs, f.float, func(a, b float64) float64 { return floatStep(d.op, a, b) }, func(total float64) span {
		if d.op == ccl.Avg {
			total /= float64(d.ranks)
		}
		if low == high {
			return exactly(f.round(total, toNearest))
		}
		return f.around(total, f.float(high)-f.float(low))
	})
}

func mistakesOf[T any](inputs []uint64, valueOf func(uint64) T, step func(a, b T) T, finish func(T) span) [][3]span {
	last := len(inputs) - 1
	upTo, from := make([]T, len(inputs)), make([]T, len(inputs))
	upTo[0], from[last] = valueOf(inputs[0]), valueOf(inputs[last])
	for i := 1; i <= last; i++ {
		upTo[i], from[last-i] = step(upTo[i-1], valueOf(inputs[i])), step(from[last-i+1], valueOf(inputs[last-i]))
	}
	mistakes := make([][3]span, len(inputs))
	for rank, input := range inputs {
		others := from[1]
		if rank == last {
			others = upTo[last-1]
		} else if rank > 0 {
			others = step(upTo[rank-1], from[rank+1])
		}
		mistakes[rank] = [3]span{finish(others), finish(step(upTo[last], valueOf(input))), exactly(input)}
	}
	return mistakes
}

// inOutput finds a pattern in a call's output, given what memory held before, and the calls that came earlier.
func (d *damage) inOutput(c *placed, before image, earlier []*placed) string {
	size := d.format.width / 8
	if d.all(func(s sample) bool { return before.element(c.recvAt+s.index*size, size) == s.got }) {
		return "never written"
	}
	for back := 1; back <= len(earlier) && d.isTelling(len(earlier)); back++ {
		other := earlier[len(earlier)-back]
		// Where the earlier output was shorter, only the bytes that it had can be stale.
		isStale := func(s sample) bool {
			shared := min(other.output.size()-s.index*size, size)
			return shared > 0 && other.output.holdsBytes(other.recvAt+s.index*size, s.got, shared)
		}
		if d.all(isStale) {
			return "stale data from the earlier " + other.call.String()
		}
	}
	pattern := ""
	if !c.isChained {
		pattern = d.inBlocks(c)
	}
	if pattern == "" && !c.isChained && c.Kind.Reduces() {
		pattern = d.inShares(c.data, c.source(0).first, c.group.worldRank)
	}
	if pattern == "" {
		pattern = d.inBits()
	}
	return pattern
}

// inBlocks looks for the first wrong block's content among what was meant for other places.
func (d *damage) inBlocks(c *placed) string {
	block, n := d.samples[0].index/c.Count, c.group.size
	inBlock := damage{format: d.format}
	for _, s := range d.samples {
		if s.index/c.Count == block {
			inBlock.samples = append(inBlock.samples, sample{s.index % c.Count, s.got, s.want})
		}
	}
	if !inBlock.isTelling(2 * n) {
		return ""
	}
	right := c.source(block)
	holds := func(from source) bool {
		return from != right && inBlock.all(func(s sample) bool {
			if !c.Kind.Reduces() {
				return c.data.Input(from.rank, from.first+s.index) == s.got
			}
			low, high := c.data.Expected(from.first + s.index)
			return d.format.holds(span{low, high}, s.got)
		})
	}
	for other := range n {
		who := ranklist.Format(c.group.worldRank(other))
		switch {
		case !c.Kind.Reduces() && holds(source{other, right.first}) && c.outputBlocks() > 1:
			return fmt.Sprintf("blocks in the wrong order (block %d is the one from %s)", block, who)
		case !c.Kind.Reduces() && holds(source{other, right.first}):
			return "it is the input of " + who
		case c.inputBlocks() > 1 && holds(source{right.rank, other * c.Count}):
			return fmt.Sprintf("blocks in the wrong order (block %d was meant for %s)", block, who)
		}
	}
	return ""
}
