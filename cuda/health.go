//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import "github.com/allcheck/allcheck/harness/ccl"

// health is [ccl.Extras.Health].
func (d *device) health() ccl.Health {
	health := d.sensors.read(d.own.uuid)
	health.GPUDirect = d.own.gpuDirect()
	return health
}

// gpuDirect finds DMA-BUF as dmaBufSupported does, in NCCL's src/init.cc. It cannot tell whether the NIC's driver takes that too.
func (g *gpu) gpuDirect() ccl.Reading[ccl.GPUDirect] {
	if !g.hasAttribute(C.AC_GPU_DIRECT_RDMA) {
		return unsupported[ccl.GPUDirect]()
	}
	return reading(ccl.GPUDirect{DMABuf: g.hasAttribute(C.AC_DMA_BUF) && ncclVariable("NCCL_DMABUF_ENABLE") != "0"})
}

// hasAttribute is false for one that the driver is too old to know.
func (g *gpu) hasAttribute(attribute C.CUdevice_attribute) bool {
	var value C.int
	result := C.call_cuDeviceGetAttribute(&value, attribute, g.device)
	return result == success && value != 0
}
