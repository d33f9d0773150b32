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

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/settings"
)

// open is [ccl.Backend.Open]. It locks the calling goroutine to its thread until the device is closed.
// It sets the variables by which NCCL is told how to log and launch, so it must come before any other use of the library.
func (b binding) open(ctx context.Context, seat ccl.Seat) (ccl.Device, error) {
	config, err := settings.FromMap(seat.Settings)
	if err != nil {
		return nil, err
	}
	lib, gpus, err := b.discover(config)
	if err != nil {
		return nil, err
	}
	d := b.newDevice(lib, gpus, seat)
	d.blocking = isBlockingForced() || seat.Timed || !has(C.slot_ncclCommInitRankConfig)
	d.hasImplicitOrder = useImplicitOrder(lib.version, seat.Timed)
	d.log, err = captureLog(!seat.Timed, b.timing.LogRelayInterval)
	if err != nil {
		return nil, err
	}
	if seat.LocalSize > len(gpus) {
		if !config.NCCL.ShareGPUs {
			return nil, unavailable("%d ranks need a GPU each, and this host has %d", seat.LocalSize, len(gpus))
		}
		shareGPU(seat)
		d.info.Notes = append(d.info.Notes, "ranks shared GPUs and talked over sockets, which says nothing about NVLink or PCIe")
	}
	if why := d.own.whyNoKernels(); why != "" {
		d.info.Notes = append(d.info.Notes, "the host fills and checks the buffers: "+why)
	}
	if !b.isHIP {
		d.sensors, _ = b.openSensors() // the survey has warned if they cannot be read
	}
	if d.sensors != nil {
		d.info.Capabilities.Add(ccl.HealthReadings)
		d.sensors.identify(&d.info)
	}
	d.stopWatching = context.AfterFunc(ctx, d.printWarningsOfCall)
	if err := d.attachToThread(); err != nil {
		closeErr := d.Close()
		return nil, errors.Join(err, closeErr)
	}
	return d, nil
}

func (b binding) newDevice(lib library, gpus []*gpu, seat ccl.Seat) *device {
	own := gpus[seat.LocalRank%len(gpus)]
	return &device{
		info:     own.info(lib),
		gpus:     gpus,
		own:      own,
		timeout:  seat.Timeout,
		timing:   b.timing,
		timed:    seat.Timed,
		version:  lib.version,
		defects:  defectsOf(lib.version),
		refusals: map[callType]bool{},
		buffers:  map[uint64]allocation{},
		streams:  map[uint64]*stream{},
		events:   map[uint64]C.CUevent{},
		comms:    map[uint64]*comm{},

		graphs:        map[uint64]*graph{},
		registrations: map[uint64]registration{},
		preMuls:       map[uint64]preMul{},
	}
}

// attachToThread makes the device's GPU the current one of this thread, and makes what the device itself needs there.
// Close undoes it, even after a failure.
func (d *device) attachToThread() error {
	// The current context, and NCCL's open group, belong to the thread.
	runtime.LockOSThread()
	d.thread = C.pthread_self()
	if err := d.own.makeCurrent(); err != nil {
		return err
	}
	var err error
	d.staging, err = d.NewStream()
	if err != nil {
		return err
	}
	d.scratch, err = d.Alloc(ccl.Local, scratchSlots*scratchSlotSize)
	return err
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

// Close implements [ccl.Device]. It releases what the device made for itself, and nothing that its user has left.
func (d *device) Close() error {
	if err := d.checkThread(); err != nil {
		return err
	}
	defer runtime.UnlockOSThread()
	failures := []error{d.unloadKernels()}
	if d.scratch.Handle != 0 {
		failures = append(failures, d.Free(d.scratch))
	}
	if d.staging.Handle != 0 {
		failures = append(failures, d.DestroyStream(d.staging))
	}
	for _, visible := range d.gpus {
		failures = append(failures, visible.releaseContext())
	}
	d.thread = 0
	d.stopWatching()
	d.log.flush() // the process may now be killed, and the user's log must be whole
	return errors.Join(failures...)
}
