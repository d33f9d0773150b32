package bridge

import (
	"context"
	"sync"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/hostmem"
)

// copiesPerBuffer allows for the copy that a library may make of a buffer during a call.
const copiesPerBuffer = 2

// hostMemory refuses what the kernel would grant the helper, and then kill some process for.
type hostMemory struct {
	mu     sync.Mutex
	budget hostmem.Budget
	// sizes is by handle.
	sizes map[uint64]int
}

func newHostMemory(seat ccl.Seat) *hostMemory {
	return &hostMemory{budget: hostmem.Budget{Shares: copiesPerBuffer * max(seat.LocalSize, 1)}, sizes: map[uint64]int{}}
}

func (m *hostMemory) take(size int, alloc func() (handle uint64, err error)) (uint64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if free, ok := m.budget.Take(size); !ok {
		return 0, ccl.Errorf(ccl.ErrOutOfMemory, "out of host memory: %d bytes wanted, and this rank's share has %d free", size, free)
	}
	handle, err := alloc()
	if err != nil {
		m.budget.Release(size)
		return 0, err
	}
	m.sizes[handle] = size
	return handle, nil
}

func (m *hostMemory) release(handle uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.budget.Release(m.sizes[handle])
	delete(m.sizes, handle)
}

func (d *device) Alloc(at ccl.Location, size int) (ccl.Buffer, error) {
	if at == ccl.Local {
		at = d.info.Location
	}
	if at != d.info.Location && (at != ccl.Host || !d.info.Capabilities.Has(ccl.HostMemory)) {
		return ccl.Buffer{}, ccl.Errorf(ccl.ErrUnsupported, "%s has no memory on %s", d.info.Library, at)
	}
	if size < 0 {
		return ccl.Buffer{}, ccl.Errorf(ccl.ErrInvalidArgument, "alloc: the size is %d", size)
	}
	onHost := 0
	if at == ccl.Host {
		onHost = size
	}
	handle, err := d.memory.take(onHost, func() (uint64, error) {
		reply, err := d.helper.call(context.Background(), request{op: "alloc", args: fields{"size": size, "on_host": at == ccl.Host}})
		return reply.Handle, err
	})
	if err != nil {
		return ccl.Buffer{}, err
	}
	return ccl.Buffer{Handle: handle, Size: size, Location: at}, nil
}

func (d *device) Free(buffer ccl.Buffer) error {
	err := d.on(context.Background(), "free", buffer.Handle)
	if err == nil {
		d.memory.release(buffer.Handle)
	}
	return err
}
