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

static cudaError_t copy(struct copied_rows rows, enum cudaMemcpyKind kind, cudaStream_t stream, enum synchrony synchrony, site where) {
    cudaError_t error = check_runtime();
    if (error != cudaSuccess) return error;
    if ((unsigned)kind > cudaMemcpyDefault) {
        acmock_refuse(where, "a copy has the kind %d, which is no cudaMemcpyKind", (int)kind);
        return runtime_error(cudaErrorInvalidMemcpyDirection);
    }
    if (rows.height > 1 && (rows.width > rows.to_pitch || rows.width > rows.from_pitch)) {
        acmock_refuse(where, "a copy's rows of %zu bytes are wider than its pitch", rows.width);
        return runtime_error(cudaErrorInvalidPitchValue);
    }
    bool is_empty = rows.width == 0 || rows.height == 0;
    if (!is_empty && !fits_kind(rows.to, rows.from, kind, where)) return runtime_error(cudaErrorInvalidValue);
    return runtime_result(acmock_copy_rows(rows, stream, synchrony, where));
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind) {
    return copy(one_row(to, from, size), kind, cudaStreamLegacy, SYNCHRONOUS, CALLER);
}

cudaError_t cudaMemcpy_ptds(void *to, const void *from, size_t size, enum cudaMemcpyKind kind) {
    return copy(one_row(to, from, size), kind, cudaStreamPerThread, SYNCHRONOUS, CALLER);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return copy(one_row(to, from, size), kind, stream, ASYNCHRONOUS, CALLER);
}

cudaError_t cudaMemcpyAsync_ptsz(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return copy(one_row(to, from, size), kind, per_thread(stream), ASYNCHRONOUS, CALLER);
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height, enum cudaMemcpyKind kind) {
    return copy((struct copied_rows){to, to_pitch, from, from_pitch, width, height}, kind, cudaStreamLegacy, SYNCHRONOUS, CALLER);
}

cudaError_t cudaMemcpy2D_ptds(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                              enum cudaMemcpyKind kind) {
    return copy((struct copied_rows){to, to_pitch, from, from_pitch, width, height}, kind, cudaStreamPerThread, SYNCHRONOUS, CALLER);
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream) {
    return copy((struct copied_rows){to, to_pitch, from, from_pitch, width, height}, kind, stream, ASYNCHRONOUS, CALLER);
}

cudaError_t cudaMemcpy2DAsync_ptsz(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                                   enum cudaMemcpyKind kind, cudaStream_t stream) {
    return copy((struct copied_rows){to, to_pitch, from, from_pitch, width, height}, kind, per_thread(stream), ASYNCHRONOUS, CALLER);
}

static cudaError_t check_peers(int to_device, int from_device) {
    cudaError_t error = check_device(to_device, true);
    return error != cudaSuccess ? error : check_device(from_device, true);
}

cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t size) {
    site where = CALLER;
    cudaError_t error = check_peers(to_device, from_device);
    if (error != cudaSuccess) return error;
    if (size > 0 && !fits_kind(to, from, cudaMemcpyDeviceToDevice, where)) return runtime_error(cudaErrorInvalidValue);
    return runtime_result(acmock_copy_between(to, acmock_gpu_of(to_device), from, acmock_gpu_of(from_device), size, where));
}

cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device, size_t size, cudaStream_t stream) {
    cudaError_t error = check_peers(to_device, from_device);
    return error != cudaSuccess ? error : copy(one_row(to, from, size), cudaMemcpyDeviceToDevice, stream, ASYNCHRONOUS, CALLER);
}

static cudaError_t fill(void *to, size_t pitch, int byte, size_t width, size_t height, cudaStream_t stream, enum synchrony synchrony, site where) {
    cudaError_t error = check_runtime();
    struct filled_rows rows = {.to = to, .pitch = pitch, .pattern = (unsigned)byte, .pattern_size = 1, .count = width, .height = height};
    return error != cudaSuccess ? error : runtime_result(acmock_fill_rows(rows, stream, synchrony, where));
}

cudaError_t cudaMemset(void *to, int byte, size_t size) { return fill(to, 0, byte, size, 1, cudaStreamLegacy, SYNCHRONOUS, CALLER); }

cudaError_t cudaMemset_ptds(void *to, int byte, size_t size) { return fill(to, 0, byte, size, 1, cudaStreamPerThread, SYNCHRONOUS, CALLER); }

cudaError_t cudaMemsetAsync(void *to, int byte, size_t size, cudaStream_t stream) {
    return fill(to, 0, byte, size, 1, stream, ASYNCHRONOUS, CALLER);
}

cudaError_t cudaMemsetAsync_ptsz(void *to, int byte, size_t size, cudaStream_t stream) {
    return fill(to, 0, byte, size, 1, per_thread(stream), ASYNCHRONOUS, CALLER);
}

cudaError_t cudaMemset2D(void *to, size_t pitch, int byte, size_t width, size_t height) {
    return fill(to, pitch, byte, width, height, cudaStreamLegacy, SYNCHRONOUS, CALLER);
}

cudaError_t cudaMemset2D_ptds(void *to, size_t pitch, int byte, size_t width, size_t height) {
    return fill(to, pitch, byte, width, height, cudaStreamPerThread, SYNCHRONOUS, CALLER);
}

cudaError_t cudaMemset2DAsync(void *to, size_t pitch, int byte, size_t width, size_t height, cudaStream_t stream) {
    return fill(to, pitch, byte, width, height, stream, ASYNCHRONOUS, CALLER);
}

cudaError_t cudaMemset2DAsync_ptsz(void *to, size_t pitch, int byte, size_t width, size_t height, cudaStream_t stream) {
    return fill(to, pitch, byte, width, height, per_thread(stream), ASYNCHRONOUS, CALLER);
}
