package bridge

import (
	"context"
	"sync"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/hostmem"
)

// copiesPerBuffer counts a buffer and the copies that the library may make of it during a call.
func copiesPerBuffer(library libraryName) int {
	if library == xlaLibrary {
		return 5 // its input and its output, and each of those again inside the program
	}
	return 2
}

// hostMemory refuses what the kernel would grant the helper, and then kill some process for.
type hostMemory struct {
	mu     sync.Mutex
	budget hostmem.Budget
	// sizes is by handle.
	sizes map[uint64]int
}

func newHostMemory(seat ccl.Seat, library libraryName) *hostMemory {
	return &hostMemory{budget: hostmem.Budget{Shares: copiesPerBuffer(library) * max(seat.LocalSize, 1)}, sizes: map[uint64]int{}}
}

// take counts size bytes against the budget, and then calls alloc. It fails with a [ccl.ErrOutOfMemory] if they do not fit.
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
	onHost := at == ccl.Host
	isOffered := at == d.info.Location || (onHost && d.info.Capabilities.Has(ccl.HostMemory))
	if !isOffered {
		return ccl.Buffer{}, ccl.Errorf(ccl.ErrUnsupported, "%s has no memory on %s", d.info.Library, at)
	}
	if size < 0 {
		return ccl.Buffer{}, ccl.Errorf(ccl.ErrInvalidArgument, "alloc: the size is %d", size)
	}
	hostBytes := 0
	if onHost {
		hostBytes = size
	}
	handle, err := d.memory.take(hostBytes, func() (uint64, error) {
		var buffer created
		err := d.helper.do(context.Background(), exchange{request: &allocRequest{Size: size, OnHost: onHost}, result: &buffer})
		return buffer.Handle, err
	})
	if err != nil {
		return ccl.Buffer{}, err
	}
	return ccl.Buffer{Handle: handle, Size: size, Location: at}, nil
}

func (d *device) Free(buffer ccl.Buffer) error {
	if err := d.helper.ask(context.Background(), &freeRequest{Buffer: buffer.Handle}); err != nil {
		return err
	}
	d.memory.release(buffer.Handle)
	return nil
}

func (d *device) Write(dst ccl.Buffer, data []byte) error {
	if err := dst.Holds(len(data)); err != nil {
		return err
	}
	return d.helper.do(context.Background(), exchange{request: &writeRequest{Window: windowOf(dst, len(data))}, data: data})
}

func (d *device) Read(src ccl.Buffer, data []byte) error {
	if err := src.Holds(len(data)); err != nil {
		return err
	}
	return d.helper.do(context.Background(), exchange{request: &readRequest{Window: windowOf(src, len(data))}, into: data})
}

// windowOf is the first size bytes of the buffer.
func windowOf(buffer ccl.Buffer, size int) window {
	return window{Buffer: buffer.Handle, Offset: buffer.Offset, Size: size}
}
