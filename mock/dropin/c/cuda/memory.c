/* Allocating, registering and freeing memory, and sharing it by IPC handles. */
#include "../client/host_memory.h"
#include "../client/sharing.h"
#include "memory_types.h"

/* The header renames these to their latest versions, and the library has the first ones too. */
#undef cuMemHostRegister
#undef cuIpcOpenMemHandle

SAME_SIZE(char[EXPORT_BYTES], CUipcMemHandle);

CUresult cuMemGetInfo_v2(size_t *available, size_t *total) {
    CUresult result = check_arguments(available != NULL && total != NULL);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_memory_info(acmock_current(), available, total));
}

static CUresult allocate(CUdeviceptr *address, int location, size_t size, bool flags_are_valid, site where) {
    CUresult result = check_arguments(address != NULL && size > 0 && flags_are_valid);
    if (result != CUDA_SUCCESS) return result;
    void *pointer = NULL;
    enum status status = acmock_alloc(location, size, &pointer, where);
    *address = (uintptr_t)pointer;
    return driver_result(status);
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size) { return allocate(address, acmock_current(), size, true, CALLER); }

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags) {
    return allocate(address, LOCATION_MANAGED, size, flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST, CALLER);
}

CUresult cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width, size_t height, unsigned element_size) {
    bool is_an_element_size = element_size == 4 || element_size == 8 || element_size == 16;
    CUresult result = check_arguments(address != NULL && pitch != NULL && width > 0 && height > 0 && is_an_element_size);
    if (result != CUDA_SUCCESS) return result;
    void *pointer = NULL;
    enum status status = acmock_alloc_rows(width, height, &pointer, pitch, CALLER);
    *address = (uintptr_t)pointer;
    return driver_result(status);
}

static CUresult allocate_pinned(void **pointer, size_t size, unsigned flags, site where) {
    CUresult result = check_arguments(pointer != NULL && size > 0);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_alloc_pinned(size, flags, pointer, where));
}

CUresult cuMemAllocHost_v2(void **pointer, size_t size) { return allocate_pinned(pointer, size, 0, CALLER); }

CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned flags) { return allocate_pinned(pointer, size, flags, CALLER); }

CUresult cuMemFree_v2(CUdeviceptr address) {
    CUresult result = check_started(true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_free_device(pointer_to(address), CALLER));
}

CUresult cuMemFreeHost(void *pointer) {
    CUresult result = check_started(true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_free_pinned(pointer, CALLER));
}

static CUresult register_host(void *start, size_t size, unsigned flags, site where) {
    CUresult result = check_context();
    return result != CUDA_SUCCESS ? result : driver_error(acmock_register_host(start, size, flags, where));
}

CUresult cuMemHostRegister(void *start, size_t size, unsigned flags) { return register_host(start, size, flags, CALLER); }

CUresult cuMemHostRegister_v2(void *start, size_t size, unsigned flags) { return register_host(start, size, flags, CALLER); }

CUresult cuMemHostUnregister(void *start) {
    CUresult result = check_started(true);
    return result != CUDA_SUCCESS ? result : driver_error(acmock_unregister_host(start, CALLER));
}

CUresult cuMemHostGetFlags(unsigned *flags, void *pointer) {
    CUresult result = check_context();
    return result != CUDA_SUCCESS ? result : driver_result(acmock_host_flags(flags, pointer));
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *host, unsigned flags) {
    CUresult result = check_arguments(address != NULL && flags == 0 && acmock_location(host) == LOCATION_HOST);
    if (result == CUDA_SUCCESS) *address = (uintptr_t)host;
    return result;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address) {
    CUresult result = check_context();
    return result != CUDA_SUCCESS ? result : driver_result(acmock_ipc_export(handle, pointer_to(address), CALLER));
}

static CUresult open_handle(CUdeviceptr *address, const CUipcMemHandle *handle, unsigned flags, site where) {
    CUresult result = check_arguments(address != NULL);
    if (result != CUDA_SUCCESS) return result;
    void *pointer = NULL;
    enum status status = acmock_ipc_open(&pointer, handle, flags, where);
    *address = (uintptr_t)pointer;
    return driver_result(status);
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags) { return open_handle(address, &handle, flags, CALLER); }

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags) {
    return open_handle(address, &handle, flags, CALLER);
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
    CUresult result = check_context();
    return result != CUDA_SUCCESS ? result : driver_result(acmock_release(pointer_to(address), MEMORY_OPENED, CALLER));
}
