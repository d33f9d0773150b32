//go:build linux && cgo

package cuda

/*
#include <stdlib.h>
#include "calls.h"
*/
import "C"

import (
	"context"
	"errors"
	"slices"
	"unsafe"

	"github.com/allcheck/allcheck/harness/ccl"
)

// localRanks implements [ccl.LocalRanks], as NCCL's guide has one thread manage several GPUs: each step is a group over them all.
type localRanks struct{ device *device }

// Locate opens the GPU, since one that is visible may still be kept for another process.
func (l localRanks) Locate(uuid string) (ccl.Location, error) {
	d := l.device
	ordinal := slices.IndexFunc(d.gpus, func(g *gpu) bool { return g.uuid == uuid && g != d.own })
	if ordinal < 0 {
		return 0, ccl.Errorf(ccl.ErrUnsupported, "%s is no other GPU that this process sees", uuid)
	}
	at := ccl.Location(ordinal)
	if err := d.withCurrentGPU(at, func() error { return nil }); err != nil {
		return 0, ccl.Errorf(ccl.ErrUnsupported, "this process cannot open %s: %s", uuid, err)
	}
	return at, nil
}

func (l localRanks) NewStream(at ccl.Location) (made ccl.Stream, err error) {
	d := l.device
	if err := d.checkGPU(at); err != nil {
		return ccl.Stream{}, err
	}
	err = d.withCurrentGPU(at, func() (err error) {
		made, err = d.newStreamOn(d.gpus[at])
		return err
	})
	return made, err
}

func (d *device) checkGPU(at ccl.Location) error {
	if at < 0 || int(at) >= len(d.gpus) {
		return ccl.Errorf(ccl.ErrInvalidArgument, "%s is not one of the %d GPUs", at, len(d.gpus))
	}
	return d.checkThread()
}

// Connect cannot be cut short, since its communicator blocks. If it fails, it aborts whatever the library had made.
func (l localRanks) Connect(_ context.Context, id ccl.UniqueID, ranks []ccl.LocalRank, size int) ([]ccl.Comm, error) {
	d := l.device
	for _, local := range ranks {
		if err := errors.Join(d.checkGPU(local.GPU), checkRank(local.Rank, size)); err != nil {
			return nil, err
		}
	}
	// NCCL may keep the address of each output until the group ends, so they are in C's memory.
	outputs := (*C.ncclComm_t)(C.calloc(C.size_t(len(ranks)+1), C.sizeof_ncclComm_t))
	defer C.free(unsafe.Pointer(outputs))
	natives := unsafe.Slice(outputs, len(ranks))
	err := d.inGroup("ncclCommInitRank", len(ranks), func(i int) error {
		return d.withCurrentGPU(ranks[i].GPU, func() error {
			return d.ncclError("ncclCommInitRank", initRank(&natives[i], id, ranks[i].Rank, size, ccl.CommConfig{Blocking: true}))
		})
	})
	comms := make([]*comm, len(ranks))
	for i, local := range ranks {
		comms[i] = &comm{native: natives[i], gpu: d.gpus[local.GPU], isBlocking: true}
	}
	if err != nil {
		return nil, d.abortAfterFailure(err, comms...)
	}
	handles := make([]ccl.Comm, len(comms))
	for i, c := range comms {
		handles[i], err = d.addComm(c)
		if err != nil {
			return nil, d.abortAfterFailure(err, comms...)
		}
	}
	return handles, nil
}

// inGroup makes so many calls of the library's between ncclGroupStart and ncclGroupEnd, up to the first that fails.
func (d *device) inGroup(what string, calls int, call func(index int) error) error {
	d.beginCall()
	if err := d.ncclError("ncclGroupStart", C.call_ncclGroupStart()); err != nil {
		return err
	}
	var err error
	for i := 0; i < calls && err == nil; i++ {
		err = call(i)
	}
	endErr := d.ncclError(what, C.call_ncclGroupEnd())
	if err != nil {
		return err
	}
	return endErr
}

// Destroy finalizes the ranks in one group, since from 2.31 each waits for all those of its host.
func (l localRanks) Destroy(ctx context.Context, handles []ccl.Comm) error {
	d := l.device
	comms := make([]*comm, len(handles))
	for i, handle := range handles {
		var err error
		comms[i], err = d.liveComm(handle)
		if err != nil {
			return err
		}
		if err := d.drain(ctx, comms[i]); err != nil {
			return err
		}
	}
	err := d.inGroup("ncclCommFinalize", len(comms), func(i int) error {
		comms[i].finalized = true
		return d.ncclError("ncclCommFinalize", C.call_ncclCommFinalize(comms[i].native))
	})
	if err != nil {
		return err
	}
	var failures []error
	for i, handle := range handles {
		failures = append(failures, d.Destroy(ctx, handle))
		// Before 2.27.6, a destroy leaves its communicator's GPU current.
		failures = append(failures, d.own.makeCurrent(), d.releaseIfUnused(comms[i].gpu))
	}
	return errors.Join(failures...)
}
