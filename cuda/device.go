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
	"time"

	"golang.org/x/sys/unix"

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
	// takes caches Info.Takes, which allocates.
	takes map[callType]error

	lastHandle uint64
	buffers    map[uint64]allocation
	streams    map[uint64]*stream
	events     map[uint64]C.CUevent
	comms      map[uint64]*comm

	// staging carries Read and Write, and scratch holds the barriers' operands.
	staging ccl.Stream
	scratch ccl.Buffer
}

func (p platform) open(seat ccl.Seat) (_ ccl.Device, err error) {
	l, gpus, err := p.discover(seat.Settings)
	if err != nil {
		return nil, err
	}
	d := &device{
		gpus: gpus, own: gpus[seat.LocalRank%len(gpus)], timeout: seat.Timeout, takes: map[callType]error{},
		buffers: map[uint64]allocation{}, streams: map[uint64]*stream{}, events: map[uint64]C.CUevent{}, comms: map[uint64]*comm{},
	}
	d.info = d.own.info(l)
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
	extras := ccl.Extras{Events: events{d}, AsyncError: d.asyncError}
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
	return errors.Join(failures...)
}

// A wait spins at first, and then sleeps for a share of its length, so that it overshoots by no more than that.
const (
	spinTime   = 50 * time.Microsecond
	sleepShare = 16
	maxSleep   = time.Millisecond
)

// poll asks until ready says so or fails. NCCL has no timeout of its own.
func (d *device) poll(ctx context.Context, ready func() (bool, error)) error {
	for start := time.Now(); ; {
		if done, err := ready(); done || err != nil {
			return err
		}
		waited := time.Since(start)
		if ctx.Err() != nil {
			return ccl.Errorf(ccl.ErrTimeout, "gave up waiting (%w)", context.Cause(ctx))
		}
		if d.timeout > 0 && waited > d.timeout {
			return ccl.Errorf(ccl.ErrTimeout, "gave up waiting after %s", d.timeout)
		}
		if waited > spinTime {
			// time.Sleep would round this up to a millisecond.
			pause := unix.NsecToTimespec(int64(min(waited/sleepShare, maxSleep)))
			_ = unix.Nanosleep(&pause, nil)
		}
	}
}
