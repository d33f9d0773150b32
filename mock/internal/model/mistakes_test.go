package model

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// mistakeCase is a program that makes one mistake if wrong is set, and is its correct twin otherwise.
type mistakeCase struct {
	name string
	kind error
	// atFault are the ranks that the finding singles out.
	atFault []int
	// ranks is the size of the job, or 0 for 3.
	ranks int
	play  func(m *machine, wrong bool)
}

// checkMistakes holds each case's one finding against its golden file. No time passes unless the case lets it.
func checkMistakes(t *testing.T, cases []mistakeCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			g := NewWithT(t)
			play := func(wrong bool) []error {
				size := c.ranks
				if size == 0 {
					size = 3
				}
				m := newJob(t, size, Config{Timeout: testTimeout})
				defer m.shutDown()
				c.play(m, wrong)
				if !wrong {
					g.Expect(m.model.Pulse().Waiting).To(BeEmpty(), "the correct twin is left waiting")
				}
				return m.model.Findings()
			}
			g.Expect(play(false)).To(BeEmpty())
			findings := play(true)
			g.Expect(findings).To(HaveExactElements(MatchError(c.kind)))
			found, _ := errors.AsType[*finding.Error](findings[0])
			g.Expect(found.AtFault).To(ConsistOf(c.atFault))
			golden.Failure(t, strings.ReplaceAll(c.name, " ", "-"), fmt.Sprintf("title: %s\n\n%s", found.Title, found))
		})
	}
}

var rank1 = []int{1}

// differing has every rank make one call, which rank 1 changes if wrong is set.
func differing(kind ccl.Kind, change func(*process, *wire.Call)) func(*machine, bool) {
	return func(m *machine, wrong bool) {
		for _, p := range m.ranks {
			call := p.call(kind)
			if wrong && p.rank == 1 {
				change(p, &call)
			}
			_ = p.enqueue(call)
		}
	}
}

// alone is a mistake that rank 1 makes by itself.
func alone(play func(p *process, wrong bool)) func(*machine, bool) {
	return func(m *machine, wrong bool) { play(m.ranks[1], wrong) }
}

// choose returns the first value for the mistake, and the second for its twin.
func choose[T any](wrong bool, mistaken, correct T) T {
	if wrong {
		return mistaken
	}
	return correct
}

