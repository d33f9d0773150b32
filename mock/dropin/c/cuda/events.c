/* Events. */
#include "checked.h"

/* The library has this name too, which CUDA 13's header turns into that of the second version. */
#undef cuEventElapsedTime

SAME_SIZE(char[EVENT_HANDLE_BYTES], CUipcEventHandle);

CUresult cuEventCreate(CUevent *event, unsigned flags) { return IN_CONTEXT(event != NULL, acmock_event_create((void **)event, flags, CALLER)); }

CUresult cuEventDestroy_v2(CUevent event) { return CHECKED(true, acmock_event_destroy(event, CALLER)); }

CUresult cuEventRecord(CUevent event, CUstream stream) { return ON_STREAM(stream, true, acmock_event_record(event, stream, 0, CALLER)); }

CUresult cuEventRecord_ptsz(CUevent event, CUstream stream) {
    return ON_STREAM(stream, true, acmock_event_record(event, own_if_null(stream), 0, CALLER));
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
    return ON_STREAM(stream, true, acmock_event_record(event, stream, flags, CALLER));
}

CUresult cuEventRecordWithFlags_ptsz(CUevent event, CUstream stream, unsigned flags) {
    return ON_STREAM(stream, true, acmock_event_record(event, own_if_null(stream), flags, CALLER));
}

CUresult cuEventQuery(CUevent event) { return CHECKED(true, acmock_event_query(event, CALLER)); }

CUresult cuEventSynchronize(CUevent event) { return CHECKED(true, acmock_event_sync(event, CALLER)); }

CUresult cuEventElapsedTime(float *milliseconds, CUevent from, CUevent to) {
    return CHECKED(milliseconds != NULL, acmock_event_elapsed(milliseconds, from, to, CALLER));
}

CUresult cuEventElapsedTime_v2(float *milliseconds, CUevent from, CUevent to) {
    return CHECKED(milliseconds != NULL, acmock_event_elapsed(milliseconds, from, to, CALLER));
}

CUresult cuIpcGetEventHandle(CUipcEventHandle *handle, CUevent event) {
    return CHECKED(handle != NULL, acmock_event_export(handle->reserved, event, CALLER));
}

CUresult cuIpcOpenEventHandle(CUevent *event, CUipcEventHandle handle) {
    return IN_CONTEXT(event != NULL, acmock_event_open((void **)event, handle.reserved, CALLER));
}
