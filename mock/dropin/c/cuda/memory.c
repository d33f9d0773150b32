/* Memory, copies and fills. */
#include "contexts.h"

static void *pointer_to(CUdeviceptr address) { return (void *)(uintptr_t)address; }

CUresult cuMemGetInfo_v2(size_t *available, size_t *total) {
    CUresult result = check_arguments(available != NULL && total != NULL);
    if (result == CUDA_SUCCESS) acmock_memory_info(acmock_current(), available, total);
    return result;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size) {
    CUresult result = check_arguments(address != NULL && size > 0);
    if (result != CUDA_SUCCESS) return result;
    void *pointer = NULL;
    enum status status = acmock_alloc(acmock_current(), size, &pointer, CALLER);
    *address = (uintptr_t)pointer;
    return driver_result(status);
}

static CUresult allocate_pinned(void **pointer, size_t size, site where) {
    CUresult result = check_arguments(pointer != NULL && size > 0);
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_alloc(LOCATION_HOST, size, pointer, where));
}

CUresult cuMemAllocHost_v2(void **pointer, size_t size) { return allocate_pinned(pointer, size, CALLER); }

/* All pinned memory here is portable and mapped. */
CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned flags UNUSED) { return allocate_pinned(pointer, size, CALLER); }

static CUresult release(void *pointer, site where) {
    CUresult result = check_context();
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_free(pointer, where));
}

CUresult cuMemFree_v2(CUdeviceptr address) { return release(pointer_to(address), CALLER); }

CUresult cuMemFreeHost(void *pointer) { return release(pointer, CALLER); }

static CUresult copy(void *to, const void *from, size_t size, site where) {
    CUresult result = check_context();
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_copy_and_wait(to, from, size, where));
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) { return copy(pointer_to(to), pointer_to(from), size, CALLER); }

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t size) { return copy(pointer_to(to), from, size, CALLER); }

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t size) { return copy(to, pointer_to(from), size, CALLER); }

CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t size) { return copy(pointer_to(to), pointer_to(from), size, CALLER); }

static CUresult copy_async(void *to, const void *from, size_t size, CUstream stream, site where) {
    CUresult result = check_context();
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_copy(to, from, size, stream, where));
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return copy_async(pointer_to(to), pointer_to(from), size, stream, CALLER);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    return copy_async(pointer_to(to), from, size, stream, CALLER);
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    return copy_async(to, pointer_to(from), size, stream, CALLER);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return copy_async(pointer_to(to), pointer_to(from), size, stream, CALLER);
}

CUresult cuMemsetD8_v2(CUdeviceptr to, unsigned char value, size_t size) {
    CUresult result = check_context();
    if (result != CUDA_SUCCESS) return result;
    site where = CALLER;
    enum status status = acmock_fill(pointer_to(to), value, size, NULL, where);
    if (status == STATUS_OK) status = acmock_stream_sync(NULL, where);
    return driver_result(status);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t size, CUstream stream) {
    CUresult result = check_context();
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_fill(pointer_to(to), value, size, stream, CALLER));
}
