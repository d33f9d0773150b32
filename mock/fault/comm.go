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
	"github.com/allcheck/allcheck/mock/internal/faults"
)

// comm is what a fault needs to know of a communicator: who its members are in the job. They tell each other through the store.
type comm struct {
	// key is the same on all its ranks, and is the start of their keys in the store.
	key string
	// members are the job's ranks, in the communicator's order. Only a rank that has the fault learns them.
	members []int
	// splits counts the splits so far, so that each child has a key of its own.
	splits int
	// sharesWithSplits is as in its config, and way has what a fault knows of it besides.
	sharesWithSplits bool
	way              faults.Way
}

func (c *comm) keyOf(rank int) string { return fmt.Sprint(c.key, "/", rank) }

// keyOfID returns the key of the communicator that is made with the id.
func keyOfID(id ccl.UniqueID) string { return fmt.Sprintf("fault/%.8x", sha256.Sum256(id[:])) }

func (d *device) Connect(ctx context.Context, id ccl.UniqueID, rank, size int) (ccl.Comm, error) {
	made, err := d.Device.Connect(ctx, id, rank, size)
	if err != nil {
		return made, err
	}
	return made, d.join(ctx, &comm{key: keyOfID(id)}, made)
}

func (d *device) Split(ctx context.Context, parent ccl.Comm, color, key int) (ccl.Comm, error) {
	made, err := d.Device.Split(ctx, parent, color, key)
	if err != nil {
		return made, err
	}
	return made, d.joinSplit(ctx, parent, color, made)
}

// joinSplit is [device.join] for what a split has given this rank, which may be no communicator.
func (d *device) joinSplit(ctx context.Context, parent ccl.Comm, color int, made ccl.Comm) error {
	known := d.comms[parent.Handle]
	if known == nil {
		return nil
	}
	known.splits++
	if made.Size == 0 {
		return nil
	}
	child := &comm{key: fmt.Sprintf("%s/split %d/%d", known.key, known.splits, color), way: faults.Way{IsBlocking: known.way.IsBlocking}}
	if known.sharesWithSplits {
		child.way.Parent = parent.Handle
	}
	return d.join(ctx, child, made)
}

// join records this process's sides of a new communicator, and publishes its rank in the job for each.
func (d *device) join(ctx context.Context, c *comm, sides ...ccl.Comm) error {
	for _, side := range sides {
		d.comms[side.Handle] = c
		if err := d.seat.Store.Set(ctx, c.keyOf(side.Rank), []byte(strconv.Itoa(d.seat.Rank))); err != nil {
			return err
		}
	}
	if d.injector == nil {
		return nil
	}
	if d.injector.LeaksAtConnect() {
		_, _ = syscall.Open(os.DevNull, syscall.O_RDONLY|syscall.O_CLOEXEC, 0) // an os.File would be closed by the collector
	}
	keys := make([]string, sides[0].Size)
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

// comms is a device's [ccl.Comms].
type comms struct {
	ccl.Comms
	device *device
}

func (c comms) Connect(ctx context.Context, id ccl.UniqueID, rank, size int, config ccl.CommConfig) (ccl.Comm, error) {
	made, err := c.Comms.Connect(ctx, id, rank, size, config)
	if err != nil {
		return made, err
	}
	known := &comm{key: keyOfID(id), sharesWithSplits: config.SharesWithSplits, way: faults.Way{IsBlocking: config.Blocking}}
	return made, c.device.join(ctx, known, made)
}

func (c comms) Split(ctx context.Context, parent ccl.Comm, color, key int, config ccl.CommConfig) (ccl.Comm, error) {
	made, err := c.Comms.Split(ctx, parent, color, key, config)
	if err != nil {
		return made, err
	}
	return made, c.device.joinSplit(ctx, parent, color, made)
}

// Shrink needs no store, since the members are those of the parent.
func (c comms) Shrink(ctx context.Context, parent ccl.Comm, excluded []int) (ccl.Comm, error) {
	made, err := c.Comms.Shrink(ctx, parent, excluded)
	known := c.device.comms[parent.Handle]
	if err != nil || known == nil {
		return made, err
	}
	child := &comm{key: fmt.Sprint(known.key, "/shrunk by ", excluded), way: faults.Way{IsBlocking: known.way.IsBlocking, IsShrunk: true}}
	for rank, member := range known.members {
		if !slices.Contains(excluded, rank) {
			child.members = append(child.members, member)
		}
	}
	c.device.comms[made.Handle] = child
	return made, nil
}

// localRanks is a device's [ccl.LocalRanks].
type localRanks struct {
	ccl.LocalRanks
	device *device
}

func (l localRanks) Connect(ctx context.Context, id ccl.UniqueID, ranks []ccl.LocalRank, size int) ([]ccl.Comm, error) {
	made, err := l.LocalRanks.Connect(ctx, id, ranks, size)
	if err != nil || len(made) == 0 {
		return made, err
	}
	known := &comm{key: keyOfID(id), way: faults.Way{IsBlocking: true, SharesProcess: len(made) > 1}}
	return made, l.device.join(ctx, known, made...)
}

func (l localRanks) Destroy(ctx context.Context, sides []ccl.Comm) error {
	if err := l.device.spoilPending(ctx); err != nil {
		return err
	}
	for _, side := range sides {
		delete(l.device.comms, side.Handle)
	}
	return l.LocalRanks.Destroy(ctx, sides)
}
