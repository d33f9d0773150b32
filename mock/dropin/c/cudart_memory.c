/* libcudart: memory, copies and fills. */
#include "cudart_private.h"

static enum status alloc(int location, void **pointer, size_t size, site where) {
    *pointer = NULL;
    return size == 0 ? STATUS_OK : acmock_alloc(location, size, pointer, where);
}

static enum status free_as(bool pinned, void *pointer, site where) {
    int location = acmock_location(pointer);
    if (location == LOCATION_PAGEABLE || pinned == (location == LOCATION_HOST)) return acmock_free(pointer, where);
    acmock_report(where, pinned ? "cudaFreeHost of memory that needs cudaFree" : "cudaFree of pinned memory, which needs cudaFreeHost");
    return STATUS_INVALID;
}

DEFINE(cudaMalloc, (void **pointer, size_t size), pointer, alloc(GPU, pointer, size, DEEP_CALLER))
DEFINE(cudaMallocManaged, (void **pointer, size_t size, unsigned flags UNUSED), pointer, alloc(LOCATION_MANAGED, pointer, size, DEEP_CALLER))
DEFINE(cudaMallocHost, (void **pointer, size_t size), pointer, alloc(LOCATION_HOST, pointer, size, DEEP_CALLER))
/* All pinned memory here is portable and mapped. */
DEFINE(cudaHostAlloc, (void **pointer, size_t size, unsigned flags UNUSED), pointer, alloc(LOCATION_HOST, pointer, size, DEEP_CALLER))
DEFINE(cudaHostGetDevicePointer, (void **device, void *host, unsigned flags), device && flags == 0 && acmock_location(host) == LOCATION_HOST,
       DONE(*device = host))
DEFINE(cudaFree, (void *pointer), true, free_as(false, pointer, CALLER))
DEFINE(cudaFreeHost, (void *pointer), true, free_as(true, pointer, CALLER))

static enum status sense(size_t *output, enum sensor sensor) {
    struct reply reply = ASK(OP_SENSOR, NULL, GPU, sensor);
    if (output != NULL) *output = (size_t)reply.values[0];
    return reply.status;
}

DEFINE(cudaMemGetInfo, (size_t *available, size_t *total), true, (sense(available, SENSOR_MEMORY_FREE), sense(total, SENSOR_MEMORY_TOTAL)))

/* It writes field by field, since CUDA 13's struct is longer than CUDA 12's. */
static void describe(struct cudaPointerAttributes *attributes, void *pointer) {
    int location = acmock_location(pointer);
    bool ours = location != LOCATION_PAGEABLE;
    attributes->type = !ours ? cudaMemoryTypeUnregistered : location == LOCATION_HOST ? cudaMemoryTypeHost
                     : location == LOCATION_MANAGED ? cudaMemoryTypeManaged : cudaMemoryTypeDevice;
    attributes->device = ours ? acmock_ordinal_of(location >= 0 ? location : GPU) : -2;
    attributes->devicePointer = ours ? pointer : NULL;
    attributes->hostPointer = location < 0 ? pointer : NULL;
}

DEFINE(cudaPointerGetAttributes, (struct cudaPointerAttributes *attributes, const void *pointer), attributes,
       DONE(describe(attributes, (void *)(uintptr_t)pointer)))

/* Pinned and managed memory pass for either side. */
static bool is_on_its_side(const void *pointer, const char *which, bool on_device, site where) {
    int location = acmock_location(pointer);
    if (on_device ? location != LOCATION_PAGEABLE : location < 0) return true;
    acmock_report(where, "a copy's kind says that its %s is %s memory, and it is not", which, on_device ? "device" : "host");
    return false;
}

static enum status copy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream, site where) {
    bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
    bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
    if (size > 0 && kind != cudaMemcpyDefault &&
        !(is_on_its_side(to, "destination", to_device, where) && is_on_its_side(from, "source", from_device, where)))
        return STATUS_INVALID;
    return acmock_copy(to, from, size, stream, where);
}

/* Even without "Async" in its name, a call that touches only device memory does not hold the host up. */
static enum status then_sync(enum status status, const void *to, const void *from, cudaStream_t stream, site where) {
    bool on_device = acmock_location(to) >= 0 && acmock_location(from) >= 0;
    return status != STATUS_OK || on_device ? status : acmock_stream_sync(stream, acmock_blocking(), where);
}

#define IS_KIND(kind) ((unsigned)(kind) <= cudaMemcpyDefault)
#define ARE_DEVICES(a, b) (acmock_gpu_of(a) >= 0 && acmock_gpu_of(b) >= 0)

DEFINE_ON_STREAM(cudaMemcpy, _ptds, (void *to, const void *from, size_t size, enum cudaMemcpyKind kind), IS_KIND(kind),
                 then_sync(copy(to, from, size, kind, null_stream, CALLER), to, from, null_stream, CALLER))
DEFINE_ON_STREAM(cudaMemcpyAsync, _ptsz, (void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream), IS_KIND(kind),
                 copy(to, from, size, kind, OR_NULL(stream), CALLER))
DEFINE_ON_STREAM(cudaMemset, _ptds, (void *to, int byte, size_t size), true,
                 then_sync(acmock_fill(to, byte, size, null_stream, CALLER), to, to, null_stream, CALLER))
DEFINE_ON_STREAM(cudaMemsetAsync, _ptsz, (void *to, int byte, size_t size, cudaStream_t stream), true, acmock_fill(to, byte, size, OR_NULL(stream), CALLER))

/* CUDA orders this copy against all work on both GPUs. */
static enum status copy_between(void *to, int to_gpu, const void *from, int from_gpu, size_t size, site where) {
    enum status status = ASK(OP_SYNC_DEVICE, where, from_gpu, acmock_blocking()).status;
    if (status == STATUS_OK) status = ASK(OP_SYNC_DEVICE, where, to_gpu, acmock_blocking()).status;
    if (status == STATUS_OK) status = copy(to, from, size, cudaMemcpyDeviceToDevice, NULL, where);
    return status == STATUS_OK ? acmock_stream_sync(NULL, acmock_blocking(), where) : status;
}

DEFINE(cudaMemcpyPeer, (void *to, int to_device, const void *from, int from_device, size_t size), ARE_DEVICES(to_device, from_device),
       copy_between(to, acmock_gpu_of(to_device), from, acmock_gpu_of(from_device), size, CALLER))
DEFINE(cudaMemcpyPeerAsync, (void *to, int to_device, const void *from, int from_device, size_t size, cudaStream_t stream),
       ARE_DEVICES(to_device, from_device), copy(to, from, size, cudaMemcpyDeviceToDevice, stream, CALLER))
