package model

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// testRange has no bytes of its own. Its machine fails a test that maps released memory.
type testRange struct{ Memory }

func (m *machine) Reserve(int) (AddressRange, error) {
	memory, err := m.Allocate(0, 0, false)
	return testRange{memory}, err
}

func (testRange) Map(_, _ int, physical Memory) error {
	physical.Bytes()
	return nil
}

func (testRange) Unmap(int, int) {}

func TestALoopOfOrderedAllocationsStaysSmallWithoutASync(t *testing.T) {
	g := NewWithT(t)
	m := newJob(t, 1, Config{})
	defer m.shutDown()
	p := m.ranks[0]
	c := m.model.clients[p.hello.Token]
	for range 2 * maxReleaseNotes {
		buffer := p.create(wire.AllocAsync{Stream: p.streams[0], Size: 8})
		p.create(wire.Fill{Stream: p.streams[0], Target: wire.Range{Buffer: buffer, Size: 8}, Size: 8})
		p.create(wire.FreeAsync{Stream: p.streams[0], Buffer: buffer})
	}
	g.Expect(m.liveBuffers).To(BeZero())
	g.Expect(len(c.objects)).To(BeNumerically("<", 10))
	g.Expect(c.findPool(wire.FindPool{}).lastFrees).To(HaveLen(1))
}

func TestAnOrderedFreeKeepsTheBytesUntilItsStreamGetsThere(t *testing.T) {
	g := NewWithT(t)
	m := newJob(t, 2, Config{})
	defer m.shutDown()
	early, late := m.ranks[0], m.ranks[1]
	first, second := early.call(ccl.AllReduce), late.call(ccl.AllReduce)
	buffers := m.liveBuffers
	g.Expect(early.enqueue(first)).To(Succeed())
	early.create(wire.FreeAsync{Stream: early.streams[0], Buffer: early.create(wire.AllocAsync{Stream: early.streams[0], Size: 8})})
	g.Expect(m.liveBuffers).To(Equal(buffers + 1))
	g.Expect(late.enqueue(second)).To(Succeed())
	g.Expect(m.liveBuffers).To(Equal(buffers))
}

func TestAnImportOutlivesAnExporterThatDies(t *testing.T) {
	g := NewWithT(t)
	m := newMachine(t, Config{})
	defer m.shutDown()
	exporter, importer := m.newProcess(0), m.newProcess(1)
	buffer := exporter.alloc(4)
	copy(exporter.view(buffer), "data")
	exporter.create(wire.ExportBuffer{Buffer: buffer.Buffer})
	imported := importer.create(wire.ImportBuffer{Exported: buffer.Buffer, GPU: importer.gpu})
	exporter.exit()
	g.Expect(importer.do(wire.ImportBuffer{Exported: buffer.Buffer}).Err).To(MatchError(wire.ErrBadHandle))
	g.Expect(importer.view(wire.Range{Buffer: imported, Size: 4})).To(BeEquivalentTo("data"))
	importer.create(wire.Free{Buffer: imported, Kind: wire.MemoryOpened})
	g.Expect(m.liveBuffers).To(BeZero())
	g.Expect(m.model.Findings()).To(HaveExactElements(MatchError(ccl.ErrLeak)))
}

func TestOnlyTheLatestReleasedExportsAreKept(t *testing.T) {
	g := NewWithT(t)
	m := newMachine(t, Config{})
	defer m.shutDown()
	p := m.newProcess(0)
	var exports []uint64
	for range maxLingering + 1 {
		handle := p.create(wire.NewPhysical{Size: wire.Granularity, Properties: wire.PropertyShareable})
		exports = append(exports, p.create(wire.ExportPhysical{Physical: handle}))
		p.create(wire.ReleasePhysical{Physical: handle})
	}
	g.Expect(m.liveBuffers).To(Equal(maxLingering))
	g.Expect(p.do(wire.ImportPhysical{Exported: exports[0]}).Err).To(MatchError(ccl.ErrUnsupported))
	g.Expect(p.do(wire.ImportPhysical{Exported: exports[1]}).Err).To(Succeed())
}

// recent returns one of the process's latest handles for a T, or now and then any recent handle of anyone's.
func recent[T object](random *rand.Rand, p *process) uint64 {
	model := p.machine.model
	c := model.clients[p.hello.Token]
	handles := slices.DeleteFunc(c.handles(), func(handle uint64) bool {
		_, ok := c.objects[handle].(T)
		return !ok
	})
	if len(handles) == 0 || random.IntN(8) == 0 {
		return model.lastHandle - random.Uint64N(8)
	}
	return handles[len(handles)-1-random.IntN(min(len(handles), 2))]
}

func anyMemoryRequest(random *rand.Rand, p, other *process) wire.Request {
	buffer, ownPool, handle := recent[*allocation](random, p), recent[*pool](random, p), recent[*physicalHandle](random, p)
	part := wire.Range{Buffer: buffer, Offset: random.IntN(2) * wire.Granularity, Size: wire.Granularity}
	stream := p.streams[random.IntN(2)]
	requests := []wire.Request{
		wire.Alloc{Location: p.gpu, Size: 8},
		wire.Free{Buffer: buffer, Kind: wire.MemoryKind(random.IntN(3))},
		wire.AllocAsync{Stream: stream, Pool: ownPool * random.Uint64N(2), Size: 8},
		wire.FreeAsync{Stream: stream, Buffer: buffer},
		wire.NewPool{Location: p.gpu, Properties: wire.PropertyShareable},
		wire.DestroyPool{Pool: ownPool},
		wire.ImportPool{Exported: recent[*pool](random, other)},
		wire.ExportBuffer{Buffer: buffer, FromPool: random.IntN(4) == 0},
		wire.ImportBuffer{Exported: recent[*allocation](random, other), Pool: ownPool * random.Uint64N(2)},
		wire.ReserveAddresses{Size: 2 * wire.Granularity},
		wire.NewPhysical{GPU: p.gpu, Size: wire.Granularity, Properties: wire.PropertyShareable},
		wire.ReleasePhysical{Physical: handle},
		wire.ExportPhysical{Physical: handle},
		wire.ImportPhysical{Exported: p.machine.model.lastHandle - random.Uint64N(8)},
		wire.MapPhysical{Target: part, Physical: handle},
		wire.UnmapPhysical{Target: part},
		wire.FindMapping{Buffer: buffer, Retain: true},
	}
	return requests[random.IntN(len(requests))]
}

// The machine fails the test if memory is used or released after its release, or if any is left at the end.
func TestNoOrderOfRequestsLosesMemoryOrReleasesItTwice(t *testing.T) {
	granted := map[string]bool{}
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := newJob(t, 2, Config{})
		for range 1000 {
			rank := random.IntN(2)
			p := m.ranks[rank]
			request := anyMemoryRequest(random, p, m.ranks[1-rank])
			if p.do(request).Err == nil {
				granted[fmt.Sprintf("%T", request)] = true
			}
		}
		m.shutDown()
	}
	NewWithT(t).Expect(granted).To(HaveLen(17), "each kind of request has succeeded")
}
