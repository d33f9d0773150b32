/* Reserved addresses, physical memory, and mappings of the one to the other. A handle is the hub's. */
#include "../client/addresses.h"
#include "../client/sharing.h"
#include "memory_types.h"

/* Gives the GPU that memory with those properties would be on. */
static CUresult check_properties(const CUmemAllocationProp *properties, bool arguments_are_valid, int *gpu) {
    CUresult result = check_started(properties != NULL && arguments_are_valid);
    if (result != CUDA_SUCCESS) return result;
    if (location_of_place(place_of(properties->location), gpu)) return CUDA_SUCCESS;
    return properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE ? CUDA_ERROR_INVALID_DEVICE : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties, CUmemAllocationGranularity_flags option) {
    int gpu;
    CUresult result = check_properties(properties, granularity != NULL && (unsigned)option <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED, &gpu);
    if (result == CUDA_SUCCESS) *granularity = GRANULARITY;
    return result;
}

/* The wanted address is only a hint, which the mock does not follow. */
CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr wanted UNUSED, unsigned long long flags) {
    CUresult result = check_started(address != NULL && flags == 0);
    if (result != CUDA_SUCCESS) return result;
    void *start = NULL;
    enum status status = acmock_reserve_addresses(&start, size, alignment, CALLER);
    *address = (uintptr_t)start;
    return driver_result(status);
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size) {
    CUresult result = check_started(true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_free_addresses(pointer_to(address), size, CALLER));
}

/* Programs try a fabric handle first, and fall back if it is not supported. So that is no finding. */
CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *properties, unsigned long long flags) {
    int gpu;
    CUresult result = check_properties(properties, handle != NULL && flags == 0, &gpu);
    if (result != CUDA_SUCCESS) return result;
    if (properties->type != CU_MEM_ALLOCATION_TYPE_PINNED) return CUDA_ERROR_INVALID_VALUE;
    if ((unsigned)properties->requestedHandleTypes > HANDLE_TYPE_DESCRIPTOR) return CUDA_ERROR_NOT_SUPPORTED;
    if (gpu == LOCATION_HOST) {
        acmock_unsupported(CALLER, "cuMemCreate of host memory", "use cuMemHostAlloc when testing");
        return driver_error(CUDA_ERROR_NOT_SUPPORTED);
    }
    if (size > INT64_MAX) return CUDA_ERROR_OUT_OF_MEMORY;
    int bits = (properties->requestedHandleTypes != 0 ? PROPERTY_SHAREABLE : 0) | (properties->allocFlags.gpuDirectRDMACapable ? PROPERTY_RDMA : 0);
    int64_t physical = 0;
    enum status status = acmock_create_physical(&physical, gpu, size, bits, CALLER);
    *handle = (CUmemGenericAllocationHandle)physical;
    return driver_result(status);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    CUresult result = check_started(true);
    return result != CUDA_SUCCESS ? result : driver_result(ASK(release_physical, CALLER, .physical = (int64_t)handle).status);
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties, CUmemGenericAllocationHandle handle) {
    CUresult result = check_started(properties != NULL);
    if (result != CUDA_SUCCESS) return result;
    struct reply reply = ASK(describe_physical, CALLER, .physical = (int64_t)handle);
    if (reply.status != STATUS_OK) return driver_result(reply.status);
    struct memory_info memory = reply.result.memory;
    struct place place = place_of_memory(memory);
    *properties = (CUmemAllocationProp){
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .requestedHandleTypes = memory.properties & PROPERTY_SHAREABLE ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR : CU_MEM_HANDLE_TYPE_NONE,
        .location = {.type = (CUmemLocationType)place.type, .id = place.id},
        .allocFlags.gpuDirectRDMACapable = (memory.properties & PROPERTY_RDMA) != 0,
    };
    return CUDA_SUCCESS;
}

/* Libraries call it to learn whether a pointer is virtual memory, so no failure is a finding. */
CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *pointer) {
    CUresult result = check_started(handle != NULL);
    if (result != CUDA_SUCCESS) return result;
    int64_t physical = 0;
    enum status status = acmock_retain_physical(&physical, pointer, CALLER);
    if (status == STATUS_OK) *handle = (CUmemGenericAllocationHandle)physical;
    return driver_result(status);
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle, unsigned long long flags) {
    site where = CALLER;
    CUresult result = check_started(flags == 0);
    if (result != CUDA_SUCCESS) return result;
    if (offset != 0) {
        acmock_refuse(where, "cuMemMap with an offset into the handle, which must be 0");
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    struct range target;
    if (!acmock_locate_reserved(pointer_to(address), size, &target, where)) return driver_error(CUDA_ERROR_INVALID_VALUE);
    return driver_result(ASK(map_physical, where, .target = target, .physical = (int64_t)handle).status);
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
    site where = CALLER;
    CUresult result = check_started(true);
    if (result != CUDA_SUCCESS) return result;
    struct range target;
    if (!acmock_locate_reserved(pointer_to(address), size, &target, where)) return driver_error(CUDA_ERROR_INVALID_VALUE);
    return driver_result(ASK(unmap_physical, where, .target = target).status);
}

static CUresult check_gpu(const CUmemLocation *location, bool arguments_are_valid) {
    if (location == NULL || location->type != CU_MEM_LOCATION_TYPE_DEVICE) return check_started(false);
    return check_device(location->id, arguments_are_valid);
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *grants, size_t count) {
    site where = CALLER;
    CUresult result = check_started(grants != NULL && count > 0);
    for (size_t i = 0; i < count && result == CUDA_SUCCESS; i++) result = check_gpu(&grants[i].location, is_protection((int)grants[i].flags));
    if (result != CUDA_SUCCESS) return result;
    struct range target;
    if (!acmock_locate_reserved(pointer_to(address), size, &target, where)) return driver_error(CUDA_ERROR_INVALID_VALUE);
    enum status status = STATUS_OK;
    for (size_t i = 0; i < count && status == STATUS_OK; i++)
        status = ASK(set_access, where, .target = target, .gpu = acmock_gpu_of(grants[i].location.id), .protection = grants[i].flags).status;
    return driver_result(status);
}

CUresult cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location, CUdeviceptr address) {
    CUresult result = check_gpu(location, flags != NULL);
    if (result != CUDA_SUCCESS) return result;
    if (!acmock_is_mapped(pointer_to(address))) return CUDA_ERROR_INVALID_VALUE;
    struct range range = acmock_locate(pointer_to(address));
    struct reply reply = ASK(get_access, CALLER, .buffer = range.buffer, .offset = range.offset, .gpu = acmock_gpu_of(location->id));
    *flags = (unsigned long long)reply.result.number;
    return driver_result(reply.status);
}

CUresult cuMemExportToShareableHandle(void *descriptor, CUmemGenericAllocationHandle handle, CUmemAllocationHandleType type,
                                      unsigned long long flags) {
    CUresult result = check_started(true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_physical_export(descriptor, (int64_t)handle, (int)type, flags, CALLER));
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *descriptor, CUmemAllocationHandleType type) {
    CUresult result = check_started(handle != NULL);
    if (result != CUDA_SUCCESS) return result;
    int64_t physical = 0;
    enum status status = acmock_physical_import(&physical, (int)(intptr_t)descriptor, (int)type, CALLER);
    *handle = (CUmemGenericAllocationHandle)physical;
    return driver_result(status);
}
