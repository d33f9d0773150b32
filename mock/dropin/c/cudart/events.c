/* Events. */
#include "errors.h"

static cudaError_t create(cudaEvent_t *event, site where) {
    cudaError_t error = check_arguments(event != NULL);
    if (error != cudaSuccess) return error;
    return runtime_result(acmock_event_create((void **)event, where));
}

cudaError_t cudaEventCreate(cudaEvent_t *event) { return create(event, CALLER); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags UNUSED) { return create(event, DEEP_CALLER); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    cudaError_t error = check_runtime();
    if (error != cudaSuccess) return error;
    return runtime_result(acmock_event_destroy(event, CALLER));
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    cudaError_t error = check_runtime();
    if (error != cudaSuccess) return error;
    return runtime_result(acmock_event_query(event, CALLER));
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    cudaError_t error = check_runtime();
    if (error != cudaSuccess) return error;
    return runtime_result(acmock_event_sync(event, CALLER));
}

static cudaError_t record(cudaEvent_t event, cudaStream_t stream, unsigned flags, site where) {
    cudaError_t error = check_arguments(flags == 0);
    if (error != cudaSuccess) return error;
    return runtime_result(acmock_event_record(event, stream, where));
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) { return record(event, stream, 0, CALLER); }

cudaError_t cudaEventRecord_ptsz(cudaEvent_t event, cudaStream_t stream) { return record(event, per_thread(stream), 0, CALLER); }

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) { return record(event, stream, flags, CALLER); }

cudaError_t cudaEventRecordWithFlags_ptsz(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
    return record(event, per_thread(stream), flags, CALLER);
}

static cudaError_t elapsed(float *milliseconds, cudaEvent_t from, cudaEvent_t to, site where) {
    cudaError_t error = check_arguments(milliseconds != NULL);
    if (error != cudaSuccess) return error;
    return runtime_result(acmock_event_elapsed(milliseconds, from, to, where));
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t from, cudaEvent_t to) { return elapsed(milliseconds, from, to, CALLER); }

cudaError_t cudaEventElapsedTime_v2(float *milliseconds, cudaEvent_t from, cudaEvent_t to) { return elapsed(milliseconds, from, to, CALLER); }
