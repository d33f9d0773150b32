package ring

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
)

// comm is a list of ranks, and a name for their messages. All communicators share the one ring.
type comm struct {
	id      [16]byte
	members []int32 // their ranks in the job
	alive   context.Context
	abort   context.CancelCauseFunc
	latest  map[ccl.Stream]*work

	collectives  int32
	sends, recvs []int32 // by peer
}

func (d *device) NewID() (id ccl.UniqueID, err error) {
	_, err = rand.Read(id[:])
	return id, err
}

func (d *device) Connect(ctx context.Context, id ccl.UniqueID, rank, size int) (ccl.Comm, error) {
	if rank < 0 || rank >= size {
		return ccl.Comm{}, ccl.Errorf(ccl.ErrInvalidArgument, "rank %d is not one of %d", rank, size)
	}
	ctx, cancel := context.WithTimeout(ctx, d.seat.Timeout)
	defer cancel()
	c := &comm{id: [16]byte(id[:]), latest: map[ccl.Stream]*work{}, sends: make([]int32, size), recvs: make([]int32, size)}
	keys := make([]string, size)
	for i := range keys {
		keys[i] = fmt.Sprintf("ring/%x/%d", c.id, i)
	}
	if err := d.seat.Store.Set(ctx, keys[rank], binary.LittleEndian.AppendUint32(nil, uint32(d.seat.Rank))); err != nil {
		return ccl.Comm{}, err
	}
	values, err := d.seat.Store.Get(ctx, keys...)
	if err != nil {
		return ccl.Comm{}, ccl.Errorf(ccl.ErrTimeout, "not all %d ranks have joined: %w", size, err)
	}
	for _, value := range values {
		c.members = append(c.members, int32(binary.LittleEndian.Uint32(value)))
	}
	c.alive, c.abort = context.WithCancelCause(d.wire.alive)
	handle := d.newHandle()
	d.comms[handle] = c
	return ccl.Comm{Handle: handle, Rank: rank, Size: size}, nil
}

func (d *device) Split(context.Context, ccl.Comm, int, int) (ccl.Comm, error) {
	return ccl.Comm{}, d.info.Require(ccl.Split)
}

func (d *device) Destroy(ctx context.Context, comm ccl.Comm) error {
	if c := d.comms[comm.Handle]; c != nil {
		for _, w := range c.latest {
			if err := d.wait(ctx, w); err != nil {
				return err
			}
		}
	}
	return d.Abort(comm)
}

func (d *device) Abort(comm ccl.Comm) error {
	c := d.comms[comm.Handle]
	if c == nil {
		return unknown("communicator")
	}
	c.abort(ccl.ErrAborted)
	delete(d.comms, comm.Handle)
	return nil
}
