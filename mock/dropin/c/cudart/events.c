/* Events. */
#include "checked.h"

SAME_SIZE(char[EVENT_HANDLE_BYTES], cudaIpcEventHandle_t);

cudaError_t cudaEventCreate(cudaEvent_t *event) { return CHECKED(event != NULL, acmock_event_create((void **)event, 0, CALLER)); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    return CHECKED(event != NULL, acmock_event_create((void **)event, flags, DEEP_CALLER));
}

cudaError_t cudaEventDestroy(cudaEvent_t event) { return CHECKED(true, acmock_event_destroy(event, CALLER)); }

cudaError_t cudaEventQuery(cudaEvent_t event) { return CHECKED(true, acmock_event_query(event, CALLER)); }

cudaError_t cudaEventSynchronize(cudaEvent_t event) { return CHECKED(true, acmock_event_sync(event, CALLER)); }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) { return CHECKED(true, acmock_event_record(event, stream, 0, CALLER)); }

cudaError_t cudaEventRecord_ptsz(cudaEvent_t event, cudaStream_t stream) {
    return CHECKED(true, acmock_event_record(event, per_thread(stream), 0, CALLER));
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
    return CHECKED(true, acmock_event_record(event, stream, flags, CALLER));
}

cudaError_t cudaEventRecordWithFlags_ptsz(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
    return CHECKED(true, acmock_event_record(event, per_thread(stream), flags, CALLER));
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t from, cudaEvent_t to) {
    return CHECKED(milliseconds != NULL, acmock_event_elapsed(milliseconds, from, to, CALLER));
}

cudaError_t cudaEventElapsedTime_v2(float *milliseconds, cudaEvent_t from, cudaEvent_t to) {
    return CHECKED(milliseconds != NULL, acmock_event_elapsed(milliseconds, from, to, CALLER));
}

cudaError_t cudaIpcGetEventHandle(cudaIpcEventHandle_t *handle, cudaEvent_t event) {
    return CHECKED(handle != NULL, acmock_event_export(handle->reserved, event, CALLER));
}

cudaError_t cudaIpcOpenEventHandle(cudaEvent_t *event, cudaIpcEventHandle_t handle) {
    return CHECKED(event != NULL, acmock_event_open((void **)event, handle.reserved, CALLER));
}
