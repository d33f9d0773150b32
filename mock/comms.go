package mock

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// comms is a device's [ccl.Comms]. No part of a config changes what the mock does.
type comms struct{ device *device }

func (c comms) Connect(ctx context.Context, id ccl.UniqueID, rank, size int, _ ccl.CommConfig) (ccl.Comm, error) {
	return c.device.Connect(ctx, id, rank, size)
}

func (c comms) Split(ctx context.Context, parent ccl.Comm, color, key int, _ ccl.CommConfig) (ccl.Comm, error) {
	return c.device.Split(ctx, parent, color, key)
}

func (c comms) Shrink(ctx context.Context, parent ccl.Comm, excluded []int) (ccl.Comm, error) {
	request := wire.Shrink{Comm: parent.Handle}
	for _, rank := range excluded {
		request.Excluded = append(request.Excluded, wire.ExcludedRank{Rank: rank})
	}
	return c.device.formComm(ctx, request)
}

// localRanks is a device's [ccl.LocalRanks].
type localRanks struct{ device *device }

func (l localRanks) Locate(uuid string) (ccl.Location, error) {
	var other placement
	_, err := fmt.Sscanf(uuid, uuidFormat, &other.host, &other.gpu)
	if own := l.device.at; err != nil || other.host != own.host || other.gpu == own.gpu {
		return 0, ccl.Errorf(ccl.ErrUnsupported, "%s is no other GPU of this host", uuid)
	}
	return ccl.Location(other.gpu), nil
}

func (l localRanks) NewStream(gpu ccl.Location) (ccl.Stream, error) {
	return l.device.newStream(gpu, wire.StreamIndependent)
}

// Connect joins with all the ranks before it waits for any. If that fails, none is left half made.
func (l localRanks) Connect(ctx context.Context, id ccl.UniqueID, ranks []ccl.LocalRank, size int) ([]ccl.Comm, error) {
	d := l.device
	var made []ccl.Comm
	for _, local := range ranks {
		handle, err := d.create(wire.Connect{ID: binary.LittleEndian.Uint64(id[:]), Rank: local.Rank, Size: size, GPU: local.GPU})
		if err != nil {
			return nil, l.abandon(made, err)
		}
		made = append(made, ccl.Comm{Handle: handle, Rank: local.Rank, Size: size})
	}
	for _, comm := range made {
		if err := d.wait(ctx, wire.AwaitComm{Comm: comm.Handle, Mode: d.waitMode}); err != nil {
			return nil, l.abandon(made, err)
		}
	}
	return made, nil
}

// abandon aborts the communicators, and returns the cause.
func (l localRanks) abandon(made []ccl.Comm, cause error) error {
	for _, comm := range made {
		_ = l.device.Abort(comm) // the cause is the error that explains
	}
	return cause
}

func (l localRanks) Destroy(ctx context.Context, comms []ccl.Comm) error {
	var failures []error
	for _, comm := range comms {
		failures = append(failures, l.device.Destroy(ctx, comm))
	}
	return errors.Join(failures...)
}
