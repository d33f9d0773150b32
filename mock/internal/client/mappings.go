package client

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/allcheck/allcheck/mock/internal/rawio"
)

// maxIdleMappings bounds those that are kept after their buffers are freed. The hub drops
// the pages of any file that it will not hand out again, so a stale one costs only addresses.
const maxIdleMappings = 16

// mappings holds a client's shared buffers. The hub often puts a new buffer in the
// file of one that has been freed, so the mappings of those are kept for a while too.
type mappings struct {
	byHandle map[uint64]mapping
	// idle is oldest first.
	idle []mapping
}

// mapping is all of a file, whose first size bytes are a buffer.
type mapping struct {
	inode uint64
	bytes []byte
	size  int
}

func newMappings() *mappings { return &mappings{byHandle: map[uint64]mapping{}} }

// add maps a buffer, and closes its descriptor. If that fails, the buffer is simply not mapped.
func (m *mappings) add(handle uint64, descriptor, size int) {
	defer unix.Close(descriptor)
	var file unix.Stat_t
	if err := unix.Fstat(descriptor, &file); err != nil || file.Size < int64(size) {
		return
	}
	added := mapping{inode: file.Ino, size: size}
	if i := slices.IndexFunc(m.idle, func(idle mapping) bool { return idle.inode == file.Ino }); i >= 0 {
		added.bytes = m.idle[i].bytes
		m.idle = slices.Delete(m.idle, i, i+1)
	} else {
		added.bytes, _ = rawio.Map(descriptor, int(file.Size))
	}
	if added.bytes != nil {
		m.byHandle[handle] = added
	}
}

// find returns those bytes of the buffer, or nil if it is not mapped or they lie outside it.
func (m *mappings) find(handle uint64, offset, size int) []byte {
	found, ok := m.byHandle[handle]
	if !ok || offset < 0 || size < 0 || size > found.size-offset {
		return nil
	}
	return found.bytes[offset:][:size:size]
}

// remove forgets a buffer that has been freed, if it was mapped.
func (m *mappings) remove(handle uint64) {
	freed, ok := m.byHandle[handle]
	if !ok {
		return
	}
	delete(m.byHandle, handle)
	if len(freed.bytes) > rawio.EagerUpTo { // the hub reuses none so large
		freed.unmap()
		return
	}
	m.idle = append(m.idle, freed)
	if len(m.idle) > maxIdleMappings {
		m.idle[0].unmap()
		m.idle = slices.Delete(m.idle, 0, 1)
	}
}

func (m *mappings) unmapAll() {
	for _, live := range m.byHandle {
		live.unmap()
	}
	for _, idle := range m.idle {
		idle.unmap()
	}
	clear(m.byHandle)
	m.idle = nil
}

func (m mapping) unmap() {
	rawio.Unmap(m.bytes)
}
