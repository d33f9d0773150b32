package model

import (
	"maps"
	"math/rand/v2"
	"runtime"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// captureGraph returns a graph of what record enqueues, from the first stream.
func (p *process) captureGraph(record func()) uint64 {
	p.create(wire.BeginCapture{Stream: p.streams[0]})
	record()
	return p.create(wire.EndCapture{Stream: p.streams[0]})
}

// capture returns an executable copy of that.
func (p *process) capture(record func()) uint64 {
	graph := p.captureGraph(record)
	exec := p.create(wire.Instantiate{Graph: graph})
	p.create(wire.DestroyGraph{Graph: graph})
	return exec
}

// captureCalls captures each call as a group of its own.
func (p *process) captureCalls(calls ...wire.Call) uint64 {
	return p.capture(func() {
		for _, call := range calls {
			p.create(p.group(call))
		}
	})
}

func (p *process) launch(exec uint64) error {
	return p.do(wire.LaunchGraph{Exec: exec, Stream: p.streams[0]}).Err
}

// order makes one of the process's streams wait for the other.
func (p *process) order(first, second int) {
	event := p.create(wire.NewEvent{GPU: p.gpu})
	p.create(wire.RecordEvent{Event: event, Stream: p.streams[first]})
	p.create(wire.WaitEvent{Event: event, Stream: p.streams[second]})
	p.create(wire.DestroyEvent{Event: event})
}

// onAll has each rank play, and tells it whether it is to make the mistake.
func onAll(play func(p *process, isOdd bool)) func(*machine, bool) {
	return func(m *machine, wrong bool) {
		for _, p := range m.ranks {
			play(p, wrong && p.rank == 1)
		}
	}
}

func TestMistakesWithGraphs(t *testing.T) {
	checkMistakes(t, []mistakeCase{
		{name: "one rank does not capture its call", kind: ccl.ErrMismatch, atFault: rank1, play: onAll(func(p *process, isOdd bool) {
			call := p.call(ccl.AllReduce)
			if isOdd {
				_ = p.enqueue(call)
			} else {
				_ = p.launch(p.captureCalls(call))
			}
		})},
		{name: "one rank captures in another order", kind: ccl.ErrMismatch, atFault: rank1, play: onAll(func(p *process, isOdd bool) {
			calls := []wire.Call{p.call(ccl.AllReduce), p.call(ccl.AllGather)}
			execs := make([]uint64, 2)
			for _, i := range choose(isOdd, []int{1, 0}, []int{0, 1}) {
				execs[i] = p.captureCalls(calls[i])
			}
			_ = p.launch(execs[0])
		})},
		{name: "a graph has communicators in another order", kind: ccl.ErrDeadlock, ranks: 2, play: onAll(func(p *process, isOdd bool) {
			first, second := p.call(ccl.AllReduce), p.call(ccl.AllReduce)
			second.Comm = p.comms[1]
			_ = p.launch(p.captureCalls(choose(isOdd, []wire.Call{second, first}, []wire.Call{first, second})...))
		})},
		{name: "a launch after a captured buffer is freed", kind: ccl.ErrInvalidArgument, atFault: rank1, play: alone(func(p *process, wrong bool) {
			call, spare := p.call(ccl.AllReduce), p.alloc(bufferSize)
			exec := p.captureCalls(call)
			p.create(wire.Free{Buffer: choose(wrong, call.Recv, spare).Buffer})
			_ = p.launch(exec)
		})},
		{name: "a launch after a captured buffer is deregistered", kind: ccl.ErrInvalidArgument, atFault: rank1, play: alone(func(p *process, wrong bool) {
			call, spare := p.call(ccl.AllReduce), p.alloc(bufferSize)
			p.create(wire.Register{Comm: call.Comm, Memory: call.Send})
			used := p.create(wire.Register{Comm: call.Comm, Memory: call.Recv})
			unused := p.create(wire.Register{Comm: call.Comm, Memory: spare})
			exec := p.captureCalls(call)
			p.create(wire.Deregister{Comm: call.Comm, Registration: choose(wrong, used, unused)})
			_ = p.launch(exec)
		})},
		{name: "a launch after another thread destroys the communicator", kind: ccl.ErrInvalidArgument, atFault: rank1, play: alone(func(p *process, wrong bool) {
			exec := p.captureCalls(p.call(ccl.AllReduce))
			p.newThread().create(wire.DestroyComm{Comm: p.comms[choose(wrong, 0, 1)]})
			_ = p.launch(exec)
		})},
		{name: "a graph outlives its communicator", kind: ccl.ErrDeadlock, atFault: rank1, play: alone(func(p *process, wrong bool) {
			exec := p.captureCalls(p.call(ccl.AllReduce))
			if !wrong {
				p.create(wire.DestroyExec{Exec: exec})
			}
			p.create(wire.DestroyComm{Comm: p.comms[0]})
		})},
		{name: "a graph outlives a non-blocking finalize", kind: ccl.ErrDeadlock, atFault: rank1, play: alone(func(p *process, wrong bool) {
			exec := p.captureCalls(p.call(ccl.AllReduce))
			poll := wire.FinalizeComm{Comm: p.comms[0], Mode: wire.ModePoll}
			for range choose(wrong, 5, 2) { // each long time away counts as a quarter of the timeout
				NewWithT(p.machine.t).Expect(p.do(poll).Err).To(MatchError(wire.ErrNotReady))
				p.machine.pass(testTimeout)
			}
			if !wrong {
				p.create(wire.DestroyExec{Exec: exec})
			}
			p.create(poll)
			p.create(wire.DestroyComm{Comm: p.comms[0]})
		})},
		{name: "a graph outlives an abort by another thread", kind: ccl.ErrDeadlock, atFault: rank1, play: alone(func(p *process, wrong bool) {
			exec, watchdog := p.captureCalls(p.call(ccl.AllReduce)), p.newThread()
			watchdog.send(wire.AbortComm{Comm: p.comms[0]})
			if wrong {
				p.machine.step(Stalled{Since: p.machine.model.Pulse()})
			} else {
				p.create(wire.DestroyExec{Exec: exec})
			}
			NewWithT(p.machine.t).Expect(watchdog.takeReply().Err).To(Succeed())
		})},
		{name: "a graph with memory is instantiated twice", kind: ccl.ErrInvalidArgument, atFault: rank1, play: alone(func(p *process, wrong bool) {
			graph := p.captureGraph(func() { p.create(wire.AllocAsync{Stream: p.streams[0], Size: bufferSize}) })
			exec := p.create(wire.Instantiate{Graph: graph})
			if !wrong {
				p.create(wire.DestroyExec{Exec: exec})
			}
			p.do(wire.Instantiate{Graph: graph})
		})},
		{name: "a graph with memory is cloned", kind: ccl.ErrInvalidArgument, atFault: rank1, play: alone(func(p *process, wrong bool) {
			alloc, fill := wire.AllocAsync{Stream: p.streams[0], Size: bufferSize}, wire.Fill{Stream: p.streams[0], Target: p.alloc(bufferSize)}
			p.do(wire.CloneGraph{Graph: p.captureGraph(func() { p.create(choose[wire.Request](wrong, alloc, fill)) })})
		})},
		{name: "two branches of a graph race", kind: ccl.ErrMisuse, atFault: rank1, play: alone(func(p *process, wrong bool) {
			buffer, spare := p.alloc(bufferSize), p.alloc(bufferSize)
			_ = p.launch(p.capture(func() {
				p.order(0, 1)
				p.create(wire.Fill{Stream: p.streams[0], Target: buffer, Size: bufferSize})
				p.create(wire.Fill{Stream: p.streams[1], Target: choose(wrong, buffer, spare), Size: bufferSize})
				p.order(1, 0)
			}))
		})},
		{name: "a read before a launch is synced", kind: ccl.ErrMisuse, atFault: rank1, play: alone(func(p *process, wrong bool) {
			buffer := p.alloc(bufferSize)
			_ = p.launch(p.capture(func() { p.create(wire.Fill{Stream: p.streams[0], Target: buffer, Size: bufferSize}) }))
			if !wrong {
				_ = p.sync(0)
			}
			p.do(wire.Read{Source: buffer, Mapped: true})
		})},
		{name: "a capture ends while a launch is in progress", kind: ccl.ErrMisuse, atFault: rank1, play: alone(func(p *process, wrong bool) {
			group := p.group(p.call(ccl.AllReduce))
			group.InProgress = true
			p.create(wire.BeginCapture{Stream: p.streams[0]})
			p.create(group)
			p.create(wire.AsyncError{Comm: p.comms[choose(wrong, 1, 0)]})
			p.do(wire.EndCapture{Stream: p.streams[0]})
		})},
		{name: "a capture ends within a group", kind: ccl.ErrMisuse, atFault: rank1, play: alone(func(p *process, wrong bool) {
			group := p.group(p.call(ccl.AllReduce))
			p.create(wire.BeginCapture{Stream: p.streams[0]})
			p.create(wire.HoldCalls{Calls: group.Calls})
			if !wrong {
				p.create(wire.DropHeldCalls{})
				p.create(group)
			}
			p.do(wire.EndCapture{Stream: p.streams[0]})
		})},
		{name: "a capture is never ended", kind: ccl.ErrLeak, atFault: rank1, play: alone(func(p *process, wrong bool) {
			p.create(wire.BeginCapture{Stream: p.streams[0]})
			if !wrong {
				p.create(wire.DestroyGraph{Graph: p.create(wire.EndCapture{Stream: p.streams[0]})})
			}
			p.releaseJob()
			p.exit()
		})},
		{name: "a test leaves a capture open", kind: ccl.ErrMisuse, atFault: rank1, play: alone(func(p *process, wrong bool) {
			p.enter("first")
			p.create(wire.BeginCapture{Stream: p.streams[0]})
			if !wrong {
				p.create(wire.DestroyGraph{Graph: p.create(wire.EndCapture{Stream: p.streams[0]})})
			}
			p.enter("second")
			p.create(wire.Free{Buffer: p.alloc(bufferSize).Buffer})
			p.create(wire.DestroyExec{Exec: p.captureCalls()})
		})},
		{name: "an executable graph is never destroyed", kind: ccl.ErrLeak, atFault: rank1, play: alone(func(p *process, wrong bool) {
			exec := p.captureCalls()
			if !wrong {
				p.create(wire.DestroyExec{Exec: exec})
			}
			p.releaseJob()
			p.exit()
		})},
		{name: "a host function keeps other ranks waiting", kind: wire.ErrHang, atFault: rank1, play: func(m *machine, wrong bool) {
			host := m.ranks[1].newThread()
			m.ranks[1].create(wire.EnqueueHostCall{Stream: host.streams[0], Call: wire.HostCall{Kind: wire.HostFunction}})
			host.create(wire.NextHostCall{})
			for _, p := range m.ranks {
				_ = p.enqueue(p.call(ccl.AllReduce))
			}
			m.ranks[choose(wrong, 0, 1)].startSync(0) // its own rank may wait for any time
			m.pass(2 * testTimeout)
			host.create(wire.NextHostCall{})
		}},
	})
}

func TestAnAbortThatWaitsOutTheTimeoutForAGraphIsOnlyARemark(t *testing.T) {
	g := NewWithT(t)
	m := newJob(t, 2, Config{Timeout: testTimeout})
	defer m.shutDown()
	p := m.ranks[0]
	p.captureCalls(p.call(ccl.AllReduce))
	watchdog := p.newThread()
	watchdog.send(wire.AbortComm{Comm: p.comms[0]})
	g.Expect(watchdog.hasReply()).To(BeFalse())
	m.pass(testTimeout)
	g.Expect(watchdog.takeReply().Err).To(Succeed())
	g.Expect(m.model.Findings()).To(BeEmpty())
	g.Expect(m.model.Notes().Remarks).To(HaveLen(1))
}

func TestPeersMayHaveCapturedDifferentNumbersOfGraphs(t *testing.T) {
	g := NewWithT(t)
	m := newJob(t, 3, Config{})
	defer m.shutDown()
	first, middle, last := m.ranks[0], m.ranks[1], m.ranks[2]
	g.Expect(first.launch(first.captureCalls(first.transfer(ccl.Send, 1)))).To(Succeed())
	g.Expect(middle.launch(middle.captureCalls(middle.transfer(ccl.Recv, -1)))).To(Succeed())
	g.Expect(middle.launch(middle.captureCalls(middle.transfer(ccl.Send, 1)))).To(Succeed())
	g.Expect(last.launch(last.captureCalls(last.transfer(ccl.Recv, -1)))).To(Succeed())
	for _, p := range m.ranks {
		g.Expect(p.sync(0)).To(Succeed())
	}
	g.Expect(m.model.Findings()).To(BeEmpty())
}

func TestAFailureInABranchReachesTheStreamOfTheLaunch(t *testing.T) {
	m := newJob(t, 2, Config{})
	defer m.shutDown()
	for _, p := range m.ranks {
		call, spare := p.call(ccl.AllReduce), p.alloc(bufferSize)
		call.Stream, call.Count = p.streams[1], 1+p.rank
		_ = p.launch(p.capture(func() {
			p.order(0, 1)
			p.create(wire.Fill{Stream: p.streams[0], Target: spare, Size: bufferSize})
			p.create(p.group(call))
			p.order(1, 0)
		}))
	}
	NewWithT(t).Expect(m.ranks[0].sync(0)).To(MatchError(ccl.ErrMismatch))
}

func TestAnAbortHidesNoLaterFailureOfItsStream(t *testing.T) {
	g := NewWithT(t)
	m := newJob(t, 2, Config{})
	defer m.shutDown()
	g.Expect(m.ranks[0].enqueue(m.ranks[0].call(ccl.AllReduce))).To(Succeed())
	m.ranks[0].create(wire.AbortComm{Comm: m.ranks[0].comms[0]})
	for _, p := range m.ranks {
		call := p.call(ccl.AllReduce)
		call.Comm, call.Count = p.comms[1], 1+p.rank
		_ = p.enqueue(call)
	}
	g.Expect(m.ranks[0].sync(0)).To(MatchError(ccl.ErrMismatch))
}

// A plan that ordered more than its graph would hide a race, and one that ordered less would accuse a correct program.
func TestAPlanOrdersJustWhatItsGraphDoes(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		devices := []*deviceContext{{}, {}}
		g := &graph{}
		for range 12 {
			n := &node{nodeWork: nodeWork{device: devices[random.IntN(2)], requests: make([]captured, 1)}, isDisabled: random.IntN(6) == 0}
			for _, earlier := range g.nodes {
				if random.IntN(5) == 0 {
					n.before = append(n.before, earlier)
				}
			}
			g.add(n)
		}
		random.Shuffle(len(g.nodes), func(i, j int) { g.nodes[i], g.nodes[j] = g.nodes[j], g.nodes[i] })

		// A step stands for its node by the address of its request.
		after := map[*captured]map[*captured]bool{}
		lastInLane := map[int]*planStep{}
		for _, step := range newPlan(&executable{graph: g}).steps {
			own := map[*captured]bool{&step.requests[0]: true}
			for _, earlier := range append(step.waitsFor, lastInLane[step.lane]) {
				if earlier != nil {
					maps.Copy(own, after[&earlier.requests[0]])
				}
			}
			after[&step.requests[0]], lastInLane[step.lane] = own, step
		}
		for _, n := range g.nodes {
			ancestors := ancestry([]*node{n})
			for _, other := range g.nodes {
				want := ancestors[other] && !n.isDisabled && !other.isDisabled
				if got := after[&n.requests[0]][&other.requests[0]]; got != want {
					t.Fatalf("seed %d: a node runs after another: %t, want %t", seed, got, want)
				}
			}
		}
	}
}

