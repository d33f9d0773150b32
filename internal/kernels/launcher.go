package kernels

import (
	"context"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Kernel is the name of an entry point of [PTX]. Each takes the address of a job and that of a buffer.
type Kernel string

const (
	// Fill writes the content of the job's pieces, and no other byte.
	Fill Kernel = "allcheck_fill"
	// Check holds the buffer against the job's pieces, and writes its [Answer] over the start of the job.
	Check Kernel = "allcheck_check"
)

// These repeat c/job.h.
const (
	// BufferAlignment is that of the address of a buffer, and of a job.
	BufferAlignment = 16
	// BlockThreads is the size of every block.
	BlockThreads = 256

	itemBytes       = 16 << 10
	minSegmentBytes = 256
	blockWarps      = BlockThreads / 32
	residentBlocks  = 3
)

// Launcher is a device that may be able to run the kernels. These are methods, and no fields of [ccl.Extras],
// so that a device which wraps another does not inherit them, and still sees every Read and Write.
type Launcher interface {
	// KernelTrust returns the same record each time, or nil if the device runs no kernels.
	KernelTrust() *Trust
	// LaunchKernel runs a job that is not empty on a buffer in the device's own memory, and has finished when it returns.
	// After a [Check], it has filled in [Job.AnswerRoom]. It waits for no stream, but the first launch loads the kernels,
	// and so must come while no call is pending. If the context ends, it returns a [ccl.ErrTimeout].
	LaunchKernel(ctx context.Context, kernel Kernel, buffer ccl.Buffer, job *Job) error
}

// Trust is what is known of one device's kernels. The device only keeps it, for whoever tests them.
type Trust struct {
	// IsTested says that they have been through their self-test.
	IsTested bool
	// Objection, unless it is nil, is why they must not be used.
	Objection error
}