func TestMatching(t *testing.T) {
	checkMistakes(t, []mistakeCase{
		{name: "counts differ", kind: ccl.ErrMismatch, atFault: rank1,
			play: differing(ccl.AllReduce, func(_ *process, c *wire.Call) { c.Count-- })},
		{name: "dtypes differ", kind: ccl.ErrMismatch, atFault: rank1,
			play: differing(ccl.AllGather, func(_ *process, c *wire.Call) { c.DType = ccl.Float32 })},
		{name: "ops differ", kind: ccl.ErrMismatch, atFault: rank1,
			play: differing(ccl.ReduceScatter, func(_ *process, c *wire.Call) { c.Op = ccl.Max })},
		{name: "roots differ", kind: ccl.ErrMismatch, atFault: rank1,
			play: differing(ccl.Broadcast, func(_ *process, c *wire.Call) { c.Root = 1 })},
		{name: "calls differ with no majority", kind: ccl.ErrMismatch, ranks: 2,
			play: differing(ccl.AllReduce, func(_ *process, c *wire.Call) { c.Kind = ccl.AllToAll })},
		{name: "a mismatch with a rank yet to come", kind: ccl.ErrMismatch, play: func(m *machine, wrong bool) {
			_ = m.ranks[0].enqueue(m.ranks[0].call(ccl.AllReduce))
			_ = m.ranks[1].enqueue(m.ranks[1].call(choose(wrong, ccl.Reduce, ccl.AllReduce)))
			m.pass(testGrace - time.Nanosecond)
			NewWithT(m.t).Expect(m.model.Findings()).To(BeEmpty(), "the grace is not over")
			m.pass(time.Nanosecond)
		}},
		{name: "a recv shorter than its send", kind: ccl.ErrMismatch, play: func(m *machine, wrong bool) {
			_ = m.ranks[0].enqueue(m.ranks[0].transfer(ccl.Send, 1))
			recv := m.ranks[1].transfer(ccl.Recv, -1)
			recv.Count = choose(wrong, 3, 4)
			_ = m.ranks[1].enqueue(recv)
		}},
		{name: "a transfer to oneself differs", kind: ccl.ErrMismatch, atFault: rank1, play: alone(func(p *process, wrong bool) {
			send, recv := p.transfer(ccl.Send, 0), p.transfer(ccl.Recv, 0)
			recv.Count = choose(wrong, 3, 4)
			_ = p.enqueue(send, recv)
		})},
		{name: "a rank finishes without a call", kind: ccl.ErrMismatch, atFault: rank1, play: func(m *machine, wrong bool) {
			differing(ccl.AllReduce, func(_ *process, c *wire.Call) { c.Count = 0 })(m, wrong)
			_ = m.ranks[1].sync(0)
			m.ranks[1].do(wire.Checkpoint{})
		}},
		{name: "a rank destroys without a call", kind: ccl.ErrMismatch, atFault: rank1, play: func(m *machine, wrong bool) {
			differing(ccl.AllReduce, func(_ *process, c *wire.Call) { c.Count = 0 })(m, wrong)
			m.ranks[1].do(wire.DestroyComm{Comm: m.ranks[1].comms[0]})
		}},
		{name: "a split against a window", kind: ccl.ErrMismatch, atFault: rank1, play: func(m *machine, wrong bool) {
			for _, p := range m.ranks {
				memory := wire.Range{Buffer: p.create(wire.Alloc{Location: p.gpu, Size: 8, Kind: wire.MemoryOfNCCL}), Size: 8}
				window := wire.RegisterWindow{Comm: p.comms[0], Memory: memory}
				p.do(choose[wire.Request](wrong && p.rank == 1, wire.Split{Comm: p.comms[0]}, window))
			}
		}},
		{name: "sizes differ", kind: ccl.ErrMismatch, play: func(m *machine, wrong bool) {
			id := m.ranks[0].create(wire.NewID{})
			m.ranks[0].do(wire.Connect{ID: id, Rank: 0, Size: 2, GPU: 0})
			m.ranks[1].do(wire.Connect{ID: id, Rank: 1, Size: choose(wrong, 3, 2), GPU: 1})
		}},
		{name: "a rank is claimed twice", kind: ccl.ErrMismatch, play: func(m *machine, wrong bool) {
			id := m.ranks[0].create(wire.NewID{})
			m.ranks[0].do(wire.Connect{ID: id, Rank: 0, Size: 2, GPU: 0})
			m.ranks[1].do(wire.Connect{ID: id, Rank: choose(wrong, 0, 1), Size: 2, GPU: 1})
		}},
		{name: "two ranks on one GPU", kind: ccl.ErrMisuse, play: func(m *machine, wrong bool) {
			id := m.ranks[0].create(wire.NewID{})
			m.ranks[1].do(wire.ClaimHost{Hash: choose[int64](wrong, 0, 7)})
			m.ranks[0].do(wire.Connect{ID: id, Rank: 0, Size: 2})
			m.ranks[1].do(wire.Connect{ID: id, Rank: 1, Size: 2})
		}},
	})
}

// ringOfSends has each rank send to the next and receive from the one before: in one group, or in two if wrong is set.
func ringOfSends(m *machine, wrong bool) {
	for _, p := range m.ranks {
		send, recv := p.transfer(ccl.Send, 1), p.transfer(ccl.Recv, -1)
		if wrong {
			_ = p.enqueue(send)
			_ = p.enqueue(recv)
		} else {
			_ = p.enqueue(send, recv)
		}
	}
}

// twoGPUs returns a process with no job rank, and a call for each of the two ranks that it holds.
func twoGPUs(m *machine) (*process, [2]wire.Call) {
	p := m.newProcess(noRank)
	id := p.create(wire.NewID{})
	var calls [2]wire.Call
	for rank := range calls {
		p.gpu = ccl.Location(rank)
		p.comms[0] = p.create(wire.Connect{ID: id, Rank: rank, Size: 2, GPU: p.gpu})
		p.streams[0] = p.create(wire.NewStream{GPU: p.gpu})
		calls[rank] = p.call(ccl.AllReduce)
	}
	return p, calls
}

