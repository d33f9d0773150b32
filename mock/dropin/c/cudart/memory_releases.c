/* Prefetches, advice and batches of copies. CUDA 13 has changed their arguments and kept their names,
 * so each is defined under a name of our own, which no release's header declares. */
#include "../client/host_memory.h"
#include "errors.h"

#define EXPORTED_AS(name) __asm__(name)

/* CUDA 12 has the later prefetch and advice too, with a suffix. */
#ifdef CUDART_12
#define LATER "_v2"
#else
#define LATER ""
#endif

cudaError_t prefetch_to_place(const void *, size_t, struct place, unsigned, cudaStream_t) EXPORTED_AS("cudaMemPrefetchAsync" LATER);
cudaError_t prefetch_to_place_ptsz(const void *, size_t, struct place, unsigned, cudaStream_t) EXPORTED_AS("cudaMemPrefetchAsync" LATER "_ptsz");
cudaError_t advise_of_place(const void *, size_t, int, struct place) EXPORTED_AS("cudaMemAdvise" LATER);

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

/* The attributes are hints, or allow what the stream's order does too. */
#define BATCH void *const *to, const void *const *from, const size_t *sizes, size_t count, void *attributes UNUSED, size_t *firsts UNUSED, \
              size_t attribute_count UNUSED

static cudaError_t copy_batch(void *const *to, const void *const *from, const size_t *sizes, size_t count, cudaStream_t stream, site where) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_copy_batch(to, from, sizes, count, stream, where));
}

#ifdef CUDART_12
cudaError_t prefetch_to_device(const void *, size_t, int, cudaStream_t) EXPORTED_AS("cudaMemPrefetchAsync");
cudaError_t prefetch_to_device_ptsz(const void *, size_t, int, cudaStream_t) EXPORTED_AS("cudaMemPrefetchAsync_ptsz");
cudaError_t advise_of_device(const void *, size_t, int, int) EXPORTED_AS("cudaMemAdvise");
cudaError_t batch(BATCH, size_t *failed, cudaStream_t) EXPORTED_AS("cudaMemcpyBatchAsync");
cudaError_t batch_ptsz(BATCH, size_t *failed, cudaStream_t) EXPORTED_AS("cudaMemcpyBatchAsync_ptsz");

cudaError_t prefetch_to_device(const void *pointer, size_t size, int device, cudaStream_t stream) {
    return prefetch(pointer, size, place_of_ordinal(device), 0, stream, CALLER);
}

cudaError_t prefetch_to_device_ptsz(const void *pointer, size_t size, int device, cudaStream_t stream) {
    return prefetch(pointer, size, place_of_ordinal(device), 0, per_thread(stream), CALLER);
}

cudaError_t advise_of_device(const void *pointer, size_t size, int advice, int device) {
    return advise_of_place(pointer, size, advice, place_of_ordinal(device));
}

/* SIZE_MAX says that a failure is no one copy's. */
cudaError_t batch(BATCH, size_t *failed, cudaStream_t stream) {
    if (failed != NULL) *failed = SIZE_MAX;
    return copy_batch(to, from, sizes, count, stream, DEEP_CALLER);
}

cudaError_t batch_ptsz(BATCH, size_t *failed, cudaStream_t stream) {
    if (failed != NULL) *failed = SIZE_MAX;
    return copy_batch(to, from, sizes, count, per_thread(stream), DEEP_CALLER);
}
#else
cudaError_t batch(BATCH, cudaStream_t) EXPORTED_AS("cudaMemcpyBatchAsync");
cudaError_t batch_ptsz(BATCH, cudaStream_t) EXPORTED_AS("cudaMemcpyBatchAsync_ptsz");

cudaError_t batch(BATCH, cudaStream_t stream) { return copy_batch(to, from, sizes, count, stream, DEEP_CALLER); }

cudaError_t batch_ptsz(BATCH, cudaStream_t stream) { return copy_batch(to, from, sizes, count, per_thread(stream), DEEP_CALLER); }
#endif
