/* Creating and destroying contexts, and retaining and releasing primary ones. */
#include "../client/context_end.h"
#include "contexts.h"

/* The header renames each to a later version, and the library has both. */
#undef cuCtxCreate
#undef cuCtxDestroy
#undef cuDevicePrimaryCtxRelease
#undef cuDevicePrimaryCtxReset
#undef cuDevicePrimaryCtxSetFlags

CUresult cuCtxCreate_v2(CUcontext *handle, unsigned flags, CUdevice device) {
    CUresult result = check_device(device, handle != NULL && acmock_are_context_flags(flags));
    if (result != CUDA_SUCCESS) return result;
    struct context *context = acmock_create_context(acmock_gpu_of(device), flags);
    acmock_push_context(context);
    *handle = (CUcontext)context;
    return CUDA_SUCCESS;
}

CUresult cuCtxCreate(CUcontext *handle, unsigned flags, CUdevice device) { return cuCtxCreate_v2(handle, flags, device); }

CUresult cuCtxCreate_v3(CUcontext *handle, CUexecAffinityParam *affinities, int count, unsigned flags, CUdevice device) {
    CUresult result = check_device(device, count >= 0);
    if (result != CUDA_SUCCESS) return result;
    if (affinities != NULL && count > 0) return CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY;
    return cuCtxCreate_v2(handle, flags, device);
}

/* As the device's attributes say, no context can be shared with graphics. */
CUresult cuCtxCreate_v4(CUcontext *handle, CUctxCreateParams *parameters, unsigned flags, CUdevice device) {
    if (parameters == NULL) return cuCtxCreate_v2(handle, flags, device);
    CUresult result = check_device(device, parameters->execAffinityParams == NULL || parameters->cigParams == NULL);
    if (result != CUDA_SUCCESS) return result;
    if (parameters->cigParams != NULL) return CUDA_ERROR_NOT_SUPPORTED;
    return cuCtxCreate_v3(handle, parameters->execAffinityParams, parameters->numExecAffinityParams, flags, device);
}

static CUresult destroy(CUcontext handle, site where) {
    CUresult result = check_started(handle != NULL);
    if (result != CUDA_SUCCESS) return result;
    struct context *context;
    result = find_active_context(handle, true, &context);
    if (result != CUDA_SUCCESS) return result;
    if (context->is_primary) {
        acmock_refuse(where, "cuCtxDestroy of a primary context, which needs cuDevicePrimaryCtxRelease");
        return CUDA_ERROR_INVALID_CONTEXT;
    }
    enum status status = acmock_end_context(context, where);
    if (acmock_context() == context) acmock_pop_context();
    return driver_result(status);
}

CUresult cuCtxDestroy_v2(CUcontext handle) { return destroy(handle, CALLER); }

CUresult cuCtxDestroy(CUcontext handle) { return destroy(handle, CALLER); }

/* Nothing has attached to a context but its creation, so this undoes that. */
CUresult cuCtxDetach(CUcontext handle) { return destroy(handle, CALLER); }

static struct context *primary_of(CUdevice device) { return acmock_primary_context(acmock_gpu_of(device)); }

/* A retain that is never released is no leak: libraries keep theirs until the process ends. */
CUresult cuDevicePrimaryCtxRetain(CUcontext *handle, CUdevice device) {
    CUresult result = check_device(device, handle != NULL);
    if (result != CUDA_SUCCESS) return result;
    struct context *primary = primary_of(device);
    acmock_retain_context(primary);
    *handle = (CUcontext)primary;
    return CUDA_SUCCESS;
}

static CUresult release(CUdevice device, site where) {
    CUresult result = check_device(device, true);
    if (result != CUDA_SUCCESS) return result;
    struct context *primary = primary_of(device);
    switch (acmock_release_context(primary)) {
    case RELEASE_STILL_HELD: return CUDA_SUCCESS;
    case RELEASE_LAST: return driver_result(acmock_end_context(primary, where));
    default:
        acmock_refuse(where, "device %d's primary context is released more often than it was retained", device);
        return CUDA_ERROR_INVALID_CONTEXT;
    }
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) { return release(device, CALLER); }

CUresult cuDevicePrimaryCtxRelease(CUdevice device) { return release(device, CALLER); }

/* The program's retains outlast a reset. */
static CUresult reset(CUdevice device, site where) {
    CUresult result = check_device(device, true);
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_end_context(primary_of(device), where));
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) { return reset(device, CALLER); }

CUresult cuDevicePrimaryCtxReset(CUdevice device) { return reset(device, CALLER); }

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *is_active) {
    CUresult result = check_device(device, flags != NULL && is_active != NULL);
    if (result != CUDA_SUCCESS) return result;
    struct context *primary = primary_of(device);
    *flags = primary->settings.flags;
    *is_active = primary->is_active;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned flags) {
    CUresult result = check_device(device, acmock_are_context_flags(flags));
    if (result == CUDA_SUCCESS) primary_of(device)->settings.flags = flags;
    return result;
}

/* Before CUDA 11, the flags of an active context could not change. */
CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) {
    CUresult result = check_device(device, true);
    if (result == CUDA_SUCCESS && primary_of(device)->is_active) return CUDA_ERROR_PRIMARY_CONTEXT_ACTIVE;
    return cuDevicePrimaryCtxSetFlags_v2(device, flags);
}