func TestDeadlocks(t *testing.T) {
	checkMistakes(t, []mistakeCase{
		{name: "ungrouped sends", kind: ccl.ErrDeadlock, play: ringOfSends},
		{name: "a long cycle", kind: ccl.ErrDeadlock, ranks: 9, play: ringOfSends},
		{name: "each syncs its send before it receives", kind: ccl.ErrDeadlock, ranks: 2, play: func(m *machine, wrong bool) {
			_ = m.ranks[0].enqueue(m.ranks[0].transfer(ccl.Send, 1))
			_ = m.ranks[1].enqueue(m.ranks[1].transfer(choose(wrong, ccl.Send, ccl.Recv), 1))
			m.ranks[0].startSync(0)
			m.ranks[1].startSync(0)
		}},
		{name: "communicators in opposite orders", kind: ccl.ErrDeadlock, ranks: 2, play: func(m *machine, wrong bool) {
			for _, p := range m.ranks {
				for _, i := range choose(wrong && p.rank == 1, []int{1, 0}, []int{0, 1}) {
					call := p.call(ccl.AllReduce)
					call.Comm, call.Stream = p.comms[i], p.streams[i]
					_ = p.enqueue(call)
				}
			}
		}},
		{name: "a sync of an event before the matching call", kind: ccl.ErrDeadlock, play: alone(func(p *process, wrong bool) {
			send, recv := p.transfer(ccl.Send, 0), p.transfer(ccl.Recv, 0)
			_ = p.enqueue(choose(wrong, []wire.Call{send}, []wire.Call{send, recv})...)
			event := p.create(wire.NewEvent{GPU: p.gpu})
			p.do(wire.RecordEvent{Event: event, Stream: p.streams[0]})
			p.do(wire.SyncEvent{Event: event, Mode: wire.ModeBlockAlone})
		})},
		{name: "one thread drives two ranks ungrouped", kind: ccl.ErrDeadlock, atFault: []int{0, 1}, play: func(m *machine, wrong bool) {
			p, calls := twoGPUs(m)
			for _, group := range choose(wrong, [][]wire.Call{calls[:1], calls[1:]}, [][]wire.Call{calls[:]}) {
				request := p.group(group...)
				request.MayBlock = true
				p.do(request)
			}
		}},
		{name: "every thread is blocked", kind: ccl.ErrDeadlock, atFault: []int{1, 2}, play: func(m *machine, wrong bool) {
			p := m.ranks[0]
			_ = p.enqueue(p.call(ccl.Barrier))
			p.startSync(0)
			pulse := m.model.Pulse()
			if !wrong {
				_ = m.ranks[1].enqueue(m.ranks[1].call(ccl.Barrier))
				m.step(Stalled{Since: pulse}) // it is stale
				_ = m.ranks[2].enqueue(m.ranks[2].call(ccl.Barrier))
			}
			m.step(Stalled{Since: pulse})
		}},
		{name: "every thread is blocked in a connect", kind: ccl.ErrDeadlock, atFault: rank1, play: func(m *machine, wrong bool) {
			p := m.ranks[0]
			comm := p.create(wire.Connect{ID: p.create(wire.NewID{}), Size: choose(wrong, 2, 1)})
			p.send(wire.AwaitComm{Comm: comm})
			m.step(Stalled{Since: m.model.Pulse()})
		}},
	})
}

