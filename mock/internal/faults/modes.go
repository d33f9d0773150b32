package faults

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// wrongInMode are the faults that only some way of calling the library shows. A report is of a real fault with that trigger.
var wrongInMode = ofModes(slices.Concat(ofGraphs, ofMemory, ofScalars, ofStreams, ofComms, ofGroups, ofLongRuns))

func ofModes(all []Fault) []Fault {
	for i := range all {
		all[i].IsOfMode = true
	}
	return all
}

// spoilsEnd is the effect of most of them: if the call is struck, the last byte of its output is wrong.
func spoilsEnd(c Call, struck bool) Effect { return when(struck, garbles(tail(c.output(), 1))) }

// doesNothing leaves the output as it was, if the call is struck.
func doesNothing(c Call, struck bool) Effect { return when(struck, skips(head(c.output(), reach))) }

var ofGraphs = []Fault{
	{
		Name:   "stale-replay",
		What:   "an all-reduce that is replayed from a graph gives the result of its first replay again",
		Report: "ROCm/aiter#3928",
		strike: func(in *Injector, c Call) Effect {
			return when(c.Kind == ccl.AllReduce && c.Way.Replay > 0, edits(head(c.output(), reach), func(data []byte) {
				if c.Way.Replay == 1 {
					in.kept = slices.Clone(data)
				}
				copy(data, in.kept)
			}))
		},
	},
	{
		Name:   "graph-then-plain",
		What:   "a plain call is wrong if it is queued behind a graph",
		Report: "NCCL 2.27.3's release note",
		strike: func(_ *Injector, c Call) Effect {
			return spoilsEnd(c, c.Way.Replay == 0 && c.past.lastWay.Replay > 0 && c.Behind)
		},
	},
	{
		Name:   "graphs-in-turn",
		What:   "from its second replay, a captured all-reduce is stale if a call of another size has come between",
		Report: "ROCm/mori#559",
		strike: func(_ *Injector, c Call) Effect {
			return doesNothing(c, c.Kind == ccl.AllReduce && c.Way.Replay > 1 && c.past.last.Count != c.Count)
		},
	},
}

var ofMemory = []Fault{
	{
		Name:   "window-offset",
		What:   "an all-reduce whose output lies in a window, past its start, leaves that unwritten",
		Report: "ROCm/rocm-systems#10887",
		strike: func(_ *Injector, c Call) Effect {
			return doesNothing(c, c.Kind == ccl.AllReduce && c.Way.Memory == InWindow && c.Recv.Offset > 0)
		},
	},
	{
		Name:   "window-ragged",
		What:   "a small collective in a window is wrong unless its size is a multiple of 8 bytes",
		Report: "NCCL 2.28.7's release note",
		strike: func(_ *Injector, c Call) Effect {
			return spoilsEnd(c, c.Way.Memory == InWindow && !c.Kind.HasPeer() && c.blockSize() < 4<<10 && c.blockSize()%8 != 0)
		},
	},
	{
		Name:   "window-group",
		What:   "an all-reduce in a window is wrong if it is not the first of its group",
		Report: "NCCL 2.28.7's release note",
		strike: func(_ *Injector, c Call) Effect {
			return spoilsEnd(c, c.Kind == ccl.AllReduce && c.Way.Memory == InWindow && c.Position > 0)
		},
	},
	{
		Name:   "registered-roles",
		What:   "an all-reduce crashes in a registered buffer that a transfer has used first",
		Report: "NVIDIA/nccl#1859",
		strike: func(_ *Injector, c Call) Effect {
			first, wasUsed := c.past.firstRegisteredUse[c.allocation()]
			return Effect{Crash: c.Kind == ccl.AllReduce && c.Way.Memory == Registered && wasUsed && first.HasPeer()}
		},
	},
	{
		Name:   "deregistered",
		What:   "an all-gather goes on using a registration that has ended, and leaves its output unwritten",
		Report: "ROCm/rocm-systems#8960",
		strike: func(_ *Injector, c Call) Effect {
			_, wasRegistered := c.past.firstRegisteredUse[c.allocation()]
			return doesNothing(c, c.Kind == ccl.AllGather && wasRegistered && !c.isRegistered())
		},
	},
	{
		Name: "library-memory",
		What: "a reduce-scatter of 128 KiB or more is wrong in memory from the library's allocator",
		strike: func(_ *Injector, c Call) Effect {
			return spoilsEnd(c, c.Kind == ccl.ReduceScatter && c.Way.Memory == FromLibrary && c.input().Size >= 128<<10)
		},
	},
	{
		Name: "host-memory",
		What: "a broadcast is wrong in pinned or managed memory",
		strike: func(_ *Injector, c Call) Effect {
			return spoilsEnd(c, c.Kind == ccl.Broadcast && c.Way.Memory == OnHost)
		},
	},
}

