package model

import (
	"runtime"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// Each round changes streams, uses a window, leaves its launch in progress, and has a put that nothing waits for. None syncs.
func TestCallsThatAreOverAreForgotten(t *testing.T) {
	g := NewWithT(t)
	m := newJob(t, 2, Config{})
	defer m.shutDown()
	groups := make([][]wire.Call, len(m.ranks))
	for _, p := range m.ranks {
		memory := wire.Range{Buffer: p.create(wire.Alloc{Location: p.gpu, Size: bufferSize, Kind: wire.MemoryOfNCCL}), Size: bufferSize}
		window := p.create(wire.RegisterWindow{Comm: p.comms[0], Memory: memory, Symmetric: true})
		reduction := wire.Call{Kind: ccl.AllReduce, Comm: p.comms[0], Send: memory, Recv: memory, Count: 4, DType: ccl.Int32}
		put := p.signalTo(1 - p.rank)
		put.Send = wire.Range{Buffer: memory.Buffer, Offset: 64, Size: 4}
		put.Count = 4
		put.OneSided = wire.OneSided{Kind: wire.OneSidedPut, Window: window, Offset: 128}
		unawaited := put
		unawaited.OneSided.Signal = 1
		groups[p.rank] = []wire.Call{reduction, put, unawaited, p.waitFor(1-p.rank, 1)}
	}
	liveAfter := func(rounds int) int {
		for round := range rounds {
			for _, p := range m.ranks {
				for i := range groups[p.rank] {
					groups[p.rank][i].Stream = p.streams[round%2]
				}
				p.create(wire.Enqueue{Calls: groups[p.rank], InProgress: true})
				p.create(wire.AwaitLaunch{Comm: p.comms[0]})
			}
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	const rounds = 10_000
	before := liveAfter(2 * maxLanded)
	g.Expect(liveAfter(rounds)-before).To(BeNumerically("<", 16*rounds), "bytes that %d rounds have left behind", rounds)
}