func TestTimeouts(t *testing.T) {
	// lateRanks lets the timeout pass, or just not, before the other ranks make their calls.
	lateRanks := func(m *machine, wrong bool, then func()) {
		m.pass(choose(wrong, testTimeout+time.Nanosecond, testTimeout-time.Nanosecond))
		then()
		for _, p := range m.ranks[1:] {
			_ = p.enqueue(p.call(ccl.Barrier))
		}
	}
	checkMistakes(t, []mistakeCase{
		{name: "a late rank", kind: wire.ErrHang, atFault: []int{1, 2}, play: func(m *machine, wrong bool) {
			_ = m.ranks[0].enqueue(m.ranks[0].call(ccl.Barrier))
			m.ranks[0].startSync(0)
			lateRanks(m, wrong, func() {})
		}},
		{name: "a late rank that is polled for", kind: wire.ErrHang, atFault: []int{1, 2}, play: func(m *machine, wrong bool) {
			p := m.ranks[0]
			_ = p.enqueue(p.call(ccl.Barrier))
			poll := func() { p.do(wire.SyncDevice{GPU: p.gpu, Mode: wire.ModePoll}) }
			// Of a long time between two polls, only a quarter of the timeout counts.
			poll()
			for range choose(wrong, 4, 2) {
				m.pass(10 * testTimeout)
				poll()
			}
			lateRanks(m, wrong, poll)
		}},
		{name: "a rank that is late because it waits", kind: wire.ErrHang, atFault: []int{2}, play: func(m *machine, wrong bool) {
			first, second := m.ranks[0], m.ranks[1]
			_ = first.enqueue(first.call(ccl.Barrier))
			first.startSync(0)
			m.pass(time.Second)
			recv := second.transfer(ccl.Recv, 1)
			recv.Comm = second.comms[1]
			if wrong {
				_ = second.enqueue(recv)
				second.startSync(0)
				m.pass(testTimeout - time.Second)
				return
			}
			for _, p := range m.ranks[1:] {
				_ = p.enqueue(p.call(ccl.Barrier))
			}
		}},
		{name: "a rank never joins", kind: wire.ErrHang, atFault: rank1, play: func(m *machine, wrong bool) {
			p := m.ranks[0]
			comm := p.create(wire.Connect{ID: p.create(wire.NewID{}), Size: choose(wrong, 2, 1)})
			p.send(wire.AwaitComm{Comm: comm})
			m.pass(testTimeout)
		}},
	})
}

// copyOn returns a copy of 16 bytes on the stream.
func copyOn(stream uint64, from, to wire.Range) wire.Call {
	return wire.Call{Kind: ccl.Copy, Stream: stream, Send: from, Recv: to, Count: 16}
}

// afterCopy has rank 1 touch the buffers of a copy: after its sync, or before if wrong is set.
func afterCopy(touch func(p *process, from, to wire.Range)) func(*machine, bool) {
	return alone(func(p *process, wrong bool) {
		from, to := p.alloc(16), p.alloc(16)
		_ = p.enqueue(copyOn(p.streams[0], from, to))
		if !wrong {
			_ = p.sync(0)
		}
		touch(p, from, to)
	})
}

func TestRaces(t *testing.T) {
	checkMistakes(t, []mistakeCase{
		{name: "a read before the sync", kind: ccl.ErrMisuse, atFault: rank1,
			play: afterCopy(func(p *process, _, to wire.Range) { p.do(wire.Read{Source: to, Mapped: true}) })},
		{name: "a write to an input before the sync", kind: ccl.ErrMisuse, atFault: rank1,
			play: afterCopy(func(p *process, from, _ wire.Range) { p.do(wire.Write{Target: from, Mapped: true}) })},
		{name: "a free before the sync", kind: ccl.ErrMisuse, atFault: rank1,
			play: afterCopy(func(p *process, from, _ wire.Range) { p.do(wire.Free{Buffer: from.Buffer}) })},
		{name: "a fill on another stream", kind: ccl.ErrMisuse, atFault: rank1,
			play: afterCopy(func(p *process, from, _ wire.Range) { p.do(wire.Fill{Stream: p.streams[1], Target: from, Size: 1}) })},
		{name: "another stream with no event between", kind: ccl.ErrMisuse, atFault: rank1, play: alone(func(p *process, wrong bool) {
			first, second := p.alloc(16), p.alloc(16)
			event := p.create(wire.NewEvent{GPU: p.gpu})
			_ = p.enqueue(copyOn(p.streams[0], first, second))
			p.do(wire.RecordEvent{Event: event, Stream: p.streams[0]})
			if !wrong {
				p.do(wire.WaitEvent{Event: event, Stream: p.streams[1]})
			}
			_ = p.enqueue(copyOn(p.streams[1], second, first))
		})},
		{name: "a stream that the default stream does not wait for", kind: ccl.ErrMisuse, atFault: rank1, play: alone(func(p *process, wrong bool) {
			first, second := p.alloc(16), p.alloc(16)
			own := p.create(wire.NewStream{GPU: p.gpu, Kind: choose(wrong, wire.StreamIndependent, wire.StreamBlocking)})
			_ = p.enqueue(copyOn(own, first, second))
			_ = p.enqueue(copyOn(p.create(wire.NewStream{GPU: p.gpu, Kind: wire.StreamDefault}), second, first))
		})},
		{name: "two calls of a group overlap", kind: ccl.ErrInvalidArgument, atFault: rank1, play: alone(func(p *process, wrong bool) {
			send, recv := p.transfer(ccl.Send, 0), p.transfer(ccl.Recv, 0)
			recv.Recv = wire.Range{Buffer: send.Send.Buffer, Offset: choose(wrong, 4, 0), Size: 16}
			_ = p.enqueue(send, recv)
		})},
	})
}

