/* Streams, and the host functions in them. */
#include "../client/host_calls.h"
#include "../client/ownership.h"
#include "../client/stream_attributes.h"
#include "checked.h"

SAME_SIZE(char[ATTRIBUTE_BYTES], CUstreamAttrValue);

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    return IN_CONTEXT(stream != NULL, acmock_stream_create((void **)stream, flags, 0, CALLER));
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) {
    return IN_CONTEXT(stream != NULL, acmock_stream_create((void **)stream, flags, priority, CALLER));
}

CUresult cuStreamDestroy_v2(CUstream stream) { return CHECKED(true, acmock_stream_destroy_with_attributes(stream, CALLER)); }

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest) { return IN_CONTEXT(true, acmock_priority_range(least, greatest)); }

CUresult cuStreamGetPriority(CUstream stream, int *priority) {
    return ON_STREAM(stream, priority != NULL, acmock_stream_priority(stream, priority, CALLER));
}

CUresult cuStreamGetPriority_ptsz(CUstream stream, int *priority) {
    return ON_STREAM(stream, priority != NULL, acmock_stream_priority(own_if_null(stream), priority, CALLER));
}

CUresult cuStreamGetFlags(CUstream stream, unsigned *flags) { return ON_STREAM(stream, flags != NULL, acmock_stream_flags(stream, flags, CALLER)); }

CUresult cuStreamGetFlags_ptsz(CUstream stream, unsigned *flags) {
    return ON_STREAM(stream, flags != NULL, acmock_stream_flags(own_if_null(stream), flags, CALLER));
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id) { return ON_STREAM(stream, id != NULL, acmock_stream_id(stream, id, CALLER)); }

CUresult cuStreamGetId_ptsz(CUstream stream, unsigned long long *id) {
    return ON_STREAM(stream, id != NULL, acmock_stream_id(own_if_null(stream), id, CALLER));
}

CUresult cuStreamGetDevice(CUstream stream, CUdevice *device) {
    return ON_STREAM(stream, device != NULL, acmock_stream_ordinal(stream, device, CALLER));
}

CUresult cuStreamGetDevice_ptsz(CUstream stream, CUdevice *device) {
    return ON_STREAM(stream, device != NULL, acmock_stream_ordinal(own_if_null(stream), device, CALLER));
}

/* There is no green context, and the pointer for one may be NULL. */
static enum status get_context(CUstream stream, CUcontext *context, CUgreenCtx *green, site where) {
    struct stream_info info;
    enum status status = acmock_stream_describe(stream, &info, where);
    if (status != STATUS_OK) return status;
    if (green != NULL) *green = NULL;
    *context = (CUcontext)(acmock_is_default_stream(stream) ? acmock_context() : acmock_owner(stream, acmock_stream_destroy, (int)info.gpu));
    return STATUS_OK;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
    return ON_STREAM(stream, context != NULL, get_context(stream, context, NULL, CALLER));
}

CUresult cuStreamGetCtx_ptsz(CUstream stream, CUcontext *context) {
    return ON_STREAM(stream, context != NULL, get_context(own_if_null(stream), context, NULL, CALLER));
}

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext *context, CUgreenCtx *green) {
    return ON_STREAM(stream, context != NULL, get_context(stream, context, green, CALLER));
}

CUresult cuStreamGetCtx_v2_ptsz(CUstream stream, CUcontext *context, CUgreenCtx *green) {
    return ON_STREAM(stream, context != NULL, get_context(own_if_null(stream), context, green, CALLER));
}

CUresult cuStreamGetAttribute(CUstream stream, CUstreamAttrID attribute, CUstreamAttrValue *value) {
    return ON_STREAM(stream, value != NULL, acmock_stream_get_attribute(stream, (int)attribute, value, CALLER));
}

CUresult cuStreamGetAttribute_ptsz(CUstream stream, CUstreamAttrID attribute, CUstreamAttrValue *value) {
    return ON_STREAM(stream, value != NULL, acmock_stream_get_attribute(own_if_null(stream), (int)attribute, value, CALLER));
}

CUresult cuStreamSetAttribute(CUstream stream, CUstreamAttrID attribute, const CUstreamAttrValue *value) {
    return ON_STREAM(stream, value != NULL, acmock_stream_set_attribute(stream, (int)attribute, value, CALLER));
}

CUresult cuStreamSetAttribute_ptsz(CUstream stream, CUstreamAttrID attribute, const CUstreamAttrValue *value) {
    return ON_STREAM(stream, value != NULL, acmock_stream_set_attribute(own_if_null(stream), (int)attribute, value, CALLER));
}

CUresult cuStreamCopyAttributes(CUstream to, CUstream from) { return ON_STREAM(to, true, acmock_stream_copy_attributes(to, from, CALLER)); }

CUresult cuStreamCopyAttributes_ptsz(CUstream to, CUstream from) {
    return ON_STREAM(to, true, acmock_stream_copy_attributes(own_if_null(to), own_if_null(from), CALLER));
}

CUresult cuStreamQuery(CUstream stream) { return ON_STREAM(stream, true, acmock_stream_query(stream, CALLER)); }

CUresult cuStreamQuery_ptsz(CUstream stream) { return ON_STREAM(stream, true, acmock_stream_query(own_if_null(stream), CALLER)); }

CUresult cuStreamSynchronize(CUstream stream) { return ON_STREAM(stream, true, acmock_stream_sync_explicitly(stream, CALLER)); }

CUresult cuStreamSynchronize_ptsz(CUstream stream) { return ON_STREAM(stream, true, acmock_stream_sync_explicitly(own_if_null(stream), CALLER)); }

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    return ON_STREAM(stream, true, acmock_stream_wait_event(stream, event, flags, CALLER));
}

CUresult cuStreamWaitEvent_ptsz(CUstream stream, CUevent event, unsigned flags) {
    return ON_STREAM(stream, true, acmock_stream_wait_event(own_if_null(stream), event, flags, CALLER));
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *argument) {
    return ON_STREAM(stream, true, acmock_host_function(stream, function, argument, CALLER));
}

CUresult cuLaunchHostFunc_ptsz(CUstream stream, CUhostFn function, void *argument) {
    return ON_STREAM(stream, true, acmock_host_function(own_if_null(stream), function, argument, CALLER));
}

/* The mode says only how the thread waits: asleep or spinning. */
CUresult cuLaunchHostFunc_v2(CUstream stream, CUhostFn function, void *argument, unsigned mode) {
    return ON_STREAM(stream, mode <= 1, acmock_host_function(stream, function, argument, CALLER));
}

CUresult cuLaunchHostFunc_v2_ptsz(CUstream stream, CUhostFn function, void *argument, unsigned mode) {
    return ON_STREAM(stream, mode <= 1, acmock_host_function(own_if_null(stream), function, argument, CALLER));
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void *argument, unsigned flags) {
    return ON_STREAM(stream, flags == 0, acmock_host_callback(stream, stream, (void *)callback, argument, CALLER));
}

CUresult cuStreamAddCallback_ptsz(CUstream stream, CUstreamCallback callback, void *argument, unsigned flags) {
    return ON_STREAM(stream, flags == 0, acmock_host_callback(own_if_null(stream), stream, (void *)callback, argument, CALLER));
}
