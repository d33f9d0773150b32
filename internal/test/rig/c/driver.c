/* The fake CUDA driver, which NCCL reaches through cudaGetDriverEntryPoint: devices, launches, virtual memory and multicast. */
#include <cuda.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "rig.h"

/* Devices. A CUdevice is an ordinal, and a context is its device's element of this. */

static char contexts[MAX_GPUS];

static CUresult check_device(CUdevice device) { return gpus.gpu_of(device) >= 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE; }

static CUresult fake_cuGetErrorString(CUresult error, const char **text) {
    switch (error) {
    case CUDA_SUCCESS: *text = "no error"; break;
    case CUDA_ERROR_INVALID_VALUE: *text = "invalid argument"; break;
    case CUDA_ERROR_INVALID_DEVICE: *text = "invalid device ordinal"; break;
    case CUDA_ERROR_NOT_FOUND: *text = "named symbol not found"; break;
    case CUDA_ERROR_NOT_SUPPORTED: *text = "operation not supported"; break;
    default: *text = "unknown error";
    }
    return CUDA_SUCCESS;
}

static CUresult fake_cuDeviceGetCount(int *count) {
    *count = gpus.visible_count();
    return CUDA_SUCCESS;
}

static CUresult fake_cuDeviceGet(CUdevice *device, int ordinal) {
    *device = ordinal;
    return check_device(ordinal);
}

static CUresult fake_cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    *value = device_attribute((int)attribute);
    return check_device(device);
}

static CUresult fake_cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    gpus.uuid(gpus.gpu_of(device), uuid->bytes);
    return check_device(device);
}

static CUresult fake_cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    CUresult result = check_device(device);
    if (result == CUDA_SUCCESS) *context = (CUcontext)&contexts[device];
    return result;
}

static CUresult fake_cuCtxGetCurrent(CUcontext *context) { return fake_cuDevicePrimaryCtxRetain(context, current_ordinal()); }

static CUresult fake_cuCtxSetCurrent(CUcontext context) {
    int gpu = -1;
    if (context != NULL) {
        int ordinal = (int)((char *)context - contexts);
        gpu = gpus.gpu_of(ordinal);
    }
    gpus.set_current(gpu);
    return CUDA_SUCCESS;
}

static CUresult fake_cuCtxGetDevice(CUdevice *device) { return fake_cuDeviceGet(device, current_ordinal()); }

/* Launches */

static CUresult fake_cuLaunchKernelEx(const CUlaunchConfig *config UNUSED, CUfunction kernel UNUSED, void **parameters UNUSED, void **extra) {
    run_kernel(extra);
    return CUDA_SUCCESS;
}

/* Virtual memory. A handle is the address of a struct allocation. The pages belong to the reserved range, not to the allocation. */

struct allocation {
    /* One for each handle that is not released, and one for each mapping. */
    int references;
    CUmemAllocationProp properties;
};

static struct allocation *allocation_of(CUmemGenericAllocationHandle handle) { return (struct allocation *)handle; }

static void retain(struct allocation *allocation) { __atomic_add_fetch(&allocation->references, 1, __ATOMIC_RELAXED); }

static void release(struct allocation *allocation) {
    if (__atomic_sub_fetch(&allocation->references, 1, __ATOMIC_ACQ_REL) == 0) free(allocation);
}

static CUresult fake_cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size UNUSED, const CUmemAllocationProp *properties,
                                 unsigned long long flags UNUSED) {
    if (properties->requestedHandleTypes & CU_MEM_HANDLE_TYPE_FABRIC) return CUDA_ERROR_NOT_SUPPORTED;
    struct allocation *allocation = allocate(sizeof *allocation);
    allocation->references = 1;
    allocation->properties = *properties;
    *handle = (uintptr_t)allocation;
    return CUDA_SUCCESS;
}

static CUresult create_on_current_device(CUmemGenericAllocationHandle *handle) {
    CUmemAllocationProp properties = {
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = current_ordinal()},
    };
    return fake_cuMemCreate(handle, 0, &properties, 0);
}

