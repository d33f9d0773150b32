/* Pools, and allocation in a stream's order. */
#include "../client/pools.h"

#include "../client/sharing.h"
#include "errors.h"

_Static_assert(offsetof(struct pool_properties, max_size) == offsetof(struct cudaMemPoolProps, maxSize), "cudaMemPoolProps");
SAME_SIZE(struct place, struct cudaMemLocation);
SAME_SIZE(struct access_grant, struct cudaMemAccessDesc);
SAME_SIZE(char[EXPORT_BYTES], struct cudaMemPoolPtrExportData);

static cudaError_t allocate(void **pointer, size_t size, cudaMemPool_t pool, bool pool_is_valid, cudaStream_t stream, site where) {
    cudaError_t error = check_arguments(pool_is_valid);
    return error != cudaSuccess ? error : runtime_result(acmock_alloc_async(pointer, size, pool, stream, where));
}

cudaError_t cudaMallocAsync(void **pointer, size_t size, cudaStream_t stream) { return allocate(pointer, size, NULL, true, stream, DEEP_CALLER); }

cudaError_t cudaMallocAsync_ptsz(void **pointer, size_t size, cudaStream_t stream) {
    return allocate(pointer, size, NULL, true, per_thread(stream), DEEP_CALLER);
}

cudaError_t cudaMallocFromPoolAsync(void **pointer, size_t size, cudaMemPool_t pool, cudaStream_t stream) {
    return allocate(pointer, size, pool, pool != NULL, stream, DEEP_CALLER);
}

cudaError_t cudaMallocFromPoolAsync_ptsz(void **pointer, size_t size, cudaMemPool_t pool, cudaStream_t stream) {
    return allocate(pointer, size, pool, pool != NULL, per_thread(stream), DEEP_CALLER);
}

static cudaError_t release(void *pointer, cudaStream_t stream, site where) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_free_async(pointer, stream, where));
}

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream) { return release(pointer, stream, CALLER); }

cudaError_t cudaFreeAsync_ptsz(void *pointer, cudaStream_t stream) { return release(pointer, per_thread(stream), CALLER); }

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int device) {
    cudaError_t error = check_device(device, true);
    if (error != cudaSuccess) return error;
    return runtime_result(acmock_pool_find((void **)pool, &(struct place){PLACE_DEVICE, device}, ALLOCATION_PINNED, DEFAULT_POOL));
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *pool, int device) {
    cudaError_t error = check_device(device, true);
    if (error != cudaSuccess) return error;
    return runtime_result(acmock_pool_find((void **)pool, &(struct place){PLACE_DEVICE, device}, ALLOCATION_PINNED, CURRENT_POOL));
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t pool) {
    cudaError_t error = check_device(device, true);
    if (error != cudaSuccess) return error;
    return runtime_result(acmock_pool_set_current(pool, &(struct place){PLACE_DEVICE, device}, ALLOCATION_PINNED, CALLER));
}

cudaError_t cudaMemGetDefaultMemPool(cudaMemPool_t *pool, struct cudaMemLocation *location, enum cudaMemAllocationType type) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_pool_find((void **)pool, (struct place *)location, (int)type, DEFAULT_POOL));
}

cudaError_t cudaMemGetMemPool(cudaMemPool_t *pool, struct cudaMemLocation *location, enum cudaMemAllocationType type) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_pool_find((void **)pool, (struct place *)location, (int)type, CURRENT_POOL));
}

cudaError_t cudaMemSetMemPool(struct cudaMemLocation *location, enum cudaMemAllocationType type, cudaMemPool_t pool) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_pool_set_current(pool, (struct place *)location, (int)type, CALLER));
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const struct cudaMemPoolProps *properties) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_pool_create((void **)pool, (const struct pool_properties *)properties, CALLER));
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_pool_destroy(pool, CALLER));
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_pool_attribute(pool, (int)attribute, value, CALLER));
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_pool_set_attribute(pool, (int)attribute, value, CALLER));
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t keep) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_pool_trim(pool, keep, CALLER));
}

cudaError_t cudaMemPoolGetAccess(enum cudaMemAccessFlags *flags, cudaMemPool_t pool, struct cudaMemLocation *location) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_pool_access(pool, (struct place *)location, (int *)flags, CALLER));
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const struct cudaMemAccessDesc *grants, size_t count) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_pool_set_access(pool, (const struct access_grant *)grants, count, CALLER));
}

cudaError_t cudaMemPoolExportToShareableHandle(void *descriptor, cudaMemPool_t pool, enum cudaMemAllocationHandleType type, unsigned flags) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_pool_export(descriptor, pool, (int)type, flags, CALLER));
}

cudaError_t cudaMemPoolImportFromShareableHandle(cudaMemPool_t *pool, void *descriptor, enum cudaMemAllocationHandleType type, unsigned flags) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_pool_import((void **)pool, (int)(intptr_t)descriptor, (int)type, flags, CALLER));
}

cudaError_t cudaMemPoolExportPointer(struct cudaMemPoolPtrExportData *data, void *pointer) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_pool_export_pointer(data, pointer, CALLER));
}

cudaError_t cudaMemPoolImportPointer(void **pointer, cudaMemPool_t pool, struct cudaMemPoolPtrExportData *data) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_pool_import_pointer(pointer, pool, data, CALLER));
}
