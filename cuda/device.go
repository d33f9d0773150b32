//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// device is one rank on one GPU. Its handles are keys of its tables, so that a stale one is an error and not a crash.
type device struct {
	info    ccl.Info
	gpus    []*gpu
	own     *gpu
	thread  C.pthread_t
	timeout time.Duration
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

	// staging carries Read and Write, and scratch holds the barriers' operands.
	staging ccl.Stream
	scratch ccl.Buffer
	// launches is used anew by each Enqueue, which then need not allocate.
	launches launches
}

func (p platform) open(ctx context.Context, seat ccl.Seat) (_ ccl.Device, err error) {
	l, gpus, err := p.discover(seat.Settings)
	if err != nil {
		return nil, err
	}
	d := &device{
		gpus: gpus, own: gpus[seat.LocalRank%len(gpus)], timeout: seat.Timeout,
		buffers: map[uint64]allocation{}, streams: map[uint64]*stream{}, events: map[uint64]C.CUevent{}, comms: map[uint64]*comm{},
	}
	d.info = d.own.info(l)
	d.version, d.defects, d.refusals = l.version, defectsOf(l), map[callType]bool{}
	d.timed = seat.Timed
	d.blocking = isBlockingForced() || seat.Timed || !has(C.slot_ncclCommInitRankConfig)
	d.hasImplicitOrder = useImplicitOrder(l, seat.Timed)
	if d.log, err = captureLog(!seat.Timed); err != nil {
		return nil, err
	}
	if seat.LocalSize > len(gpus) {
		if !sharesGPUs(seat.Settings) {
			return nil, unavailable("%d ranks need a GPU each, and this host has %d", seat.LocalSize, len(gpus))
		}
		shareGPU(seat)
		d.info.Notes = append(d.info.Notes, "ranks shared GPUs and talked over sockets, which says nothing about NVLink or PCIe")
	}
	if !p.isHIP {
		if d.sensors, err = openSensors(); err == nil {
			d.info.Capabilities.Add(ccl.HealthReadings)
		}
	}
	d.stopWatching = context.AfterFunc(ctx, d.printWarningsOfCall)
	// The current context, and NCCL's open group, belong to the thread.
	runtime.LockOSThread()
	d.thread = C.pthread_self()
	if err = d.own.bind(); err == nil {
		d.staging, err = d.NewStream()
	}
	if err == nil {
		d.scratch, err = d.Alloc(ccl.Local, scratchSlots*scratchSlotSize)
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// isBlockingForced reads the variable that overrides every communicator's config. It cancels a value of 0:
// the specs' communicators are like that anyway, and those that must block would not.
func isBlockingForced() bool {
	const variable = "NCCL_COMM_BLOCKING"
	value := ncclVariable(variable)
	if value == "0" {
		_ = os.Setenv(variable, "") // the name is valid
	}
	return value == "1"
}

// shareGPU gets past NCCL's check for two ranks on one GPU, by having each rank claim a host of its own.
func shareGPU(seat ccl.Seat) {
	_ = os.Setenv("NCCL_HOSTID", fmt.Sprint("allcheck-rank-", seat.Rank))
	if os.Getenv("NCCL_SOCKET_IFNAME") == "" && seat.LocalSize == seat.Size {
		_ = os.Setenv("NCCL_SOCKET_IFNAME", "lo")
	}
}

var errOtherThread = ccl.Errorf(ccl.ErrMisuse, "a GPU device must be used from the goroutine that opened it")

func (d *device) checkThread() error {
	if C.pthread_self() != d.thread {
		return errOtherThread
	}
	return nil
}

// find is the start of every method that takes a handle.
func find[T any](d *device, table map[uint64]T, handle uint64, noun string) (T, error) {
	found, ok := table[handle]
	if !ok {
		return found, ccl.Errorf(ccl.ErrInvalidArgument, "the %s has been released, or never existed", noun)
	}
	return found, d.checkThread()
}

func add[T any](d *device, table map[uint64]T, value T) uint64 {
	d.lastHandle++
	table[d.lastHandle] = value
	return d.lastHandle
}

func (d *device) Info() ccl.Info { return d.info }

func (d *device) Extras() ccl.Extras {
	extras := ccl.Extras{Events: events{d}, AsyncError: d.asyncError, Choices: d.log.choices, KnownDefect: d.knownDefect, KnownLeak: d.knownLeak}
	if has(C.slot_ncclCommFinalize) {
		extras.Finalize = d.finalize
	}
	if d.sensors != nil {
		extras.Health = func() ccl.Health { return d.sensors.read(d.own.uuid) }
	}
	return extras
}

func (d *device) Close() error {
	if err := d.checkThread(); err != nil {
		return err
	}
	defer runtime.UnlockOSThread()
	var failures []error
	if d.scratch.Handle != 0 {
		failures = append(failures, d.Free(d.scratch))
	}
	if d.staging.Handle != 0 {
		failures = append(failures, d.DestroyStream(d.staging))
	}
	for _, g := range d.gpus {
		failures = append(failures, g.release())
	}
	d.thread = 0
	d.stopWatching()
	d.log.countWarnings() // the process may now be killed, and the user's log must be whole
	return errors.Join(failures...)
}
