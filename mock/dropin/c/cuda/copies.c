/* Copies. To a twin with the suffix _ptds or _ptsz, the null stream is the thread's own. */
#include "memory_types.h"

/* The header renames this to its latest version, and the library has the first one too. */
#undef cuMemcpyBatchAsync

static CUresult copy_rows(struct copied_rows rows, CUstream stream, enum synchrony synchrony, site where) {
    CUresult result = check_stream(stream, true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_copy_rows(rows, stream, synchrony, where));
}

static CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream, enum synchrony synchrony, site where) {
    return copy_rows(one_row(pointer_to(to), pointer_to(from), size), stream, synchrony, where);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) { return copy(to, from, size, CU_STREAM_LEGACY, SYNCHRONOUS, CALLER); }

CUresult cuMemcpy_ptds(CUdeviceptr to, CUdeviceptr from, size_t size) { return copy(to, from, size, CU_STREAM_PER_THREAD, SYNCHRONOUS, CALLER); }

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return copy(to, from, size, stream, ASYNCHRONOUS, CALLER);
}

CUresult cuMemcpyAsync_ptsz(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return copy(to, from, size, own_if_null(stream), ASYNCHRONOUS, CALLER);
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t size) {
    return copy(to, (uintptr_t)from, size, CU_STREAM_LEGACY, SYNCHRONOUS, CALLER);
}

CUresult cuMemcpyHtoD_v2_ptds(CUdeviceptr to, const void *from, size_t size) {
    return copy(to, (uintptr_t)from, size, CU_STREAM_PER_THREAD, SYNCHRONOUS, CALLER);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    return copy(to, (uintptr_t)from, size, stream, ASYNCHRONOUS, CALLER);
}

CUresult cuMemcpyHtoDAsync_v2_ptsz(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    return copy(to, (uintptr_t)from, size, own_if_null(stream), ASYNCHRONOUS, CALLER);
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t size) { return copy((uintptr_t)to, from, size, CU_STREAM_LEGACY, SYNCHRONOUS, CALLER); }

CUresult cuMemcpyDtoH_v2_ptds(void *to, CUdeviceptr from, size_t size) {
    return copy((uintptr_t)to, from, size, CU_STREAM_PER_THREAD, SYNCHRONOUS, CALLER);
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    return copy((uintptr_t)to, from, size, stream, ASYNCHRONOUS, CALLER);
}

CUresult cuMemcpyDtoHAsync_v2_ptsz(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    return copy((uintptr_t)to, from, size, own_if_null(stream), ASYNCHRONOUS, CALLER);
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t size) { return copy(to, from, size, CU_STREAM_LEGACY, SYNCHRONOUS, CALLER); }

CUresult cuMemcpyDtoD_v2_ptds(CUdeviceptr to, CUdeviceptr from, size_t size) {
    return copy(to, from, size, CU_STREAM_PER_THREAD, SYNCHRONOUS, CALLER);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return copy(to, from, size, stream, ASYNCHRONOUS, CALLER);
}

CUresult cuMemcpyDtoDAsync_v2_ptsz(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return copy(to, from, size, own_if_null(stream), ASYNCHRONOUS, CALLER);
}

static CUresult copy_peer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t size, CUstream stream,
                          enum synchrony synchrony, site where) {
    CUresult result = check_stream(stream, true);
    if (result != CUDA_SUCCESS) return result;
    int to_gpu = gpu_of_context(to_context);
    int from_gpu = gpu_of_context(from_context);
    if (to_gpu < 0 || from_gpu < 0) return CUDA_ERROR_INVALID_CONTEXT;
    if (synchrony == ASYNCHRONOUS) return copy(to, from, size, stream, synchrony, where);
    return driver_result(acmock_copy_between(pointer_to(to), to_gpu, pointer_to(from), from_gpu, size, where));
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t size) {
    return copy_peer(to, to_context, from, from_context, size, CU_STREAM_LEGACY, SYNCHRONOUS, CALLER);
}

