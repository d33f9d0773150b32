package model

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

const (
	testGrace   = 200 * time.Millisecond
	testTimeout = 30 * time.Second
	// bufferSize is that of the buffers which [process.call] makes.
	bufferSize = 256
)

// machine plays the server's part for a model, on one goroutine and with a clock of its own.
type machine struct {
	t     testing.TB
	model *Model
	now   time.Time
	// wakeAt is the last step's.
	wakeAt time.Time
	// work has been output and not yet run. Unless holdsWork is set, each step runs all of it.
	work      []*Work
	holdsWork bool
	replies   map[ConnectionID][]Reply
	// opened counts the connections, and liveBuffers the memory that has not been released.
	opened      ConnectionID
	liveBuffers int
	// ranks are the processes of [newJob].
	ranks []*process
}

func newMachine(t testing.TB, config Config) *machine {
	config.MismatchGrace = testGrace
	return &machine{t: t, model: New(config), now: time.Unix(1e9, 0), replies: map[ConnectionID][]Reply{}}
}

// newJob returns a machine with a process for each rank. Each has two streams, and two communicators of all the ranks.
func newJob(t testing.TB, size int, config Config) *machine {
	m := newMachine(t, config)
	for rank := range size {
		p := m.newProcess(rank)
		for i := range p.streams {
			p.streams[i] = p.create(wire.NewStream{GPU: p.gpu})
		}
		m.ranks = append(m.ranks, p)
	}
	for i := range 2 {
		id := m.ranks[0].create(wire.NewID{})
		for _, p := range m.ranks {
			p.comms[i] = p.create(wire.Connect{ID: id, Rank: p.rank, Size: size, GPU: p.gpu})
		}
	}
	for _, p := range m.ranks {
		p.file, p.line = "train.c", 0
	}
	return m
}

func (m *machine) step(input Input) {
	m.stepOnce(input)
	if !m.holdsWork {
		m.runAllWork()
	}
}

func (m *machine) stepOnce(input Input) Output {
	output := m.model.Step(m.now, input)
	for _, reply := range output.Replies {
		m.replies[reply.Connection] = append(m.replies[reply.Connection], reply)
	}
	m.work = append(m.work, output.Work...)
	m.wakeAt = output.WakeAt
	return *output
}

func (m *machine) takeWork(i int) *Work {
	w := m.work[i]
	m.work = slices.Delete(m.work, i, i+1)
	return w
}

func (m *machine) runWork(i int) {
	w := m.takeWork(i)
	w.Run(m)
	m.stepOnce(WorkDone{Work: w})
}

func (m *machine) runAllWork() {
	for len(m.work) > 0 {
		m.runWork(0)
	}
}

// pass lets time go by, and wakes the model only when it has asked for that.
func (m *machine) pass(d time.Duration) {
	end := m.now.Add(d)
	for !m.wakeAt.IsZero() && !m.wakeAt.After(end) {
		m.now = m.wakeAt
		m.step(TimerFired{})
	}
	m.now = end
}

// hostMemory is how large a buffer the machine's allocator gives.
const hostMemory = wire.Granularity

func (m *machine) Allocate(_ int64, size int, _ bool) (Memory, error) {
	if size > hostMemory {
		return nil, ccl.ErrOutOfMemory
	}
	m.liveBuffers++
	return &testMemory{machine: m, bytes: make([]byte, size)}, nil
}

type testMemory struct {
	machine    *machine
	bytes      []byte
	isReleased bool
}

func (memory *testMemory) Bytes() []byte {
	if memory.isReleased {
		memory.machine.t.Fatal("the model uses memory that it has released")
	}
	return memory.bytes
}

func (memory *testMemory) Release() {
	clear(memory.Bytes())
	memory.isReleased = true
	memory.machine.liveBuffers--
}

// shutDown closes every connection, and fails the test if anything of the clients' is left.
func (m *machine) shutDown() {
	m.t.Helper()
	m.holdsWork = false
	m.step(EndOrder{})
	for id := range m.opened {
		if m.model.connections[id] != nil {
			m.step(Disconnected{Connection: id})
		}
	}
	for _, replies := range m.replies {
		for _, reply := range replies {
			m.step(TransferDone{Transfer: reply.Transfer})
		}
	}
	allocated := 0
	for _, size := range m.model.allocated {
		allocated += size
	}
	if len(m.model.clients) != 0 || allocated != 0 || m.liveBuffers != 0 || m.model.inversions != 0 || m.model.Busy() {
		m.t.Fatalf("with every connection closed: %d clients, %d bytes in %d buffers, %d inversions, %d in flight",
			len(m.model.clients), allocated, m.liveBuffers, m.model.inversions, m.model.inFlight)
	}
}

// process is one connection of a client, with shorthand for its requests. Each request is on the next line of its file.
type process struct {
	machine        *machine
	connection     ConnectionID
	hello          wire.Hello
	thread         int64
	rank           int
	gpu            ccl.Location
	streams, comms [2]uint64
	file           string
	line           int
}

