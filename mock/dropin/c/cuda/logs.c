/* Callbacks for the driver's log of errors, which PyTorch registers. The mock writes no such log, so none is ever called. */
#include "api.h"

#ifndef VENDOR_HEADERS
typedef struct CUlogsCallbackEntry_st *CUlogsCallbackHandle;
typedef void (*CUlogsCallback)(void *data, int level, char *message, size_t length);
#endif

/* Handles count from 1. */
static uintptr_t last_handle;

CUresult cuLogsRegisterCallback(CUlogsCallback callback, void *data UNUSED, CUlogsCallbackHandle *handle) {
    if (callback == NULL) return CUDA_ERROR_INVALID_VALUE;
    uintptr_t number = __atomic_add_fetch(&last_handle, 1, __ATOMIC_RELAXED);
    if (handle != NULL) *handle = (CUlogsCallbackHandle)number;
    return CUDA_SUCCESS;
}

CUresult cuLogsUnregisterCallback(CUlogsCallbackHandle handle) {
    bool was_given_out = handle != NULL && (uintptr_t)handle <= __atomic_load_n(&last_handle, __ATOMIC_RELAXED);
    return was_given_out ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
