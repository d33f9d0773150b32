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

// success is the result of a function that has succeeded, in NCCL, CUDA and HIP alike.
const success = 0

// gpuError turns the result of a function of CUDA's or HIP's into an error that starts with what. It returns nil for success.
func gpuError(what string, result C.CUresult) error {
	if result == success {
		return nil
	}
	runtime, text := describeGPUResult(result)
	err := fmt.Errorf("%s: %s error %d (%s)", what, runtime, result, text)
	if result == C.AC_OUT_OF_MEMORY {
		return ccl.Errorf(ccl.ErrOutOfMemory, "%w", err)
	}
	return err
}

func describeGPUResult(result C.CUresult) (runtime, text string) {
	if has(C.slot_hipGetErrorString) {
		return "HIP", C.GoString(C.call_hipGetErrorString(result))
	}
	var native *C.char // a stub driver leaves it nil
	C.call_cuGetErrorString(result, &native)
	return "CUDA", C.GoString(native)
}

// kindOfResult has NCCL's results that a caller can tell apart with [errors.Is].
var kindOfResult = map[C.ncclResult_t]error{
	C.AC_NCCL_INVALID_ARGUMENT: ccl.ErrInvalidArgument,
	C.AC_NCCL_INVALID_USAGE:    ccl.ErrMisuse,
	C.AC_NCCL_REMOTE_ERROR:     ccl.ErrRemote,
	C.AC_NCCL_TIMEOUT:          ccl.ErrTimeout,
}

// resultError is [gpuError] for a function of NCCL's. It says only what the result does, and quotes no log.
func resultError(what string, result C.ncclResult_t) error {
	if result == success {
		return nil
	}
	err := fmt.Errorf("%s: NCCL error %d (%s)", what, result, C.GoString(C.call_ncclGetErrorString(result)))
	if kind := kindOfResult[result]; kind != nil {
		return ccl.Errorf(kind, "%w", err)
	}
	return err
}

// ncclError is [resultError] for the current call, with what the library has said of it.
func (d *device) ncclError(what string, result C.ncclResult_t) error {
	since := d.callStart
	// The library's own threads meet these two, and the call that returns one may only be the first to hear of it.
	if result == C.AC_NCCL_SYSTEM_ERROR || result == C.AC_NCCL_REMOTE_ERROR {
		since = d.pendingStart
	}
	return d.explain(resultError(what, result), since)
}

// logMark is a point in what the library has had to say.
type logMark struct {
	// warnings counts those up to the point, and lastError is what ncclGetLastError gave there.
	warnings  int
	lastError string
}

// beginCall marks the log before each use of the library, so that a failure is not explained by what an earlier call logged.
// A healthy NCCL warns too, and no success clears its last error.
func (d *device) beginCall() {
	if d.isInTimedRun() { // reading the log would be in the time of the calls
		return
	}
	d.callStart.warnings = d.log.countWarnings()
	d.warningsBeforeCall.Store(int64(d.callStart.warnings))
	if text := borrowLastError(); text != d.callStart.lastError {
		d.callStart.lastError = strings.Clone(text)
	}
	if !d.hasPendingCalls {
		d.pendingStart = d.callStart
	}
}

// borrowLastError returns what ncclGetLastError does, or "" if the library lacks that.
// The text is in the library's own buffer, which its next warning overwrites: clone it to keep it.
func borrowLastError() string {
	if !has(C.slot_ncclGetLastError) {
		return ""
	}
	text := C.call_ncclGetLastError(nil)
	if text == nil {
		return ""
	}
	return unsafe.String((*byte)(unsafe.Pointer(text)), C.strlen(text))
}

// maxQuoted is how many different warnings a failure quotes. The first ones name the cause.
const maxQuoted = 8

// explain adds to an error, unless it is nil, what the library has said since the mark.
// If that is that it cannot run the call as it was told to, the error is also a [ccl.ErrUnsupported].
func (d *device) explain(err error, since logMark) error {
	if err == nil {
		return nil
	}
	heading, quotes := d.quotesSince(since)
	for _, quote := range quotes {
		err = fmt.Errorf("%w\n%s: %s", err, heading, quote)
	}
	if slices.ContainsFunc(quotes, saysNoAlgorithmFits) {
		return ccl.Errorf(ccl.ErrUnsupported, "%w", err)
	}
	return err
}

// quotesSince returns the library's warnings since the mark, each once.
// A library with NCCL's ABI may keep no log, so failing those it returns its last error, if that is new.
func (d *device) quotesSince(mark logMark) (heading string, quotes []string) {
	for _, warning := range d.log.warningsAfter(mark.warnings) {
		if len(quotes) < maxQuoted && !slices.Contains(quotes, warning) {
			quotes = append(quotes, warning)
		}
	}
	if len(quotes) > 0 {
		return "the library warned", quotes
	}
	lastError := strings.Clone(borrowLastError())
	if lastError == "" || lastError == mark.lastError {
		return "", nil
	}
	return "the library's last error", []string{strings.TrimSpace(lastError)}
}

// printWarningsOfCall is for a rank that is stopped inside a call, which may never return an error to quote them in.
// Any goroutine may call it.
func (d *device) printWarningsOfCall() {
	warnings := d.log.warningsAfter(int(d.warningsBeforeCall.Load()))
	if d.log.request.includes(levelWarn) {
		return // reading them has passed them on to the user's own log
	}
	for _, warning := range warnings {
		fmt.Println("NCCL WARN", warning)
	}
}
