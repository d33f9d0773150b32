// Package ccl is the contract between allcheck and a collective communication
// library. It follows NCCL: buffers are opaque, calls are enqueued on a stream
// and complete at a sync, and communicators come from a unique id.
//
// A vendor supplies a [Backend] that opens one [Device] for each rank. Buffers,
// streams and communicators are plain values holding a handle of the device's
// choosing, so a wrapper embeds a Device and overrides only what it changes.
package ccl
