#include "contexts.h"

#include "../client/context_end.h"

CUresult find_context(CUcontext handle, bool arguments_are_valid, struct context **context) {
    *context = handle != NULL ? acmock_find_context(handle) : acmock_context();
    if (acmock_driver_is_started() && *context == NULL) return CUDA_ERROR_INVALID_CONTEXT;
    return check_started(arguments_are_valid);
}

CUresult find_active_context(CUcontext handle, bool arguments_are_valid, struct context **context) {
    CUresult result = find_context(handle, arguments_are_valid, context);
    if (result != CUDA_SUCCESS || (*context)->is_active) return result;
    acmock_refuse_ended_context(*context);
    return driver_error(CUDA_ERROR_CONTEXT_IS_DESTROYED);
}

int gpu_of_context(CUcontext handle) {
    struct context *context = acmock_find_context(handle);
    return context != NULL && context->is_active ? context->gpu : -1;
}

CUresult check_context(void) { return check_arguments(true); }

CUresult check_arguments(bool are_valid) {
    struct context *context;
    return find_active_context(NULL, are_valid, &context);
}

CUresult check_stream(CUstream stream, bool arguments_are_valid) {
    return acmock_is_default_stream(stream) ? check_arguments(arguments_are_valid) : check_started(arguments_are_valid);
}

/* The handle is not NULL. A primary context keeps its handle for ever, and may be current while it is inactive. */
static CUresult find_bindable_context(CUcontext handle, struct context **context) {
    CUresult result = find_context(handle, true, context);
    if (result != CUDA_SUCCESS || (*context)->is_primary) return result;
    return find_active_context(handle, true, context);
}

CUresult cuCtxSetCurrent(CUcontext handle) {
    CUresult result = check_started(true);
    if (result != CUDA_SUCCESS) return result;
    if (handle == NULL) {
        acmock_pop_context();
        return CUDA_SUCCESS;
    }
    struct context *context;
    result = find_bindable_context(handle, &context);
    if (result == CUDA_SUCCESS) acmock_replace_context(context);
    return result;
}

CUresult cuCtxGetCurrent(CUcontext *handle) {
    CUresult result = check_started(handle != NULL);
    if (result == CUDA_SUCCESS) *handle = (CUcontext)acmock_context();
    return result;
}

CUresult cuCtxPushCurrent_v2(CUcontext handle) {
    CUresult result = check_started(handle != NULL);
    if (result != CUDA_SUCCESS) return result;
    struct context *context;
    result = find_bindable_context(handle, &context);
    if (result == CUDA_SUCCESS) acmock_push_context(context);
    return result;
}

/* A pop of an empty stack is no finding: it is how a program empties the stack. */
CUresult cuCtxPopCurrent_v2(CUcontext *handle) {
    CUresult result = check_started(true);
    if (result != CUDA_SUCCESS) return result;
    struct context *popped = acmock_pop_context();
    if (handle != NULL) *handle = (CUcontext)popped;
    return popped != NULL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

#undef cuCtxPushCurrent
#undef cuCtxPopCurrent
CUresult cuCtxPushCurrent(CUcontext handle) { return cuCtxPushCurrent_v2(handle); }
CUresult cuCtxPopCurrent(CUcontext *handle) { return cuCtxPopCurrent_v2(handle); }

static CUresult synchronize(CUcontext handle, site where) {
    struct context *context;
    CUresult result = find_active_context(handle, true, &context);
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_device_sync_explicitly(context->gpu, where));
}

CUresult cuCtxSynchronize(void) { return synchronize(NULL, CALLER); }

CUresult cuCtxSynchronize_v2(CUcontext handle) { return synchronize(handle, CALLER); }
