//go:build linux && cgo

package cuda

/*
#include <string.h>
#include "calls.h"
*/
import "C"

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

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

// resultError says only what the result code does. It returns nil for success.
func resultError(what string, result C.ncclResult_t) error {
	if result == 0 {
		return nil
	}
	err := fmt.Errorf("%s: NCCL error %d (%s)", what, result, C.GoString(C.call_ncclGetErrorString(result)))
	if kind := ncclKinds[result]; kind != nil {
		return ccl.Errorf(kind, "%w", err)
	}
	return err
}

// logMark is a point in what the library has had to say.
type logMark struct {
	warnings  int
	lastError string
}

// beginCall comes before each use of the library, so that a failure is not explained by what an earlier call logged.
// A healthy NCCL warns too, and no success clears its last error.
func (d *device) beginCall() {
	if d.isInTimedRun() { // reading the log would be in the time of the calls
		return
	}
	d.callStart.warnings = d.log.countWarnings()
	d.warningsBeforeCall.Store(int64(d.callStart.warnings))
	if text := lastError(); text != d.callStart.lastError {
		d.callStart.lastError = strings.Clone(text)
	}
	if !d.hasPendingCalls {
		d.pendingStart = d.callStart
	}
}

// lastError returns the library's own buffer, which its next warning overwrites.
func lastError() string {
	if !has(C.slot_ncclGetLastError) {
		return ""
	}
	text := C.call_ncclGetLastError(nil)
	if text == nil {
		return ""
	}
	return unsafe.String((*byte)(unsafe.Pointer(text)), C.strlen(text))
}

// ncclError explains the result of the current call. It returns nil for success.
func (d *device) ncclError(what string, result C.ncclResult_t) error {
	// The library's own threads meet these two, and the call that returns one may only be the first to hear of it.
	if result == C.AC_NCCL_SYSTEM_ERROR || result == C.AC_NCCL_REMOTE_ERROR {
		return d.explain(resultError(what, result), d.pendingStart)
	}
	return d.explain(resultError(what, result), d.callStart)
}

// maxQuoted is how many different warnings a failure quotes. The first ones name the cause.
const maxQuoted = 8

// explain adds to an error what the library has said since the mark.
func (d *device) explain(err error, since logMark) error {
	if err == nil {
		return nil
	}
	var quoted []string
	for _, warning := range d.log.warningsAfter(since.warnings) {
		if len(quoted) < maxQuoted && !slices.Contains(quoted, warning) {
			quoted = append(quoted, warning)
		}
	}
	heading := "\nthe library warned: "
	// A library with NCCL's ABI may keep no log.
	if text := lastError(); quoted == nil && text != since.lastError && text != "" {
		heading, quoted = "\nthe library's last error: ", []string{strings.Clone(strings.TrimSpace(text))}
	}
	if quoted == nil {
		return err
	}
	err = fmt.Errorf("%w%s%s", err, heading, strings.Join(quoted, heading))
	if slices.ContainsFunc(quoted, noAlgorithm.MatchString) {
		return ccl.Errorf(ccl.ErrUnsupported, "%w", err)
	}
	return err
}

// printWarningsOfCall is for a rank that is stopped inside a call, which may never return an error to quote them in.
// Any goroutine may call it.
func (d *device) printWarningsOfCall() {
	warnings := d.log.warningsAfter(int(d.warningsBeforeCall.Load()))
	if !d.log.request.includes("WARN") {
		for _, warning := range warnings {
			fmt.Println("NCCL WARN", warning)
		}
	}
}
