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
}

// Free releases a buffer.
//
//wire:request "free"
type Free struct {
	Buffer uint64
	// Offset is where in the buffer the caller's pointer was. Any but 0 is a mistake.
	Offset int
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
}

// MemoryInfo describes a buffer that the client did not allocate itself.
type MemoryInfo struct {
	Location ccl.Location
	Size     int
}
