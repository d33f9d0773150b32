/* Pools, and allocation in a stream's order. */
#include "../client/pools.h"

#include "../client/sharing.h"
#include "memory_types.h"

_Static_assert(offsetof(struct pool_properties, max_size) == offsetof(CUmemPoolProps, maxSize), "CUmemPoolProps");
SAME_SIZE(char[EXPORT_BYTES], CUmemPoolPtrExportData);

static CUresult allocate(CUdeviceptr *address, size_t size, CUmemoryPool pool, bool pool_is_valid, CUstream stream, site where) {
    CUresult result = check_stream(stream, pool_is_valid);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_alloc_async((void **)address, size, pool, stream, where));
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream) { return allocate(address, size, NULL, true, stream, CALLER); }

CUresult cuMemAllocAsync_ptsz(CUdeviceptr *address, size_t size, CUstream stream) {
    return allocate(address, size, NULL, true, own_if_null(stream), CALLER);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream) {
    return allocate(address, size, pool, pool != NULL, stream, CALLER);
}

CUresult cuMemAllocFromPoolAsync_ptsz(CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream) {
    return allocate(address, size, pool, pool != NULL, own_if_null(stream), CALLER);
}

static CUresult release(CUdeviceptr address, CUstream stream, site where) {
    CUresult result = check_stream(stream, true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_free_async(pointer_to(address), stream, where));
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) { return release(address, stream, CALLER); }

CUresult cuMemFreeAsync_ptsz(CUdeviceptr address, CUstream stream) { return release(address, own_if_null(stream), CALLER); }

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device) {
    CUresult result = check_device(device, true);
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_pool_find((void **)pool, &(struct place){PLACE_DEVICE, device}, ALLOCATION_PINNED, DEFAULT_POOL));
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice device) {
    CUresult result = check_device(device, true);
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_pool_find((void **)pool, &(struct place){PLACE_DEVICE, device}, ALLOCATION_PINNED, CURRENT_POOL));
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool) {
    CUresult result = check_device(device, true);
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_pool_set_current(pool, &(struct place){PLACE_DEVICE, device}, ALLOCATION_PINNED, CALLER));
}

CUresult cuMemGetDefaultMemPool(CUmemoryPool *pool, CUmemLocation *location, CUmemAllocationType type) {
    CUresult result = check_started(true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_pool_find((void **)pool, (struct place *)location, (int)type, DEFAULT_POOL));
}

CUresult cuMemGetMemPool(CUmemoryPool *pool, CUmemLocation *location, CUmemAllocationType type) {
    CUresult result = check_started(true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_pool_find((void **)pool, (struct place *)location, (int)type, CURRENT_POOL));
}

CUresult cuMemSetMemPool(CUmemLocation *location, CUmemAllocationType type, CUmemoryPool pool) {
    CUresult result = check_started(true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_pool_set_current(pool, (struct place *)location, (int)type, CALLER));
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
    CUresult result = check_started(true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_pool_create((void **)pool, (const struct pool_properties *)properties, CALLER));
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
    CUresult result = check_started(true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_pool_destroy(pool, CALLER));
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
    CUresult result = check_started(true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_pool_attribute(pool, (int)attribute, value, CALLER));
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
    CUresult result = check_started(true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_pool_set_attribute(pool, (int)attribute, value, CALLER));
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t keep) {
    CUresult result = check_started(true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_pool_trim(pool, keep, CALLER));
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags *flags, CUmemoryPool pool, CUmemLocation *location) {
    CUresult result = check_started(true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_pool_access(pool, (struct place *)location, (int *)flags, CALLER));
}

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc *grants, size_t count) {
    CUresult result = check_started(true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_pool_set_access(pool, (const struct access_grant *)grants, count, CALLER));
}

CUresult cuMemPoolExportToShareableHandle(void *descriptor, CUmemoryPool pool, CUmemAllocationHandleType type, unsigned long long flags) {
    CUresult result = check_started(true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_pool_export(descriptor, pool, (int)type, flags, CALLER));
}

CUresult cuMemPoolImportFromShareableHandle(CUmemoryPool *pool, void *descriptor, CUmemAllocationHandleType type, unsigned long long flags) {
    CUresult result = check_started(true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_pool_import((void **)pool, (int)(intptr_t)descriptor, (int)type, flags, CALLER));
}

CUresult cuMemPoolExportPointer(CUmemPoolPtrExportData *data, CUdeviceptr address) {
    CUresult result = check_started(true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_pool_export_pointer(data, pointer_to(address), CALLER));
}

CUresult cuMemPoolImportPointer(CUdeviceptr *address, CUmemoryPool pool, CUmemPoolPtrExportData *data) {
    CUresult result = check_started(true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_pool_import_pointer((void **)address, pool, data, CALLER));
}
