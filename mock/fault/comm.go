package fault

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"

	"github.com/allcheck/allcheck/harness/ccl"
)

// comm is what a fault needs to know of a communicator: who its members are in the job. They tell each other through the store.
type comm struct {
	// key is the same on all its ranks, and is the start of their keys in the store.
	key string
	// members are the job's ranks, in the communicator's order. Only a rank that has the fault learns them.
	members []int
	// splits counts the splits so far, so that each child has a key of its own.
	splits int
}

func (c *comm) keyOf(rank int) string { return fmt.Sprint(c.key, "/", rank) }

func (d *device) Connect(ctx context.Context, id ccl.UniqueID, rank, size int) (ccl.Comm, error) {
	made, err := d.Device.Connect(ctx, id, rank, size)
	if err != nil {
		return made, err
	}
	return made, d.join(ctx, made, fmt.Sprintf("fault/%.8x", sha256.Sum256(id[:])))
}

func (d *device) Split(ctx context.Context, parent ccl.Comm, color, key int) (ccl.Comm, error) {
	made, err := d.Device.Split(ctx, parent, color, key)
	known := d.comms[parent.Handle]
	if err != nil || known == nil {
		return made, err
	}
	known.splits++
	if made.Size == 0 {
		return made, nil
	}
	return made, d.join(ctx, made, fmt.Sprintf("%s/split %d/%d", known.key, known.splits, color))
}

// join records a new communicator, and publishes this member's rank in the job.
func (d *device) join(ctx context.Context, made ccl.Comm, key string) error {
	c := &comm{key: key}
	d.comms[made.Handle] = c
	if err := d.seat.Store.Set(ctx, c.keyOf(made.Rank), []byte(strconv.Itoa(d.seat.Rank))); err != nil {
		return err
	}
	if d.injector == nil {
		return nil
	}
	if d.injector.LeaksAtConnect() {
		_, _ = syscall.Open(os.DevNull, syscall.O_RDONLY|syscall.O_CLOEXEC, 0) // an os.File would be closed by the collector
	}
	keys := make([]string, made.Size)
	for rank := range keys {
		keys[rank] = c.keyOf(rank)
	}
	values, err := d.seat.Store.Get(ctx, keys...)
	if err != nil {
		return err
	}
	for _, value := range values {
		member, _ := strconv.Atoi(string(value)) // the others wrote it as above
		c.members = append(c.members, member)
	}
	return nil
}

func (d *device) Destroy(ctx context.Context, comm ccl.Comm) error {
	if err := d.spoilPending(ctx); err != nil {
		return err
	}
	delete(d.comms, comm.Handle)
	return d.Device.Destroy(ctx, comm)
}

func (d *device) Abort(comm ccl.Comm) error {
	delete(d.comms, comm.Handle)
	d.pending = slices.DeleteFunc(d.pending, func(p pendingEffect) bool { return p.call.Comm == comm })
	clear(d.unsynced) // an aborted stream would give its error to the next sync that is made here
	return d.Device.Abort(comm)
}
