#include "contexts.h"

#include "devices.h"

/* How often each GPU's context is retained. A CUcontext points at its GPU's element. */
static int retains[MAX_GPUS];

static bool is_retained(int gpu) { return gpu >= 0 && __atomic_load_n(&retains[gpu], __ATOMIC_RELAXED) > 0; }

static CUcontext context_of(int gpu) { return (CUcontext)&retains[gpu]; }

/* Returns -1 for anything but a context that is retained. */
static int gpu_of_context(CUcontext context) {
    uintptr_t index = ((uintptr_t)context - (uintptr_t)retains) / sizeof *retains;
    return index < MAX_GPUS && is_retained((int)index) ? (int)index : -1;
}

CUresult check_context(void) { return check_arguments(true); }

CUresult check_arguments(bool are_valid) {
    if (!is_initialized()) return CUDA_ERROR_NOT_INITIALIZED;
    if (!is_retained(acmock_current())) return CUDA_ERROR_INVALID_CONTEXT;
    if (!are_valid) return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    CUresult result = check_device(device, context != NULL);
    if (result != CUDA_SUCCESS) return result;
    int gpu = acmock_gpu_of(device);
    __atomic_add_fetch(&retains[gpu], 1, __ATOMIC_RELAXED);
    *context = context_of(gpu);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
    CUresult result = check_device(device, true);
    if (result != CUDA_SUCCESS) return result;
    int gpu = acmock_gpu_of(device);
    if (!is_retained(gpu)) return CUDA_ERROR_INVALID_CONTEXT;
    __atomic_sub_fetch(&retains[gpu], 1, __ATOMIC_RELAXED);
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    if (!is_initialized()) return CUDA_ERROR_NOT_INITIALIZED;
    int gpu = gpu_of_context(context);
    if (context != NULL && gpu < 0) return CUDA_ERROR_INVALID_CONTEXT;
    acmock_set_current(gpu);
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    if (!is_initialized()) return CUDA_ERROR_NOT_INITIALIZED;
    if (context == NULL) return CUDA_ERROR_INVALID_VALUE;
    int gpu = acmock_current();
    *context = gpu >= 0 ? context_of(gpu) : NULL;
    return CUDA_SUCCESS;
}

/* Mock GPUs can always reach each other's memory. */
CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
    CUresult result = check_context();
    if (result != CUDA_SUCCESS) return result;
    int gpu = gpu_of_context(peer);
    if (gpu < 0) return CUDA_ERROR_INVALID_CONTEXT;
    if (flags != 0 || gpu == acmock_current()) return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    CUresult result = check_context();
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_device_sync(acmock_current(), CALLER));
}
