package suites

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
)

func (m modes) memorySpecs() {
	GinkgoHelper()
	m.declare(modeSpec{
		name:     "the library's memory",
		text:     "buffers may come from the library's allocator",
		needs:    verify.InLibraryMemory,
		programs: func(c modeCalls) []verify.Program { return eachIn(verify.InLibraryMemory, c.matrix()) },
	})
	m.declare(modeSpec{
		name:  "registered buffers",
		text:  "buffers may be registered, used at offsets, and used again after deregistering",
		needs: verify.Registered,
		programs: func(c modeCalls) []verify.Program {
			// Only the library's own memory takes its fastest paths, and PyTorch registers either kind.
			inOwnMemory := append(eachIn(verify.Registered, c.ofEachKind(large/4)), in(verify.Registered|verify.Deregistered, c.ofEachKind(small)...))
			return append(registeredCalls(c, verify.Registered|verify.InLibraryMemory), inOwnMemory...)
		},
	})
	m.declare(modeSpec{
		name:     "symmetric windows",
		text:     "buffers may lie in a symmetric window, at offsets, and be used again after deregistering",
		needs:    verify.InWindow,
		programs: func(c modeCalls) []verify.Program { return registeredCalls(c, verify.InWindow) },
	})
	m.declare(modeSpec{
		name:  "pinned and managed memory",
		text:  "buffers may be pinned on the host, or managed",
		needs: verify.InPinnedMemory | verify.InManagedMemory,
		programs: func(c modeCalls) []verify.Program {
			matrix := c.matrix()
			return slices.Concat(eachIn(verify.InPinnedMemory, matrix), eachIn(verify.InManagedMemory, matrix),
				[]verify.Program{in(verify.InManagedMemory|verify.InGraph, c.ofEachKind(small)...)})
		},
	})
}

// registeredCalls makes the matrix in one registration, and then uses registrations as frameworks do.
func registeredCalls(c modeCalls, mode verify.Mode) []verify.Program {
	matrix := c.matrix()
	programs := eachIn(mode, matrix)
	// Buffers that are in flight together lie far into the memory.
	programs = append(programs, in(mode, c.ofEachKind(large/4)...), in(mode|verify.InGraph, c.ofEachKind(small)...))
	for _, step := range c.ofEachKind(small) {
		programs = append(programs, in(mode, grouped(step, c.Vary(step, small), c.Of(ccl.AllReduce, small))...))
	}

	// Registering is slow on GPUs, so each of these has many calls in one registration.
	isSmall := func(step verify.Step) bool { return step.Count*step.DType.Size()*step.Blocks(c.ranks()) < large/2 }
	programs = append(programs,
		in(mode|verify.Deregistered, filtered(matrix, isSmall)...),
		in(mode|verify.Deregistered, c.Of(ccl.AllReduce, 2*large), c.Of(ccl.AllGather, 2*large), c.Of(ccl.ReduceScatter, 2*large)))

	// New memory is likely to get the address of the last. A transfer and a collective each come first in it once.
	transfer := c.Of(ccl.Send, large/4)
	transfer.Root = 1
	collective := c.Of(ccl.AllReduce, large/4)
	for _, steps := range [][2]verify.Step{{transfer, collective}, {collective, transfer}} {
		freed := c.Step(small)
		freed.Free = true
		programs = append(programs, in(mode, slices.Concat(inOrder(freed), steps[:])...))
	}
	return programs
}
