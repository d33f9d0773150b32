//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"fmt"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
)

// gpuError returns nil for success.
func gpuError(what string, result C.CUresult) error {
	if result == 0 {
		return nil
	}
	var text *C.char // a stub driver leaves it nil
	runtime := "CUDA"
	if has(C.slot_hipGetErrorString) {
		runtime, text = "HIP", C.call_hipGetErrorString(result)
	} else {
		C.call_cuGetErrorString(result, &text)
	}
	err := fmt.Errorf("%s: %s error %d (%s)", what, runtime, result, C.GoString(text))
	if result == C.AC_OUT_OF_MEMORY {
		return ccl.Errorf(ccl.ErrOutOfMemory, "%w", err)
	}
	return err
}

var ncclKinds = map[C.ncclResult_t]error{
	C.AC_NCCL_INVALID_ARGUMENT: ccl.ErrInvalidArgument,
	C.AC_NCCL_INVALID_USAGE:    ccl.ErrMisuse,
	C.AC_NCCL_REMOTE_ERROR:     ccl.ErrRemote,
	C.AC_NCCL_TIMEOUT:          ccl.ErrTimeout,
}

// ncclError returns nil for success.
func ncclError(what string, result C.ncclResult_t) error {
	if result == 0 {
		return nil
	}
	err := fmt.Errorf("%s: NCCL error %d (%s)%s", what, result, C.GoString(C.call_ncclGetErrorString(result)), lastError())
	if kind := ncclKinds[result]; kind != nil {
		return ccl.Errorf(kind, "%w", err)
	}
	return err
}

// lastError may be older than the failure: success does not clear it.
func lastError() string {
	if !has(C.slot_ncclGetLastError) {
		return ""
	}
	if text := strings.TrimSpace(C.GoString(C.call_ncclGetLastError(nil))); text != "" {
		return "\nthe library's last error: " + text
	}
	return ""
}
