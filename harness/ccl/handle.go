package ccl

import "fmt"

// Location is where memory lives: a GPU's ordinal on its host, or [Host].
type Location int

const (
	// Host is host memory that the device can reach: pinned, on a GPU backend.
	Host Location = -1
	// Local asks [Device.Alloc] for the device's own memory, wherever that is.
	Local Location = -2
	// InLibrary asks it for such memory from the library's own allocator, as ncclMemAlloc gives. It needs [LibraryMemory].
	InLibrary Location = -3
	// Managed asks it for memory that moves between the host and the device on demand. It needs [ManagedMemory].
	// The error is an [ErrUnsupported] if the GPU has none.
	Managed Location = -4
)

// String gives "cpu", "local", "library", "managed" or "gpu:3".
func (l Location) String() string {
	switch l {
	case Host:
		return "cpu"
	case Local:
		return "local"
	case InLibrary:
		return "library"
	case Managed:
		return "managed"
	default:
		return fmt.Sprintf("gpu:%d", int(l))
	}
}

// Buffer is a range of bytes within one allocation. The zero Buffer is no buffer.
type Buffer struct {
	// Handle names the allocation. Offset and Size are in bytes.
	Handle   uint64
	Offset   int
	Size     int
	Location Location
}

// Slice returns size bytes of b from offset. It panics if they lie outside b.
func (b Buffer) Slice(offset, size int) Buffer {
	if offset < 0 || size < 0 || size > b.Size-offset {
		panic(fmt.Sprintf("ccl: %d bytes at offset %d lie outside a buffer of %d", size, offset, b.Size))
	}
	b.Offset += offset
	b.Size = size
	return b
}

// Holds returns an [ErrInvalidArgument] if b is shorter than size bytes.
func (b Buffer) Holds(size int) error {
	if size > b.Size {
		return Errorf(ErrInvalidArgument, "%d bytes do not fit a buffer of %d", size, b.Size)
	}
	return nil
}

// Stream is a queue of calls that run in order.
type Stream struct{ Handle uint64 }

// Comm is one rank's side of a communicator.
type Comm struct {
	Handle uint64
	Rank   int
	Size   int
}

// UniqueID names a communicator that ranks are about to join, as ncclUniqueId does.
type UniqueID [128]byte

// NoColor leaves a rank out of every communicator that [Device.Split] makes.
const NoColor = -1
