package model

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

const (
	programSeeds = 1500
	maxCount     = 2
)

// randomProgram returns a correct program, which most seeds then spoil a little, and its ranks' memory.
func randomProgram(random *rand.Rand) (program, memory) {
	p := make(program, 2+random.IntN(3))
	add := func(rank int, c programCall) {
		c.stream = random.IntN(2)
		p[rank] = append(p[rank], programStep{calls: []programCall{c}})
		if random.IntN(3) == 0 {
			p[rank] = append(p[rank], programStep{stream: random.IntN(2)})
		}
	}
	for range 1 + random.IntN(6) {
		c := programCall{comm: random.IntN(2), count: 1 + random.IntN(maxCount)}
		if random.IntN(2) == 0 {
			from := random.IntN(len(p))
			to := (from + 1 + random.IntN(len(p)-1)) % len(p)
			c.kind, c.peer = ccl.Send, to
			add(from, c)
			c.kind, c.peer = ccl.Recv, from
			add(to, c)
			continue
		}
		c.kind = ccl.Kind(random.IntN(int(ccl.Scatter) + 1))
		if c.kind.HasRoot() {
			c.root = random.IntN(len(p))
		}
		for rank := range p {
			add(rank, c)
		}
	}
	for range random.IntN(4) {
		rank := random.IntN(len(p))
		p[rank] = mutate(random, p[rank])
	}
	return p, assignBuffers(random, p)
}

// mutate swaps, groups, drops or changes a step.
func mutate(random *rand.Rand, steps []programStep) []programStep {
	if len(steps) < 2 {
		return steps
	}
	i := random.IntN(len(steps) - 1)
	switch how := random.IntN(10); {
	case how < 5:
		steps[i], steps[i+1] = steps[i+1], steps[i]
	case how < 8:
		steps[i].calls = append(steps[i].calls, steps[i+1].calls...)
		return slices.Delete(steps, i+1, i+2)
	case how < 9:
		return slices.Delete(steps, i, i+1)
	case len(steps[i].calls) > 0:
		steps[i].calls[0].count = 1 + steps[i].calls[0].count%maxCount
	}
	return steps
}

// assignBuffers gives each call a new output, and as its input the last output of an earlier
// group on its stream. So results depend on the order of the calls, and no two of them race.
func assignBuffers(random *rand.Rand, p program) memory {
	buffers := make(memory, len(p))
	for rank, steps := range p {
		newBuffer := func() int {
			elements := make([]int32, maxCount*len(p))
			for i := range elements {
				elements[i] = random.Int32()
			}
			buffers[rank] = append(buffers[rank], elements)
			return len(buffers[rank]) - 1
		}
		latest := [2]int{newBuffer(), newBuffer()}
		for _, step := range steps {
			beforeGroup := latest
			for i := range step.calls {
				c := &step.calls[i]
				c.input = beforeGroup[c.stream]
				c.output = newBuffer()
				latest[c.stream] = c.output
			}
		}
	}
	return buffers
}

// plantedBug spoils the model from outside, before each step of a run.
type plantedBug func(m *machine)

// programRank is a rank that is running its part of a program.
type programRank struct {
	*process
	buffers   []wire.Range
	script    []wire.Request
	isWaiting bool
}

func newProgramRank(p *process, steps []programStep, initial [][]int32) *programRank {
	r := &programRank{process: p}
	for _, elements := range initial {
		buffer := p.alloc(4 * len(elements))
		_, _ = binary.Encode(p.view(buffer), binary.NativeEndian, elements)
		r.buffers = append(r.buffers, buffer)
	}
	for _, step := range slices.Concat(steps, []programStep{{stream: 0}, {stream: 1}}) {
		var calls []wire.Call
		for _, c := range step.calls {
			calls = append(calls, wire.Call{
				Kind: c.kind, Comm: p.comms[c.comm], Stream: p.streams[c.stream],
				Send: r.buffers[c.input], Recv: r.buffers[c.output],
				Count: c.count, DType: ccl.Int32, Root: c.root, Peer: c.peer,
			})
		}
		if calls != nil {
			r.script = append(r.script, p.group(calls...))
		} else {
			r.script = append(r.script, wire.SyncStream{Stream: p.streams[step.stream], Mode: wire.ModeBlockAlone})
		}
	}
	r.script = append(r.script, wire.Checkpoint{})
	return r
}

