//go:build linux && cgo

package cuda

/*
#include <stdlib.h>
#include "kernels_calls.h"
*/
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/kernels"
)

// volta is the first compute capability that the kernels' PTX is for.
const volta = 7

// kernelModule is the kernels that fill and check buffers, on one GPU. Its zero value has loaded nothing.
type kernelModule struct {
	trust kernels.Trust

	// isTried says that a load has been tried, and loadErr what came of it.
	isTried bool
	loadErr error

	calls           C.struct_ac_kernel_calls
	module          C.CUmodule
	functions       map[kernels.Kernel]C.CUfunction
	multiprocessors int
	// jobRoom is the device memory that holds the job of a launch.
	jobRoom ccl.Buffer
}

// whyNoKernels says why the kernels are not for this GPU, or returns "" if they are.
func (g *gpu) whyNoKernels() string {
	switch {
	case isHIP():
		return "the kernels for that are PTX, which HIP does not load"
	case g.computeMajor < volta:
		return "the kernels for that need a GPU of Volta's generation or later"
	default:
		return ""
	}
}

// loadKernels loads them the first time, and then returns the same error as then. Only a rank that uses them pays for their compiling.
func (d *device) loadKernels() error {
	m := &d.kernels
	if m.isTried {
		return m.loadErr
	}
	m.isTried = true
	m.loadErr = m.load(d.own)
	if m.loadErr == nil {
		m.jobRoom, m.loadErr = d.Alloc(ccl.Local, kernels.JobRoom)
	}
	return m.loadErr
}

// load has the driver compile the PTX for the GPU, which must be current.
func (m *kernelModule) load(on *gpu) error {
	driver, err := openSharedObject(C.GoString(C.ac_file_of(C.ac_slots[C.slot_init])))
	if err != nil {
		return err
	}
	if missing := C.ac_find_kernel_calls(&m.calls, driver.handle); missing != nil {
		return fmt.Errorf("the CUDA driver lacks %s", C.GoString(missing))
	}
	var multiprocessors C.int
	if err := gpuError("counting the multiprocessors", C.call_cuDeviceGetAttribute(&multiprocessors, C.AC_MULTIPROCESSORS, on.device)); err != nil {
		return err
	}
	m.multiprocessors = int(multiprocessors)
	if err := m.compile(); err != nil {
		return err
	}
	m.functions = map[kernels.Kernel]C.CUfunction{}
	return cmp.Or(m.find(kernels.Fill), m.find(kernels.Check))
}

// compile loads the module. Its error has the first line of what the driver's compiler has said.
func (m *kernelModule) compile() error {
	ptx := C.CString(kernels.PTX)
	defer C.free(unsafe.Pointer(ptx))
	var module C.CUmodule
	var log [1024]C.char
	err := gpuError("loading the PTX", C.ac_load_module(m.calls, &module, ptx, &log[0], C.size_t(len(log)-1)))
	if err == nil {
		m.module = module
		return nil
	}
	complaint, _, _ := strings.Cut(strings.TrimSpace(C.GoString(&log[0])), "\n")
	if complaint == "" {
		return err
	}
	return fmt.Errorf("%w: %s", err, complaint)
}

// find adds the kernel's function. Asking for it also loads it, where the driver would put that off until its first launch.
func (m *kernelModule) find(kernel kernels.Kernel) error {
	name := C.CString(string(kernel))
	defer C.free(unsafe.Pointer(name))
	var function C.CUfunction
	result := C.ac_find_kernel(m.calls, &function, m.module, name)
	m.functions[kernel] = function
	return gpuError("finding the kernel "+string(kernel), result)
}

// unloadKernels releases whatever [device.loadKernels] has made.
func (d *device) unloadKernels() error {
	m := &d.kernels
	var freeErr, unloadErr error
	if m.jobRoom.Handle != 0 {
		freeErr = d.Free(m.jobRoom)
	}
	if m.module != nil {
		unloadErr = gpuError("unloading the kernels", C.ac_unload_module(m.calls, m.module))
	}
	*m = kernelModule{}
	return errors.Join(freeErr, unloadErr)
}