func TestBadArguments(t *testing.T) {
	badCall := func(name string, change func(*process, *wire.Call)) mistakeCase {
		return mistakeCase{name: name, kind: ccl.ErrInvalidArgument, atFault: rank1, play: differing(ccl.AllReduce, change)}
	}
	// badRequest's function returns the mistaken request, and its correct twin.
	badRequest := func(name string, requests func(*process) (mistaken, correct wire.Request)) mistakeCase {
		return mistakeCase{name: name, kind: ccl.ErrInvalidArgument, atFault: rank1, play: alone(func(p *process, wrong bool) {
			mistaken, correct := requests(p)
			p.do(choose(wrong, mistaken, correct))
		})}
	}
	checkMistakes(t, []mistakeCase{
		badCall("a short buffer", func(_ *process, c *wire.Call) { c.Recv.Size = 15 }),
		badCall("a buffer past its allocation", func(_ *process, c *wire.Call) { c.Send.Offset = 4 }),
		badCall("pageable memory", func(_ *process, c *wire.Call) { c.Send.Buffer = 0 }),
		badCall("a freed buffer", func(p *process, c *wire.Call) { p.do(wire.Free{Buffer: c.Recv.Buffer}) }),
		badCall("a stream of another rank", func(p *process, c *wire.Call) { c.Stream = p.machine.ranks[0].streams[0] }),
		badCall("a stream after a reset", func(p *process, _ *wire.Call) { p.do(wire.ResetDevice{GPU: p.gpu}) }),
		badCall("a stream on another GPU", func(p *process, c *wire.Call) { c.Stream = p.create(wire.NewStream{GPU: 2}) }),
		badCall("a buffer on another GPU", func(p *process, c *wire.Call) {
			c.Send.Buffer = p.create(wire.Alloc{Location: 2, Size: bufferSize})
		}),
		badCall("a finalized communicator", func(p *process, c *wire.Call) { p.do(wire.FinalizeComm{Comm: c.Comm}) }),
		badCall("a communicator that is not ready", func(p *process, c *wire.Call) { c.Comm = p.create(wire.Split{Comm: p.comms[1]}) }),
		badRequest("a second finalize", func(p *process) (wire.Request, wire.Request) {
			p.do(wire.FinalizeComm{Comm: p.comms[0]})
			return wire.FinalizeComm{Comm: p.comms[0]}, wire.DestroyComm{Comm: p.comms[0]}
		}),
		badRequest("a destroy after an abort", func(p *process) (wire.Request, wire.Request) {
			p.do(wire.AbortComm{Comm: p.comms[0]})
			return wire.DestroyComm{Comm: p.comms[0]}, wire.DestroyComm{Comm: p.comms[1]}
		}),
		badRequest("a negative size", func(*process) (wire.Request, wire.Request) { return wire.Alloc{Size: -1}, wire.Alloc{} }),
		badRequest("a free within a buffer", func(p *process) (wire.Request, wire.Request) {
			buffer := p.alloc(8).Buffer
			return wire.Free{Buffer: buffer, Offset: 4}, wire.Free{Buffer: buffer}
		}),
		badRequest("a fill past its buffer", func(p *process) (wire.Request, wire.Request) {
			target := p.alloc(8)
			return wire.Fill{Stream: p.streams[0], Target: target, Size: 9}, wire.Fill{Stream: p.streams[0], Target: target, Size: 8}
		}),
		badRequest("a fill of a negative size", func(p *process) (wire.Request, wire.Request) {
			return wire.Fill{Stream: p.streams[0], Size: -1}, wire.Fill{Stream: p.streams[0]}
		}),
		badRequest("a rank past the size", func(p *process) (wire.Request, wire.Request) {
			id := p.create(wire.NewID{})
			return wire.Connect{ID: id, Rank: 2, Size: 2}, wire.Connect{ID: id, Rank: 1, Size: 2}
		}),
		badRequest("a spent id", func(p *process) (wire.Request, wire.Request) {
			connect := wire.Connect{ID: p.create(wire.NewID{}), Size: 1}
			p.do(connect)
			return connect, wire.Connect{ID: p.create(wire.NewID{}), Size: 1}
		}),
		badRequest("a negative color", func(p *process) (wire.Request, wire.Request) {
			return wire.Split{Comm: p.comms[0], Color: -2}, wire.Split{Comm: p.comms[0], Color: ccl.NoColor}
		}),
		badRequest("a registration of another communicator", func(p *process) (wire.Request, wire.Request) {
			handle := p.create(wire.Register{Comm: p.comms[0], Memory: p.alloc(8)})
			return wire.Deregister{Comm: p.comms[1], Registration: handle}, wire.Deregister{Comm: p.comms[0], Registration: handle}
		}),
	})
}

