/* The fake CUDA runtime. Work on a stream is done at once, so every stream and event is always complete. */
#include <cuda_runtime_api.h>
#include <string.h>

#include "rig.h"

/* Devices */

static cudaError_t check_ordinal(int ordinal) { return gpus.gpu_of(ordinal) >= 0 ? cudaSuccess : cudaErrorInvalidDevice; }

static cudaError_t fake_cudaDriverGetVersion(int *version) {
    *version = FAKE_DRIVER_RELEASE;
    return cudaSuccess;
}

static cudaError_t fake_cudaGetDeviceCount(int *count) {
    *count = gpus.visible_count();
    return *count > 0 ? cudaSuccess : cudaErrorNoDevice;
}

static cudaError_t fake_cudaGetDevice(int *ordinal) {
    *ordinal = current_ordinal();
    return *ordinal >= 0 ? cudaSuccess : cudaErrorNoDevice;
}

static cudaError_t fake_cudaSetDevice(int ordinal) {
    cudaError_t error = check_ordinal(ordinal);
    if (error == cudaSuccess) gpus.set_current(gpus.gpu_of(ordinal));
    return error;
}

static cudaError_t fake_cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int ordinal) {
    *value = device_attribute((int)attribute);
    return check_ordinal(ordinal);
}

/* It fills only the part that CUDA 11's cudaDeviceProp has too. */
static cudaError_t fake_cudaGetDeviceProperties(struct cudaDeviceProp *properties, int ordinal) {
    enum { BYTES_IN_CUDA_11 = 728 };
    memset(properties, 0, BYTES_IN_CUDA_11);
    strcpy(properties->name, DEVICE_NAME);
    gpus.uuid(gpus.gpu_of(ordinal), properties->uuid.bytes);
    properties->totalGlobalMem = (size_t)80 << 30;
    properties->major = COMPUTE_MAJOR;
    properties->minor = COMPUTE_MINOR;
    properties->multiProcessorCount = MULTIPROCESSORS;
    return check_ordinal(ordinal);
}

static cudaError_t fake_cudaDeviceGetPCIBusId(char *text, int size, int ordinal) {
    format_bus_id(gpus.gpu_of(ordinal), text, (size_t)size);
    return check_ordinal(ordinal);
}

static cudaError_t fake_cudaDeviceGetByPCIBusId(int *ordinal, const char *text) {
    *ordinal = gpus.ordinal_of(gpu_with_bus_id(text));
    return check_ordinal(*ordinal);
}

static cudaError_t fake_cudaDeviceCanAccessPeer(int *can, int ordinal, int peer) {
    *can = ordinal != peer;
    if (check_ordinal(ordinal) != cudaSuccess) return cudaErrorInvalidDevice;
    return check_ordinal(peer);
}

static const char *fake_cudaGetErrorString(cudaError_t error) {
    switch (error) {
    case cudaSuccess: return "no error";
    case cudaErrorInvalidValue: return "invalid argument";
    case cudaErrorInvalidDevice: return "invalid device ordinal";
    case cudaErrorNoDevice: return "no CUDA-capable device is detected";
    default: return "unrecognized error code";
    }
}

/* CUDA 12 added the last parameter. */
static cudaError_t fake_cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long flags UNUSED,
                                                enum cudaDriverEntryPointQueryResult *status) {
    *function = find_fake(driver_fakes, name);
    if (!RUNTIME_IS_CUDA_11 && status != NULL) *status = cudaDriverEntryPointSuccess;
    return cudaSuccess;
}

/* Memory */

static cudaError_t fake_cudaMalloc(void **pointer, size_t size) {
    *pointer = NULL;
    if (size == 0) return cudaSuccess;
    *pointer = reserve_pages(size);
    add_region((struct region){.start = *pointer, .size = size});
    return cudaSuccess;
}

static cudaError_t fake_cudaFree(void *pointer) {
    if (pointer == NULL) return cudaSuccess;
    struct region region = remove_region(pointer);
    if (region.start == NULL) return cudaErrorInvalidValue;
    release_pages(region.start, region.size);
    return cudaSuccess;
}

static cudaError_t fake_cudaHostAlloc(void **pointer, size_t size, unsigned flags UNUSED) { return fake_cudaMalloc(pointer, size); }

