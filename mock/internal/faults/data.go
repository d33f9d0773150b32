package faults

import (
	"math"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// wrongData are the faults that put bytes in the wrong place, whatever they mean.
var wrongData = []Fault{
	{
		Name:   "bitflip",
		What:   "one rank's result has a bit flipped",
		Scope:  OnOneRank,
		strike: flipBit,
	},
	{
		Name:   "bad-link",
		What:   "a bit is flipped where two ranks are both in the communicator",
		Scope:  OnOneLink,
		strike: flipBit,
	},
	{
		Name:  "stale",
		What:  "a rank gets the start of its previous result again",
		Scope: OnOneRank,
		strike: func(in *Injector, c Call) Effect {
			return edits(head(c.output(), reach), func(data []byte) {
				earlier := in.kept
				in.kept = slices.Clone(data)
				copy(data, earlier)
			})
		},
	},
	{
		Name:  "overrun",
		What:  "a rank writes one byte past its output",
		Scope: OnOneRank,
		strike: func(_ *Injector, c Call) Effect {
			return when(c.output().Size > 0, garbles(beside(c.Recv, c.output().Size, 1)))
		},
	},
	{
		Name: "underrun",
		What: "an output that is not aligned to 16 bytes has the byte before it overwritten",
		strike: func(_ *Injector, c Call) Effect {
			return when(c.output().Size > 0 && c.Recv.Offset%16 != 0, garbles(beside(c.Recv, -1, 1)))
		},
	},
	{
		Name: "misaligned",
		What: "a large call drops its first element where its two buffers are aligned differently",
		strike: func(_ *Injector, c Call) Effect {
			struck := c.input().Size >= reach && (c.Send.Offset-c.Recv.Offset)%16 != 0 && !c.inPlace()
			return when(struck, skips(head(c.output(), c.DType.Size())))
		},
	},
	{
		Name: "boundary",
		What: "a call is wrong at its end where a block is one element over 512 KiB",
		strike: func(_ *Injector, c Call) Effect {
			return when(c.blockSize() == 512<<10+c.DType.Size(), skips(tail(c.output(), c.DType.Size())))
		},
	},
	{
		Name: "few",
		What: "an all-reduce of fewer elements than ranks, but more than one, leaves the last unwritten",
		strike: func(_ *Injector, c Call) Effect {
			return when(c.Kind == ccl.AllReduce && c.Count > 1 && c.Count < c.Comm.Size, skips(tail(c.output(), c.DType.Size())))
		},
	},
	{
		Name: "in-place",
		What: "a reduce-scatter in place is wrong on the last rank",
		strike: func(_ *Injector, c Call) Effect {
			return when(c.Kind == ccl.ReduceScatter && c.inPlace() && c.Comm.Rank == c.Comm.Size-1, garbles(head(c.output(), 1)))
		},
	},
	{
		Name: "clobber",
		What: "a reduce uses the input of the other ranks as scratch space",
		strike: func(_ *Injector, c Call) Effect {
			return when(c.Kind == ccl.Reduce && c.Comm.Rank != c.Root, garbles(tail(c.input(), c.DType.Size())))
		},
	},
	{
		Name: "off-root",
		What: "a reduce writes to the output of a rank that is not the root",
		strike: func(_ *Injector, c Call) Effect {
			return when(c.Kind == ccl.Reduce && c.Comm.Rank != c.Root, garbles(head(c.Recv, c.DType.Size())))
		},
	},
	{
		Name:             "middle-root",
		What:             "a scatter takes any root but the last for rank 0",
		changesArguments: true,
		strike: func(_ *Injector, c Call) Effect {
			if c.Kind == ccl.Scatter && c.Root != c.Comm.Size-1 {
				c.Root = 0
			}
			return Effect{}
		},
	},
	{
		Name: "swap-blocks",
		What: "an all-to-all of 1 MiB or more swaps its first and last blocks",
		strike: func(_ *Injector, c Call) Effect {
			if c.Kind != ccl.AllToAll || c.output().Size < 1<<20 {
				return Effect{}
			}
			last := c.Comm.Size - 1
			return movesBlocks(c, func(block int) int {
				if block == 0 || block == last {
					return last - block
				}
				return block
			})
		},
	},
	{
		Name:  "count-overflow",
		What:  "a call of 2^31 elements or more stops there",
		Needs: Full,
		strike: func(_ *Injector, c Call) Effect {
			return when(c.Count > math.MaxInt32, skips(tail(c.output(), c.DType.Size())))
		},
	},
}

func flipBit(in *Injector, c Call) Effect {
	output := c.output()
	if output.Size == 0 {
		return Effect{}
	}
	bit := in.random.IntN(8 * output.Size)
	return edits(output.Slice(bit/8, 1), func(data []byte) { data[0] ^= 1 << (bit % 8) })
}

// wrongInSequence are the faults that no call shows by itself.
var wrongInSequence = []Fault{
	{
		Name:   "long-group",
		What:   "a group drops the calls past its eighth",
		strike: func(_ *Injector, c Call) Effect { return when(c.Position >= 8, skips(head(c.output(), reach))) },
	},
	{
		Name: "back-to-back",
		What: "a reduction loses its first element when it is queued behind another call",
		strike: func(_ *Injector, c Call) Effect {
			return when(c.Kind.Reduces() && c.Behind, skips(head(c.output(), c.DType.Size())))
		},
	},
	{
		Name: "two-streams",
		What: "a reduction is corrupt while another stream is busy",
		strike: func(_ *Injector, c Call) Effect {
			return when(c.Kind.Reduces() && c.Beside, garbles(tail(c.output(), 1)))
		},
	},
}