static CUresult fake_cuMemRelease(CUmemGenericAllocationHandle handle) {
    if (handle == 0) return CUDA_ERROR_INVALID_VALUE;
    release(allocation_of(handle));
    return CUDA_SUCCESS;
}

static CUresult fake_cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties UNUSED,
                                                   CUmemAllocationGranularity_flags option UNUSED) {
    *granularity = GRANULARITY;
    return CUDA_SUCCESS;
}

static CUresult fake_cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties, CUmemGenericAllocationHandle handle) {
    *properties = allocation_of(handle)->properties;
    return CUDA_SUCCESS;
}

static CUresult fake_cuMemAddressReserve(CUdeviceptr *start, size_t size, size_t alignment, CUdeviceptr hint UNUSED,
                                         unsigned long long flags UNUSED) {
    if (size == 0) return CUDA_ERROR_INVALID_VALUE;
    *start = (uintptr_t)reserve_aligned_pages(size, alignment > GRANULARITY ? alignment : GRANULARITY);
    return CUDA_SUCCESS;
}

static CUresult fake_cuMemAddressFree(CUdeviceptr start, size_t size) {
    release_pages((void *)start, size);
    return CUDA_SUCCESS;
}

static CUresult fake_cuMemMap(CUdeviceptr start, size_t size, size_t offset UNUSED, CUmemGenericAllocationHandle handle,
                              unsigned long long flags UNUSED) {
    retain(allocation_of(handle));
    add_region((struct region){.start = (char *)start, .size = size, .allocation = allocation_of(handle)});
    return CUDA_SUCCESS;
}

/* The range may hold several mappings, end to end. */
static CUresult fake_cuMemUnmap(CUdeviceptr start, size_t size) {
    for (size_t done = 0; done < size;) {
        struct region region = remove_region((char *)start + done);
        if (region.allocation == NULL) return CUDA_ERROR_INVALID_VALUE;
        release(region.allocation);
        done += region.size;
    }
    return CUDA_SUCCESS;
}

ncclResult_t allocate_mapped(void **pointer, size_t size) {
    if (pointer == NULL) return ncclUnhandledCudaError;
    *pointer = NULL;
    if (size == 0) return ncclSuccess;
    size_t rounded = (size + GRANULARITY - 1) / GRANULARITY * GRANULARITY;
    CUmemGenericAllocationHandle handle = 0;
    create_on_current_device(&handle);
    *pointer = reserve_aligned_pages(rounded, GRANULARITY);
    add_region((struct region){.start = *pointer, .size = rounded, .allocation = allocation_of(handle)});
    return ncclSuccess;
}

ncclResult_t free_mapped(void *pointer) {
    if (pointer == NULL) return ncclSuccess;
    struct region region = find_region(pointer);
    if (region.start != pointer || fake_cuMemUnmap((uintptr_t)pointer, region.size) != CUDA_SUCCESS) return ncclUnhandledCudaError;
    release_pages(region.start, region.size);
    return ncclSuccess;
}

static CUresult fake_cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address) {
    struct allocation *allocation = find_region(address).allocation;
    if (allocation == NULL) return CUDA_ERROR_INVALID_VALUE;
    retain(allocation);
    *handle = (uintptr_t)allocation;
    return CUDA_SUCCESS;
}

static CUresult fake_cuMemGetAddressRange(CUdeviceptr *start, size_t *size, CUdeviceptr address) {
    struct buffer buffer = find_buffer((void *)address);
    if (buffer.start == NULL) return CUDA_ERROR_NOT_FOUND;
    if (start != NULL) *start = (uintptr_t)buffer.start;
    if (size != NULL) *size = buffer.size;
    return CUDA_SUCCESS;
}

static int handle_types_at(CUdeviceptr address) {
    const struct allocation *allocation = find_region((void *)address).allocation;
    return allocation != NULL ? allocation->properties.requestedHandleTypes : CU_MEM_HANDLE_TYPE_NONE;
}

