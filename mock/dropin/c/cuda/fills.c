/* Fills. To a twin with the suffix _ptds or _ptsz, the null stream is the thread's own. */
#include "memory_types.h"

static struct filled_rows rows_of(CUdeviceptr to, size_t pitch, unsigned value, size_t value_size, size_t count, size_t height) {
    return (struct filled_rows){.to = pointer_to(to), .pitch = pitch, .pattern = value, .pattern_size = value_size, .count = count, .height = height};
}

static struct filled_rows row_of(CUdeviceptr to, unsigned value, size_t value_size, size_t count) { return rows_of(to, 0, value, value_size, count, 1); }

static CUresult fill(struct filled_rows rows, CUstream stream, enum synchrony synchrony, site where) {
    CUresult result = check_stream(stream, true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_fill_rows(rows, stream, synchrony, where));
}

CUresult cuMemsetD8_v2(CUdeviceptr to, unsigned char value, size_t count) {
    return fill(row_of(to, value, sizeof value, count), CU_STREAM_LEGACY, SYNCHRONOUS, CALLER);
}

CUresult cuMemsetD8_v2_ptds(CUdeviceptr to, unsigned char value, size_t count) {
    return fill(row_of(to, value, sizeof value, count), CU_STREAM_PER_THREAD, SYNCHRONOUS, CALLER);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
    return fill(row_of(to, value, sizeof value, count), stream, ASYNCHRONOUS, CALLER);
}

CUresult cuMemsetD8Async_ptsz(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
    return fill(row_of(to, value, sizeof value, count), own_if_null(stream), ASYNCHRONOUS, CALLER);
}

CUresult cuMemsetD16_v2(CUdeviceptr to, unsigned short value, size_t count) {
    return fill(row_of(to, value, sizeof value, count), CU_STREAM_LEGACY, SYNCHRONOUS, CALLER);
}

CUresult cuMemsetD16_v2_ptds(CUdeviceptr to, unsigned short value, size_t count) {
    return fill(row_of(to, value, sizeof value, count), CU_STREAM_PER_THREAD, SYNCHRONOUS, CALLER);
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
    return fill(row_of(to, value, sizeof value, count), stream, ASYNCHRONOUS, CALLER);
}

CUresult cuMemsetD16Async_ptsz(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
    return fill(row_of(to, value, sizeof value, count), own_if_null(stream), ASYNCHRONOUS, CALLER);
}

CUresult cuMemsetD32_v2(CUdeviceptr to, unsigned value, size_t count) {
    return fill(row_of(to, value, sizeof value, count), CU_STREAM_LEGACY, SYNCHRONOUS, CALLER);
}

CUresult cuMemsetD32_v2_ptds(CUdeviceptr to, unsigned value, size_t count) {
    return fill(row_of(to, value, sizeof value, count), CU_STREAM_PER_THREAD, SYNCHRONOUS, CALLER);
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
    return fill(row_of(to, value, sizeof value, count), stream, ASYNCHRONOUS, CALLER);
}

CUresult cuMemsetD32Async_ptsz(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
    return fill(row_of(to, value, sizeof value, count), own_if_null(stream), ASYNCHRONOUS, CALLER);
}

CUresult cuMemsetD2D8_v2(CUdeviceptr to, size_t pitch, unsigned char value, size_t count, size_t height) {
    return fill(rows_of(to, pitch, value, sizeof value, count, height), CU_STREAM_LEGACY, SYNCHRONOUS, CALLER);
}

CUresult cuMemsetD2D8_v2_ptds(CUdeviceptr to, size_t pitch, unsigned char value, size_t count, size_t height) {
    return fill(rows_of(to, pitch, value, sizeof value, count, height), CU_STREAM_PER_THREAD, SYNCHRONOUS, CALLER);
}

CUresult cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char value, size_t count, size_t height, CUstream stream) {
    return fill(rows_of(to, pitch, value, sizeof value, count, height), stream, ASYNCHRONOUS, CALLER);
}

CUresult cuMemsetD2D8Async_ptsz(CUdeviceptr to, size_t pitch, unsigned char value, size_t count, size_t height, CUstream stream) {
    return fill(rows_of(to, pitch, value, sizeof value, count, height), own_if_null(stream), ASYNCHRONOUS, CALLER);
}

CUresult cuMemsetD2D16_v2(CUdeviceptr to, size_t pitch, unsigned short value, size_t count, size_t height) {
    return fill(rows_of(to, pitch, value, sizeof value, count, height), CU_STREAM_LEGACY, SYNCHRONOUS, CALLER);
}

CUresult cuMemsetD2D16_v2_ptds(CUdeviceptr to, size_t pitch, unsigned short value, size_t count, size_t height) {
    return fill(rows_of(to, pitch, value, sizeof value, count, height), CU_STREAM_PER_THREAD, SYNCHRONOUS, CALLER);
}

CUresult cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, unsigned short value, size_t count, size_t height, CUstream stream) {
    return fill(rows_of(to, pitch, value, sizeof value, count, height), stream, ASYNCHRONOUS, CALLER);
}

CUresult cuMemsetD2D16Async_ptsz(CUdeviceptr to, size_t pitch, unsigned short value, size_t count, size_t height, CUstream stream) {
    return fill(rows_of(to, pitch, value, sizeof value, count, height), own_if_null(stream), ASYNCHRONOUS, CALLER);
}

CUresult cuMemsetD2D32_v2(CUdeviceptr to, size_t pitch, unsigned value, size_t count, size_t height) {
    return fill(rows_of(to, pitch, value, sizeof value, count, height), CU_STREAM_LEGACY, SYNCHRONOUS, CALLER);
}

CUresult cuMemsetD2D32_v2_ptds(CUdeviceptr to, size_t pitch, unsigned value, size_t count, size_t height) {
    return fill(rows_of(to, pitch, value, sizeof value, count, height), CU_STREAM_PER_THREAD, SYNCHRONOUS, CALLER);
}

CUresult cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, unsigned value, size_t count, size_t height, CUstream stream) {
    return fill(rows_of(to, pitch, value, sizeof value, count, height), stream, ASYNCHRONOUS, CALLER);
}

CUresult cuMemsetD2D32Async_ptsz(CUdeviceptr to, size_t pitch, unsigned value, size_t count, size_t height, CUstream stream) {
    return fill(rows_of(to, pitch, value, sizeof value, count, height), own_if_null(stream), ASYNCHRONOUS, CALLER);
}