func TestExitsAndReports(t *testing.T) {
	// reduceAll has every rank make a call, and returns that of rank 1.
	reduceAll := func(m *machine) (own wire.Call) {
		for _, p := range m.ranks {
			call := p.call(ccl.AllReduce)
			_ = p.enqueue(call)
			if p.rank == 1 {
				own = call
			}
		}
		return own
	}
	checkMistakes(t, []mistakeCase{
		{name: "a checkpoint before the sync", kind: ccl.ErrMisuse, atFault: rank1, play: func(m *machine, wrong bool) {
			reduceAll(m)
			_ = m.ranks[1].sync(choose(wrong, 1, 0))
			m.ranks[1].do(wire.Checkpoint{})
		}},
		{name: "an exit with calls pending", kind: ccl.ErrMisuse, atFault: rank1, play: func(m *machine, wrong bool) {
			p, call := m.ranks[1], reduceAll(m)
			if !wrong {
				p.releaseJob()
				p.do(wire.Free{Buffer: call.Send.Buffer})
				p.do(wire.Free{Buffer: call.Recv.Buffer})
			}
			p.exit()
		}},
		{name: "an exit before a call", kind: wire.ErrExited, atFault: rank1, play: func(m *machine, wrong bool) {
			_ = m.ranks[0].enqueue(m.ranks[0].call(ccl.Barrier))
			// Its leaks are a finding of their own, which this case is not about.
			m.model.findings.leaks = maxFindings
			if !wrong {
				m.ranks[1].do(wire.GiveUp{})
			}
			m.ranks[1].exit()
		}},
		{name: "leaks", kind: ccl.ErrLeak, atFault: rank1, play: alone(func(p *process, wrong bool) {
			p.releaseJob()
			p.create(wire.NewStream{GPU: p.gpu, Kind: wire.StreamDefault})
			if wrong {
				p.alloc(8)
				p.create(wire.NewEvent{GPU: p.gpu})
			}
			p.do(wire.Goodbye{})
		})},
		{name: "a process outlives the program", kind: ccl.ErrMisuse, atFault: []int{0}, ranks: 1, play: func(m *machine, wrong bool) {
			if !wrong {
				m.ranks[0].releaseJob()
				m.ranks[0].exit()
			}
			m.step(Abandoned{Mistake: "was still running"})
		}},
		{name: "a mistake that a library reports", kind: ccl.ErrMisuse, play: func(m *machine, wrong bool) {
			if wrong {
				m.newProcess(noRank).do(wire.ReportMisuse{Problem: "ncclGroupEnd: this thread has no open group"})
			}
		}},
		{name: "an unsupported call", kind: ccl.ErrUnsupported, play: func(m *machine, wrong bool) {
			p, _ := twoGPUs(m)
			if wrong {
				p.newThread().do(wire.ReportUnsupported{GPU: 1, Feature: "cudaGraphLaunch", Advice: "launch the calls one by one"})
			}
		}},
	})
}

