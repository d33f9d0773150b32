/* Batches of copies. CUDA 13 has changed their arguments and kept their name, so each is defined under a name that no header declares. */
#include "errors.h"

/* The attributes are hints, or allow what the stream's order does too. */
#define BATCH void *const *to, const void *const *from, const size_t *sizes, size_t count, void *attributes UNUSED, size_t *firsts UNUSED, \
              size_t attribute_count UNUSED

static cudaError_t copy_batch(void *const *to, const void *const *from, const size_t *sizes, size_t count, cudaStream_t stream, site where) {
    cudaError_t error = check_runtime();
    return error != cudaSuccess ? error : runtime_result(acmock_copy_batch(to, from, sizes, count, stream, where));
}

#ifdef CUDART_12
cudaError_t batch(BATCH, size_t *failed, cudaStream_t) __asm__("cudaMemcpyBatchAsync");
cudaError_t batch_ptsz(BATCH, size_t *failed, cudaStream_t) __asm__("cudaMemcpyBatchAsync_ptsz");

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
cudaError_t batch(BATCH, cudaStream_t) __asm__("cudaMemcpyBatchAsync");
cudaError_t batch_ptsz(BATCH, cudaStream_t) __asm__("cudaMemcpyBatchAsync_ptsz");

cudaError_t batch(BATCH, cudaStream_t stream) { return copy_batch(to, from, sizes, count, stream, DEEP_CALLER); }

cudaError_t batch_ptsz(BATCH, cudaStream_t stream) { return copy_batch(to, from, sizes, count, per_thread(stream), DEEP_CALLER); }
#endif
