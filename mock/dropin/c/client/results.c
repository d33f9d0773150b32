#include "results.h"

#include "../include/allcheck/runtime_errors.h"

int acmock_gpu_result(enum status status) {
    switch (status) {
    case STATUS_OK:
    case STATUS_ABORTED: return GPU_SUCCESS;
    case STATUS_NO_SUCH_NODE:
    case STATUS_INVALID: return GPU_INVALID_VALUE;
    case STATUS_NO_MEMORY: return GPU_OUT_OF_MEMORY;
    case STATUS_NOT_READY: return GPU_NOT_READY;
    case STATUS_NO_HUB: return GPU_NO_DEVICE;
    case STATUS_UNSUPPORTED: return GPU_NOT_SUPPORTED;
    case STATUS_BAD_CONTEXT: return GPU_INVALID_CONTEXT;
    case STATUS_BAD_HANDLE: return cudaErrorInvalidResourceHandle;
    case STATUS_ILLEGAL_STATE: return cudaErrorIllegalState;
    case STATUS_NOT_PERMITTED: return cudaErrorNotPermitted;
    case STATUS_CAPTURE_UNSUPPORTED: return cudaErrorStreamCaptureUnsupported;
    case STATUS_CAPTURE_INVALIDATED: return cudaErrorStreamCaptureInvalidated;
    case STATUS_CAPTURE_MERGE: return cudaErrorStreamCaptureMerge;
    case STATUS_CAPTURE_UNMATCHED: return cudaErrorStreamCaptureUnmatched;
    case STATUS_CAPTURE_UNJOINED: return cudaErrorStreamCaptureUnjoined;
    case STATUS_CAPTURE_ISOLATION: return cudaErrorStreamCaptureIsolation;
    case STATUS_CAPTURE_IMPLICIT: return cudaErrorStreamCaptureImplicit;
    case STATUS_CAPTURED_EVENT: return cudaErrorCapturedEvent;
    case STATUS_CAPTURE_WRONG_THREAD: return cudaErrorStreamCaptureWrongThread;
    case STATUS_UPDATE_FAILED: return cudaErrorGraphExecUpdateFailure;
    case STATUS_BAD_LAUNCH: return cudaErrorInvalidConfiguration;
    case STATUS_LAUNCH_TOO_LARGE: return cudaErrorCooperativeLaunchTooLarge;
    case STATUS_NO_FILE: return cudaErrorFileNotFound;
    case STATUS_BAD_KERNEL: return cudaErrorInvalidDeviceFunction;
    case STATUS_BAD_SYMBOL: return cudaErrorInvalidSymbol;
    default: return GPU_LAUNCH_FAILED;
    }
}
