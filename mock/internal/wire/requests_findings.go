package wire

import "github.com/allcheck/allcheck/harness/ccl"

// ReportMisuse records a mistake that a drop-in library has seen for itself. The reply's error is the finding.
//
//wire:request "refused call"
type ReportMisuse struct {
	// GPU is the calling thread's, or -1. Where each rank has a thread, it tells the rank.
	GPU ccl.Location
	// Problem is as in "ncclGroupEnd: this thread has no open group". It names neither the rank nor the site.
	Problem string
	// IsRefusal says that the real library refuses the call too, and with the same result.
	IsRefusal bool
}

// ReportUnsupported records that the program needs what the mock lacks. The reply's error is the finding.
//
//wire:request "refused call"
type ReportUnsupported struct {
	// GPU is the calling thread's, or -1.
	GPU ccl.Location
	// Feature is as in "cudaGraphLaunch" or "a kernel launch".
	Feature string
	// Advice says what to do instead. It may be empty.
	Advice string
}
