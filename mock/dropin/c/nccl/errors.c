#include "errors.h"

ncclResult_t nccl_result(enum status status) {
    switch (status) {
    case STATUS_OK: return ncclSuccess;
    case STATUS_INVALID: return ncclInvalidArgument;
    case STATUS_MISMATCH:
    case STATUS_DEADLOCK:
    case STATUS_LEAK:
    case STATUS_HANG:
    case STATUS_MISUSE: return ncclInvalidUsage;
    case STATUS_EXITED:
    case STATUS_REMOTE: return ncclRemoteError;
    case STATUS_NOT_READY: return ncclInProgress;
    case STATUS_NOT_PERMITTED:
    case STATUS_CAPTURE_UNSUPPORTED:
    case STATUS_CAPTURE_INVALIDATED:
    case STATUS_CAPTURE_IMPLICIT:
    case STATUS_NO_MEMORY: return ncclUnhandledCudaError;
    case STATUS_NO_HUB: return ncclSystemError;
    default: return ncclInternalError;
    }
}

bool is_given(const void *argument, const char *name, const char *function, site where) {
    if (argument == NULL) acmock_refuse(where, "%s: %s is NULL", function, name);
    return argument != NULL;
}

const char *ncclGetErrorString(ncclResult_t result) {
    switch (result) {
    case ncclSuccess: return "no error";
    case ncclUnhandledCudaError: return "unhandled cuda error";
    case ncclSystemError: return "unhandled system error";
    case ncclInternalError: return "internal error";
    case ncclInvalidArgument: return "invalid argument";
    case ncclInvalidUsage: return "invalid usage";
    case ncclRemoteError: return "a remote rank has left";
    case ncclInProgress: return "operation in progress";
    case ncclTimeout: return "timeout";
    default: return "unknown result code";
    }
}

/* NCCL too keeps one last error for the whole process. */
const char *ncclGetLastError(ncclComm_t comm UNUSED) { return acmock_last_error(); }
