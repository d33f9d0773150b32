/* What a context says of itself, its settings, and its access to its peers. */
#include "../client/peers.h"
#include "contexts.h"

/* The last release of CUDA that changed what a context is. */
#define CONTEXT_API_VERSION 3020

SAME_VALUE(LIMIT_SYNC_DEPTH, CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH);
SAME_VALUE(LIMIT_PERSISTING_L2, CU_LIMIT_PERSISTING_L2_CACHE_SIZE);

/* Finds a context for a query. Asking is how a program learns that a context has ended, so that is no finding. */
static CUresult query_context(CUcontext handle, bool arguments_are_valid, struct context **context) {
    CUresult result = find_context(handle, arguments_are_valid, context);
    if (result == CUDA_SUCCESS && !(*context)->is_active) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    return result;
}

/* A primary context is its device's even while it is inactive. */
CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext handle) {
    struct context *context;
    CUresult result = find_context(handle, device != NULL, &context);
    if (result != CUDA_SUCCESS) return result;
    if (!context->is_primary && !context->is_active) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    *device = acmock_ordinal_of(context->gpu);
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) { return cuCtxGetDevice_v2(device, NULL); }

CUresult cuCtxGetId(CUcontext handle, unsigned long long *id) {
    struct context *context;
    CUresult result = query_context(handle, id != NULL, &context);
    if (result == CUDA_SUCCESS) *id = context->id;
    return result;
}

/* Its documented results do not include CUDA_ERROR_CONTEXT_IS_DESTROYED. */
CUresult cuCtxGetApiVersion(CUcontext handle, unsigned *version) {
    struct context *context;
    CUresult result = find_context(handle, version != NULL, &context);
    if (result != CUDA_SUCCESS) return result;
    if (!context->is_active) return CUDA_ERROR_INVALID_CONTEXT;
    *version = CONTEXT_API_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetFlags(unsigned *flags) {
    struct context *context;
    CUresult result = query_context(NULL, flags != NULL, &context);
    if (result == CUDA_SUCCESS) *flags = context->settings.flags;
    return result;
}

CUresult cuCtxSetFlags(unsigned flags) {
    CUresult result = check_arguments(acmock_are_context_flags(flags));
    if (result == CUDA_SUCCESS) acmock_context()->settings.flags = flags;
    return result;
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit) {
    struct context *context;
    CUresult result = query_context(NULL, value != NULL, &context);
    if (result != CUDA_SUCCESS) return result;
    return (CUresult)acmock_get_limit(&context->settings, (int)limit, value);
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
    CUresult result = check_context();
    if (result != CUDA_SUCCESS) return result;
    return (CUresult)acmock_set_limit(&acmock_context()->settings, (int)limit, value);
}

CUresult cuCtxGetCacheConfig(CUfunc_cache *config) {
    struct context *context;
    CUresult result = query_context(NULL, config != NULL, &context);
    if (result == CUDA_SUCCESS) *config = (CUfunc_cache)context->settings.cache_config;
    return result;
}

CUresult cuCtxSetCacheConfig(CUfunc_cache config) {
    CUresult result = check_context();
    if (result != CUDA_SUCCESS) return result;
    return (CUresult)acmock_set_cache_config(&acmock_context()->settings, (int)config);
}

/* The banks of shared memory have a fixed size, and so setting it does nothing. */
CUresult cuCtxGetSharedMemConfig(CUsharedconfig *config) {
    struct context *context;
    CUresult result = query_context(NULL, config != NULL, &context);
    if (result == CUDA_SUCCESS) *config = CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE;
    return result;
}

CUresult cuCtxSetSharedMemConfig(CUsharedconfig config) { return check_arguments((unsigned)config <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE); }

/* The mock has no cache to reset. */
CUresult cuCtxResetPersistingL2Cache(void) { return check_context(); }

/* Finds an active context other than the current one. */
static CUresult find_peer(CUcontext handle, bool arguments_are_valid, struct context **peer) {
    CUresult result = check_context();
    if (result != CUDA_SUCCESS) return result;
    *peer = acmock_find_context(handle);
    if (*peer == NULL || !(*peer)->is_active || *peer == acmock_context()) return CUDA_ERROR_INVALID_CONTEXT;
    return check_started(arguments_are_valid);
}

/* Programs often ignore that access is already as they want it, so that is no finding. */
CUresult cuCtxEnablePeerAccess(CUcontext handle, unsigned flags) {
    struct context *peer;
    CUresult result = find_peer(handle, flags == 0, &peer);
    if (result != CUDA_SUCCESS) return result;
    if (peer->gpu == acmock_current()) return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    return acmock_enable_peer(acmock_context(), peer) ? CUDA_SUCCESS : CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
}

CUresult cuCtxDisablePeerAccess(CUcontext handle) {
    struct context *peer;
    CUresult result = find_peer(handle, true, &peer);
    if (result != CUDA_SUCCESS) return result;
    return acmock_disable_peer(acmock_context(), peer) ? CUDA_SUCCESS : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
}

/* With no profiler attached, the driver's own two do nothing either. */
CUresult cuProfilerStart(void) { return check_context(); }
CUresult cuProfilerStop(void) { return check_context(); }
