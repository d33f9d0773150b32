/* libamdhip64.so: HIP, as far as collectives need it. Unlike CUDA's driver, it needs no init and has no contexts. */
#include "gpu_results.h"
#include "mock.h"
#include "vendor.h"

#ifdef VENDOR_HEADERS
#include <hip/hip_runtime_api.h>
#define CHECK_RESULT(name, value, cuda, hip, ...) CONSTANT(hip, value);
GPU_RESULTS(CHECK_RESULT)
#else
typedef int hipError_t, hipDevice_t, hipMemcpyKind;
typedef void *hipStream_t, *hipEvent_t;
typedef struct { char bytes[UUID_BYTES]; } hipUUID;
#endif

SAME_SIZE(char[UUID_BYTES], hipUUID);
CONSTANT(hipStreamNonBlocking, 1);

/* Defines a function that needs a visible GPU and valid arguments, and gives the result of a status. */
#define DEFINE(name, parameters, valid, status) \
    hipError_t name parameters { \
        if (!acmock_has_hub() || acmock_visible_count() == 0) return (hipError_t)GPU_NO_DEVICE; \
        return (hipError_t)((valid) ? acmock_gpu_result(status) : GPU_INVALID_VALUE); \
    }
#define DONE(action) ((action), STATUS_OK)
#define IS_DEVICE(ordinal) (acmock_gpu_of(ordinal) >= 0)
#define STREAM(stream) acmock_stream(stream, acmock_current_or_first())

const char *hipGetErrorString(hipError_t error) { return acmock_gpu_error_text((int)error); }

static enum status copy_now(void *to, const void *from, size_t size, site where) {
    enum status status = acmock_copy(to, from, size, NULL, where);
    return status == STATUS_OK ? acmock_stream_sync(NULL, acmock_blocking(), where) : status;
}

static enum status alloc(int location, void **pointer, size_t size, site where) {
    *pointer = NULL;
    return size == 0 ? STATUS_OK : acmock_alloc(location, size, pointer, where);
}

DEFINE(hipInit, (unsigned flags), flags == 0, STATUS_OK)
DEFINE(hipDriverGetVersion, (int *version), version, DONE(*version = 60400000))
DEFINE(hipGetDeviceCount, (int *count), count, DONE(*count = acmock_visible_count()))
DEFINE(hipDeviceGet, (hipDevice_t *device, int ordinal), device && IS_DEVICE(ordinal), DONE(*device = ordinal))
DEFINE(hipDeviceGetName, (char *name, int size, hipDevice_t device), name && size > 0 && IS_DEVICE(device),
       DONE(acmock_name(acmock_gpu_of(device), name, (size_t)size)))
DEFINE(hipDeviceGetUuid, (hipUUID *uuid, hipDevice_t device), uuid && IS_DEVICE(device), DONE(acmock_uuid(acmock_gpu_of(device), uuid->bytes)))
DEFINE(hipSetDevice, (int ordinal), IS_DEVICE(ordinal), DONE(acmock_set_current(acmock_gpu_of(ordinal))))
DEFINE(hipGetDevice, (int *ordinal), ordinal, DONE(*ordinal = acmock_ordinal_of(acmock_current_or_first())))
DEFINE(hipDeviceCanAccessPeer, (int *can, int device, int peer), can && IS_DEVICE(device) && IS_DEVICE(peer), DONE(*can = device != peer))
DEFINE(hipDeviceEnablePeerAccess, (int peer, unsigned flags), flags == 0 && IS_DEVICE(peer), STATUS_OK)
DEFINE(hipDeviceSynchronize, (void), true, ASK(OP_SYNC_DEVICE, CALLER, acmock_current_or_first(), acmock_blocking()).status)

DEFINE(hipMalloc, (void **pointer, size_t size), pointer, alloc(acmock_current_or_first(), pointer, size, CALLER))
DEFINE(hipHostMalloc, (void **pointer, size_t size, unsigned flags UNUSED), pointer, alloc(LOCATION_HOST, pointer, size, CALLER))
DEFINE(hipFree, (void *pointer), true, acmock_free(pointer, CALLER))
DEFINE(hipHostFree, (void *pointer), true, acmock_free(pointer, CALLER))
DEFINE(hipMemcpy, (void *to, const void *from, size_t size, hipMemcpyKind kind UNUSED), true, copy_now(to, from, size, CALLER))
DEFINE(hipMemcpyAsync, (void *to, const void *from, size_t size, hipMemcpyKind kind UNUSED, hipStream_t stream), true,
       acmock_copy(to, from, size, stream, CALLER))
DEFINE(hipMemsetAsync, (void *to, int byte, size_t size, hipStream_t stream), true, acmock_fill(to, byte, size, stream, CALLER))

DEFINE(hipStreamCreate, (hipStream_t *stream), stream, acmock_stream_create((void **)stream, false, CALLER))
DEFINE(hipStreamCreateWithFlags, (hipStream_t *stream, unsigned flags), stream, acmock_stream_create((void **)stream, flags & hipStreamNonBlocking, CALLER))
DEFINE(hipStreamQuery, (hipStream_t stream), true, acmock_stream_sync(stream, MODE_POLL, CALLER))
DEFINE(hipStreamSynchronize, (hipStream_t stream), true, acmock_stream_sync(stream, acmock_blocking(), CALLER))
DEFINE(hipStreamDestroy, (hipStream_t stream), true, ASK(OP_DESTROY_STREAM, CALLER, acmock_stream(stream, -1)).status)
DEFINE(hipStreamWaitEvent, (hipStream_t stream, hipEvent_t event, unsigned flags), flags == 0,
       ASK(OP_WAIT_EVENT, CALLER, (intptr_t)event, STREAM(stream)).status)

DEFINE(hipEventCreateWithFlags, (hipEvent_t *event, unsigned flags UNUSED), event, acmock_event_create((void **)event, CALLER))
DEFINE(hipEventRecord, (hipEvent_t event, hipStream_t stream), true, ASK(OP_RECORD, CALLER, (intptr_t)event, STREAM(stream)).status)
DEFINE(hipEventQuery, (hipEvent_t event), true, ASK(OP_SYNC_EVENT, CALLER, (intptr_t)event, MODE_POLL).status)
DEFINE(hipEventSynchronize, (hipEvent_t event), true, ASK(OP_SYNC_EVENT, CALLER, (intptr_t)event, acmock_blocking()).status)
DEFINE(hipEventElapsedTime, (float *milliseconds, hipEvent_t from, hipEvent_t to), milliseconds, acmock_event_elapsed(milliseconds, from, to, CALLER))
DEFINE(hipEventDestroy, (hipEvent_t event), true, ASK(OP_DESTROY_EVENT, CALLER, (intptr_t)event).status)
