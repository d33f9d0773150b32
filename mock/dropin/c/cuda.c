/* libcuda.so.1: the CUDA driver API, as far as collectives need it. */
#include "gpu_results.h"
#include "mock.h"
#include "vendor.h"

#ifdef VENDOR_HEADERS
#include <cuda.h>
#define CHECK_RESULT(name, value, cuda, ...) CONSTANT(cuda, value);
GPU_RESULTS(CHECK_RESULT)
#else
typedef int CUresult, CUdevice, CUdevice_attribute;
typedef unsigned long long CUdeviceptr;
typedef void *CUcontext, *CUstream, *CUevent;
typedef struct { char bytes[UUID_BYTES]; } CUuuid;
#endif

SAME_SIZE(char[UUID_BYTES], CUuuid);
CONSTANT(CU_STREAM_NON_BLOCKING, 1);
CONSTANT(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75);
CONSTANT(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76);

/* A context is its GPU's element of this, which counts how often it is retained. */
static int contexts[MAX_GPUS];
static bool initialized;

#define RESULT(status) ((CUresult)acmock_gpu_result(status))
#define POINTER(address) ((void *)(uintptr_t)(address))
#define NEED(condition, result) do { if (!(condition)) return (CUresult)(result); } while (0)
#define NEED_INIT() NEED(__atomic_load_n(&initialized, __ATOMIC_RELAXED), GPU_NOT_INITIALIZED)
#define NEED_DEVICE(device) do { NEED_INIT(); NEED(acmock_gpu_of(device) >= 0, GPU_INVALID_DEVICE); } while (0)
#define NEED_CONTEXT() \
    do { NEED_INIT(); NEED(acmock_current() >= 0 && __atomic_load_n(&contexts[acmock_current()], __ATOMIC_RELAXED) > 0, GPU_INVALID_CONTEXT); } while (0)
#define OK ((CUresult)GPU_SUCCESS)

CUresult cuInit(unsigned flags) {
    NEED(flags == 0, GPU_INVALID_VALUE);
    NEED(acmock_has_hub() && acmock_visible_count() > 0, GPU_NO_DEVICE);
    __atomic_store_n(&initialized, true, __ATOMIC_RELAXED);
    return OK;
}

CUresult cuDriverGetVersion(int *version) {
    NEED(version, GPU_INVALID_VALUE);
    *version = DRIVER_RELEASE;
    return OK;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
    NEED(text, GPU_INVALID_VALUE);
    *text = acmock_gpu_error_text((int)error);
    return OK;
}

CUresult cuDeviceGetCount(int *count) {
    NEED_INIT();
    NEED(count, GPU_INVALID_VALUE);
    *count = acmock_visible_count();
    return OK;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    NEED_DEVICE(ordinal);
    NEED(device, GPU_INVALID_VALUE);
    *device = ordinal;
    return OK;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    NEED_DEVICE(device);
    NEED(name && size > 0, GPU_INVALID_VALUE);
    acmock_name(acmock_gpu_of(device), name, (size_t)size);
    return OK;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    NEED_DEVICE(device);
    NEED(uuid, GPU_INVALID_VALUE);
    acmock_uuid(acmock_gpu_of(device), uuid->bytes);
    return OK;
}

/* The mock GPUs are of the first generation that reduces fp8. */
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    NEED_DEVICE(device);
    NEED(value, GPU_INVALID_VALUE);
    NEED(attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR || attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
         GPU_NOT_SUPPORTED);
    *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0;
    return OK;
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
    NEED_DEVICE(device);
    NEED_DEVICE(peer);
    NEED(can, GPU_INVALID_VALUE);
    *can = device != peer;
    return OK;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    NEED_DEVICE(device);
    NEED(context, GPU_INVALID_VALUE);
    __atomic_add_fetch(&contexts[acmock_gpu_of(device)], 1, __ATOMIC_RELAXED);
    *context = (CUcontext)&contexts[acmock_gpu_of(device)];
    return OK;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
    NEED_DEVICE(device);
    NEED(__atomic_load_n(&contexts[acmock_gpu_of(device)], __ATOMIC_RELAXED) > 0, GPU_INVALID_CONTEXT);
    __atomic_sub_fetch(&contexts[acmock_gpu_of(device)], 1, __ATOMIC_RELAXED);
    return OK;
}

static int gpu_of_context(CUcontext context) {
    uintptr_t gpu = ((uintptr_t)context - (uintptr_t)contexts) / sizeof *contexts;
    return gpu < MAX_GPUS && __atomic_load_n(&contexts[gpu], __ATOMIC_RELAXED) > 0 ? (int)gpu : -1;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    NEED_INIT();
    NEED(context == NULL || gpu_of_context(context) >= 0, GPU_INVALID_CONTEXT);
    acmock_set_current(gpu_of_context(context));
    return OK;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    NEED_INIT();
    NEED(context, GPU_INVALID_VALUE);
    *context = acmock_current() < 0 ? NULL : (CUcontext)&contexts[acmock_current()];
    return OK;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
    NEED_CONTEXT();
    NEED(gpu_of_context(peer) >= 0, GPU_INVALID_CONTEXT);
    NEED(flags == 0 && gpu_of_context(peer) != acmock_current(), GPU_INVALID_VALUE);
    return OK;
}

CUresult cuCtxSynchronize(void) {
    NEED_CONTEXT();
    return RESULT(ASK(OP_SYNC_DEVICE, CALLER, acmock_current(), acmock_blocking()).status);
}

