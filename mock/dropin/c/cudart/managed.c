/* Hints about managed memory. CUDA 13 has changed the arguments of prefetches and advice and kept their names,
 * so each of those is defined under a name that no header declares. */
#include "../client/managed.h"

#include "errors.h"

/* CUDA 12 has the later prefetch and advice too, with a suffix. */
#ifdef CUDART_12
#define LATER "_v2"
#else
#define LATER ""
#endif

cudaError_t prefetch_to_place(const void *, size_t, struct place, unsigned, cudaStream_t) __asm__("cudaMemPrefetchAsync" LATER);
cudaError_t prefetch_to_place_ptsz(const void *, size_t, struct place, unsigned, cudaStream_t) __asm__("cudaMemPrefetchAsync" LATER "_ptsz");
cudaError_t advise_of_place(const void *, size_t, int, struct place) __asm__("cudaMemAdvise" LATER);

static cudaError_t prefetch(const void *pointer, size_t size, struct place place, unsigned flags, cudaStream_t stream, site where) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_prefetch(pointer, size, place, flags, stream, where));
}

cudaError_t prefetch_to_place(const void *pointer, size_t size, struct place place, unsigned flags, cudaStream_t stream) {
    return prefetch(pointer, size, place, flags, stream, DEEP_CALLER);
}

cudaError_t prefetch_to_place_ptsz(const void *pointer, size_t size, struct place place, unsigned flags, cudaStream_t stream) {
    return prefetch(pointer, size, place, flags, per_thread(stream), DEEP_CALLER);
}

cudaError_t advise_of_place(const void *pointer, size_t size, int advice, struct place place) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_advise(pointer, size, advice, place));
}

#ifdef CUDART_12
cudaError_t prefetch_to_device(const void *, size_t, int, cudaStream_t) __asm__("cudaMemPrefetchAsync");
cudaError_t prefetch_to_device_ptsz(const void *, size_t, int, cudaStream_t) __asm__("cudaMemPrefetchAsync_ptsz");
cudaError_t advise_of_device(const void *, size_t, int, int) __asm__("cudaMemAdvise");

cudaError_t prefetch_to_device(const void *pointer, size_t size, int device, cudaStream_t stream) {
    return prefetch(pointer, size, place_of_ordinal(device), 0, stream, CALLER);
}

cudaError_t prefetch_to_device_ptsz(const void *pointer, size_t size, int device, cudaStream_t stream) {
    return prefetch(pointer, size, place_of_ordinal(device), 0, per_thread(stream), CALLER);
}

cudaError_t advise_of_device(const void *pointer, size_t size, int advice, int device) {
    return advise_of_place(pointer, size, advice, place_of_ordinal(device));
}
#endif

static cudaError_t attach(cudaStream_t stream, void *start, size_t size, unsigned flags, site where) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_attach(start, size, flags, stream, where));
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *start, size_t size, unsigned flags) {
    return attach(stream, start, size, flags, DEEP_CALLER);
}

cudaError_t cudaStreamAttachMemAsync_ptsz(cudaStream_t stream, void *start, size_t size, unsigned flags) {
    return attach(per_thread(stream), start, size, flags, DEEP_CALLER);
}

cudaError_t cudaMemRangeGetAttributes(void **values, size_t *value_sizes, enum cudaMemRangeAttribute *attributes, size_t count,
                                      const void *pointer, size_t size) {
    cudaError_t error = check_runtime();
    if (error != cudaSuccess) return error;
    return runtime_result(acmock_range_attributes(values, value_sizes, (const int *)attributes, count, pointer, size));
}

cudaError_t cudaMemRangeGetAttribute(void *value, size_t value_size, enum cudaMemRangeAttribute attribute, const void *pointer, size_t size) {
    return cudaMemRangeGetAttributes(&value, &value_size, &attribute, 1, pointer, size);
}