// These errors are no mistake of the rank that gets them, and so no findings.
func TestFailuresThatAreNoFindings(t *testing.T) {
	pendingBarrier := func(p *process) {
		_ = p.enqueue(p.call(ccl.Barrier))
		p.startSync(0)
	}
	// Each function leaves rank 0 with a reply.
	cases := []struct {
		name string
		kind error
		play func(m *machine, p *process)
	}{
		{"a cancelled sync", ccl.ErrTimeout, func(_ *machine, p *process) {
			pendingBarrier(p)
			p.send(wire.Cancel{})
		}},
		{"an aborted call", ccl.ErrAborted, func(_ *machine, p *process) {
			pendingBarrier(p)
			p.newThread().do(wire.AbortComm{Comm: p.comms[0]})
		}},
		{"a rank aborts before its call", ccl.ErrRemote, func(m *machine, p *process) {
			pendingBarrier(p)
			m.ranks[1].do(wire.AbortComm{Comm: m.ranks[1].comms[0]})
		}},
		{"a rank fails after its call", ccl.ErrRemote, func(m *machine, p *process) {
			pendingBarrier(p)
			_ = m.ranks[1].enqueue(m.ranks[1].call(ccl.Barrier))
			m.ranks[1].do(wire.GiveUp{})
		}},
		{"a rank fails while joining", ccl.ErrRemote, func(m *machine, p *process) {
			id := p.create(wire.NewID{})
			p.send(wire.AwaitComm{Comm: p.create(wire.Connect{ID: id, Size: 3})})
			m.ranks[1].do(wire.Connect{ID: id, Rank: 1, Size: 3, GPU: 1})
			m.ranks[1].do(wire.GiveUp{})
		}},
		{"a full GPU", ccl.ErrOutOfMemory, func(_ *machine, p *process) {
			p.alloc(8)
			p.send(wire.Alloc{Size: Capacity})
		}},
		{"a request during a wait", wire.ErrBadRequest, func(_ *machine, p *process) {
			pendingBarrier(p)
			p.send(wire.NewID{})
		}},
		{"a second hello", wire.ErrBadRequest, func(_ *machine, p *process) { p.send(p.hello) }},
		{"no sensors", wire.ErrBadRequest, func(_ *machine, p *process) { p.send(wire.ReadSensor{}) }},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			g, m := NewWithT(t), newJob(t, 3, Config{})
			defer m.shutDown()
			c.play(m, m.ranks[0])
			err := m.ranks[0].takeReply().Err
			g.Expect(err).To(MatchError(c.kind))
			g.Expect(m.model.Findings()).To(BeEmpty())
			golden.Failure(t, strings.ReplaceAll(c.name, " ", "-"), err.Error())
		})
	}
}

func TestSitesAreExpandedInMessagesAndTitles(t *testing.T) {
	g := NewWithT(t)
	m := newJob(t, 2, Config{Expand: strings.NewReplacer("train.c", "model.py").Replace})
	defer m.shutDown()
	for _, p := range m.ranks {
		g.Expect(p.do(wire.Alloc{Size: -1}).Err).To(MatchError(ContainSubstring("at model.py:1")))
	}
	g.Expect(finding.Fold(m.model.Findings())).To(HaveExactElements(And(
		MatchError(ccl.ErrInvalidArgument),
		MatchError("ranks 0-1: alloc at model.py:1: the size is -1, which is negative"),
		HaveField("Title", "invalid argument in alloc at model.py:1"),
	)))
}
