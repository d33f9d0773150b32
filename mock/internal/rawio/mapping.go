package rawio

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// EagerUpTo is the size up to which [Map] gets all the pages at once, which is far quicker than a fault for each.
// A larger mapping costs nothing until it is used.
const EagerUpTo = 64 << 20

// hugePageSize is that of the usual processors. On any other, memory merely stays in ordinary pages.
const hugePageSize = 2 << 20

// Map maps the first size bytes of a file for reading and writing, shared with others that map it. [Unmap] undoes it.
func Map(descriptor, size int) ([]byte, error) {
	if size <= EagerUpTo {
		return mapShared(descriptor, size, mapPopulate)
	}
	return mapShared(descriptor, size, 0)
}

// mapShared is Map with further flags of mmap(2).
func mapShared(descriptor, size, flags int) ([]byte, error) {
	start, err := unix.MmapPtr(descriptor, 0, alignedHint(size), uintptr(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|flags)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(start), size), nil
}

// alignedHint returns a free address for so many bytes at which huge pages can be mapped whole, or nil if that would not help.
// Should another thread take the address first, the kernel chooses a different one.
func alignedHint(size int) unsafe.Pointer {
	if size < hugePageSize {
		return nil
	}
	room := uintptr(size + hugePageSize)
	free, err := unix.MmapPtr(-1, 0, nil, room, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil
	}
	_ = unix.MunmapPtr(free, room) // it fails only for what is not a mapping
	return unsafe.Add(free, -uintptr(free)%hugePageSize)
}

// Unmap takes all that [Map] has returned.
func Unmap(mapping []byte) {
	_ = unix.MunmapPtr(unsafe.Pointer(unsafe.SliceData(mapping)), uintptr(len(mapping))) // it fails only for what is not a mapping
}
