//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"fmt"
	"maps"
	"unsafe"

	"github.com/allcheck/allcheck/harness/ccl"
)

// gpu is one visible GPU. The runtime has already applied CUDA_VISIBLE_DEVICES to the ordinals.
type gpu struct {
	ordinal    int
	device     C.CUdevice
	name, uuid string
	// computeMajor is CUDA's compute capability, and 0 under HIP.
	computeMajor int
	// context is set while the primary context is retained. HIP has none.
	context C.CUcontext
}

// isHIP reports whether the runtime that has been loaded is AMD's.
func isHIP() bool { return has(C.slot_hipSetDevice) }

// visibleGPUs returns the GPUs by ordinal. It makes no context.
func visibleGPUs() ([]*gpu, error) {
	var count C.int
	if err := gpuError("counting the GPUs", C.call_device_count(&count)); err != nil {
		return nil, err
	}
	gpus := make([]*gpu, count)
	for ordinal := range gpus {
		gpus[ordinal] = &gpu{ordinal: ordinal}
		if err := gpuError(fmt.Sprint("describing GPU ", ordinal), gpus[ordinal].identify()); err != nil {
			return nil, err
		}
	}
	return gpus, nil
}

// identify asks the runtime about the GPU that has g's ordinal, and fills in the rest.
func (g *gpu) identify() C.CUresult {
	if result := C.call_device_get(&g.device, C.int(g.ordinal)); result != success {
		return result
	}
	var name [256]C.char
	if result := C.call_device_name(&name[0], C.int(len(name)-1), g.device); result != success {
		return result
	}
	g.name = C.GoString(&name[0])

	var uuid C.CUuuid
	if result := C.call_device_uuid(&uuid, g.device); result != success {
		return result
	}
	id := C.GoBytes(unsafe.Pointer(&uuid), C.sizeof_CUuuid)
	g.uuid = fmt.Sprintf("GPU-%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]) // as NVML writes it

	if isHIP() {
		return success
	}
	var major C.int
	result := C.call_cuDeviceGetAttribute(&major, C.AC_COMPUTE_MAJOR, g.device)
	g.computeMajor = int(major)
	return result
}

// makeCurrent makes g the current GPU of this thread. Under CUDA that retains its context, until [gpu.releaseContext].
func (g *gpu) makeCurrent() error {
	if isHIP() {
		return gpuError("hipSetDevice", C.call_hipSetDevice(C.int(g.ordinal)))
	}
	if g.context == nil {
		var context C.CUcontext
		if err := gpuError("retaining the context of "+g.uuid, C.call_cuDevicePrimaryCtxRetain(&context, g.device)); err != nil {
			return err
		}
		g.context = context
	}
	return gpuError("cuCtxSetCurrent", C.call_cuCtxSetCurrent(g.context))
}

// releaseContext gives up the context, if it is retained. One holds hundreds of MB.
func (g *gpu) releaseContext() error {
	if g.context == nil {
		return nil
	}
	g.context = nil
	return gpuError("releasing the context of "+g.uuid, C.call_cuDevicePrimaryCtxRelease_v2(g.device))
}

// enablePeerAccess lets copies between g and the peer go directly, where the hardware can.
// g must be the current GPU, and the peer must have been.
func (g *gpu) enablePeerAccess(peer *gpu) error {
	const what = "enabling peer access"
	var canAccess C.int
	if err := gpuError(what, C.call_can_access_peer(&canAccess, g.device, peer.device)); err != nil {
		return err
	}
	if canAccess == 0 {
		return nil
	}
	var result C.CUresult
	if isHIP() {
		result = C.call_hipDeviceEnablePeerAccess(C.int(peer.ordinal), 0)
	} else {
		result = C.call_cuCtxEnablePeerAccess(peer.context, 0)
	}
	if result == C.AC_PEER_ALREADY_ENABLED {
		return nil
	}
	return gpuError(what, result)
}

// info says what the library can do on this GPU.
func (g *gpu) info(lib library) ccl.Info {
	emulated := []string{"barrier, by an all-reduce"}
	for _, kind := range ccl.Kinds() {
		if isBuiltFromTransfers(kind) {
			emulated = append(emulated, kind.String()+", by sends and recvs")
		}
	}
	return ccl.Info{
		Name:         g.name,
		UUID:         g.uuid,
		Location:     ccl.Location(g.ordinal),
		Hardware:     true,
		Library:      lib.String(),
		Transport:    "nccl",
		Capabilities: g.capabilities(lib.version),
		Emulated:     emulated,
	}
}

// hopper is the first compute capability that can reduce fp8.
const hopper = 9

func (g *gpu) capabilities(version int) ccl.Capabilities {
	dtypes := ccl.DTypes()
	usual, fp8 := dtypes[:ccl.Float8E4M3], dtypes[ccl.Float8E4M3:]
	capabilities := ccl.Declare(ccl.Kinds(), usual, ccl.Ops())
	capabilities.Add(ccl.HostMemory, ccl.PeerMemory, ccl.StreamEvents, ccl.Tuning, ccl.ThreadsAndDefaultStreams)
	capabilities.Add(ccl.EqualOnAllRanks, ccl.Repeatable, ccl.Saturating, ccl.UnchangedInputs)
	// RCCL's fp8 has another encoding on some GPUs, so it is not declared there.
	if version >= fp8Version && !isHIP() {
		var ops []ccl.Op
		if g.computeMajor >= hopper {
			ops = ccl.Ops()
		}
		maps.Copy(capabilities, ccl.Declare(nil, fp8, ops))
	}
	addFeatures(capabilities)
	return capabilities
}
