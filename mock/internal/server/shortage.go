package server

import (
	"cmp"
	"fmt"
	"syscall"

	"github.com/allcheck/allcheck/mock/internal/model"
	"github.com/allcheck/allcheck/mock/internal/rawio"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// Shortage is what the host has denied the hub or its clients. A mock GPU that is full is no shortage.
type Shortage struct {
	// Err gives the cause and the cure. It is nil if there has been no shortage.
	Err error
	// LostClient says that a client could not connect, and so went unchecked. Otherwise only buffers have been refused.
	LostClient bool
	// FindingsBefore are those from before the first shortage. Any later one may be its consequence.
	FindingsBefore []error
}

// Shortage returns what the host has denied so far.
func (h *Hub) Shortage() Shortage {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.shortage
}

func (h *Hub) noteShortage(err error, lostClient bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.addShortage(err, lostClient)
}

// addShortage keeps the first of the worst kind. It needs the lock.
func (h *Hub) addShortage(err error, lostClient bool) {
	switch {
	case h.shortage.Err == nil:
		h.shortage = Shortage{Err: err, LostClient: lostClient, FindingsBefore: h.model.Findings()}
	case lostClient && !h.shortage.LostClient:
		h.shortage.Err = err
		h.shortage.LostClient = true
	}
}

// noteReportedShortage needs the lock.
func (h *Hub) noteReportedShortage(report wire.ReportShortage) {
	var err error
	switch {
	case report.IsConnection:
		err = fmt.Errorf("a process of the program cannot connect to the mock's hub: %w", syscall.Errno(report.Code))
	case report.Code != 0:
		err = fmt.Errorf("a process of the program cannot map one of the mock's buffers: %w", syscall.Errno(report.Code))
	default:
		err = fmt.Errorf("the mock's hub cannot share pinned memory: %w", cmp.Or(h.unshared, error(syscall.ENOMEM)))
	}
	h.addShortage(rawio.ExplainShortage(err), report.IsConnection)
}

// allocator is the hub's memory as the model's work gets it. It notes each failure as a shortage.
type allocator struct{ hub *Hub }

func (a allocator) Allocate(owner int64, size int, share bool) (model.Memory, error) {
	h := a.hub
	if err := a.checkLimits(size); err != nil {
		h.noteShortage(err, false)
		return nil, err
	}
	memory, err := h.memory.Allocate(owner, size, share)
	if err != nil {
		h.noteShortage(fmt.Errorf("%w: free some memory, or use smaller buffers", err), false)
		return nil, err
	}
	if private, isPrivate := memory.(*privateMemory); isPrivate && private.unshared != nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.unshared = private.unshared
	}
	return memory, nil
}

// checkLimitsEvery is how many bytes may be allocated between two checks of the process's limits, which take system calls.
const checkLimitsEvery = 1 << 20

// checkLimits returns a [ccl.ErrUnavailable] if the process's limits leave no room for the buffer.
func (a allocator) checkLimits(size int) error {
	if a.hub.uncheckedBytes.Add(int64(size)) < checkLimitsEvery {
		return nil
	}
	a.hub.uncheckedBytes.Store(0)
	if rawio.CheckHeapRoom(size) == nil {
		return nil
	}
	a.hub.memory.dropIdle()
	if err := rawio.CheckHeapRoom(size); err != nil {
		return rawio.ExplainShortage(fmt.Errorf("the mock's hub cannot get %d bytes for a buffer: %w", size, err))
	}
	return nil
}
