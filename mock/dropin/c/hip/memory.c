/* Memory, copies and fills. */
#include "api.h"

hipError_t hipMemGetInfo(size_t *available, size_t *total) {
    hipError_t error = check_arguments(available != NULL && total != NULL);
    if (error != hipSuccess) return error;
    return hip_result(acmock_memory_info(acmock_current_or_first(), available, total));
}

hipError_t hipMalloc(void **pointer, size_t size) {
    hipError_t error = check_arguments(pointer != NULL);
    if (error != hipSuccess) return error;
    return hip_result(acmock_alloc_or_null(acmock_current_or_first(), size, pointer, CALLER));
}

hipError_t hipHostMalloc(void **pointer, size_t size, unsigned flags UNUSED) {
    hipError_t error = check_arguments(pointer != NULL);
    if (error != hipSuccess) return error;
    return hip_result(acmock_alloc_or_null(LOCATION_HOST, size, pointer, CALLER));
}

hipError_t hipMallocManaged(void **pointer, size_t size, unsigned flags UNUSED) {
    hipError_t error = check_arguments(pointer != NULL);
    if (error != hipSuccess) return error;
    return hip_result(acmock_alloc_or_null(LOCATION_MANAGED, size, pointer, CALLER));
}

hipError_t hipFree(void *pointer) {
    hipError_t error = check_runtime();
    if (error != hipSuccess) return error;
    return hip_result(acmock_free(pointer, CALLER));
}

hipError_t hipHostFree(void *pointer) {
    hipError_t error = check_runtime();
    if (error != hipSuccess) return error;
    return hip_result(acmock_free(pointer, CALLER));
}

hipError_t hipMemcpy(void *to, const void *from, size_t size, hipMemcpyKind kind UNUSED) {
    hipError_t error = check_runtime();
    if (error != hipSuccess) return error;
    return hip_result(acmock_copy_and_wait(to, from, size, CALLER));
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t size, hipMemcpyKind kind UNUSED, hipStream_t stream) {
    hipError_t error = check_runtime();
    if (error != hipSuccess) return error;
    return hip_result(acmock_copy(to, from, size, stream, CALLER));
}

hipError_t hipMemsetAsync(void *to, int value, size_t size, hipStream_t stream) {
    hipError_t error = check_runtime();
    if (error != hipSuccess) return error;
    return hip_result(acmock_fill(to, value, size, stream, CALLER));
}
