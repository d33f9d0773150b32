package model

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// anyHandle returns that of one of the client's objects of type T, or 0.
func anyHandle[T object](c *client, random *rand.Rand) uint64 {
	handles := slices.DeleteFunc(slices.Sorted(maps.Keys(c.objects)), func(handle uint64) bool {
		_, isT := c.objects[handle].(T)
		return !isT
	})
	if len(handles) == 0 {
		return 0
	}
	return handles[random.IntN(len(handles))]
}

// anyGraphRequest returns a request about streams or graphs, whose handles are at least of the right types.
func anyGraphRequest(p *process, call wire.Call, random *rand.Rand) wire.Request {
	c := p.machine.model.clients[p.hello.Token]
	s, e, g := anyHandle[*stream](c, random), anyHandle[*event](c, random), anyHandle[*graph](c, random)
	exec, n, o := anyHandle[*executable](c, random), anyHandle[*node](c, random), anyHandle[*userObject](c, random)
	buffer, flag := anyHandle[*allocation](c, random), random.IntN(3) == 0
	function := wire.HostCall{Kind: wire.HostFunction}
	work := wire.NodeWork{Kind: wire.NodeKind(random.IntN(8)), Draft: s, Child: anyHandle[*graph](c, random)}
	call.Stream = s
	requests := []wire.Request{
		wire.NewStream{GPU: p.gpu, Kind: wire.StreamKind(random.IntN(4))}, wire.DestroyStream{Stream: s}, wire.NewEvent{GPU: p.gpu},
		wire.RecordEvent{Event: e, Stream: s, External: flag}, wire.WaitEvent{Event: e, Stream: s, External: flag},
		wire.SyncStream{Stream: s, Mode: wire.ModePoll}, wire.Enqueue{Calls: []wire.Call{call}}, wire.LaunchKernel{Stream: s},
		wire.EnqueueHostCall{Stream: s, Call: function}, wire.AllocAsync{Stream: s, Size: 8}, wire.FreeAsync{Stream: s, Buffer: buffer},
		wire.BeginCapture{Stream: s, Mode: wire.CaptureRelaxed, Graph: choose(flag, g, 0)}, wire.EndCapture{Stream: s}, wire.EndCapture{Stream: s},
		wire.ChangeFrontier{Stream: s, Nodes: []wire.NodeRef{{Node: n}}, Replace: flag}, wire.CloneGraph{Graph: g}, wire.DestroyGraph{Graph: g},
		wire.Instantiate{Graph: g}, wire.UpdateExec{Exec: exec, Graph: g}, wire.LaunchGraph{Exec: exec, Stream: s}, wire.DestroyExec{Exec: exec},
		wire.NewDraft{GPU: p.gpu}, wire.AddNode{Graph: g, Work: work}, wire.SetNode{Exec: choose(flag, exec, 0), Node: n, Work: work},
		wire.DestroyNode{Node: n}, wire.ChangeEdge{Graph: g, From: n, To: anyHandle[*node](c, random), Remove: flag},
		wire.NewUserObject{Destructor: function, References: 1}, wire.ChangeReferences{Object: o, Graph: choose(flag, 0, g), Change: random.IntN(3) - 1},
	}
	if random.IntN(300) == 0 {
		return wire.ResetDevice{GPU: p.gpu}
	}
	return requests[random.IntN(len(requests))]
}

// FuzzGraphs makes such requests in any order. The model may refuse them, but must not crash, and must keep nothing after the exit.
func FuzzGraphs(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(seed)
	}
	for _, seed := range []uint64{258, 790, 1386} { // each frees, in a further capture, what a launch has allocated
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := newJob(t, 1, Config{SkipKernels: true, Timeline: true})
		p, host := m.ranks[0], m.ranks[0].newThread()
		call := p.call(ccl.AllReduce)
		host.send(wire.NextHostCall{})
		for range 500 {
			p.do(anyGraphRequest(p, call, random))
			if host.hasReply() && random.IntN(4) == 0 {
				host.takeReply()
				host.send(wire.NextHostCall{})
			}
		}
		m.shutDown()
	})
}
