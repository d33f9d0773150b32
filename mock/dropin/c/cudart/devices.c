/* Choosing, waiting for and resetting devices. */
#include "errors.h"

cudaError_t cudaGetDeviceCount(int *count) {
    if (count == NULL) return runtime_error(cudaErrorInvalidValue);
    *count = acmock_has_hub() ? acmock_visible_count() : 0;
    return runtime_error(*count > 0 ? cudaSuccess : cudaErrorNoDevice);
}

cudaError_t cudaGetDevice(int *ordinal) {
    cudaError_t error = check_arguments(ordinal != NULL);
    if (error == cudaSuccess) *ordinal = acmock_ordinal_of(acmock_current_or_first());
    return error;
}

cudaError_t cudaSetDevice(int ordinal) {
    cudaError_t error = check_device(ordinal, true);
    if (error == cudaSuccess) acmock_set_current(acmock_gpu_of(ordinal));
    return error;
}

cudaError_t cudaDeviceSynchronize(void) {
    cudaError_t error = check_runtime();
    if (error != cudaSuccess) return error;
    return runtime_result(acmock_device_sync(acmock_current_or_first(), CALLER));
}

cudaError_t cudaDeviceReset(void) {
    cudaError_t error = check_runtime();
    if (error != cudaSuccess) return error;
    return runtime_result(acmock_reset(acmock_current_or_first(), CALLER));
}

cudaError_t cudaDeviceCanAccessPeer(int *can, int ordinal, int peer) {
    cudaError_t error = check_device(ordinal, can != NULL && acmock_gpu_of(peer) >= 0);
    if (error == cudaSuccess) *can = ordinal != peer;
    return error;
}

/* Mock GPUs can always reach each other's memory. */
cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
    return check_device(peer, flags == 0 && acmock_gpu_of(peer) != acmock_current_or_first());
}

/* The flags say only how the host waits. */
cudaError_t cudaSetDeviceFlags(unsigned flags UNUSED) { return check_runtime(); }

/* With no profiler attached, CUDA's own two do nothing either. */
cudaError_t cudaProfilerStart(void) { return check_runtime(); }
cudaError_t cudaProfilerStop(void) { return check_runtime(); }
