//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"errors"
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

func isHIP() bool { return has(C.slot_hipSetDevice) }

func visibleGPUs() ([]*gpu, error) {
	var count C.int
	if err := gpuError("counting the GPUs", C.call_device_count(&count)); err != nil {
		return nil, err
	}
	gpus := make([]*gpu, count)
	for ordinal := range gpus {
		g := &gpu{ordinal: ordinal}
		var (
			name  [256]C.char
			uuid  C.CUuuid
			major C.int
		)
		result := C.call_device_get(&g.device, C.int(ordinal))
		if result == 0 {
			result = C.call_device_name(&name[0], C.int(len(name)-1), g.device)
		}
		if result == 0 {
			result = C.call_device_uuid(&uuid, g.device)
		}
		if result == 0 && !isHIP() {
			result = C.call_cuDeviceGetAttribute(&major, C.AC_COMPUTE_MAJOR, g.device)
		}
		if result != 0 {
			return nil, gpuError(fmt.Sprint("describing GPU ", ordinal), result)
		}
		b := C.GoBytes(unsafe.Pointer(&uuid), C.sizeof_CUuuid)
		g.name, g.computeMajor = C.GoString(&name[0]), int(major)
		g.uuid = fmt.Sprintf("GPU-%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]) // as NVML writes it
		gpus[ordinal] = g
	}
	return gpus, nil
}

// bind makes g the current GPU of this thread.
func (g *gpu) bind() error {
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

// release gives up the context, which holds hundreds of MB.
func (g *gpu) release() error {
	if g.context == nil {
		return nil
	}
	g.context = nil
	return gpuError("releasing the context of "+g.uuid, C.call_cuDevicePrimaryCtxRelease_v2(g.device))
}

// reach lets copies between the current GPU, g, and a bound peer go directly, where the hardware can.
func (g *gpu) reach(peer *gpu) error {
	var can C.int
	result := C.call_can_access_peer(&can, g.device, peer.device)
	switch {
	case result != 0 || can == 0:
	case isHIP():
		result = C.call_hipDeviceEnablePeerAccess(C.int(peer.ordinal), 0)
	default:
		result = C.call_cuCtxEnablePeerAccess(peer.context, 0)
	}
	if result == C.AC_PEER_ALREADY_ENABLED {
		return nil
	}
	return gpuError("enabling peer access", result)
}

// info says what the library can do on this GPU.
func (g *gpu) info(l library) ccl.Info {
	dtypes := ccl.DTypes()
	fp8 := dtypes[ccl.Float8E4M3:]
	info := ccl.Info{
		Name: g.name, UUID: g.uuid, Location: ccl.Location(g.ordinal), Hardware: true, Library: l.String(), Transport: "nccl",
		Capabilities: ccl.Declare(ccl.Kinds(), dtypes[:ccl.Float8E4M3], ccl.Ops()).Add(ccl.HostMemory, ccl.PeerMemory, ccl.StreamEvents),
		Emulated:     []string{"barrier, by an all-reduce"},
	}
	info.Capabilities.Add(ccl.Tuning, ccl.EqualOnAllRanks, ccl.Repeatable, ccl.Saturating, ccl.UnchangedInputs)
	// RCCL's fp8 has another encoding on some GPUs, so it is not declared there.
	if l.version >= fp8Version && !isHIP() {
		const hopper = 9
		var ops []ccl.Op
		if g.computeMajor >= hopper {
			ops = ccl.Ops()
		}
		maps.Copy(info.Capabilities, ccl.Declare(nil, fp8, ops))
	}
	// Abort is safe only on a communicator that was configured not to block.
	for slot, feature := range map[int]ccl.Feature{
		C.slot_ncclCommSplit: ccl.Split, C.slot_ncclCommFinalize: ccl.Finalize, C.slot_ncclCommInitRankConfig: ccl.Abort,
	} {
		if has(slot) {
			info.Capabilities.Add(feature)
		}
	}
	for _, kind := range ccl.Kinds() {
		if isBuiltFromTransfers(kind) {
			info.Emulated = append(info.Emulated, kind.String()+", by sends and recvs")
		}
	}
	return info
}

func (p platform) survey(settings ccl.Settings) (ccl.Inventory, error) {
	l, gpus, err := p.discover(settings)
	if err != nil {
		return ccl.Inventory{}, err
	}
	inventory := ccl.Inventory{Shared: sharesGPUs(settings)}
	for _, g := range gpus {
		inventory.GPUs = append(inventory.GPUs, g.info(l))
	}
	var version C.int
	if C.call_driver_version(&version) == 0 {
		inventory.Notes = append(inventory.Notes, fmt.Sprintf("%s driver API %d from %s", p.runtime, version, fileOf(C.slot_init)))
	}
	if p.isHIP {
		return inventory, nil
	}
	if sensors, err := openSensors(); err != nil {
		inventory.Warnings = []string{"health is not watched: " + err.Error()}
	} else {
		inventory.Incidents, inventory.Warnings = sensors.watch(inventory.GPUs)
	}
	return inventory, nil
}

func (p platform) discover(settings ccl.Settings) (library, []*gpu, error) {
	l, err := p.load(settings)
	if err != nil {
		return l, nil, err
	}
	gpus, err := visibleGPUs()
	if err == nil && len(gpus) == 0 {
		err = errors.New("the driver finds no GPU" + p.visibility())
	}
	if err != nil {
		return l, nil, unavailable("%w", err)
	}
	return l, gpus, nil
}

func sharesGPUs(settings ccl.Settings) bool { return settings["nccl.share-gpus"] == "true" }
