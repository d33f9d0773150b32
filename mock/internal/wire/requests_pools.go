package wire

import "github.com/allcheck/allcheck/harness/ccl"

// What a GPU may do with a pool's or a mapping's memory. The values are CUDA's.
const (
	ProtectionNone      = 0
	ProtectionRead      = 1
	ProtectionReadWrite = 3
)

// The bits of the properties of a pool or of physical memory.
const (
	// PropertyShareable lets it be exported as a descriptor.
	PropertyShareable = 1 << iota
	PropertyManaged
	// PropertyNUMA says that its location was given as a node of the host.
	PropertyNUMA
	PropertyRDMA
)

// PoolAttribute is something that a pool can tell. The values are CUDA's.
type PoolAttribute int

// Sizes are in bytes. The policies of reuse are kept, and change nothing.
const (
	// PoolMaxSize, which CUDA numbers otherwise, is 0 for no limit.
	PoolMaxSize PoolAttribute = iota
	PoolReuseAfterEvents
	PoolReuseOpportunistic
	PoolReuseWithDependencies
	PoolReleaseThreshold
	PoolReserved
	PoolReservedHigh
	PoolUsed
	PoolUsedHigh
)

// PoolPlace is what has a default pool and a current one.
type PoolPlace struct {
	Location ccl.Location
	// Properties has at most [PropertyManaged] and [PropertyNUMA].
	Properties int
}

// AllocAsync enqueues the allocation of a buffer from a pool, and is answered as [Alloc] is.
// [Result.Number] is the pool, and [Result.Memory] describes it.
//
//wire:request "enqueue alloc"
type AllocAsync struct {
	Stream uint64
	// Pool is 0 for the current one of the stream's GPU.
	Pool uint64
	Size int
}

// NextEndedBuffer is answered, in [Result.Handle], with a buffer whose addresses a free has told the client to keep, and which
// nothing can use any more. Each is given once, and 0 says that there is none.
//
//wire:request
type NextEndedBuffer struct{}

// FreeAsync enqueues the release of a buffer. No later request may use it. It is answered as [Free] is.
//
//wire:request "enqueue free"
type FreeAsync struct {
	Stream uint64
	Buffer uint64
	// Offset is as in [Free].
	Offset int
}

// NewPool is answered with the pool in [Result.Handle].
//
//wire:request
type NewPool struct {
	Location   ccl.Location
	Properties int
	MaxSize    int
}

// DestroyPool releases a pool. Its buffers stay until they are freed.
//
//wire:request
type DestroyPool struct {
	Pool uint64
}

// FindPool is answered with the place's current pool, or its default one, in [Result.Handle].
//
//wire:request
type FindPool struct {
	Place     PoolPlace
	IsDefault bool
}

// SetCurrentPool chooses the pool that [FindPool] gives, and that [AllocAsync] takes if it names none.
//
//wire:request
type SetCurrentPool struct {
	Place PoolPlace
	Pool  uint64
}

// GetPoolAttribute is answered in [Result.Number]. [Result.Memory] describes the pool.
//
//wire:request
type GetPoolAttribute struct {
	Pool      uint64
	Attribute PoolAttribute
}

// SetPoolAttribute sets a policy or the threshold, or with a value of 0 resets a high-water mark.
//
//wire:request
type SetPoolAttribute struct {
	Pool      uint64
	Attribute PoolAttribute
	Value     int64
}

// TrimPool has the pool give up the bytes that it has reserved, does not use, and need not keep.
//
//wire:request
type TrimPool struct {
	Pool uint64
	Keep int
}

// SetPoolAccess says what a GPU may do with the pool's memory.
//
//wire:request
type SetPoolAccess struct {
	Pool       uint64
	Location   ccl.Location
	Protection int
}

// GetPoolAccess is answered with the GPU's protection in [Result.Number].
//
//wire:request
type GetPoolAccess struct {
	Pool     uint64
	Location ccl.Location
}

// ExportPool checks that other clients may import the pool, which they know by this client's handle. [Result.Memory] describes it.
//
//wire:request
type ExportPool struct {
	Pool uint64
}

// ImportPool is answered with a pool in [Result.Handle], through which to import the buffers of another client's.
//
//wire:request
type ImportPool struct {
	Exported uint64
	Location ccl.Location
}
