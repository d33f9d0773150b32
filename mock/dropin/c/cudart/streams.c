/* Streams. */
#include "errors.h"

static cudaError_t create(cudaStream_t *stream, unsigned flags, site where) {
    cudaError_t error = check_arguments(stream != NULL);
    if (error != cudaSuccess) return error;
    return runtime_result(acmock_stream_create((void **)stream, flags & cudaStreamNonBlocking, where));
}

cudaError_t cudaStreamCreate(cudaStream_t *stream) { return create(stream, cudaStreamDefault, CALLER); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) { return create(stream, flags, CALLER); }

/* A mock GPU has one priority, to which CUDA would clamp any other. */
cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority UNUSED) { return create(stream, flags, CALLER); }

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    cudaError_t error = check_runtime();
    if (error != cudaSuccess) return error;
    if (least != NULL) *least = 0;
    if (greatest != NULL) *greatest = 0;
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    cudaError_t error = check_runtime();
    if (error != cudaSuccess) return error;
    return runtime_result(acmock_stream_destroy(stream, CALLER));
}

static cudaError_t query(cudaStream_t stream, site where) {
    cudaError_t error = check_runtime();
    if (error != cudaSuccess) return error;
    return runtime_result(acmock_stream_query(stream, where));
}

cudaError_t cudaStreamQuery(cudaStream_t stream) { return query(stream, CALLER); }

cudaError_t cudaStreamQuery_ptsz(cudaStream_t stream) { return query(per_thread(stream), CALLER); }

static cudaError_t synchronize(cudaStream_t stream, site where) {
    cudaError_t error = check_runtime();
    if (error != cudaSuccess) return error;
    return runtime_result(acmock_stream_sync(stream, where));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return synchronize(stream, CALLER); }

cudaError_t cudaStreamSynchronize_ptsz(cudaStream_t stream) { return synchronize(per_thread(stream), CALLER); }

static cudaError_t wait_event(cudaStream_t stream, cudaEvent_t event, unsigned flags, site where) {
    cudaError_t error = check_arguments(flags == 0);
    if (error != cudaSuccess) return error;
    return runtime_result(acmock_stream_wait_event(stream, event, where));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) { return wait_event(stream, event, flags, CALLER); }

cudaError_t cudaStreamWaitEvent_ptsz(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    return wait_event(per_thread(stream), event, flags, CALLER);
}

/* No capture can have begun. */
cudaError_t cudaStreamIsCapturing(cudaStream_t stream UNUSED, enum cudaStreamCaptureStatus *status) {
    cudaError_t error = check_arguments(status != NULL);
    if (error == cudaSuccess) *status = cudaStreamCaptureStatusNone;
    return error;
}

cudaError_t cudaStreamIsCapturing_ptsz(cudaStream_t stream, enum cudaStreamCaptureStatus *status) {
    return cudaStreamIsCapturing(per_thread(stream), status);
}
