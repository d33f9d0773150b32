package wire

import "github.com/allcheck/allcheck/harness/ccl"

// Range is a part of a buffer, in bytes.
type Range struct {
	// Buffer is 0 for memory that is neither device nor pinned memory.
	Buffer uint64
	Offset int
	Size   int
}

// Alloc is answered with the buffer in [Result.Handle].
//
//wire:request "alloc"
type Alloc struct {
	// Location is a GPU, or [ccl.Host] for pinned memory.
	Location ccl.Location
	Size     int
	// Share asks for a descriptor by which to map the buffer. It comes with the reply, if the hub can pass one.
	Share bool
	// Kind is [MemoryAllocated], [MemoryOfNCCL] or [MemoryStatic].
	Kind MemoryKind
}

// MemoryKind tells apart the buffers that different functions of CUDA's release.
type MemoryKind int

// Each is named for how the buffer came to be.
const (
	// MemoryAllocated is from [Alloc] or from a pool.
	MemoryAllocated MemoryKind = iota
	// MemoryOpened is from [ImportBuffer] with no pool.
	MemoryOpened
	// MemoryReserved is from [ReserveAddresses].
	MemoryReserved
	// MemoryRegistered is from [RegisterHost].
	MemoryRegistered
	// MemoryOfNCCL is from ncclMemAlloc, which uses virtual memory.
	MemoryOfNCCL
	// MemoryStatic is a module's variable, which the program does not release.
	MemoryStatic
)

// Free releases a buffer. [Result.Number] is 0 unless its addresses must stay: it was opened several times, or is a graph's.
//
//wire:request "free"
type Free struct {
	Buffer uint64
	// Offset is where in the buffer the caller's pointer was. Any but 0 is a mistake.
	Offset int
	// Kind is what the caller's function releases. A buffer of any other is a mistake.
	Kind MemoryKind
	// IsReset says that the buffer goes with its context, and not by a call of its own.
	IsReset bool
}

// Write copies from the host to a buffer.
//
//wire:request "copy from host"
type Write struct {
	Target Range
	// Mapped has the hub only check the access, after which the client copies to its own mapping.
	// Otherwise the bytes follow the request, whether or not the hub accepts it.
	Mapped bool
}

// Read copies from a buffer to the host.
//
//wire:request "copy to host"
type Read struct {
	Source Range
	// Mapped has the hub only check the access, after which the client copies from its own mapping.
	// Otherwise the bytes follow the reply, if that is a success.
	Mapped bool
}

// Fill enqueues an operation that sets bytes of a buffer to one value.
//
//wire:request "enqueue fill"
type Fill struct {
	Stream uint64
	// Target is the memory that is there to be filled, of which the first Size bytes are.
	Target Range
	Size   int
	Value  uint8
	// Pattern takes the place of Value if PatternSize is 2 or 4. So many of its low bytes are then repeated.
	Pattern     uint32
	PatternSize int
}

// StagedWord is eight bytes of memory, as a little-endian integer.
type StagedWord struct {
	Bits int64
}

// StagedCopy enqueues a copy of bytes that the client has read from pageable memory already, and so need not wait for.
//
//wire:request "enqueue copy"
type StagedCopy struct {
	Stream uint64
	// Target is the memory that is there to be written, of which the first Size bytes are.
	Target Range
	Size   int
	Data   []StagedWord
}

// Prefetch enqueues a move of managed memory, which changes no byte.
//
//wire:request "enqueue prefetch"
type Prefetch struct {
	Stream uint64
	Target Range
}

// RegisterHost makes a buffer of the client's own memory, and is answered with it in [Result.Handle].
//
//wire:request "register host memory"
type RegisterHost struct {
	Address  uint64
	Size     int
	ReadOnly bool
	// IsLent says that it is a framework's tensor, which the program has not registered, and need not release.
	IsLent bool
}

// ExportBuffer lets other clients import the buffer, which they know by this client's handle.
//
//wire:request "export"
type ExportBuffer struct {
	Buffer uint64
	// FromPool says that it is exported as a pool's pointer, and not by an IPC handle.
	FromPool bool
}

// ImportBuffer is answered with a buffer that has the bytes of another client's, in [Result.Handle] and [Result.Memory].
// If the client has it open on that GPU already, the handle is the same as before.
//
//wire:request "import"
type ImportBuffer struct {
	Exported uint64
	GPU      ccl.Location
	// Pool is the client's import of the buffer's pool, or 0 for a buffer that has none.
	Pool uint64
}

// MemoryInfo describes a buffer, a pool or physical memory.
type MemoryInfo struct {
	Location ccl.Location
	Size     int
	// Properties are as the client gave them when it created a pool or physical memory.
	Properties int
}
