package cover

import (
	"math/big"
	"math/bits"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// classLimits divide the sizes into classes, about where libraries change protocol or algorithm.
var classLimits = [...]int{256, 8 << 10, 128 << 10, 1 << 20, 8 << 20}

const sizeClasses = len(classLimits) + 1

// size is how large a call is: either a fixed count, or so many bytes in its larger buffer.
type size struct {
	// count applies only if bytes is 0.
	count int
	bytes int
	// extra is added to the count that the bytes come to. With isPrime, that then goes up to the next prime.
	extra   int
	isPrime bool
}

// class returns the number of limits that the size has reached.
func (s size) class() int {
	class := 0
	for class < len(classLimits) && s.bytes >= classLimits[class] {
		class++
	}
	return class
}

// mayBeEmpty reports whether the size may come to no element for some dtype.
func (s size) mayBeEmpty() bool { return s.bytes <= 8 && s.count == 0 }

// countFor returns the count of such a call on so many ranks.
func (s size) countFor(kind ccl.Kind, dtype ccl.DType, ranks int) int {
	if s.bytes == 0 {
		// Some counts follow the number of ranks. So many in the block for each rank would fill a buffer with their square.
		const mostElements = 1 << 17
		return min(s.count, mostElements/Blocks(kind, ranks))
	}
	// The blocks are rounded down to a power of two. So each keeps the boundary, and the whole is no smaller.
	halvings := bits.Len(uint(Blocks(kind, ranks))) - 1
	count := max(s.bytes/dtype.Size()>>halvings, 1) + s.extra
	for s.isPrime && !big.NewInt(int64(count)).ProbablyPrime(0) {
		count++
	}
	return count
}

// sizes lists the plan's sizes from the least: a few small counts, and then each power of two with its neighbours.
func (p Plan) sizes() []size {
	var sizes []size
	for _, count := range sortedSet(0, 1, 2, 3, 5, 7, p.Ranks/2, p.Ranks-1, p.Ranks, p.Ranks+1) {
		sizes = append(sizes, size{count: count})
	}
	largestPower := 22
	if p.Full {
		largestPower = 26
	}
	for power := 3; power <= largestPower; power++ {
		bytes := 1 << power
		sizes = append(sizes, size{bytes: bytes}, size{bytes: bytes, extra: 1}, size{bytes: bytes, extra: -1})
		if power%2 == 0 && power < largestPower {
			sizes = append(sizes, size{bytes: bytes + bytes/4, isPrime: true})
		}
	}
	return sizes
}

func sortedSet(numbers ...int) []int {
	slices.Sort(numbers)
	return slices.Compact(numbers)
}
