package suites

import (
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/settings"
)

// mostTimedCalls bounds those of one row, each of whose times is sent to the driver.
const mostTimedCalls = 1_000_000

// rows returns at least one, in the order that nccl-tests has them.
func (t *collectiveTimer) rows() []timedRow {
	chosen := t.settings.Bench
	sizes := perf.Sizes(t.settings, t.call, t.onGPUs)
	iters := min(chosen.Iters*max(chosen.GraphLaunches, 1), mostTimedCalls)
	var rows []timedRow
	for _, dtype := range t.dtypes() {
		for _, op := range t.ops() {
			for _, root := range t.roots() {
				step := verify.Step{Kind: t.kind, DType: dtype, Op: op, Root: root, Mode: modeOf(chosen), SendOffset: chosen.Unalign, RecvOffset: chosen.Unalign}
				for _, bytes := range sizes {
					rows = append(rows, timedRow{Step: step, Bytes: bytes, Warmups: chosen.WarmupIters, Iters: iters, MostRanks: t.mostRanks()})
				}
			}
		}
	}
	return rows
}

func (t *collectiveTimer) dtypes() []ccl.DType {
	chosen := t.settings.Bench.DType
	return filtered(ccl.DTypes(), func(dtype ccl.DType) bool { return chosen == settings.All || chosen == settings.BenchDTypes[dtype] })
}

func (t *collectiveTimer) ops() []ccl.Op {
	if !t.kind.Reduces() {
		return []ccl.Op{ccl.Sum} // which the call ignores
	}
	chosen := t.settings.Bench.Op
	return filtered(ccl.Ops(), func(op ccl.Op) bool { return chosen == settings.All || chosen == op.String() })
}

func (t *collectiveTimer) roots() []int {
	chosen := t.settings.Bench.Root
	switch {
	case !t.kind.HasRoot():
		return []int{1} // by which a send goes to the next rank
	case chosen == settings.AllRoots:
		ranks := min(len(t.ranks), t.mostRanks())
		roots := allRanks(min(ranks, t.settings.MaxPeers))
		for i := range roots {
			roots[i] = i * ranks / len(roots)
		}
		return roots
	default:
		return []int{chosen % len(t.ranks)}
	}
}

// modeOf returns the way in which the settings have the timed calls made.
func modeOf(bench settings.Bench) verify.Mode {
	mode := []verify.Mode{0, verify.InLibraryMemory | verify.Registered, verify.InWindow}[bench.Registration]
	if bench.GraphLaunches > 0 {
		mode |= verify.InGraph
	}
	return mode
}

// mostRanks keeps a call that connects every pair of ranks to groups of max-peers, unless the user has named that call.
func (t *collectiveTimer) mostRanks() int {
	connectsPairs := t.kind == ccl.AllToAll || t.kind == ccl.Gather || t.kind == ccl.Scatter
	if connectsPairs && !slices.Contains(t.settings.Bench.Calls, t.call) {
		return t.settings.MaxPeers
	}
	return settings.MaxRanks
}

// describeWay returns further lines for a table's heading, unless its rows are plain calls on the whole world.
func (t *collectiveTimer) describeWay(row timedRow) string {
	text := ""
	if row.Step.Mode != 0 {
		text += fmt.Sprintf("\nmode: %s", row.Step.Mode)
	}
	if row.Step.SendOffset != 0 {
		text += fmt.Sprintf("\nunalign: %d", row.Step.SendOffset)
	}
	if t.groupSize < len(t.ranks) {
		text += fmt.Sprintf("\nin groups of about %d ranks side by side (max-peers); name the call to time it on all", t.groupSize)
	}
	if t.kind.HasRoot() && t.settings.Bench.Root == settings.AllRoots && t.groupSize > t.settings.MaxPeers {
		text += fmt.Sprintf("\nfrom %d roots that are spread over the ranks (max-peers)", t.settings.MaxPeers)
	}
	return text
}