func (r *programRank) canAdvance() bool {
	if r.isWaiting {
		return r.hasReply()
	}
	return len(r.script) > 0
}

// advance takes the rank's reply, or makes its next request. A rank gives up at its first error.
func (r *programRank) advance() {
	if r.isWaiting {
		r.isWaiting = false
		if r.takeReply().Err != nil {
			r.script = []wire.Request{wire.GiveUp{}}
		}
		return
	}
	r.isWaiting = true
	r.send(r.script[0])
	r.script = r.script[1:]
}

// interleave runs the ranks and the work in a random order, until nothing more can happen.
func interleave(random *rand.Rand, m *machine, ranks []*programRank, bug plantedBug) {
	m.holdsWork = true
	for {
		var moves []func()
		for _, r := range ranks {
			if r.canAdvance() {
				moves = append(moves, r.advance)
			}
		}
		for i := range m.work {
			moves = append(moves, func() { m.runWork(i) })
		}
		if !m.wakeAt.IsZero() {
			moves = append(moves, func() { m.pass(testGrace) })
		}
		if len(moves) == 0 {
			return
		}
		if bug != nil {
			bug(m)
		}
		moves[random.IntN(len(moves))]()
	}
}

// checkProgram runs the seed's program on the model. It returns the prediction, and how the model departs from that.
func checkProgram(t testing.TB, seed uint64, bug plantedBug) (prediction, error) {
	random := rand.New(rand.NewPCG(seed, 0))
	p, initial := randomProgram(random)
	want := predict(p, initial)
	m := newJob(t, len(p), Config{})
	var ranks []*programRank
	for rank, steps := range p {
		ranks = append(ranks, newProgramRank(m.ranks[rank], steps, initial[rank]))
	}
	interleave(random, m, ranks, bug)
	if err := compare(want, m, ranks); err != nil {
		return want, fmt.Errorf("seed %d: %w\nthe program: %+v", seed, err, p)
	}
	m.shutDown()
	return want, nil
}

func compare(want prediction, m *machine, ranks []*programRank) error {
	for _, r := range ranks {
		if r.isWaiting {
			return fmt.Errorf("rank %d hangs", r.rank)
		}
	}
	if findings := m.model.Findings(); len(findings) > 0 {
		first := findings[0]
		if want.mayMismatch && errors.Is(first, ccl.ErrMismatch) || want.mayDeadlock && errors.Is(first, ccl.ErrDeadlock) {
			return nil
		}
		return fmt.Errorf("a finding that the reference rules out: %w", first)
	}
	if want.mayMismatch || want.mayDeadlock {
		return errors.New("a wrong program has no finding")
	}
	for _, r := range ranks {
		for i, elements := range want.memory[r.rank] {
			got := make([]int32, len(elements))
			_, _ = binary.Decode(r.view(r.buffers[i]), binary.NativeEndian, got)
			if !slices.Equal(got, elements) {
				return fmt.Errorf("buffer %d of rank %d holds %v, want %v", i, r.rank, got, elements)
			}
		}
	}
	return nil
}

func TestProgramsEndAsTheReferenceSays(t *testing.T) {
	type verdict struct{ mayMismatch, mayDeadlock bool }
	verdicts := map[verdict]int{}
	for seed := range uint64(programSeeds) {
		want, err := checkProgram(t, seed, nil)
		if err != nil {
			t.Fatal(err)
		}
		verdicts[verdict{mayMismatch: want.mayMismatch, mayDeadlock: want.mayDeadlock}]++
	}
	NewWithT(t).Expect(verdicts).To(And(HaveLen(4), HaveEach(BeNumerically(">", programSeeds/50))), "each verdict is well represented")
}

func TestTheReferenceCatchesPlantedBugs(t *testing.T) {
	onEachClient := func(spoil func(*client)) plantedBug {
		return func(m *machine) {
			for _, c := range m.model.clients {
				spoil(c)
			}
		}
	}
	bugs := map[string]plantedBug{
		"a blocked client is not part of a cycle": onEachClient(func(c *client) { c.blocked = nil }),
		"transfers are not counted": onEachClient(func(c *client) {
			for _, m := range c.members {
				clear(m.recvs)
			}
		}),
		"a GPU runs its collectives in any order": onEachClient(func(c *client) {
			for _, context := range c.contexts {
				context.lastLaunch = nil
			}
		}),
		"work moves no data": func(m *machine) {
			for _, w := range m.work {
				if w.done != nil {
					w.run = func(Allocator) {}
				}
			}
		},
	}
	for name, bug := range bugs {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(programSeeds) {
				if _, err := checkProgram(t, seed, bug); err != nil {
					return
				}
			}
			t.Error("no seed shows the bug")
		})
	}
}