var ofScalars = []Fault{
	{
		Name:   "host-scalar",
		What:   "a bfloat16 PreMulSum takes its host scalar for a float32, and gives zeros",
		Report: "pytorch/pytorch#190745",
		strike: func(_ *Injector, c Call) Effect {
			return when(c.Way.Scalar == HostScalar && c.DType == ccl.BFloat16, edits(head(c.output(), reach), func(data []byte) { clear(data) }))
		},
	},
	{
		Name:   "device-scalar",
		What:   "an e4m3 PreMulSum is wrong if its scalar is on the device",
		Report: "ROCm/rocm-systems#10374",
		strike: func(_ *Injector, c Call) Effect {
			return spoilsEnd(c, c.Way.Scalar == DeviceScalar && c.DType == ccl.Float8E4M3)
		},
	},
}

var ofStreams = []Fault{
	{
		Name:   "after-default-stream",
		What:   "a communicator hangs when it is used on the default stream, and then on another",
		Report: "ROCm/rocm-systems#5800",
		Needs:  Deadline,
		strike: func(_ *Injector, c Call) Effect {
			return Effect{Hang: c.changesStream() && c.past.lastWay.Stream == NullStream}
		},
	},
	{
		Name:   "destroyed-stream",
		What:   "a call crashes if the stream of its communicator's last one has been destroyed",
		Report: "ROCm/rocm-systems#10576",
		strike: func(_ *Injector, c Call) Effect {
			return Effect{Crash: c.changesStream() && c.Way.IsDestroyed != nil && c.Way.IsDestroyed(c.past.last.Stream)}
		},
	},
	{
		Name:   "thread-stream",
		What:   "a result is not there when the thread's default stream has been synced",
		Report: "NVIDIA/nccl#1976",
		strike: func(_ *Injector, c Call) Effect { return doesNothing(c, c.Way.Stream == ThreadStream) },
	},
	{
		Name:   "other-thread",
		What:   "a reduction is wrong if it comes from another thread than made the communicator",
		strike: func(_ *Injector, c Call) Effect { return spoilsEnd(c, c.Kind.Reduces() && c.Way.IsFromOtherThread) },
	},
}

var ofComms = []Fault{
	{
		Name:   "two-in-process",
		What:   "an all-reduce is wrong where one process holds two ranks of its communicator",
		Report: "NCCL 2.18.3's release note",
		strike: func(_ *Injector, c Call) Effect { return spoilsEnd(c, c.Kind == ccl.AllReduce && c.Way.SharesProcess) },
	},
	{
		Name:   "child-first",
		What:   "an all-reduce is wrong on a parent if a child that shares its resources was used before it",
		Report: "NVIDIA/nccl#2430",
		strike: func(_ *Injector, c Call) Effect { return spoilsEnd(c, c.Kind == ccl.AllReduce && c.past.wasPreceded) },
	},
	{
		Name:   "orphan",
		What:   "a child's calls are wrong once the parent whose resources it shares has been destroyed",
		strike: func(_ *Injector, c Call) Effect { return spoilsEnd(c, c.Way.IsOrphan) },
	},
	{
		Name: "shrunk-order",
		What: "an all-gather on a shrunk communicator has its blocks in the wrong order",
		strike: func(_ *Injector, c Call) Effect {
			return when(c.Kind == ccl.AllGather && c.Way.IsShrunk, movesBlocks(c, func(block int) int { return (block + 1) % c.Comm.Size }))
		},
	},
	{
		Name:   "blocking",
		What:   "a recv is wrong on a blocking communicator",
		strike: func(_ *Injector, c Call) Effect { return spoilsEnd(c, c.Kind == ccl.Recv && c.Way.IsBlocking) },
	},
}

