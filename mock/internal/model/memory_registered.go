package model

import (
	"errors"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// Registered memory stays where the program has it: on its heap, on a stack, or in a file that it shares with others.
// The buffer's own bytes are only a place to work in. A call's work fetches its operands first, and then stores what it wrote.

// ProcessMemory is an [Allocator] that can also reach the clients' own memory. Its methods are called as work,
// and return a [ccl.ErrUnsupported] on a host that forbids them.
type ProcessMemory interface {
	ReadProcess(pid int, address uint64, data []byte) error
	WriteProcess(pid int, address uint64, data []byte) error
}

// registeredMemory is where a buffer is in its client's process.
type registeredMemory struct {
	address    uint64
	isReadOnly bool
	isLent     bool
}

func (conn *connection) registerHost(request wire.RegisterHost, site string) Reply {
	c := conn.client
	a := c.newAllocation(ccl.Host, request.Size, site)
	a.kind = wire.MemoryRegistered
	a.registered = &registeredMemory{address: request.Address, isReadOnly: request.ReadOnly, isLent: request.IsLent}
	report := wire.ReportUnsupported{Feature: "cudaHostRegister on this host", Advice: "the hub may not read the program's memory: use cudaHostAlloc"}
	unreachable := c.reportUnsupported(report, site)
	get := func(allocator Allocator) (Memory, error) {
		process, ok := allocator.(ProcessMemory)
		if !ok || c.pid == 0 {
			return nil, unreachable
		}
		switch err := process.ReadProcess(c.pid, request.Address, make([]byte, 1)); {
		case errors.Is(err, ccl.ErrUnsupported):
			return nil, unreachable
		case err != nil: // the process cannot read it either, or has just died
			return nil, ccl.Errorf(wire.ErrNotPermitted, "the memory cannot be read: %v", err)
		}
		return allocator.Allocate(c.token, a.size, false)
	}
	return conn.allocate(a, get, func() Reply { return handleReply(c.add(a), nil) })
}

// registeredOperand is what work needs to know of an operand in registered memory.
type registeredOperand struct {
	pid     int
	address uint64
	bytes   []byte
	mode    accessMode
}

// withRegisteredMemory returns the work of the calls, with the fetching and storing of any operands in registered memory.
func withRegisteredMemory(calls []*call, run func(Allocator)) func(Allocator) {
	var operands []registeredOperand
	for _, c := range calls {
		for _, used := range c.operands() {
			if a := used.allocation; a != nil && a.registered != nil && !a.isGone {
				address := a.registered.address + uint64(used.start)
				operands = append(operands, registeredOperand{pid: a.owner.pid, address: address, bytes: used.bytes(), mode: used.mode})
			}
		}
	}
	if len(operands) == 0 {
		return run
	}
	// An access fails only if the process has died, or has unmapped the memory. Nobody can then see the result.
	return func(allocator Allocator) {
		process := allocator.(ProcessMemory) // or nothing could have been registered
		for _, o := range operands {
			_ = process.ReadProcess(o.pid, o.address, o.bytes)
		}
		run(allocator)
		for _, o := range operands {
			if o.mode == writing {
				_ = process.WriteProcess(o.pid, o.address, o.bytes)
			}
		}
	}
}
