/* Streams and events. */
#include "api.h"

hipError_t hipStreamCreate(hipStream_t *stream) {
    hipError_t error = check_arguments(stream != NULL);
    if (error != hipSuccess) return error;
    return hip_result(acmock_stream_create((void **)stream, 0, 0, CALLER));
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
    hipError_t error = check_arguments(stream != NULL);
    if (error != hipSuccess) return error;
    return hip_result(acmock_stream_create((void **)stream, flags & hipStreamNonBlocking, 0, CALLER));
}

hipError_t hipStreamDestroy(hipStream_t stream) {
    hipError_t error = check_runtime();
    if (error != hipSuccess) return error;
    return hip_result(acmock_stream_destroy(stream, CALLER));
}

hipError_t hipStreamQuery(hipStream_t stream) {
    hipError_t error = check_runtime();
    if (error != hipSuccess) return error;
    return hip_result(acmock_stream_query(stream, CALLER));
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
    hipError_t error = check_runtime();
    if (error != hipSuccess) return error;
    return hip_result(acmock_stream_sync(stream, CALLER));
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
    hipError_t error = check_arguments(flags == 0);
    if (error != hipSuccess) return error;
    return hip_result(acmock_stream_wait_event(stream, event, 0, CALLER));
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
    hipError_t error = check_arguments(event != NULL);
    if (error != hipSuccess) return error;
    return hip_result(acmock_event_create((void **)event, flags & EVENT_DISABLE_TIMING, CALLER));
}

hipError_t hipEventDestroy(hipEvent_t event) {
    hipError_t error = check_runtime();
    if (error != hipSuccess) return error;
    return hip_result(acmock_event_destroy(event, CALLER));
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
    hipError_t error = check_runtime();
    if (error != hipSuccess) return error;
    return hip_result(acmock_event_record(event, stream, 0, CALLER));
}

hipError_t hipEventQuery(hipEvent_t event) {
    hipError_t error = check_runtime();
    if (error != hipSuccess) return error;
    return hip_result(acmock_event_query(event, CALLER));
}

hipError_t hipEventSynchronize(hipEvent_t event) {
    hipError_t error = check_runtime();
    if (error != hipSuccess) return error;
    return hip_result(acmock_event_sync(event, CALLER));
}

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t from, hipEvent_t to) {
    hipError_t error = check_arguments(milliseconds != NULL);
    if (error != hipSuccess) return error;
    return hip_result(acmock_event_elapsed(milliseconds, from, to, CALLER));
}