CUresult cuMemGetInfo_v2(size_t *available, size_t *total) {
    NEED_CONTEXT();
    NEED(available && total, GPU_INVALID_VALUE);
    *available = (size_t)ASK(OP_SENSOR, NULL, acmock_current(), SENSOR_MEMORY_FREE).values[0];
    *total = (size_t)ASK(OP_SENSOR, NULL, acmock_current(), SENSOR_MEMORY_TOTAL).values[0];
    return OK;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size) {
    NEED_CONTEXT();
    NEED(address && size > 0, GPU_INVALID_VALUE);
    void *pointer = NULL;
    enum status status = acmock_alloc(acmock_current(), size, &pointer, CALLER);
    *address = (uintptr_t)pointer;
    return RESULT(status);
}

static CUresult alloc_host(void **pointer, size_t size, site where) {
    NEED_CONTEXT();
    NEED(pointer && size > 0, GPU_INVALID_VALUE);
    return RESULT(acmock_alloc(LOCATION_HOST, size, pointer, where));
}

CUresult cuMemAllocHost_v2(void **pointer, size_t size) { return alloc_host(pointer, size, CALLER); }

CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned flags) {
    (void)flags; /* all pinned memory here is portable and mapped */
    return alloc_host(pointer, size, CALLER);
}

/* Defines a function that needs a context, and gives the result of a status. */
#define IN_CONTEXT(name, parameters, status) \
    CUresult name parameters { \
        NEED_CONTEXT(); \
        return RESULT(status); \
    }

static enum status then_sync(enum status status, site where) { return status == STATUS_OK ? acmock_stream_sync(NULL, acmock_blocking(), where) : status; }

#define COPY_NOW(to, from, size) then_sync(acmock_copy(to, from, size, NULL, CALLER), CALLER)

IN_CONTEXT(cuMemFree_v2, (CUdeviceptr address), acmock_free(POINTER(address), CALLER))
IN_CONTEXT(cuMemFreeHost, (void *pointer), acmock_free(pointer, CALLER))
IN_CONTEXT(cuMemcpy, (CUdeviceptr to, CUdeviceptr from, size_t size), COPY_NOW(POINTER(to), POINTER(from), size))
IN_CONTEXT(cuMemcpyHtoD_v2, (CUdeviceptr to, const void *from, size_t size), COPY_NOW(POINTER(to), from, size))
IN_CONTEXT(cuMemcpyDtoH_v2, (void *to, CUdeviceptr from, size_t size), COPY_NOW(to, POINTER(from), size))
IN_CONTEXT(cuMemcpyDtoD_v2, (CUdeviceptr to, CUdeviceptr from, size_t size), COPY_NOW(POINTER(to), POINTER(from), size))
IN_CONTEXT(cuMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream), acmock_copy(POINTER(to), POINTER(from), size, stream, CALLER))
IN_CONTEXT(cuMemcpyHtoDAsync_v2, (CUdeviceptr to, const void *from, size_t size, CUstream stream), acmock_copy(POINTER(to), from, size, stream, CALLER))
IN_CONTEXT(cuMemcpyDtoHAsync_v2, (void *to, CUdeviceptr from, size_t size, CUstream stream), acmock_copy(to, POINTER(from), size, stream, CALLER))
IN_CONTEXT(cuMemcpyDtoDAsync_v2, (CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream),
           acmock_copy(POINTER(to), POINTER(from), size, stream, CALLER))
IN_CONTEXT(cuMemsetD8_v2, (CUdeviceptr to, unsigned char byte, size_t size), then_sync(acmock_fill(POINTER(to), byte, size, NULL, CALLER), CALLER))
IN_CONTEXT(cuMemsetD8Async, (CUdeviceptr to, unsigned char byte, size_t size, CUstream stream), acmock_fill(POINTER(to), byte, size, stream, CALLER))

IN_CONTEXT(cuStreamCreate, (CUstream *stream, unsigned flags),
           stream ? acmock_stream_create((void **)stream, flags & CU_STREAM_NON_BLOCKING, CALLER) : STATUS_INVALID)
IN_CONTEXT(cuStreamQuery, (CUstream stream), acmock_stream_sync(stream, MODE_POLL, CALLER))
IN_CONTEXT(cuStreamSynchronize, (CUstream stream), acmock_stream_sync(stream, acmock_blocking(), CALLER))
IN_CONTEXT(cuStreamDestroy_v2, (CUstream stream), ASK(OP_DESTROY_STREAM, CALLER, acmock_stream(stream, -1)).status)
IN_CONTEXT(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags),
           flags == 0 ? ASK(OP_WAIT_EVENT, CALLER, (intptr_t)event, acmock_stream(stream, acmock_current())).status : STATUS_INVALID)

IN_CONTEXT(cuEventCreate, (CUevent *event, unsigned flags __attribute__((unused))), event ? acmock_event_create((void **)event, CALLER) : STATUS_INVALID)
IN_CONTEXT(cuEventRecord, (CUevent event, CUstream stream), ASK(OP_RECORD, CALLER, (intptr_t)event, acmock_stream(stream, acmock_current())).status)
IN_CONTEXT(cuEventQuery, (CUevent event), ASK(OP_SYNC_EVENT, CALLER, (intptr_t)event, MODE_POLL).status)
IN_CONTEXT(cuEventSynchronize, (CUevent event), ASK(OP_SYNC_EVENT, CALLER, (intptr_t)event, acmock_blocking()).status)
IN_CONTEXT(cuEventElapsedTime, (float *milliseconds, CUevent from, CUevent to),
           milliseconds ? acmock_event_elapsed(milliseconds, from, to, CALLER) : STATUS_INVALID)
IN_CONTEXT(cuEventDestroy_v2, (CUevent event), ASK(OP_DESTROY_EVENT, CALLER, (intptr_t)event).status)
