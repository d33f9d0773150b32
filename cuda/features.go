//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// slotsOfFeature has the features that need functions which a library may lack.
var slotsOfFeature = map[ccl.Feature][]int{
	ccl.Split:    {C.slot_ncclCommSplit},
	ccl.Finalize: {C.slot_ncclCommFinalize},
	// Abort is safe only on a communicator that was configured not to block.
	ccl.Abort: {C.slot_ncclCommInitRankConfig},

	ccl.GraphCapture: {
		C.slot_capture_begin, C.slot_capture_end, C.slot_graph_instantiate, C.slot_graph_launch, C.slot_graph_destroy, C.slot_exec_destroy,
	},
	ccl.LibraryMemory:         {C.slot_ncclMemAlloc, C.slot_ncclMemFree},
	ccl.ManagedMemory:         {C.slot_managed_alloc},
	ccl.RegisteredBuffers:     {C.slot_ncclCommRegister, C.slot_ncclCommDeregister},
	ccl.SymmetricWindows:      {C.slot_ncclCommWindowRegister, C.slot_ncclCommWindowDeregister},
	ccl.PreMulSum:             {C.slot_ncclRedOpCreatePreMulSum, C.slot_ncclRedOpDestroy},
	ccl.CommConfigs:           {C.slot_ncclCommInitRankConfig},
	ccl.Shrink:                {C.slot_ncclCommShrink},
	ccl.SeveralRanksInProcess: {C.slot_ncclCommFinalize},
}

// slotsWithFallback are those of the functions that the binding can do without.
var slotsWithFallback = []int{
	C.slot_ncclGetLastError, C.slot_ncclAlltoAll, C.slot_ncclGather, C.slot_ncclScatter, C.slot_device_pci, C.slot_memory_info,
}

// isOptional reports whether a library may lack the slot's function.
func isOptional(slot int) bool {
	for _, slots := range slotsOfFeature {
		if slices.Contains(slots, slot) {
			return true
		}
	}
	return slices.Contains(slotsWithFallback, slot)
}

// addFeatures declares those for which the loaded libraries have every function.
func addFeatures(capabilities ccl.Capabilities) {
	lacks := func(slot int) bool { return !has(slot) }
	for feature, slots := range slotsOfFeature {
		if !slices.ContainsFunc(slots, lacks) {
			capabilities.Add(feature)
		}
	}
	// The user has then promised NCCL never to have a graph's calls pending beside others, which the contract allows.
	if ncclVariable("NCCL_GRAPH_MIXING_SUPPORT") == "0" {
		delete(capabilities, ccl.GraphCapture.String())
	}
}

// addModes sets the parts of the contract by which a library is called as frameworks call it, where the device declares them.
func (d *device) addModes(extras *ccl.Extras) {
	declares := d.info.Capabilities.Has
	extras.Threads = threads{device: d}
	if declares(ccl.GraphCapture) {
		extras.Graphs = graphs{device: d}
	}
	if declares(ccl.RegisteredBuffers) || declares(ccl.SymmetricWindows) {
		extras.Registrations = registrations{device: d}
	}
	if declares(ccl.PreMulSum) {
		extras.PreMuls = preMuls{device: d}
	}
	if declares(ccl.CommConfigs) || declares(ccl.Shrink) {
		extras.Comms = comms{device: d}
	}
	if declares(ccl.SeveralRanksInProcess) {
		extras.LocalRanks = localRanks{device: d}
	}
}