static CUresult fake_cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address) {
    struct buffer buffer = find_buffer((void *)address);
    if (buffer.start == NULL) return CUDA_ERROR_INVALID_VALUE;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(CUmemorytype *)value = buffer.kind == BUFFER_PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: *(int *)value = buffer.ordinal; break;
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE: *(int *)value = buffer.has_legacy_handle; break;
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES: *(int *)value = handle_types_at(address); break;
    default: fatal("NCCL asked for attribute %d of a pointer, which has no fake", (int)attribute);
    }
    return CUDA_SUCCESS;
}

/* The descriptor is of an empty file. It is real so that NCCL passes it between processes and closes it, as it would on a GPU. */
static CUresult fake_cuMemExportToShareableHandle(void *shareable, CUmemGenericAllocationHandle handle UNUSED, CUmemAllocationHandleType type,
                                                  unsigned long long flags UNUSED) {
    if (type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR) return CUDA_ERROR_NOT_SUPPORTED;
    int descriptor = memfd_create("rig-allocation", MFD_CLOEXEC);
    if (descriptor < 0) return CUDA_ERROR_OPERATING_SYSTEM;
    *(int *)shareable = descriptor;
    return CUDA_SUCCESS;
}

static CUresult fake_cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *shareable UNUSED, CUmemAllocationHandleType type) {
    if (type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR) return CUDA_ERROR_NOT_SUPPORTED;
    return create_on_current_device(handle);
}

/* Multicast, which NVLS needs */

static CUresult fake_cuMulticastCreate(CUmemGenericAllocationHandle *handle, const CUmulticastObjectProp *properties UNUSED) {
    return options.no_nvls ? CUDA_ERROR_NOT_SUPPORTED : create_on_current_device(handle);
}

static CUresult fake_cuMulticastGetGranularity(size_t *granularity, const CUmulticastObjectProp *properties UNUSED,
                                               CUmulticastGranularity_flags option UNUSED) {
    *granularity = GRANULARITY;
    return CUDA_SUCCESS;
}

/* Memory from cudaMalloc cannot be bound. */
static CUresult fake_cuMulticastBindAddr(CUmemGenericAllocationHandle handle UNUSED, size_t offset UNUSED, CUdeviceptr address, size_t size UNUSED,
                                         unsigned long long flags UNUSED) {
    return find_region((void *)address).allocation != NULL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

const struct fake driver_fakes[] = {
    FAKE(cuGetErrorString),
    {"cuGetErrorName", fake_cuGetErrorString},
    FAKE(cuDeviceGetCount),
    FAKE(cuDeviceGet),
    FAKE(cuDeviceGetAttribute),
    FAKE(cuDeviceGetUuid),
    FAKE(cuDevicePrimaryCtxRetain),
    FAKE(cuCtxGetCurrent),
    FAKE(cuCtxSetCurrent),
    FAKE(cuCtxGetDevice),
    NO_OP(cuInit),
    NO_OP(cuDevicePrimaryCtxRelease),

    FAKE(cuLaunchKernelEx),
    NO_OP(cuStreamBatchMemOp),
    NO_OP(cuStreamWaitValue64),
    NO_OP(cuStreamWriteValue64),

    FAKE(cuMemCreate),
    FAKE(cuMemRelease),
    FAKE(cuMemGetAllocationGranularity),
    FAKE(cuMemGetAllocationPropertiesFromHandle),
    FAKE(cuMemAddressReserve),
    FAKE(cuMemAddressFree),
    FAKE(cuMemMap),
    FAKE(cuMemUnmap),
    FAKE(cuMemRetainAllocationHandle),
    FAKE(cuMemGetAddressRange),
    FAKE(cuPointerGetAttribute),
    FAKE(cuMemExportToShareableHandle),
    FAKE(cuMemImportFromShareableHandle),
    NO_OP(cuMemSetAccess),

    FAKE(cuMulticastCreate),
    FAKE(cuMulticastGetGranularity),
    FAKE(cuMulticastBindAddr),
    NO_OP(cuMulticastAddDevice),
    NO_OP(cuMulticastBindMem),
    NO_OP(cuMulticastUnbind),
    {0},
};
