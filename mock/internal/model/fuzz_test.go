package model

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/source"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

func reduction(comm, stream, buffer uint64) wire.Call {
	whole := wire.Range{Buffer: buffer, Size: 64}
	return wire.Call{Comm: comm, Stream: stream, Send: whole, Recv: whole, Count: 4}
}

func encodeRequests(script []byte, requests ...wire.Request) []byte {
	script = bytes.Clone(script)
	for _, request := range requests {
		script = wire.AppendRequest(script, wire.Envelope{Request: request, Site: "\x021234 0 /absent\x1f\x03"})
	}
	return script
}

// FuzzRequests plays any bytes as the requests of two connections in turn, with work left in flight
// now and then. The model may refuse them, but must not crash, and must keep nothing once they have closed.
func FuzzRequests(f *testing.F) {
	memory := wire.Range{Buffer: 7, Size: 8}
	start := encodeRequests(nil,
		wire.Hello{Token: 0, JobRank: -1}, wire.Hello{Token: 1, JobRank: 1},
		wire.NewID{}, wire.Cancel{}, // handle 1
		wire.Connect{ID: 1, Rank: 0, Size: 2, GPU: 0}, wire.Connect{ID: 1, Rank: 1, Size: 2, GPU: 1}, // 2 and 3
		wire.NewStream{GPU: 0, Kind: wire.StreamDefault}, wire.NewStream{GPU: 1}, // 4 and 5
		wire.Alloc{Location: 0, Size: 64}, wire.Alloc{Location: 1, Size: 64}, // 6 and 7
		wire.NewEvent{}, wire.Register{Comm: 3, Memory: memory}, // 8 and 9
		wire.Enqueue{Calls: []wire.Call{reduction(2, 4, 6)}}, wire.Enqueue{Calls: []wire.Call{reduction(3, 5, 7)}})
	const blocking = wire.ModeBlockAlone
	f.Add(encodeRequests(start,
		wire.SyncStream{Stream: 4, Mode: blocking}, wire.Split{Comm: 3}, wire.DestroyComm{Comm: 2, Mode: blocking}, wire.AbortComm{Comm: 3}))
	f.Add(encodeRequests(start,
		wire.RecordEvent{Event: 8, Stream: 4}, wire.Deregister{Comm: 3, Registration: 9}, wire.SyncEvent{Event: 8},
		wire.RegisterWindow{Comm: 3, Memory: memory}, wire.ResetDevice{}, wire.ReportUnsupported{}))
	f.Add(encodeRequests(start,
		wire.Read{Source: wire.Range{Buffer: 6, Size: 8}}, wire.SyncDevice{GPU: 1}, wire.Free{Buffer: 6}, wire.Fill{Stream: 5, Target: memory, Size: 8},
		wire.Checkpoint{}, wire.FinalizeComm{Comm: 3}, wire.Goodbye{}, wire.GiveUp{}))
	group := wire.ProcessGroup{Name: "group", Timeout: 1}
	pair := []wire.GroupRank{{Rank: 1}, {Rank: 0}}
	f.Add(encodeRequests(start,
		wire.JoinGroup{Address: "job", Group: group, Size: 2}, wire.JoinGroup{Address: "job", Group: group, Rank: 1, Size: 2}, // 12 and 13
		wire.AnnounceGroup{Comm: 12, Terms: "pair"}, wire.AnnounceGroup{Comm: 13, Terms: "pair", Waits: true},
		wire.NewSubgroup{Comm: 12, Ranks: pair}, wire.NewSubgroup{Comm: 13, Ranks: pair},
		wire.UseGPU{Comm: 12, Peer: 1}, wire.UseGPU{Comm: 13, GPU: 1},
		wire.Enqueue{Calls: []wire.Call{reduction(12, 4, 6)}, After: []wire.EarlierStream{{Stream: 4}}, IsConcurrent: true}, wire.DestroyComm{Comm: 13}))

	f.Fuzz(func(t *testing.T, script []byte) {
		m := newMachine(t, Config{Timeout: testTimeout, Expand: new(source.Resolver).Expand, Timeline: true})
		m.opened = 2
		for id := range m.opened {
			m.step(Connected{Connection: id})
		}
		requests := wire.NewDecoder(bytes.NewReader(script))
		for turn := 0; ; turn++ {
			envelope, err := requests.Request()
			if err != nil {
				break
			}
			m.holdsWork = turn%4 == 1 && turn > 9 // the seeds' handles depend on when their allocations end
			m.step(Request{Connection: ConnectionID(turn % 2), Envelope: envelope})
		}
		m.step(Stalled{Since: m.model.Pulse()})
		m.pass(testTimeout)
		for _, replies := range m.replies {
			for _, reply := range replies {
				wire.AppendReply(nil, reply.Reply)
			}
		}
		m.shutDown()
		m.model.History()
	})
}

// FuzzDeadlocks holds the model's shortcuts against a full search: no order of valid calls may leave a cycle unnamed.
func FuzzDeadlocks(f *testing.F) {
	for seed := range byte(200) {
		script := make([]byte, 60)
		_, _ = rand.NewChaCha8([32]byte{seed}).Read(script)
		f.Add(script)
	}
	kinds := []ccl.Kind{ccl.AllReduce, ccl.AllReduce, ccl.AllReduce, ccl.Send, ccl.Recv}
	f.Fuzz(func(t *testing.T, script []byte) {
		const ranks, maxBytes = 3, 400
		script = script[:min(len(script), maxBytes)] // the full search is quadratic
		m := newJob(t, ranks, Config{})
		var groups [ranks][]wire.Call
		for ; len(script) >= 2 && len(m.model.Findings()) == 0; script = script[2:] {
			p, what, bits := m.ranks[int(script[0])%ranks], int(script[0])/ranks%(len(kinds)+1), int(script[1])
			if m.model.connections[p.connection].waiting != nil {
				continue
			}
			clear(m.replies)
			comm, stream, peer, endsGroup := bits&1, bits>>1&1, 1+bits>>2&1, bits>>3&3 != 0
			if what == len(kinds) {
				p.startSync(stream)
			} else {
				next := p.transfer(kinds[what], peer)
				next.Comm, next.Stream = p.comms[comm], p.streams[stream]
				groups[p.rank] = append(groups[p.rank], next)
			}
			if what < len(kinds) && endsGroup {
				_ = p.enqueue(groups[p.rank]...)
				groups[p.rank] = nil
			}
			if cycle := anyCycle(m.model); cycle != nil && len(m.model.Findings()) == 0 {
				t.Fatal("the model missed this ", describeCycle(cycle))
			}
		}
		m.shutDown()
	})
}

func anyCycle(m *Model) []hop {
	for _, c := range m.clients {
		for _, s := range c.unsynced {
			if cycle := m.findCycle(s.last); cycle != nil {
				return cycle
			}
		}
	}
	return nil
}

// FuzzPrograms is [TestProgramsEndAsTheReferenceSays] for any seed.
func FuzzPrograms(f *testing.F) {
	f.Add(uint64(programSeeds))
	f.Add(uint64(3335)) // one sync closes a cycle on each communicator
	f.Fuzz(func(t *testing.T, seed uint64) {
		if _, err := checkProgram(t, seed, nil); err != nil {
			t.Fatal(err)
		}
	})
}