CUresult cuMemcpyPeer_ptds(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t size) {
    return copy_peer(to, to_context, from, from_context, size, CU_STREAM_PER_THREAD, SYNCHRONOUS, CALLER);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t size, CUstream stream) {
    return copy_peer(to, to_context, from, from_context, size, stream, ASYNCHRONOUS, CALLER);
}

CUresult cuMemcpyPeerAsync_ptsz(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t size, CUstream stream) {
    return copy_peer(to, to_context, from, from_context, size, own_if_null(stream), ASYNCHRONOUS, CALLER);
}

/* Returns the first byte of one side of a copy in two dimensions. */
static void *corner(CUmemorytype type, const void *host, CUdeviceptr device, size_t x, size_t y, size_t pitch) {
    return pointer_to((type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device) + y * pitch + x);
}

/* No array can exist, since the mock makes none. */
static bool is_linear(CUmemorytype type) { return type == CU_MEMORYTYPE_HOST || type == CU_MEMORYTYPE_DEVICE || type == CU_MEMORYTYPE_UNIFIED; }

static CUresult copy_2d(const CUDA_MEMCPY2D *c, CUstream stream, enum synchrony synchrony, site where) {
    if (c == NULL || !is_linear(c->dstMemoryType) || !is_linear(c->srcMemoryType)) return check_stream(stream, false);
    struct copied_rows rows = {
        .to = corner(c->dstMemoryType, c->dstHost, c->dstDevice, c->dstXInBytes, c->dstY, c->dstPitch),
        .to_pitch = c->dstPitch,
        .from = corner(c->srcMemoryType, c->srcHost, c->srcDevice, c->srcXInBytes, c->srcY, c->srcPitch),
        .from_pitch = c->srcPitch,
        .width = c->WidthInBytes,
        .height = c->Height,
    };
    return copy_rows(rows, stream, synchrony, where);
}

CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D *rows) { return copy_2d(rows, CU_STREAM_LEGACY, SYNCHRONOUS, CALLER); }

CUresult cuMemcpy2D_v2_ptds(const CUDA_MEMCPY2D *rows) { return copy_2d(rows, CU_STREAM_PER_THREAD, SYNCHRONOUS, CALLER); }

CUresult cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *rows) { return copy_2d(rows, CU_STREAM_LEGACY, SYNCHRONOUS, CALLER); }

CUresult cuMemcpy2DUnaligned_v2_ptds(const CUDA_MEMCPY2D *rows) { return copy_2d(rows, CU_STREAM_PER_THREAD, SYNCHRONOUS, CALLER); }

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *rows, CUstream stream) { return copy_2d(rows, stream, ASYNCHRONOUS, CALLER); }

CUresult cuMemcpy2DAsync_v2_ptsz(const CUDA_MEMCPY2D *rows, CUstream stream) { return copy_2d(rows, own_if_null(stream), ASYNCHRONOUS, CALLER); }

/* The attributes are hints, or allow what the stream's order does too. */
#define BATCH CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count, CUmemcpyAttributes *attributes UNUSED, size_t *firsts UNUSED, \
              size_t attribute_count UNUSED

/* In *failed, which may be NULL, SIZE_MAX says that a failure is no one copy's. */
static CUresult copy_batch(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count, size_t *failed, CUstream stream, site where) {
    if (failed != NULL) *failed = SIZE_MAX;
    CUresult result = check_stream(stream, true);
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_copy_batch((void *const *)to, (const void *const *)from, sizes, count, stream, where));
}

CUresult cuMemcpyBatchAsync(BATCH, size_t *failed, CUstream stream) { return copy_batch(to, from, sizes, count, failed, stream, CALLER); }

CUresult cuMemcpyBatchAsync_ptsz(BATCH, size_t *failed, CUstream stream) {
    return copy_batch(to, from, sizes, count, failed, own_if_null(stream), CALLER);
}

CUresult cuMemcpyBatchAsync_v2(BATCH, CUstream stream) { return copy_batch(to, from, sizes, count, NULL, stream, CALLER); }

CUresult cuMemcpyBatchAsync_v2_ptsz(BATCH, CUstream stream) { return copy_batch(to, from, sizes, count, NULL, own_if_null(stream), CALLER); }