static cudaError_t fake_cudaFreeHost(void *pointer) { return fake_cudaFree(pointer); }

static cudaError_t fake_cudaMallocFromPoolAsync(void **pointer, size_t size, cudaMemPool_t pool UNUSED, cudaStream_t stream UNUSED) {
    return fake_cudaMalloc(pointer, size);
}

static cudaError_t fake_cudaFreeAsync(void *pointer, cudaStream_t stream UNUSED) { return fake_cudaFree(pointer); }

static cudaError_t fake_cudaHostGetDevicePointer(void **device, void *host, unsigned flags UNUSED) {
    *device = host;
    return cudaSuccess;
}

/* NCCL's own memory is the rig's, while the program's buffers are the drop-in's. */
static bool belongs_to_nccl(const void *pointer) { return find_region(pointer).start != NULL; }

static bool belongs_to_program(const void *pointer) { return program.location(pointer) != LOCATION_PAGEABLE; }

static cudaError_t fake_cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *pointer) {
    static const enum cudaMemoryType types[] = {
        [BUFFER_ON_DEVICE] = cudaMemoryTypeDevice,
        [BUFFER_PINNED] = cudaMemoryTypeHost,
        [BUFFER_MANAGED] = cudaMemoryTypeManaged,
    };
    struct buffer buffer = find_buffer(pointer);
    bool is_known = buffer.start != NULL;
    attributes->type = is_known ? types[buffer.kind] : cudaMemoryTypeUnregistered;
    attributes->device = is_known ? buffer.ordinal : cudaInvalidDeviceId;
    attributes->devicePointer = is_known ? (void *)pointer : NULL;
    attributes->hostPointer = attributes->type != cudaMemoryTypeDevice ? (void *)pointer : NULL;
    return cudaSuccess;
}

/* On one rank, a collective is a copy between the program's buffers. That one is the drop-in's to make. */
static cudaError_t fake_cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind UNUSED) {
    if (size == 0) return cudaSuccess;
    if (to == NULL || from == NULL) return cudaErrorInvalidValue;
    if (belongs_to_program(to) || belongs_to_program(from)) return cudaSuccess;
    /* A suspend saves NCCL's buffers, and a resume restores them. The rig's keep their pages meanwhile. */
    if (size >= BULK_BYTES && belongs_to_nccl(to) && belongs_to_nccl(from)) return cudaSuccess;
    if (belongs_to_nccl(to) || belongs_to_nccl(from)) memcpy(to, from, size);
    return cudaSuccess;
}

static cudaError_t fake_cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream UNUSED) {
    return fake_cudaMemcpy(to, from, size, kind);
}

static cudaError_t fake_cudaMemset(void *start, int byte, size_t size) {
    if (size == 0) return cudaSuccess;
    if (!belongs_to_nccl(start)) return cudaErrorInvalidValue;
    fill_region(start, byte, size);
    return cudaSuccess;
}

static cudaError_t fake_cudaMemsetAsync(void *start, int byte, size_t size, cudaStream_t stream UNUSED) { return fake_cudaMemset(start, byte, size); }

/* A handle holds only the size. Whoever opens it gets pages of their own. */
static cudaError_t fake_cudaIpcGetMemHandle(cudaIpcMemHandle_t *handle, void *pointer) {
    struct region region = find_region(pointer);
    memset(handle, 0, sizeof *handle);
    memcpy(handle->reserved, &region.size, sizeof region.size);
    return region.start != NULL ? cudaSuccess : cudaErrorInvalidValue;
}

static cudaError_t fake_cudaIpcOpenMemHandle(void **pointer, cudaIpcMemHandle_t handle, unsigned flags UNUSED) {
    size_t size;
    memcpy(&size, handle.reserved, sizeof size);
    return fake_cudaMalloc(pointer, size);
}

static cudaError_t fake_cudaIpcCloseMemHandle(void *pointer) { return fake_cudaFree(pointer); }

/* Streams, events and kernels */

/* No handle of the mock's is this high. */
#define FIRST_OWN_HANDLE ((uintptr_t)1 << 62)

void *new_handle(void) {
    static uintptr_t next = FIRST_OWN_HANDLE;
    return (void *)__atomic_fetch_add(&next, 1, __ATOMIC_RELAXED);
}

bool is_own_handle(const void *handle) { return (uintptr_t)handle >= FIRST_OWN_HANDLE; }