// newProcess returns a client that uses the GPU of its rank, which may be noRank.
func (m *machine) newProcess(rank int) *process {
	p := &process{machine: m, rank: rank, gpu: ccl.Location(max(rank, 0)), file: "init.c"}
	p.hello = wire.Hello{Token: int64(m.opened), JobRank: rank}
	p.connect()
	return p
}

// makePrograms has the clients so far count as processes that call through the drop-in.
func (m *machine) makePrograms() {
	for _, c := range m.model.clients {
		c.isProgram = true
	}
}

// newThread returns another connection of the same client.
func (p *process) newThread() *process {
	other := *p
	other.thread = int64(p.machine.opened)
	other.connect()
	return &other
}

func (p *process) connect() {
	m := p.machine
	p.connection = m.opened
	m.opened++
	m.step(Connected{Connection: p.connection, PID: 100 + int(p.hello.Token)})
	m.step(Request{Connection: p.connection, Envelope: wire.Envelope{Request: p.hello}})
	p.takeReply()
}

func (p *process) nextSite() string {
	p.line++
	return fmt.Sprintf("%s:%d", p.file, p.line)
}

// send makes a request, and leaves its reply to be taken later.
func (p *process) send(request wire.Request) {
	envelope := wire.Envelope{Request: request, Thread: p.thread}
	if !is[wire.Enqueue](request) {
		envelope.Site = p.nextSite()
	}
	p.machine.step(Request{Connection: p.connection, Envelope: envelope})
}

func (p *process) hasReply() bool { return len(p.machine.replies[p.connection]) > 0 }

func (p *process) takeReply() Reply {
	m := p.machine
	m.t.Helper()
	if !p.hasReply() {
		m.t.Fatalf("rank %d has no reply after line %d", p.rank, p.line)
	}
	reply := m.replies[p.connection][0]
	m.replies[p.connection] = m.replies[p.connection][1:]
	return reply
}

// do makes a request that must be answered at once.
func (p *process) do(request wire.Request) Reply {
	p.machine.t.Helper()
	p.send(request)
	return p.takeReply()
}

// create makes a request that must succeed, and returns its handle.
func (p *process) create(request wire.Request) uint64 {
	p.machine.t.Helper()
	reply := p.do(request)
	if reply.Err != nil {
		p.machine.t.Fatal(reply.Err)
	}
	return reply.Result.Handle
}

func (p *process) alloc(size int) wire.Range {
	return wire.Range{Buffer: p.create(wire.Alloc{Location: p.gpu, Size: size}), Size: size}
}

// call returns one of 4 int32 with buffers of its own, on the first stream and communicator.
func (p *process) call(kind ccl.Kind) wire.Call {
	call := wire.Call{Kind: kind, Comm: p.comms[0], Stream: p.streams[0], Count: 4, DType: ccl.Int32}
	call.Send = p.alloc(bufferSize)
	call.Recv = p.alloc(bufferSize)
	return call
}

// transfer is call for a send or a recv. The peer is so many ranks further round the ring.
func (p *process) transfer(kind ccl.Kind, distance int) wire.Call {
	call := p.call(kind)
	size := len(p.machine.ranks)
	call.Peer = (p.rank + distance + size) % size
	return call
}

// group returns the request that enqueues the calls together.
func (p *process) group(calls ...wire.Call) wire.Enqueue {
	calls = slices.Clone(calls)
	for i := range calls {
		calls[i].Site = p.nextSite()
	}
	return wire.Enqueue{Calls: calls}
}

// enqueue issues the calls as one group.
func (p *process) enqueue(calls ...wire.Call) error {
	p.machine.t.Helper()
	return p.do(p.group(calls...)).Err
}

// startSync blocks the client on one of its streams.
func (p *process) startSync(stream int) {
	p.send(wire.SyncStream{Stream: p.streams[stream], Mode: wire.ModeBlockAlone})
}

// sync is startSync for a stream that must be done already.
func (p *process) sync(stream int) error {
	p.machine.t.Helper()
	p.startSync(stream)
	return p.takeReply().Err
}

// view returns bytes that the host must be allowed to write.
func (p *process) view(part wire.Range) []byte {
	p.machine.t.Helper()
	reply := p.do(wire.Write{Target: part, Mapped: true})
	if reply.Err != nil {
		p.machine.t.Fatal(reply.Err)
	}
	return reply.View
}

func (p *process) exit() { p.machine.step(Disconnected{Connection: p.connection}) }

// releaseJob destroys what [newJob] gave the process.
func (p *process) releaseJob() {
	for i := range 2 {
		p.create(wire.DestroyComm{Comm: p.comms[i]})
		p.create(wire.DestroyStream{Stream: p.streams[i]})
	}
}
