/* Streams, and the host functions in them. */
#include "../client/host_calls.h"
#include "../client/stream_attributes.h"
#include "checked.h"

SAME_SIZE(char[ATTRIBUTE_BYTES], cudaStreamAttrValue);

cudaError_t cudaStreamCreate(cudaStream_t *stream) { return CHECKED(stream != NULL, acmock_stream_create((void **)stream, 0, 0, CALLER)); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    return CHECKED(stream != NULL, acmock_stream_create((void **)stream, flags, 0, CALLER));
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority) {
    return CHECKED(stream != NULL, acmock_stream_create((void **)stream, flags, priority, CALLER));
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) { return CHECKED(true, acmock_stream_destroy_with_attributes(stream, CALLER)); }

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) { return CHECKED(true, acmock_priority_range(least, greatest)); }

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int *priority) {
    return CHECKED(priority != NULL, acmock_stream_priority(stream, priority, CALLER));
}

cudaError_t cudaStreamGetPriority_ptsz(cudaStream_t stream, int *priority) {
    return CHECKED(priority != NULL, acmock_stream_priority(per_thread(stream), priority, CALLER));
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned *flags) { return CHECKED(flags != NULL, acmock_stream_flags(stream, flags, CALLER)); }

cudaError_t cudaStreamGetFlags_ptsz(cudaStream_t stream, unsigned *flags) {
    return CHECKED(flags != NULL, acmock_stream_flags(per_thread(stream), flags, CALLER));
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long *id) { return CHECKED(id != NULL, acmock_stream_id(stream, id, CALLER)); }

cudaError_t cudaStreamGetId_ptsz(cudaStream_t stream, unsigned long long *id) {
    return CHECKED(id != NULL, acmock_stream_id(per_thread(stream), id, CALLER));
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int *device) { return CHECKED(device != NULL, acmock_stream_ordinal(stream, device, CALLER)); }

cudaError_t cudaStreamGetDevice_ptsz(cudaStream_t stream, int *device) {
    return CHECKED(device != NULL, acmock_stream_ordinal(per_thread(stream), device, CALLER));
}

cudaError_t cudaStreamGetAttribute(cudaStream_t stream, cudaStreamAttrID attribute, cudaStreamAttrValue *value) {
    return CHECKED(value != NULL, acmock_stream_get_attribute(stream, (int)attribute, value, CALLER));
}

cudaError_t cudaStreamGetAttribute_ptsz(cudaStream_t stream, cudaStreamAttrID attribute, cudaStreamAttrValue *value) {
    return CHECKED(value != NULL, acmock_stream_get_attribute(per_thread(stream), (int)attribute, value, CALLER));
}

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID attribute, const cudaStreamAttrValue *value) {
    return CHECKED(value != NULL, acmock_stream_set_attribute(stream, (int)attribute, value, CALLER));
}

cudaError_t cudaStreamSetAttribute_ptsz(cudaStream_t stream, cudaStreamAttrID attribute, const cudaStreamAttrValue *value) {
    return CHECKED(value != NULL, acmock_stream_set_attribute(per_thread(stream), (int)attribute, value, CALLER));
}

cudaError_t cudaStreamCopyAttributes(cudaStream_t to, cudaStream_t from) { return CHECKED(true, acmock_stream_copy_attributes(to, from, CALLER)); }

cudaError_t cudaStreamCopyAttributes_ptsz(cudaStream_t to, cudaStream_t from) {
    return CHECKED(true, acmock_stream_copy_attributes(per_thread(to), per_thread(from), CALLER));
}

cudaError_t cudaStreamQuery(cudaStream_t stream) { return CHECKED(true, acmock_stream_query(stream, CALLER)); }

cudaError_t cudaStreamQuery_ptsz(cudaStream_t stream) { return CHECKED(true, acmock_stream_query(per_thread(stream), CALLER)); }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return CHECKED(true, acmock_stream_sync_explicitly(stream, CALLER)); }

cudaError_t cudaStreamSynchronize_ptsz(cudaStream_t stream) { return CHECKED(true, acmock_stream_sync_explicitly(per_thread(stream), CALLER)); }

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    return CHECKED(true, acmock_stream_wait_event(stream, event, flags, CALLER));
}

cudaError_t cudaStreamWaitEvent_ptsz(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    return CHECKED(true, acmock_stream_wait_event(per_thread(stream), event, flags, CALLER));
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *argument) {
    return CHECKED(true, acmock_host_function(stream, function, argument, CALLER));
}

cudaError_t cudaLaunchHostFunc_ptsz(cudaStream_t stream, cudaHostFn_t function, void *argument) {
    return CHECKED(true, acmock_host_function(per_thread(stream), function, argument, CALLER));
}

/* The mode says only how the thread waits: asleep or spinning. */
cudaError_t cudaLaunchHostFunc_v2(cudaStream_t stream, cudaHostFn_t function, void *argument, unsigned mode) {
    return CHECKED(mode <= 1, acmock_host_function(stream, function, argument, CALLER));
}

cudaError_t cudaLaunchHostFunc_v2_ptsz(cudaStream_t stream, cudaHostFn_t function, void *argument, unsigned mode) {
    return CHECKED(mode <= 1, acmock_host_function(per_thread(stream), function, argument, CALLER));
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *argument, unsigned flags) {
    return CHECKED(flags == 0, acmock_host_callback(stream, stream, (void *)callback, argument, CALLER));
}

cudaError_t cudaStreamAddCallback_ptsz(cudaStream_t stream, cudaStreamCallback_t callback, void *argument, unsigned flags) {
    return CHECKED(flags == 0, acmock_host_callback(per_thread(stream), stream, (void *)callback, argument, CALLER));
}
