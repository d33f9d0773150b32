// Package kernels has the two kernels that fill and check a device's memory, and the jobs that they are given.
//
// Their source is in the folder c. It is built for GPUs into kernels.ptx, which the driver compiles when it loads it,
// and for the host by the drop-in. The kernels know nothing of reductions: a [Piece] brings a short table of what the
// oracle has worked out, which they repeat along the buffer as the oracle does.
//
// After a change to the source, rebuild the PTX with "go test ./internal/kernels -update -run ThePTXIsWhatTheSourceBuilds".
package kernels
