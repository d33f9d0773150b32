/* Allocating, freeing and describing memory. */
#include "errors.h"

/* The device of a pointer that CUDA does not know: cudaInvalidDeviceId. */
#define NO_DEVICE (-2)

static cudaError_t allocate(int location, void **pointer, size_t size, site where) {
    cudaError_t error = check_arguments(pointer != NULL);
    if (error != cudaSuccess) return error;
    return runtime_result(acmock_alloc_or_null(location, size, pointer, where));
}

cudaError_t cudaMalloc(void **pointer, size_t size) { return allocate(acmock_current_or_first(), pointer, size, DEEP_CALLER); }

cudaError_t cudaMallocManaged(void **pointer, size_t size, unsigned flags UNUSED) {
    return allocate(LOCATION_MANAGED, pointer, size, DEEP_CALLER);
}

cudaError_t cudaMallocHost(void **pointer, size_t size) { return allocate(LOCATION_HOST, pointer, size, DEEP_CALLER); }

/* All pinned memory here is portable and mapped. */
cudaError_t cudaHostAlloc(void **pointer, size_t size, unsigned flags UNUSED) { return allocate(LOCATION_HOST, pointer, size, DEEP_CALLER); }

cudaError_t cudaHostGetDevicePointer(void **device, void *host, unsigned flags) {
    cudaError_t error = check_arguments(device != NULL && flags == 0 && acmock_location(host) == LOCATION_HOST);
    if (error == cudaSuccess) *device = host;
    return error;
}

cudaError_t cudaFree(void *pointer) {
    cudaError_t error = check_runtime();
    if (error != cudaSuccess) return error;
    if (acmock_location(pointer) == LOCATION_HOST) {
        acmock_report(CALLER, "cudaFree of pinned memory, which needs cudaFreeHost");
        return runtime_error(cudaErrorInvalidValue);
    }
    return runtime_result(acmock_free(pointer, CALLER));
}

cudaError_t cudaFreeHost(void *pointer) {
    cudaError_t error = check_runtime();
    if (error != cudaSuccess) return error;
    int location = acmock_location(pointer);
    if (location != LOCATION_HOST && location != LOCATION_PAGEABLE) {
        acmock_report(CALLER, "cudaFreeHost of memory that needs cudaFree");
        return runtime_error(cudaErrorInvalidValue);
    }
    return runtime_result(acmock_free(pointer, CALLER));
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
    cudaError_t error = check_runtime();
    if (error != cudaSuccess) return error;
    return runtime_result(acmock_memory_info(acmock_current_or_first(), available, total));
}

static enum cudaMemoryType memory_type(int location) {
    switch (location) {
    case LOCATION_PAGEABLE: return cudaMemoryTypeUnregistered;
    case LOCATION_HOST: return cudaMemoryTypeHost;
    case LOCATION_MANAGED: return cudaMemoryTypeManaged;
    default: return cudaMemoryTypeDevice;
    }
}

/* It writes field by field, since CUDA 13's struct is longer than CUDA 12's. */
cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *pointer) {
    cudaError_t error = check_arguments(attributes != NULL);
    if (error != cudaSuccess) return error;
    int location = acmock_location(pointer);
    bool is_pageable = location == LOCATION_PAGEABLE;
    bool is_on_gpu = location >= 0;
    int gpu = is_on_gpu ? location : acmock_current_or_first();
    void *address = (void *)(uintptr_t)pointer;
    attributes->type = memory_type(location);
    attributes->device = is_pageable ? NO_DEVICE : acmock_ordinal_of(gpu);
    attributes->devicePointer = is_pageable ? NULL : address;
    attributes->hostPointer = is_on_gpu ? NULL : address;
    return cudaSuccess;
}
