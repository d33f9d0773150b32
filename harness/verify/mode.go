package verify

import (
	"slices"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Mode is a set of ways in which a step calls the library. The zero Mode is a plain call.
// A way that cannot be combined with the others of its batch is ignored, as docs/modes.md says.
type Mode uint32

// The ways. Those about memory hold for the whole batch.
const (
	// InGraph captures the call, with those next to it that are captured too. The batch is then made several times, on new data.
	InGraph Mode = 1 << iota

	// InLibraryMemory, InPinnedMemory and InManagedMemory choose where the buffers are.
	InLibraryMemory
	InPinnedMemory
	InManagedMemory
	// Registered registers that memory. InWindow makes a symmetric window of it, and takes it from the library.
	Registered
	InWindow
	// Deregistered then ends the registration or the window, and makes the batch again in the same memory.
	Deregistered

	// HostScalar and DeviceScalar make a PreMulSum of a sum, with exact values and a scalar for each rank.
	HostScalar
	DeviceScalar

	// OnDefaultStream and OnThreadStream use CUDA's null stream, and the thread's own. The latter implies Blocking.
	OnDefaultStream
	OnThreadStream
	// OnNewStream uses a stream that is made for the call, and destroyed after the batch.
	OnNewStream
	// FromOtherThread has a new thread issue the call.
	FromOtherThread
	// Paced has LateRank wait for the call before it makes the next, while the others run ahead.
	Paced

	// Blocking uses a communicator that blocks.
	Blocking
	// OnParent uses a communicator that shares its resources with its splits, and OnChild one of those, with the step's layout.
	OnParent
	OnChild
	// Orphaned is OnChild, once the parent has been destroyed.
	Orphaned
	// FewCTAs uses a communicator whose kernels get only a few blocks.
	FewCTAs
	// Shrunk uses the world shrunk by rank 1, which makes no call.
	Shrunk
	// InOneProcess has rank 0's process hold rank 1 too, and make the calls of both in one group.
	InOneProcess

	// Uneven has each rank send another part of Count, which may be none. Sparse also leaves out the transfers that are empty.
	Uneven
	Sparse
)

// The ways that are about one thing.
const (
	memoryModes = InLibraryMemory | InPinnedMemory | InManagedMemory | Registered | InWindow | Deregistered
	scalarModes = HostScalar | DeviceScalar
	streamModes = OnDefaultStream | OnThreadStream | OnNewStream
	familyModes = OnParent | OnChild | Orphaned
	commModes   = Blocking | familyModes | FewCTAs | Shrunk | InOneProcess
)

// way describes one bit of a [Mode].
type way struct {
	mode Mode
	// word is what [ParseProgram] knows it by, and phrase is what a failure says.
	word, phrase string
	needs        []ccl.Capability
}

func needing(capabilities ...ccl.Capability) []ccl.Capability { return capabilities }

var ways = []way{
	{InGraph, "graph", "replayed from a graph", needing(ccl.GraphCapture)},
	{InLibraryMemory, "library-memory", "in the library's memory", needing(ccl.LibraryMemory)},
	{InPinnedMemory, "pinned", "in pinned host memory", needing(ccl.HostMemory, ccl.ManagedMemory)},
	{InManagedMemory, "managed", "in managed memory", needing(ccl.ManagedMemory)},
	{Registered, "registered", "in a registered buffer", needing(ccl.RegisteredBuffers)},
	{InWindow, "window", "in a symmetric window", needing(ccl.LibraryMemory, ccl.SymmetricWindows)},
	{Deregistered, "deregistered", "after deregistering", nil},
	{HostScalar, "host-scalar", "as a PreMulSum with a host scalar", needing(ccl.PreMulSum)},
	{DeviceScalar, "device-scalar", "as a PreMulSum with a device scalar", needing(ccl.PreMulSum)},
	{OnDefaultStream, "default-stream", "on the default stream", needing(ccl.ThreadsAndDefaultStreams)},
	{OnThreadStream, "thread-stream", "on the thread's default stream", needing(ccl.ThreadsAndDefaultStreams, ccl.CommConfigs)},
	{OnNewStream, "new-stream", "on a stream that is destroyed after use", nil},
	{FromOtherThread, "other-thread", "from another thread", needing(ccl.ThreadsAndDefaultStreams)},
	{Paced, "paced", "with one rank waiting after each call", nil},
	{Blocking, "blocking", "on a blocking communicator", needing(ccl.CommConfigs)},
	{OnParent, "parent", "on the parent of a split that shares resources", needing(ccl.CommConfigs, ccl.Split)},
	{OnChild, "child", "on the child of a split that shares resources", needing(ccl.CommConfigs, ccl.Split)},
	{Orphaned, "orphaned", "after the parent was destroyed", needing(ccl.CommConfigs, ccl.Split)},
	{FewCTAs, "few-ctas", "with few CTAs", needing(ccl.CommConfigs)},
	{Shrunk, "shrunk", "on a communicator shrunk by rank 1", needing(ccl.Shrink)},
	{InOneProcess, "one-process", "with ranks 0 and 1 in one process", needing(ccl.SeveralRanksInProcess)},
	{Uneven, "uneven", "in uneven amounts", nil},
	{Sparse, "sparse", "with empty transfers left out", nil},
}

// has reports whether any of the ways is in the set.
func (m Mode) has(any Mode) bool { return m&any != 0 }

// ways lists those in the set.
func (m Mode) ways() []way {
	if m == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(ways), func(w way) bool { return !m.has(w.mode) })
}

// String gives the words by which [ParseProgram] knows the ways, as in "graph registered". It is "" for a plain call.
func (m Mode) String() string {
	var words []string
	for _, w := range m.ways() {
		words = append(words, w.word)
	}
	return strings.Join(words, " ")
}

// Needs returns what a device must declare to be called in these ways.
func (m Mode) Needs() []ccl.Capability {
	var needs []ccl.Capability
	for _, w := range m.ways() {
		needs = append(needs, w.needs...)
	}
	return needs
}

// Plain returns the program's calls with no mode, each as a program of its own on the world, and none twice.
// It is what a failure in a mode is compared with.
func (p Program) Plain() []Program {
	var plain []Program
	seen := map[Step]bool{}
	for _, s := range p {
		call := Step{}.withCase(s.asCase())
		call.ID = 0
		if seen[call] {
			continue
		}
		seen[call] = true
		call.ID = s.ID
		plain = append(plain, Program{call})
	}
	return plain
}
