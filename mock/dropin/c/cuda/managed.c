/* Hints about managed memory. */
#include "../client/managed.h"

#include "memory_types.h"

/* The header renames these to their latest versions, and the library has the first ones too. */
#undef cuMemAdvise
#undef cuMemPrefetchAsync

static CUresult prefetch(CUdeviceptr address, size_t size, struct place place, unsigned flags, CUstream stream, site where) {
    CUresult result = check_stream(stream, true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_prefetch(pointer_to(address), size, place, flags, stream, where));
}

CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t size, CUdevice device, CUstream stream) {
    return prefetch(address, size, place_of_ordinal(device), 0, stream, CALLER);
}

CUresult cuMemPrefetchAsync_ptsz(CUdeviceptr address, size_t size, CUdevice device, CUstream stream) {
    return prefetch(address, size, place_of_ordinal(device), 0, own_if_null(stream), CALLER);
}

CUresult cuMemPrefetchAsync_v2(CUdeviceptr address, size_t size, CUmemLocation location, unsigned flags, CUstream stream) {
    return prefetch(address, size, place_of(location), flags, stream, CALLER);
}

CUresult cuMemPrefetchAsync_v2_ptsz(CUdeviceptr address, size_t size, CUmemLocation location, unsigned flags, CUstream stream) {
    return prefetch(address, size, place_of(location), flags, own_if_null(stream), CALLER);
}

static CUresult advise(CUdeviceptr address, size_t size, CUmem_advise advice, struct place place) {
    CUresult result = check_started(true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_advise(pointer_to(address), size, (int)advice, place));
}

CUresult cuMemAdvise(CUdeviceptr address, size_t size, CUmem_advise advice, CUdevice device) {
    return advise(address, size, advice, place_of_ordinal(device));
}

CUresult cuMemAdvise_v2(CUdeviceptr address, size_t size, CUmem_advise advice, CUmemLocation location) {
    return advise(address, size, advice, place_of(location));
}

static CUresult attach(CUstream stream, CUdeviceptr address, size_t size, unsigned flags, site where) {
    CUresult result = check_stream(stream, true);
    return result != CUDA_SUCCESS ? result : driver_result(acmock_attach(pointer_to(address), size, flags, stream, where));
}

CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, size_t size, unsigned flags) {
    return attach(stream, address, size, flags, CALLER);
}

CUresult cuStreamAttachMemAsync_ptsz(CUstream stream, CUdeviceptr address, size_t size, unsigned flags) {
    return attach(own_if_null(stream), address, size, flags, CALLER);
}

CUresult cuMemRangeGetAttributes(void **values, size_t *value_sizes, CUmem_range_attribute *attributes, size_t count, CUdeviceptr address,
                                 size_t size) {
    CUresult result = check_started(true);
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_range_attributes(values, value_sizes, (const int *)attributes, count, pointer_to(address), size));
}

CUresult cuMemRangeGetAttribute(void *value, size_t value_size, CUmem_range_attribute attribute, CUdeviceptr address, size_t size) {
    return cuMemRangeGetAttributes(&value, &value_size, &attribute, 1, address, size);
}