// raceReference is a naive account of races on one GPU. Every copy is a node, and each stream,
// event and the host has the full set of nodes that are known to come before whatever it does next.
type raceReference struct {
	nodes   []raceNode
	streams [3]map[int]bool
	events  [2]map[int]bool
	host    map[int]bool
}

type raceNode struct{ read, written int }

// noCell is the side of a raceNode that touches nothing.
const noCell = -1

func unionOfSets(sets ...map[int]bool) map[int]bool {
	all := map[int]bool{}
	for _, set := range sets {
		for node := range set {
			all[node] = true
		}
	}
	return all
}

func (r *raceReference) races(next raceNode, before map[int]bool) bool {
	for i, earlier := range r.nodes {
		readsItsOutput := next.read != noCell && next.read == earlier.written
		writesItsCell := next.written != noCell && (next.written == earlier.written || next.written == earlier.read)
		if !before[i] && !r.host[i] && (readsItsOutput || writesItsCell) {
			return true
		}
	}
	return false
}

// checkRaces makes random copies, events, syncs and host accesses over the cells of one buffer. It returns how many raced.
func checkRaces(t *testing.T, seed uint64) (races int) {
	const cells, cellSize = 6, 16
	random := rand.New(rand.NewPCG(seed, 1))
	m := newJob(t, 1, Config{})
	defer m.shutDown()
	p := m.ranks[0]
	buffer := p.alloc(cells * cellSize).Buffer
	cell := func(i int) wire.Range { return wire.Range{Buffer: buffer, Offset: i * cellSize, Size: cellSize} }
	streams := [...]uint64{p.streams[0], p.streams[1], p.create(wire.NewStream{})}
	events := [...]uint64{p.create(wire.NewEvent{}), p.create(wire.NewEvent{})}

	var reference raceReference
	for step := range 40 {
		s, e, from := random.IntN(len(streams)), random.IntN(len(events)), random.IntN(cells)
		to := (from + 1 + random.IntN(cells-1)) % cells
		var request wire.Request
		wantRace := false
		switch random.IntN(10) {
		case 0:
			request = wire.SyncStream{Stream: streams[s]}
			reference.host = unionOfSets(reference.host, reference.streams[s])
		case 1:
			request = wire.SyncEvent{Event: events[e]}
			reference.host = unionOfSets(reference.host, reference.events[e])
		case 2, 3:
			request = wire.RecordEvent{Event: events[e], Stream: streams[s]}
			reference.events[e] = reference.streams[s]
		case 4, 5:
			request = wire.WaitEvent{Event: events[e], Stream: streams[s]}
			reference.streams[s] = unionOfSets(reference.streams[s], reference.events[e])
		case 6:
			node := raceNode{read: from, written: noCell}
			request = wire.Read{Source: cell(from), Mapped: true}
			if e == 0 {
				node = raceNode{read: noCell, written: to}
				request = wire.Write{Target: cell(to), Mapped: true}
			}
			wantRace = reference.races(node, nil)
		default:
			node := raceNode{read: from, written: to}
			request = p.group(copyOn(streams[s], cell(from), cell(to)))
			wantRace = reference.races(node, reference.streams[s])
			if !wantRace {
				reference.streams[s] = unionOfSets(reference.streams[s], map[int]bool{len(reference.nodes): true})
				reference.nodes = append(reference.nodes, node)
			}
		}
		if err := p.do(request).Err; (err != nil) != wantRace {
			t.Fatalf("seed %d, step %d: %+v gets %v, and the reference says race: %t", seed, step, request, err, wantRace)
		}
		if wantRace {
			races++
		}
	}
	return races
}

func TestRacesAreThoseThatTheReferenceSees(t *testing.T) {
	const seeds = 300
	races := 0
	for seed := range uint64(seeds) {
		races += checkRaces(t, seed)
	}
	NewWithT(t).Expect(races).To(BeNumerically(">", seeds))
}
