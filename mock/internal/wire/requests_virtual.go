package wire

import "github.com/allcheck/allcheck/harness/ccl"

// Granularity is that of physical memory and its mappings, and of what a pool reserves. It is an H100's.
const Granularity = 2 << 20

// ReserveAddresses is answered with a buffer in [Result.Handle], of which no part can be used until it has been mapped.
//
//wire:request "reserve addresses"
type ReserveAddresses struct {
	// GPU is the caller's. The range counts as being there until something is mapped into it.
	GPU  ccl.Location
	Size int
}

// NewPhysical is answered with physical memory in [Result.Handle]. It has no address until it is mapped.
//
//wire:request "create physical memory"
type NewPhysical struct {
	GPU        ccl.Location
	Size       int
	Properties int
}

// ReleasePhysical drops one reference to the handle. The memory stays while anything maps it.
//
//wire:request "release physical memory"
type ReleasePhysical struct {
	Physical uint64
}

// DescribePhysical is answered in [Result.Memory].
//
//wire:request
type DescribePhysical struct {
	Physical uint64
}

// ExportPhysical is answered with the number by which any client can import the memory, in [Result.Handle].
//
//wire:request "export"
type ExportPhysical struct {
	Physical uint64
}

// ImportPhysical is answered with a new handle for exported memory, in [Result.Handle].
//
//wire:request "import"
type ImportPhysical struct {
	Exported uint64
}

// MapPhysical puts the first bytes of physical memory at a part of a reserved range. No GPU has access to them yet.
//
//wire:request "map"
type MapPhysical struct {
	Target   Range
	Physical uint64
}

// UnmapPhysical undoes the mappings in a part of a reserved range.
//
//wire:request "unmap"
type UnmapPhysical struct {
	Target Range
}

// SetAccess says what a GPU may do with the mappings in a part of a reserved range.
//
//wire:request "set access"
type SetAccess struct {
	Target     Range
	GPU        ccl.Location
	Protection int
}

// FindMapping asks what is mapped at an offset of a reserved range. [Result.Handle] is the physical memory, or 0 if nothing is.
// [Result.Memory] describes the mapping, and [Result.Number] is its offset.
//
//wire:request
type FindMapping struct {
	Buffer uint64
	Offset int
	// Retain adds a reference to the handle, even if it had none left.
	Retain bool
}

// GetAccess is answered with a GPU's protection at an offset of a reserved range, in [Result.Number].
//
//wire:request
type GetAccess struct {
	Buffer uint64
	Offset int
	GPU    ccl.Location
}