var ofGroups = []Fault{
	{
		Name:   "empty-transfer",
		What:   "a group hangs if it has both empty and other transfers",
		Report: "NVIDIA/nccl#696",
		Needs:  Deadline,
		strike: func(_ *Injector, c Call) Effect {
			hasData := func(other ccl.Call) bool { return other.Kind.HasPeer() && other.Count > 0 }
			return Effect{Hang: c.Kind.HasPeer() && c.Count == 0 && slices.ContainsFunc(c.Group, hasData)}
		},
	},
	{
		Name:   "uneven-exchange",
		What:   "a group hangs if it trades with every peer in unequal amounts, on 3 ranks or more",
		Report: "NVIDIA/nccl#1835",
		Needs:  Deadline,
		strike: func(_ *Injector, c Call) Effect {
			return Effect{Hang: c.Position == 0 && c.Comm.Size >= 3 && isUnevenExchange(c)}
		},
	},
	{
		Name: "same-peer",
		What: "the third recv from one peer in a group is lost",
		strike: func(_ *Injector, c Call) Effect {
			isOther := func(other ccl.Call) bool { return other.Kind != ccl.Recv || other.Peer != c.Peer }
			return doesNothing(c, c.Kind == ccl.Recv && len(slices.DeleteFunc(slices.Clone(c.Group[:c.Position]), isOther)) == 2)
		},
	},
	{
		Name:   "fused-broadcasts",
		What:   "broadcasts are wrong where one group has five or more, from every root",
		Report: "ROCm/rocm-systems#7991",
		strike: func(_ *Injector, c Call) Effect {
			roots := map[int]bool{}
			for _, other := range c.Group {
				if other.Kind != ccl.Broadcast {
					return Effect{}
				}
				roots[other.Root] = true
			}
			return spoilsEnd(c, len(c.Group) >= 5 && len(roots) == c.Comm.Size)
		},
	},
	{
		Name:   "two-comm-group",
		What:   "a group that spans communicators never launches the calls of its second",
		Report: "NVIDIA/nccl#1217",
		strike: func(_ *Injector, c Call) Effect {
			return doesNothing(c, c.Comm.Handle != c.Group[0].Comm.Handle && !c.Way.SharesProcess)
		},
	},
}

// isUnevenExchange reports whether the call's group sends to every other rank, and not the same amount to each.
func isUnevenExchange(c Call) bool {
	peers := map[int]bool{}
	amounts := map[int]bool{}
	for _, other := range c.Group {
		if other.Kind == ccl.Send && other.Peer != c.Comm.Rank {
			peers[other.Peer] = true
			amounts[other.Count*other.DType.Size()] = true
		}
	}
	return len(peers) == c.Comm.Size-1 && len(amounts) > 1
}

var ofLongRuns = []Fault{
	{
		Name:   "full-queue",
		What:   "a call is lost if 1,024 are queued before it",
		Report: "ROCm/rccl#1772",
		strike: func(_ *Injector, c Call) Effect { return doesNothing(c, c.Behind && c.past.queued >= 1024) },
	},
	{
		Name:   "rare",
		What:   "one rank's all-reduce has a bit flipped one time in 5,000",
		Report: "NVIDIA/nccl#133",
		Scope:  OnOneRank,
		Needs:  Endurance,
		every:  5000,
		strike: func(in *Injector, c Call) Effect {
			if c.Kind != ccl.AllReduce {
				return Effect{}
			}
			return flipBit(in, c)
		},
	},
	{
		Name:  "counter-wrap",
		What:  "the calls that follow the 2^17th on a communicator are stale, until its counter has settled",
		Needs: Endurance,
		strike: func(_ *Injector, c Call) Effect {
			const wrap, settling = 1 << 17, 8
			return doesNothing(c, c.past.calls >= wrap && c.past.calls < wrap+settling)
		},
	},
}
