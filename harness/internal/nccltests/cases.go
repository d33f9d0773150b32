package nccltests

import (
	"iter"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// noRoot is that of a program which has none.
const noRoot = -1

// Case is what one row of the table times. It can be run on any number of ranks.
type Case struct {
	Program Program
	DType   ccl.DType
	// Op is as the row has it: one of [OpNames], or another word where the program has none.
	Op   string
	Root int
	// Size is in bytes, as it was asked for.
	Size    int
	Traffic Traffic
}

// Reduction returns the op of the case's calls, and whether their inputs are scaled first.
func (c Case) Reduction() (op ccl.Op, isScaled bool) {
	if !c.Program.Kind().Reduces() {
		return ccl.Sum, false
	}
	if c.Op == MulSum {
		return ccl.Sum, true
	}
	return ccl.Op(slices.Index(OpNames, c.Op)), false
}

// Needs returns what a device must declare to make the case's calls.
func (c Case) Needs() []ccl.Capability {
	needs := []ccl.Capability{c.Program.Kind(), c.DType}
	if c.Program == AllToAllV || c.Program == Hypercube {
		needs[0] = ccl.Send
	}
	op, isScaled := c.Reduction()
	if c.Program.Kind().Reduces() {
		needs = append(needs, ccl.Reduction{DType: c.DType, Op: op})
	}
	if isScaled {
		needs = append(needs, ccl.PreMulSum)
	}
	return needs
}

// Series returns a case with no size for each type, op and root that the command chooses on so many ranks, in nccl-tests' order.
func (c *Command) Series(ranks int) []Case {
	var series []Case
	for dtype, name := range TypeNames {
		if c.Type != All && c.Type != name {
			continue
		}
		for _, op := range c.ops() {
			for _, root := range c.roots(ranks) {
				series = append(series, Case{Program: c.Program, DType: ccl.DType(dtype), Op: op, Root: root})
			}
		}
	}
	return series
}

func (c *Command) ops() []string {
	switch {
	case c.Program == Hypercube:
		return []string{""}
	case !c.Program.Kind().Reduces() && c.Program != SendRecv: // which has a row for each op, and uses none
		return []string{"none"}
	case c.Op == All:
		return OpNames
	default:
		return []string{c.Op}
	}
}

func (c *Command) roots(ranks int) []int {
	if !c.Program.Kind().HasRoot() {
		return []int{noRoot}
	}
	if c.Root != AllRoots {
		return []int{c.Root}
	}
	all := make([]int, ranks)
	for root := range all {
		all[root] = root
	}
	return all
}

// Sizes yields those of one cycle, up to the limit.
func (c *Command) Sizes(limit int) iter.Seq[int] {
	return func(yield func(int) bool) {
		size := min(c.MinBytes, limit)
		for size <= min(c.MaxBytes, limit) && yield(size) {
			if c.StepFactor > 1 {
				size *= c.StepFactor
			} else {
				size += c.StepBytes
			}
		}
	}
}

// SizeLimit returns the greatest size that nccl-tests times on GPUs with so much memory, or on any if that is 0.
// It keeps 1 GiB free, and 1 more for each 16 up to 4, and divides the rest among its two or three buffers.
func (c *Command) SizeLimit(memory int) int {
	const gib = 1 << 30
	room := memory - gib - min((memory+16*gib-1)/(16*gib), 4)*gib
	switch {
	case room <= 0:
		return maxBytes
	case c.Method.Checks > 0:
		return room / 3
	default:
		return room / 2
	}
}

// roundDown gives the size of a block, which is a multiple of 16 bytes.
func roundDown(bytes int) int { return bytes &^ 15 }

// Shape is a case on some number of ranks.
type Shape struct {
	Case
	Ranks int
	// Count is the library's: the elements of one block, where there is one for each rank.
	Count int
	// SendBytes and RecvBytes are the sizes of the buffers on the rank where they are greatest.
	SendBytes, RecvBytes int
}

// ShapeOn divides the case's size among so many ranks.
func (c Case) ShapeOn(ranks int) Shape {
	size := c.DType.Size()
	s := Shape{Case: c, Ranks: ranks, Count: c.Size / size}
	if c.Program.hasBlocks() {
		s.Count = roundDown(s.Count/ranks*size) / size
	}
	if c.Program != AllToAllV {
		call := ccl.Call{Kind: c.Program.Kind(), Count: s.Count, DType: c.DType, Comm: ccl.Comm{Size: ranks}} // as on the root
		s.SendBytes, s.RecvBytes = call.Bytes()
		if c.Program == SendRecv {
			s.RecvBytes = s.SendBytes
		}
		return s
	}
	distinct := 1 // without a matrix, all ranks have the same totals
	if c.Traffic.Matrix != nil {
		s.Count = 0
		distinct = ranks
	}
	for rank := range distinct {
		sent, received := s.TotalsOf(rank)
		s.SendBytes = max(s.SendBytes, sent)
		s.RecvBytes = max(s.RecvBytes, received)
	}
	return s
}

// Bytes is the size in the case's row.
func (s Shape) Bytes() int { return max(s.SendBytes, s.RecvBytes) }

// evenTotal is what each rank would send if all blocks were equal.
func (s Shape) evenTotal() int { return s.Count * s.DType.Size() * s.Ranks }

// CountsOf returns the elements that a rank of an alltoallv sends to each rank, and those that it receives from each.
func (s Shape) CountsOf(rank int) (sends, receives []int) {
	for peer := range s.Ranks {
		sends = append(sends, s.Traffic.between(rank, peer, s.Ranks, s.evenTotal())/s.DType.Size())
		receives = append(receives, s.Traffic.between(peer, rank, s.Ranks, s.evenTotal())/s.DType.Size())
	}
	return sends, receives
}

// TotalsOf returns the bytes that a rank of an alltoallv sends and receives.
func (s Shape) TotalsOf(rank int) (sent, received int) {
	for peer := range s.Ranks {
		sent += s.Traffic.between(rank, peer, s.Ranks, s.evenTotal())
		received += s.Traffic.between(peer, rank, s.Ranks, s.evenTotal())
	}
	return sent, received
}

// bandwidths returns algbw and busbw, in GB/s, for a call that moves so many bytes.
func (s Shape) bandwidths(bytes int, microseconds float64) (algorithm, bus float64) {
	algorithm = float64(bytes) / 1e3 / microseconds
	others := float64(s.Ranks-1) / float64(s.Ranks)
	switch {
	case s.Program == Hypercube:
		return algorithm * others, algorithm * others
	case s.Program.Kind() == ccl.AllReduce:
		return algorithm, algorithm * 2 * others
	case s.Program.hasBlocks():
		return algorithm, algorithm * others
	default:
		return algorithm, algorithm
	}
}
