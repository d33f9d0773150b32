/* Streams and events. */
#include "contexts.h"

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    CUresult result = check_arguments(stream != NULL);
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_stream_create((void **)stream, flags & CU_STREAM_NON_BLOCKING, CALLER));
}

CUresult cuStreamDestroy_v2(CUstream stream) {
    CUresult result = check_context();
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_stream_destroy(stream, CALLER));
}

CUresult cuStreamQuery(CUstream stream) {
    CUresult result = check_context();
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_stream_query(stream, CALLER));
}

CUresult cuStreamSynchronize(CUstream stream) {
    CUresult result = check_context();
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_stream_sync(stream, CALLER));
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    CUresult result = check_arguments(flags == 0);
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_stream_wait_event(stream, event, CALLER));
}

CUresult cuEventCreate(CUevent *event, unsigned flags UNUSED) {
    CUresult result = check_arguments(event != NULL);
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_event_create((void **)event, CALLER));
}

CUresult cuEventDestroy_v2(CUevent event) {
    CUresult result = check_context();
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_event_destroy(event, CALLER));
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    CUresult result = check_context();
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_event_record(event, stream, CALLER));
}

CUresult cuEventQuery(CUevent event) {
    CUresult result = check_context();
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_event_query(event, CALLER));
}

CUresult cuEventSynchronize(CUevent event) {
    CUresult result = check_context();
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_event_sync(event, CALLER));
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent from, CUevent to) {
    CUresult result = check_arguments(milliseconds != NULL);
    if (result != CUDA_SUCCESS) return result;
    return driver_result(acmock_event_elapsed(milliseconds, from, to, CALLER));
}
