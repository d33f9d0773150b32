package faults

import (
	"math"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// reported are the faults that real libraries have had.
var reported = []Fault{
	{
		Name:   "tail",
		What:   "a float avg on one rank leaves its last few elements unwritten, where they do not divide evenly among the blocks of its kernel",
		Report: "NVIDIA/nccl#1950",
		Needs:  OneRank,
		strike: func(_ *Injector, c Call) Effect {
			struck := c.reduces(ccl.Avg) && c.DType.IsFloat() && c.Comm.Size == 1
			missed := max(c.blockSize()-coveredByOneRankKernel(c), 0)
			return when(struck && missed > 0, skips(tail(c.output(), missed)))
		},
	},
	{
		Name:   "device-order",
		What:   "an all-gather's blocks come in the order of the devices, where that of the ranks is a rotation of it",
		Report: "NVIDIA/nccl#1906",
		strike: func(_ *Injector, c Call) Effect {
			sorted := slices.Sorted(slices.Values(c.Members))
			turn := slices.Index(c.Members, sorted[0])
			rotated := slices.Concat(c.Members[turn:], c.Members[:turn])
			if c.Kind != ccl.AllGather || turn == 0 || !slices.Equal(rotated, sorted) {
				return Effect{}
			}
			return movesBlocks(c, func(block int) int { return (block + turn) % c.Comm.Size })
		},
	},
	{
		Name:   "mixed-group",
		What:   "a float16 all-reduce overruns its output when a float32 one is in its group",
		Report: "NVIDIA/nccl#560",
		strike: func(_ *Injector, c Call) Effect {
			isWider := func(other ccl.Call) bool { return other.Kind == ccl.AllReduce && other.DType == ccl.Float32 }
			struck := c.Kind == ccl.AllReduce && c.DType == ccl.Float16 && slices.ContainsFunc(c.Group, isWider)
			return when(struck, garbles(beside(c.Recv, c.blockSize(), min(c.blockSize(), 64))))
		},
	},
	{
		Name:   "large-sum",
		What:   "a sum of 512 MiB or more is wrong near its end",
		Report: "NVIDIA/nccl#698",
		Needs:  Full,
		strike: func(_ *Injector, c Call) Effect {
			return when(c.reduces(ccl.Sum) && c.input().Size >= 512<<20, garbles(tail(c.output(), 1024)))
		},
	},
	{
		Name:   "large-gather",
		What:   "an all-gather of 4 GiB or more in all leaves its end unwritten",
		Report: "NVIDIA/nccl-tests#37",
		Needs:  Full,
		strike: func(_ *Injector, c Call) Effect {
			return when(c.Kind == ccl.AllGather && c.output().Size >= 4<<30, skips(tail(c.output(), reach)))
		},
	},
	{
		Name:   "flaky",
		What:   "one rank's result has a bit flipped one time in N",
		Report: "NVIDIA/nccl-tests#172",
		Scope:  OnOneRank,
		every:  10,
		strike: flipBit,
	},
	{
		Name:   "unrepeatable",
		What:   "a float16 sum that has to round is off in its last bit from call to call",
		Report: "NVIDIA/nccl#1497",
		strike: func(in *Injector, c Call) Effect {
			const (
				exponent = 0x7c00
				lowBits  = 3
			)
			if !c.reduces(ccl.Sum, ccl.Float16) || c.Comm.Size < 2 {
				return Effect{}
			}
			jitter := in.random.Uint64() & 1
			return rewrites(c, func(own, result uint64) uint64 {
				losesBits := own&lowBits == lowBits && result&exponent > own&exponent
				isFinite := result&exponent != exponent
				if losesBits && isFinite {
					return result ^ jitter
				}
				return result
			})
		},
	},
	{
		Name:   "ragged",
		What:   "an all-reduce is corrupt after its last whole 128 bytes",
		Report: "ROCm/rccl#1556",
		strike: func(_ *Injector, c Call) Effect {
			return when(c.Kind == ccl.AllReduce && c.blockSize() > 128, garbles(tail(c.output(), c.blockSize()%128)))
		},
	},
	{
		Name:   "fp8-nan",
		What:   "an e4m3 sum that overflows gives NaN",
		Report: "ROCm/rocm-systems#9556",
		strike: func(_ *Injector, c Call) Effect {
			const (
				magnitude = 0x7f
				largest   = 0x7e
				nan       = 0x7f
				// halfStep is half the distance from the largest value to the one below.
				halfStep = 0x58
			)
			if !c.reduces(ccl.Sum, ccl.Float8E4M3) {
				return Effect{}
			}
			return rewrites(c, func(own, result uint64) uint64 {
				if result&magnitude == largest && own&magnitude != largest && own&magnitude > halfStep {
					return nan
				}
				return result
			})
		},
	},
	{
		Name:             "signed-min",
		What:             "an unsigned min compares as signed",
		Report:           "open-mpi/ompi#10648",
		changesArguments: true,
		strike: func(_ *Injector, c Call) Effect {
			if c.reduces(ccl.Min, ccl.Uint8, ccl.Uint32, ccl.Uint64) {
				c.DType-- // each follows its signed twin
			}
			return Effect{}
		},
	},
	{
		Name:   "saturate",
		What:   "an unsigned sum of 64 elements or more saturates where it should wrap",
		Report: "open-mpi/ompi#8045",
		strike: func(_ *Injector, c Call) Effect {
			if !c.reduces(ccl.Sum, ccl.Uint8, ccl.Uint32, ccl.Uint64) || c.Count < 64 {
				return Effect{}
			}
			return rewrites(c, func(own, result uint64) uint64 {
				if result < own {
					return math.MaxUint64
				}
				return result
			})
		},
	},
	{
		Name:   "gather-shuffle",
		What:   "a gather swaps two elements of a block, which constant data would hide",
		Report: "pytorch/pytorch#158903",
		strike: func(_ *Injector, c Call) Effect {
			size := c.DType.Size()
			return when(c.Kind == ccl.Gather && c.Count > 1, edits(head(c.output(), 2*size), func(data []byte) {
				copy(data, slices.Concat(data[size:], data[:size]))
			}))
		},
	},
	{
		Name:   "leak",
		What:   "each communicator keeps a descriptor for ever",
		Report: "NVIDIA/nccl#127",
		Scope:  OnOneRank,
	},
}

// coveredByOneRankKernel is how many bytes the blocks of NCCL's kernel take together, in releases 2.19.1 to 2.29.3.
func coveredByOneRankKernel(c Call) int {
	const (
		bytesForEachBlock = 16 << 10
		mostBlocks        = 32
		pack              = 16
	)
	blocks := min(max(c.blockSize()-1, 0)/bytesForEachBlock+1, mostBlocks)
	share := c.Count / blocks * c.DType.Size()
	return blocks * ((share + pack - 1) / pack * pack)
}