func TestLaunchesLeaveNothingBehind(t *testing.T) {
	for _, syncs := range []bool{false, true} {
		m := newJob(t, 2, Config{})
		var execs []uint64
		for _, p := range m.ranks {
			call, spare := p.call(ccl.AllReduce), p.alloc(bufferSize)
			execs = append(execs, p.capture(func() {
				p.order(0, 1)
				p.create(p.group(call))
				p.create(wire.Fill{Stream: p.streams[1], Target: spare, Size: bufferSize})
				p.order(1, 0)
			}))
		}
		const launches = 5000
		liveAfterLaunches := func() int {
			for range launches {
				for _, p := range m.ranks {
					p.create(wire.LaunchGraph{Exec: execs[p.rank], Stream: p.streams[0]})
				}
				if syncs {
					m.ranks[0].create(wire.SyncStream{Stream: m.ranks[0].streams[0]})
				}
			}
			runtime.GC()
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			return int(stats.HeapObjects)
		}
		before := liveAfterLaunches()
		NewWithT(t).Expect(liveAfterLaunches()-before).To(BeNumerically("<", launches/2), "with syncs: %t", syncs)
		m.shutDown()
	}
}

func TestALaunchWaitsWhenItsStreamIsFull(t *testing.T) {
	g := NewWithT(t)
	m := newJob(t, 1, Config{})
	defer m.shutDown()
	p := m.ranks[0]
	exec := p.capture(func() {
		p.create(wire.EnqueueHostCall{Stream: p.streams[0], Call: wire.HostCall{Kind: wire.HostFunction}})
	})
	for range maxPendingLaunches {
		p.create(wire.LaunchGraph{Exec: exec, Stream: p.streams[0]})
	}
	p.send(wire.LaunchGraph{Exec: exec, Stream: p.streams[0]})
	host := p.newThread()
	host.create(wire.NextHostCall{})
	g.Expect(p.hasReply()).To(BeFalse())
	host.create(wire.NextHostCall{})
	g.Expect(p.takeReply().Err).To(Succeed())
}
