/* Copies and fills. */
#include "errors.h"

static bool is_on_gpu(const void *pointer) { return acmock_location(pointer) >= 0; }

/* Reports memory that is not where a copy's kind says. Pinned and managed memory pass for either side. */
static bool is_on_its_side(const void *pointer, const char *role, bool should_be_on_gpu, site where) {
    if (should_be_on_gpu && acmock_location(pointer) != LOCATION_PAGEABLE) return true;
    if (!should_be_on_gpu && !is_on_gpu(pointer)) return true;
    acmock_report(where, "a copy's kind says that its %s is %s memory, and it is not", role, should_be_on_gpu ? "device" : "host");
    return false;
}

static bool fits_kind(const void *to, const void *from, enum cudaMemcpyKind kind, site where) {
    if (kind == cudaMemcpyDefault) return true;
    bool to_gpu = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
    bool from_gpu = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
    return is_on_its_side(to, "destination", to_gpu, where) && is_on_its_side(from, "source", from_gpu, where);
}

static enum status enqueue_copy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream, site where) {
    if (size > 0 && !fits_kind(to, from, kind, where)) return STATUS_INVALID;
    return acmock_copy(to, from, size, stream, where);
}

static cudaError_t check_kind(enum cudaMemcpyKind kind) { return check_arguments((unsigned)kind <= cudaMemcpyDefault); }

static cudaError_t copy_async(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream, site where) {
    cudaError_t error = check_kind(kind);
    if (error != cudaSuccess) return error;
    return runtime_result(enqueue_copy(to, from, size, kind, stream, where));
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return copy_async(to, from, size, kind, stream, CALLER);
}

cudaError_t cudaMemcpyAsync_ptsz(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return copy_async(to, from, size, kind, per_thread(stream), CALLER);
}

/* Even without "Async" in its name, a copy that touches only device memory does not hold the host up. */
static cudaError_t copy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream, site where) {
    cudaError_t error = check_kind(kind);
    if (error != cudaSuccess) return error;
    enum status status = enqueue_copy(to, from, size, kind, stream, where);
    bool touches_host = !is_on_gpu(to) || !is_on_gpu(from);
    if (status == STATUS_OK && touches_host) status = acmock_stream_sync(stream, where);
    return runtime_result(status);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind) {
    return copy(to, from, size, kind, cudaStreamLegacy, CALLER);
}

cudaError_t cudaMemcpy_ptds(void *to, const void *from, size_t size, enum cudaMemcpyKind kind) {
    return copy(to, from, size, kind, cudaStreamPerThread, CALLER);
}

static cudaError_t check_peers(int to_device, int from_device) {
    return check_arguments(acmock_gpu_of(to_device) >= 0 && acmock_gpu_of(from_device) >= 0);
}

cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device, size_t size, cudaStream_t stream) {
    cudaError_t error = check_peers(to_device, from_device);
    if (error != cudaSuccess) return error;
    return runtime_result(enqueue_copy(to, from, size, cudaMemcpyDeviceToDevice, stream, CALLER));
}

/* CUDA orders this copy against all work on both GPUs. */
static enum status copy_between(void *to, int to_gpu, const void *from, int from_gpu, size_t size, site where) {
    enum status status = acmock_device_sync(from_gpu, where);
    if (status != STATUS_OK) return status;
    status = acmock_device_sync(to_gpu, where);
    if (status != STATUS_OK) return status;
    status = enqueue_copy(to, from, size, cudaMemcpyDeviceToDevice, cudaStreamLegacy, where);
    if (status != STATUS_OK) return status;
    return acmock_stream_sync(cudaStreamLegacy, where);
}

cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t size) {
    cudaError_t error = check_peers(to_device, from_device);
    if (error != cudaSuccess) return error;
    return runtime_result(copy_between(to, acmock_gpu_of(to_device), from, acmock_gpu_of(from_device), size, CALLER));
}

static cudaError_t fill_async(void *to, int value, size_t size, cudaStream_t stream, site where) {
    cudaError_t error = check_runtime();
    if (error != cudaSuccess) return error;
    return runtime_result(acmock_fill(to, value, size, stream, where));
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t size, cudaStream_t stream) { return fill_async(to, value, size, stream, CALLER); }

cudaError_t cudaMemsetAsync_ptsz(void *to, int value, size_t size, cudaStream_t stream) {
    return fill_async(to, value, size, per_thread(stream), CALLER);
}

/* As with a copy, a fill of device memory does not hold the host up. */
static cudaError_t fill(void *to, int value, size_t size, cudaStream_t stream, site where) {
    cudaError_t error = check_runtime();
    if (error != cudaSuccess) return error;
    enum status status = acmock_fill(to, value, size, stream, where);
    if (status == STATUS_OK && !is_on_gpu(to)) status = acmock_stream_sync(stream, where);
    return runtime_result(status);
}

cudaError_t cudaMemset(void *to, int value, size_t size) { return fill(to, value, size, cudaStreamLegacy, CALLER); }

cudaError_t cudaMemset_ptds(void *to, int value, size_t size) { return fill(to, value, size, cudaStreamPerThread, CALLER); }