static cudaError_t fake_cudaMemPoolCreate(cudaMemPool_t *pool, const struct cudaMemPoolProps *properties UNUSED) {
    *pool = new_handle();
    return cudaSuccess;
}

static cudaError_t fake_cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags UNUSED) {
    *stream = new_handle();
    return cudaSuccess;
}

static cudaError_t fake_cudaEventCreate(cudaEvent_t *event) {
    *event = new_handle();
    return cudaSuccess;
}

static cudaError_t fake_cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags UNUSED) { return fake_cudaEventCreate(event); }

static cudaError_t fake_cudaStreamGetId(cudaStream_t stream, unsigned long long *id) {
    *id = (uintptr_t)stream;
    return cudaSuccess;
}

static cudaError_t fake_cudaLaunchHostFunc(cudaStream_t stream UNUSED, cudaHostFn_t function, void *argument) {
    function(argument);
    return cudaSuccess;
}

/* A kernel needs no memory of any kind. It fills only the part that CUDA 11's cudaFuncAttributes has too. */
static cudaError_t fake_cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *kernel UNUSED) {
    memset(attributes, 0, offsetof(struct cudaFuncAttributes, clusterDimMustBeSet));
    return cudaSuccess;
}

static cudaError_t fake_cudaGetFuncBySymbol(cudaFunction_t *function, const void *symbol) {
    *function = (cudaFunction_t)symbol;
    return cudaSuccess;
}

const struct fake runtime_fakes[] = {
    FAKE(cudaDriverGetVersion),
    {"cudaRuntimeGetVersion", fake_cudaDriverGetVersion},
    FAKE(cudaGetDeviceCount),
    FAKE(cudaGetDevice),
    FAKE(cudaSetDevice),
    FAKE(cudaDeviceGetAttribute),
    FAKE(cudaGetDeviceProperties),
    {"cudaGetDeviceProperties_v2", fake_cudaGetDeviceProperties},
    FAKE(cudaDeviceGetPCIBusId),
    FAKE(cudaDeviceGetByPCIBusId),
    FAKE(cudaDeviceCanAccessPeer),
    FAKE(cudaGetErrorString),
    FAKE(cudaGetDriverEntryPoint),
    NO_OP(cudaGetLastError),
    NO_OP(cudaDeviceEnablePeerAccess),
    NO_OP(cudaDeviceDisablePeerAccess),
    NO_OP(cudaDeviceSetLimit),
    NO_OP(cudaDeviceSynchronize),

    FAKE(cudaMalloc),
    FAKE(cudaFree),
    FAKE(cudaHostAlloc),
    FAKE(cudaFreeHost),
    FAKE(cudaMemPoolCreate),
    FAKE(cudaMallocFromPoolAsync),
    FAKE(cudaFreeAsync),
    FAKE(cudaHostGetDevicePointer),
    FAKE(cudaPointerGetAttributes),
    FAKE(cudaMemcpy),
    FAKE(cudaMemcpyAsync),
    FAKE(cudaMemset),
    FAKE(cudaMemsetAsync),
    FAKE(cudaIpcGetMemHandle),
    FAKE(cudaIpcOpenMemHandle),
    FAKE(cudaIpcCloseMemHandle),
    NO_OP(cudaMemcpyBatchAsync),
    NO_OP(cudaHostRegister),
    NO_OP(cudaHostUnregister),
    NO_OP(cudaMemPoolSetAttribute),
    NO_OP(cudaMemPoolDestroy),

    FAKE(cudaStreamCreateWithFlags),
    FAKE(cudaStreamGetId),
    FAKE(cudaEventCreate),
    FAKE(cudaEventCreateWithFlags),
    NO_OP(cudaStreamWaitEvent),
    NO_OP(cudaStreamSynchronize),
    NO_OP(cudaStreamDestroy),
    NO_OP(cudaEventRecord),
    NO_OP(cudaEventQuery),
    NO_OP(cudaEventSynchronize),
    NO_OP(cudaEventDestroy),

    FAKE(cudaLaunchHostFunc),
    FAKE(cudaFuncGetAttributes),
    FAKE(cudaGetFuncBySymbol),
    NO_OP(cudaFuncSetAttribute),
    NO_OP(cudaLaunchKernel),
    {0},
};
