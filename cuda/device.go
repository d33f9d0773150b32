//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"sync/atomic"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/timing"
)

// device is one rank on one GPU. Its handles are keys of its tables, so that a stale one is an error and not a crash.
type device struct {
	info ccl.Info
	// gpus are all that are visible, by ordinal, and own is this rank's.
	gpus []*gpu
	own  *gpu
	// thread is the one that opened the device, and the only one that may use it.
	thread C.pthread_t
	// timeout is [ccl.Seat.Timeout], or 0 for none.
	timeout time.Duration
	timing  timing.Binding
	// sensors is nil where NVML cannot be used.
	sensors *sensors
	// taken marks the calls that the device has been found to take, by kind, dtype and op.
	taken [ccl.Copy + 1][ccl.Float8E5M2 + 1][ccl.Avg + 1]bool

	// timed is [ccl.Seat.Timed]. blocking says whether communicators block, as those of nccl-tests do.
	timed, blocking bool
	// hasImplicitOrder means that the library itself orders the calls of different communicators.
	hasImplicitOrder bool

	// defects are those of the library's version, and refusals says which of their triggers it has refused.
	version  int
	defects  []knownDefect
	refusals map[callType]bool

	log *libraryLog
	// callStart is where the log stood before the current call, and pendingStart before the first of those that are pending.
	callStart, pendingStart logMark
	hasPendingCalls         bool
	// warningsBeforeCall repeats callStart for other goroutines, until stopWatching is called.
	warningsBeforeCall atomic.Int64
	stopWatching       func() bool

	lastHandle uint64
	buffers    map[uint64]allocation
	streams    map[uint64]*stream
	events     map[uint64]C.CUevent
	comms      map[uint64]*comm

	graphs        map[uint64]*graph
	registrations map[uint64]registration
	preMuls       map[uint64]preMul
	// capturing is the graph that calls go to, in place of their streams, or nil.
	capturing *graph

	// staging carries Read and Write, and scratch holds the barriers' operands.
	staging ccl.Stream
	scratch ccl.Buffer
	// kernels fill and check buffers, on the staging stream.
	kernels kernelModule
	// launches is used anew by each Enqueue, which then need not allocate.
	launches launches
}

var errOtherThread = ccl.Errorf(ccl.ErrMisuse, "a GPU device must be used from the goroutine that opened it")

func (d *device) checkThread() error {
	if C.pthread_self() != d.thread {
		return errOtherThread
	}
	return nil
}

func (d *device) newHandle() uint64 {
	d.lastHandle++
	return d.lastHandle
}

// find returns what a handle stands for, and is the start of every method that takes one.
// It fails if the handle is not in the table, or the caller is on another thread.
func find[T any](d *device, table map[uint64]T, handle uint64, noun string) (T, error) {
	found, exists := table[handle]
	if !exists {
		return found, ccl.Errorf(ccl.ErrInvalidArgument, "the %s has been released, or never existed", noun)
	}
	return found, d.checkThread()
}

func (d *device) findComm(c ccl.Comm) (*comm, error) {
	return find(d, d.comms, c.Handle, "communicator")
}

func (d *device) findStream(s ccl.Stream) (*stream, error) {
	return find(d, d.streams, s.Handle, "stream")
}

func (d *device) findEvent(e ccl.Event) (C.CUevent, error) {
	return find(d, d.events, e.Handle, "event")
}

// Info implements [ccl.Device].
func (d *device) Info() ccl.Info { return d.info }

// Extras implements [ccl.Device].
func (d *device) Extras() ccl.Extras {
	extras := ccl.Extras{
		Events:      events{device: d},
		AsyncError:  d.asyncError,
		Choices:     d.log.choices,
		KnownDefect: d.knownDefect,
		KnownLeak:   d.knownLeak,
	}
	if has(C.slot_ncclCommFinalize) {
		extras.Finalize = d.finalize
	}
	if d.sensors != nil {
		extras.Health = d.health
	}
	if has(C.slot_device_pci) && has(C.slot_memory_info) {
		extras.Card = d.card
	}
	d.addModes(&extras)
	return extras
}
