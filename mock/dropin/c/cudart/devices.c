/* Choosing, setting up, waiting for and resetting devices. The runtime acts on the driver's current context, whoever has made it. */
#include "../client/context_end.h"
#include "../client/peers.h"
#include "errors.h"

SAME_VALUE(LIMIT_SYNC_DEPTH, cudaLimitDevRuntimeSyncDepth);
SAME_VALUE(LIMIT_PERSISTING_L2, cudaLimitPersistingL2CacheSize);

/* The context that the thread's next call would use, active or not. */
static struct context *context_to_use(void) {
    struct context *current = acmock_context();
    return current != NULL ? current : acmock_primary_context(acmock_gpu_of(0));
}

/* Makes a device's primary context active, but not current. */
static struct context *start_device(int ordinal) {
    struct context *primary = acmock_primary_context(acmock_gpu_of(ordinal));
    acmock_hold_for_runtime(primary);
    return primary;
}

cudaError_t cudaGetDeviceCount(int *count) {
    if (count == NULL) return runtime_error(cudaErrorInvalidValue);
    cudaError_t error = check_driver(true);
    *count = error == cudaSuccess ? acmock_visible_count() : 0;
    return error;
}

cudaError_t cudaGetDevice(int *ordinal) {
    cudaError_t error = check_driver(ordinal != NULL);
    if (error == cudaSuccess) *ordinal = acmock_ordinal_of(acmock_current_or_first());
    return error;
}

cudaError_t cudaSetDevice(int ordinal) {
    cudaError_t error = check_device(ordinal, true);
    if (error == cudaSuccess) acmock_set_current(acmock_gpu_of(ordinal));
    return error;
}

cudaError_t cudaInitDevice(int ordinal, unsigned device_flags, unsigned flags) {
    bool sets_flags = flags == cudaInitDeviceFlagsAreValid;
    cudaError_t error = check_device(ordinal, sets_flags ? acmock_are_context_flags(device_flags) : flags == 0);
    if (error != cudaSuccess) return error;
    struct context *primary = start_device(ordinal);
    if (sets_flags) primary->settings.flags = device_flags;
    return cudaSuccess;
}

/* All devices are alike, so the first is the best. */
cudaError_t cudaChooseDevice(int *ordinal, const struct cudaDeviceProp *wanted) {
    cudaError_t error = check_driver(ordinal != NULL && wanted != NULL);
    if (error == cudaSuccess) *ordinal = 0;
    return error;
}

static cudaError_t synchronize(site where) {
    cudaError_t error = check_runtime();
    if (error != cudaSuccess) return error;
    return runtime_result(acmock_device_sync_explicitly(acmock_current(), where));
}

cudaError_t cudaDeviceSynchronize(void) { return synchronize(CALLER); }

/* It leaves a context from cuCtxCreate as it is. */
static cudaError_t reset(site where) {
    cudaError_t error = check_runtime();
    if (error != cudaSuccess || !acmock_context()->is_primary) return error;
    return runtime_result(acmock_end_context(acmock_context(), where));
}

cudaError_t cudaDeviceReset(void) { return reset(CALLER); }

/* The old names of those two, which CUDA 12 still has. */
cudaError_t cudaThreadSynchronize(void) { return synchronize(CALLER); }
cudaError_t cudaThreadExit(void) { return reset(CALLER); }

cudaError_t cudaSetDeviceFlags(unsigned flags) {
    cudaError_t error = check_arguments(acmock_are_context_flags(flags));
    if (error == cudaSuccess) acmock_context()->settings.flags = flags;
    return error;
}

/* A primary context always maps host memory. */
cudaError_t cudaGetDeviceFlags(unsigned *flags) {
    cudaError_t error = check_driver(flags != NULL);
    if (error != cudaSuccess) return error;
    struct context *context = context_to_use();
    *flags = context->settings.flags | (context->is_primary ? cudaDeviceMapHost : 0);
    return cudaSuccess;
}

cudaError_t cudaDeviceGetLimit(size_t *value, enum cudaLimit limit) {
    cudaError_t error = check_arguments(value != NULL);
    if (error != cudaSuccess) return error;
    return runtime_error((cudaError_t)acmock_get_limit(&acmock_context()->settings, (int)limit, value));
}

cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value) {
    cudaError_t error = check_runtime();
    if (error != cudaSuccess) return error;
    return runtime_error((cudaError_t)acmock_set_limit(&acmock_context()->settings, (int)limit, value));
}

cudaError_t cudaDeviceGetCacheConfig(enum cudaFuncCache *config) {
    cudaError_t error = check_arguments(config != NULL);
    if (error == cudaSuccess) *config = (enum cudaFuncCache)acmock_context()->settings.cache_config;
    return error;
}

cudaError_t cudaDeviceSetCacheConfig(enum cudaFuncCache config) {
    cudaError_t error = check_runtime();
    if (error != cudaSuccess) return error;
    return runtime_error((cudaError_t)acmock_set_cache_config(&acmock_context()->settings, (int)config));
}

/* The banks of shared memory have a fixed size, and so setting it does nothing. */
cudaError_t cudaDeviceGetSharedMemConfig(enum cudaSharedMemConfig *config) {
    cudaError_t error = check_arguments(config != NULL);
    if (error == cudaSuccess) *config = cudaSharedMemBankSizeFourByte;
    return error;
}

cudaError_t cudaDeviceSetSharedMemConfig(enum cudaSharedMemConfig config) { return check_arguments((unsigned)config <= cudaSharedMemBankSizeEightByte); }

/* The mock has no cache to reset. */
cudaError_t cudaCtxResetPersistingL2Cache(void) { return check_runtime(); }

cudaError_t cudaDeviceCanAccessPeer(int *can, int ordinal, int peer) {
    cudaError_t error = check_device(ordinal, true);
    if (error != cudaSuccess) return error;
    error = check_device(peer, can != NULL);
    if (error == cudaSuccess) *can = ordinal != peer;
    return error;
}

cudaError_t cudaDeviceGetP2PAttribute(int *value, enum cudaDeviceP2PAttr attribute, int from, int to) {
    cudaError_t error = check_device(from, value != NULL);
    if (error != cudaSuccess) return error;
    if (acmock_gpu_of(to) < 0 || to == from) return runtime_error(cudaErrorInvalidDevice);
    return runtime_error(acmock_peer_attribute((int)attribute, value) ? cudaSuccess : cudaErrorInvalidValue);
}

/* Returns cudaSuccess if the peer is a device other than the current one, and the caller's other arguments are valid. */
static cudaError_t check_peer(int peer, bool arguments_are_valid) {
    cudaError_t error = check_runtime();
    if (error != cudaSuccess) return error;
    if (acmock_gpu_of(peer) == acmock_current()) return runtime_error(cudaErrorInvalidDevice);
    return check_device(peer, arguments_are_valid);
}

/* Programs often ignore that access is already as they want it, so that is no finding. */
cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
    cudaError_t error = check_peer(peer, flags == 0);
    if (error != cudaSuccess) return error;
    return runtime_error(acmock_enable_peer(acmock_context(), start_device(peer)) ? cudaSuccess : cudaErrorPeerAccessAlreadyEnabled);
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
    cudaError_t error = check_peer(peer, true);
    if (error != cudaSuccess) return error;
    return runtime_error(acmock_disable_peer(acmock_context(), start_device(peer)) ? cudaSuccess : cudaErrorPeerAccessNotEnabled);
}

/* With no profiler attached, CUDA's own two do nothing either. */
cudaError_t cudaProfilerStart(void) { return check_runtime(); }
cudaError_t cudaProfilerStop(void) { return check_runtime(); }
