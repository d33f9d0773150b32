/* Allocating, registering, freeing and describing memory, and sharing it by IPC handles. */
#include "../client/host_memory.h"
#include "../client/pointers.h"
#include "../client/sharing.h"
#include "errors.h"

SAME_SIZE(char[EXPORT_BYTES], cudaIpcMemHandle_t);

static cudaError_t allocate(int location, void **pointer, size_t size, bool flags_are_valid, site where) {
    cudaError_t error = check_arguments(pointer != NULL && flags_are_valid);
    return error != cudaSuccess ? error : runtime_result(acmock_alloc_or_null(location, size, pointer, where));
}

cudaError_t cudaMalloc(void **pointer, size_t size) { return allocate(acmock_current_or_first(), pointer, size, true, DEEP_CALLER); }

cudaError_t cudaMallocManaged(void **pointer, size_t size, unsigned flags) {
    return allocate(LOCATION_MANAGED, pointer, size, flags == cudaMemAttachGlobal || flags == cudaMemAttachHost, DEEP_CALLER);
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height) {
    cudaError_t error = check_arguments(pointer != NULL && pitch != NULL);
    return error != cudaSuccess ? error : runtime_result(acmock_alloc_rows(width, height, pointer, pitch, DEEP_CALLER));
}

static cudaError_t allocate_pinned(void **pointer, size_t size, unsigned flags, site where) {
    cudaError_t error = check_arguments(pointer != NULL);
    return error != cudaSuccess ? error : runtime_result(acmock_alloc_pinned(size, flags, pointer, where));
}

cudaError_t cudaMallocHost(void **pointer, size_t size) { return allocate_pinned(pointer, size, 0, DEEP_CALLER); }

cudaError_t cudaHostAlloc(void **pointer, size_t size, unsigned flags) { return allocate_pinned(pointer, size, flags, DEEP_CALLER); }

cudaError_t cudaFree(void *pointer) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_free_device(pointer, CALLER));
}

cudaError_t cudaFreeHost(void *pointer) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_free_pinned(pointer, CALLER));
}

cudaError_t cudaHostRegister(void *start, size_t size, unsigned flags) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_error((cudaError_t)acmock_register_host(start, size, flags, CALLER));
}

cudaError_t cudaHostUnregister(void *start) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_error((cudaError_t)acmock_unregister_host(start, CALLER));
}

cudaError_t cudaHostGetFlags(unsigned *flags, void *pointer) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_host_flags(flags, pointer));
}

cudaError_t cudaHostGetDevicePointer(void **device, void *host, unsigned flags) {
    cudaError_t error = check_arguments(device != NULL && flags == 0 && acmock_location(host) == LOCATION_HOST);
    if (error == cudaSuccess) *device = host;
    return error;
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_memory_info(acmock_current_or_first(), available, total));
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
    struct pointer_facts facts = acmock_describe_pointer(pointer);
    void *address = (void *)(uintptr_t)pointer;
    attributes->type = memory_type(facts.location);
    attributes->device = facts.ordinal;
    attributes->devicePointer = facts.location == LOCATION_PAGEABLE ? NULL : address;
    attributes->hostPointer = facts.location >= 0 ? NULL : address;
    return cudaSuccess;
}

cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t *handle, void *pointer) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_ipc_export(handle, pointer, CALLER));
}

cudaError_t cudaIpcOpenMemHandle(void **pointer, cudaIpcMemHandle_t handle, unsigned flags) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_ipc_open(pointer, &handle, flags, CALLER));
}

cudaError_t cudaIpcCloseMemHandle(void *pointer) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_release(pointer, MEMORY_OPENED, CALLER));
}
