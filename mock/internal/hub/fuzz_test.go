package hub

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/source"
)

func newSessions(h *Hub, n int) (sessions []*session) {
	for range n {
		sessions = append(sessions, &session{hub: h, wake: func(reply) {}})
	}
	return sessions
}

func expectNothingLeft(t *testing.T, h *Hub, sessions []*session) {
	for _, s := range sessions {
		s.close()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.clients) != 0 || h.used[gpu{}] != 0 || h.inversions != 0 {
		t.Fatalf("with every session closed: %d clients, %d bytes, %d inversions", len(h.clients), h.used[gpu{}], h.inversions)
	}
}

func reduction(comm, stream, buffer int64) Call {
	whole := ccl.Buffer{Handle: uint64(buffer), Size: 64}
	return Call{Call: ccl.Call{Comm: ccl.Comm{Handle: uint64(comm)}, Stream: ccl.Stream{Handle: uint64(stream)}, Send: whole, Recv: whole, Count: 4}}
}

// FuzzRequests plays any bytes as the requests of two clients in turn. The hub may refuse them, but must not crash.
func FuzzRequests(f *testing.F) {
	encode := func(script []byte, requests ...Request) []byte {
		for _, r := range requests {
			r.Site = "\x021234 0 /absent\x1f\x03"
			script = appendRequest(script, r)
		}
		return bytes.Clone(script)
	}
	ask := func(op Op, args ...int64) (r Request) {
		r.Op = op
		copy(r.Args[:], args)
		return r
	}
	start := encode(nil, ask(OpHello, 0, 0, -1), ask(OpHello, 1, 0, 1),
		ask(OpNewID), ask(OpCancel), // handle 1
		ask(OpConnect, 1, 0, 2, 0), ask(OpConnect, 1, 1, 2, 1), // 2 and 3
		ask(OpNewStream, 0, DefaultStream), ask(OpNewStream, 1), // 4 and 5
		ask(OpAlloc, 0, 64), ask(OpAlloc, 1, 64), // 6 and 7
		ask(OpNewEvent, 0), ask(OpRegister, 3, 7, 0, 8), // 8 and 9
		Request{Op: OpEnqueue, Calls: []Call{reduction(2, 4, 6)}}, Request{Op: OpEnqueue, Calls: []Call{reduction(3, 5, 7)}})
	f.Add(encode(start, ask(OpSync, 4, BlockAlone), ask(OpSplit, 3), ask(OpDestroy, 2, BlockAlone), ask(OpAbort, 3)))
	f.Add(encode(start, ask(OpRecord, 8, 4), ask(OpDeregister, 3, 9), ask(OpSyncEvent, 8), ask(OpRegisterWindow, 3, 7, 0, 8), ask(OpReset, 0), ask(OpReport, 1)))
	f.Add(encode(start, ask(OpRead, 6, 0, 8), ask(OpSyncDevice, 1), ask(OpFree, 6), ask(OpFinalize, 3), ask(OpCheckpoint), ask(OpGoodbye), ask(OpGiveUp)))
	f.Fuzz(func(t *testing.T, script []byte) {
		h, requests := New(), decoder{source: bytes.NewReader(script)}
		h.Expand = new(source.Resolver).Expand
		h.Record()
		sessions := newSessions(h, 2)
		for turn := 0; ; turn++ {
			request := requests.request()
			if requests.err != nil {
				break
			}
			if request.Op == OpAlloc {
				request.Args[1], request.Args[2] = request.Args[1]%(1<<16), 0
			}
			result, _ := sessions[turn%2].handle(request)
			appendReply(nil, result)
		}
		h.BreakStall(h.Pulse())
		expectNothingLeft(t, h, sessions)
		h.History()
	})
}

// FuzzDeadlocks holds the hub's shortcuts against a full search: no order of valid calls may leave a cycle unnamed.
func FuzzDeadlocks(f *testing.F) {
	for seed := range byte(200) {
		script := make([]byte, 60)
		_, _ = rand.NewChaCha8([32]byte{seed}).Read(script)
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		const ranks, maxBytes = 3, 400
		script = script[:min(len(script), maxBytes)] // the full search is quadratic
		h := New()
		sessions := newSessions(h, ranks)
		ask := func(rank int, op Op, args ...int64) int64 {
			r := Request{Op: op}
			copy(r.Args[:], args)
			result, _ := sessions[rank].handle(r)
			return result.values[0]
		}
		var comms, streams [ranks][2]int64
		for rank := range ranks {
			ask(rank, OpHello, int64(rank), 0, int64(rank))
		}
		for i := range 2 {
			id := ask(0, OpNewID)
			for rank := range ranks {
				comms[rank][i], streams[rank][i] = ask(rank, OpConnect, id, int64(rank), ranks, int64(rank)), ask(rank, OpNewStream, int64(rank))
			}
		}
		var groups [ranks][]Call
		for ; len(script) >= 2 && len(h.Findings()) == 0; script = script[2:] {
			rank, what, bits := int(script[0])%ranks, int(script[0])/ranks%6, script[1]
			comm, stream := comms[rank][bits&1], streams[rank][bits>>1&1]
			if sessions[rank].waiting != nil {
				continue
			}
			if what == 5 {
				ask(rank, OpSync, stream, BlockAlone)
			} else {
				next := reduction(comm, stream, ask(rank, OpAlloc, int64(rank), 64))
				next.Kind = []ccl.Kind{ccl.AllReduce, ccl.AllReduce, ccl.AllReduce, ccl.Send, ccl.Recv}[what]
				next.Peer = (rank + 1 + int(bits>>2&1)) % ranks
				if groups[rank] = append(groups[rank], next); bits>>3&3 != 0 {
					sessions[rank].handle(Request{Op: OpEnqueue, Calls: groups[rank]})
					groups[rank] = nil
				}
			}
			if cycle := anyCycle(h); cycle != nil && len(h.Findings()) == 0 {
				t.Fatal("the hub missed this ", describeCycle(cycle))
			}
		}
		expectNothingLeft(t, h, sessions)
	})
}

func anyCycle(h *Hub) []hop {
	for _, c := range h.clients {
		for busy := range c.unsynced {
			h.searches++
			if cycle := (&search{id: h.searches, entered: map[any]int{}}).task(busy.last); cycle != nil {
				return cycle
			}
		}
	}
	return nil
}
