package server

import (
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/hostmem"
	"github.com/allcheck/allcheck/mock/internal/model"
	"github.com/allcheck/allcheck/mock/internal/rawio"
)

// Shared memory is dear to get and to return: the kernel zeroes every page, and both sides map it. So a freed
// segment is kept for its owner's next buffer, within these limits. A Go client keeps its mapping of it too.
const (
	// maxReusable bounds the segments, in use or idle, for which the hub keeps a descriptor open.
	maxReusable     = 64
	maxIdleSegments = 32
	maxIdleBytes    = 256 << 20
	// maxOversize is how many times larger than a buffer its segment may be.
	maxOversize = 16
)

// memoryPool is the [model.Allocator] of a hub. The zero value is ready.
type memoryPool struct {
	mu sync.Mutex
	// budget counts the bytes of live buffers.
	budget hostmem.Budget
	// idle holds the segments that wait to be used again, oldest first.
	idle     []*segment
	reusable int
}

// segment is a nameless file, and the hub's mapping of all of it.
type segment struct {
	owner   int64
	mapping []byte
	// file is nil unless the segment can be reused.
	file *os.File
}

// Allocate falls back on private memory if none can be shared. The client sees that no descriptor comes.
func (p *memoryPool) Allocate(owner int64, size int, share bool) (model.Memory, error) {
	free, fits := p.take(size)
	if !fits {
		p.dropIdle()
		free, fits = p.take(size)
	}
	if !fits {
		return nil, ccl.Errorf(ccl.ErrOutOfMemory, "out of host memory for the mock GPUs: %d bytes wanted, %d free", size, free)
	}
	var unshared error
	if share {
		shared, err := p.allocateShared(owner, size)
		if err == nil {
			return shared, nil
		}
		unshared = err
	}
	return &privateMemory{pool: p, bytes: make([]byte, size), unshared: unshared}, nil
}

func (p *memoryPool) take(size int) (free int, fits bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.budget.Take(size)
}

func (p *memoryPool) giveBack(size int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.budget.Release(size)
}

func (p *memoryPool) allocateShared(owner int64, size int) (*sharedMemory, error) {
	seg := p.takeIdle(owner, size)
	if seg == nil {
		return p.allocateSegment(owner, size)
	}
	file, err := duplicate(seg.file)
	if err != nil {
		p.destroy(seg)
		return nil, err
	}
	return &sharedMemory{pool: p, segment: seg, size: size, file: file}, nil
}

func (p *memoryPool) allocateSegment(owner int64, size int) (*sharedMemory, error) {
	file, err := rawio.NewSharedFile(size)
	if err != nil {
		return nil, err
	}
	mapping, err := rawio.Map(int(file.Fd()), size)
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	seg := &segment{owner: owner, mapping: mapping}
	p.makeReusable(seg, file)
	return &sharedMemory{pool: p, segment: seg, size: size, file: file}, nil
}

// makeReusable gives the segment a descriptor of its own for the file, if the limits allow.
func (p *memoryPool) makeReusable(seg *segment, file *os.File) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(seg.mapping) > rawio.EagerUpTo || p.reusable == maxReusable {
		return
	}
	if own, err := duplicate(file); err == nil {
		seg.file = own
		p.reusable++
	}
}

// takeIdle removes and returns the owner's smallest idle segment that suits the size, or nil.
func (p *memoryPool) takeIdle(owner int64, size int) *segment {
	p.mu.Lock()
	defer p.mu.Unlock()
	var best *segment
	for _, seg := range p.idle {
		suits := seg.owner == owner && size <= len(seg.mapping) && len(seg.mapping)/maxOversize <= size
		if suits && (best == nil || len(seg.mapping) < len(best.mapping)) {
			best = seg
		}
	}
	p.idle = slices.DeleteFunc(p.idle, func(seg *segment) bool { return seg == best })
	return best
}

// keepIdle adds a reusable segment to the idle ones, and destroys the oldest of those that are past the limits.
func (p *memoryPool) keepIdle(seg *segment) {
	p.mu.Lock()
	p.idle = append(p.idle, seg)
	idleBytes := 0
	for _, idle := range p.idle {
		idleBytes += len(idle.mapping)
	}
	var evicted []*segment
	for len(p.idle) > maxIdleSegments || idleBytes > maxIdleBytes {
		oldest := p.idle[0]
		p.idle = p.idle[1:]
		idleBytes -= len(oldest.mapping)
		evicted = append(evicted, oldest)
	}
	p.mu.Unlock()
	p.destroy(evicted...)
}

// dropIdle destroys every idle segment.
func (p *memoryPool) dropIdle() {
	p.mu.Lock()
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	p.destroy(idle...)
}

// destroy must be called without the pool's lock.
func (p *memoryPool) destroy(segments ...*segment) {
	for _, seg := range segments {
		rawio.DropPages(seg.mapping)
		rawio.Unmap(seg.mapping)
		if seg.file == nil {
			continue
		}
		_ = seg.file.Close()
		p.mu.Lock()
		p.reusable--
		p.mu.Unlock()
	}
}

func duplicate(file *os.File) (*os.File, error) {
	descriptor, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(descriptor), file.Name()), nil
}

// privateMemory is a buffer on Go's heap.
type privateMemory struct {
	pool  *memoryPool
	bytes []byte
	// unshared is why it is not shared, if it was to be.
	unshared error
}

func (m *privateMemory) Bytes() []byte { return m.bytes }
func (m *privateMemory) Release()      { m.pool.giveBack(len(m.bytes)) }

// sharedMemory is a buffer at the start of a segment.
type sharedMemory struct {
	pool    *memoryPool
	segment *segment
	size    int
	// file is the descriptor for the client, until that is taken.
	file *os.File
}

func (m *sharedMemory) Bytes() []byte { return m.segment.mapping[:m.size:m.size] }

// takeFile returns the file by which the client maps the buffer, once. The caller must close it.
func (m *sharedMemory) takeFile() *os.File {
	file := m.file
	m.file = nil
	return file
}

func (m *sharedMemory) Release() {
	if file := m.takeFile(); file != nil {
		_ = file.Close()
	}
	m.pool.giveBack(m.size)
	if m.segment.file != nil {
		m.pool.keepIdle(m.segment)
	} else {
		m.pool.destroy(m.segment)
	}
}
