/* libcudart: streams and events. */
#include "cudart_private.h"

#define STREAM(stream) acmock_stream(OR_NULL(stream), GPU)
#define CREATE(flags) acmock_stream_create((void **)stream, (flags) & cudaStreamNonBlocking, CALLER)

/* A mock GPU has one priority, to which CUDA would clamp any other. */
DEFINE(cudaDeviceGetStreamPriorityRange, (int *least, int *greatest), true, DONE((least ? *least = 0 : 0, greatest ? *greatest = 0 : 0)))
DEFINE(cudaStreamCreateWithPriority, (cudaStream_t *stream, unsigned flags, int priority UNUSED), stream, CREATE(flags))
DEFINE(cudaStreamCreateWithFlags, (cudaStream_t *stream, unsigned flags), stream, CREATE(flags))
DEFINE(cudaStreamCreate, (cudaStream_t *stream), stream, CREATE(0))
DEFINE(cudaStreamDestroy, (cudaStream_t stream), true, ASK(OP_DESTROY_STREAM, CALLER, acmock_stream(stream, -1)).status)
DEFINE_ON_STREAM(cudaStreamQuery, _ptsz, (cudaStream_t stream), true, acmock_stream_sync(OR_NULL(stream), MODE_POLL, CALLER))
DEFINE_ON_STREAM(cudaStreamSynchronize, _ptsz, (cudaStream_t stream), true, acmock_stream_sync(OR_NULL(stream), acmock_blocking(), CALLER))
DEFINE_ON_STREAM(cudaStreamWaitEvent, _ptsz, (cudaStream_t stream, cudaEvent_t event, unsigned flags), flags == 0,
                 ASK(OP_WAIT_EVENT, CALLER, (intptr_t)event, STREAM(stream)).status)
/* No capture can have begun. */
DEFINE_ON_STREAM(cudaStreamIsCapturing, _ptsz, (cudaStream_t stream UNUSED, enum cudaStreamCaptureStatus *status), status,
                 DONE(((void)null_stream, *status = cudaStreamCaptureStatusNone)))

DEFINE(cudaEventCreate, (cudaEvent_t *event), event, acmock_event_create((void **)event, CALLER))
DEFINE(cudaEventCreateWithFlags, (cudaEvent_t *event, unsigned flags UNUSED), event, acmock_event_create((void **)event, DEEP_CALLER))
DEFINE(cudaEventDestroy, (cudaEvent_t event), true, ASK(OP_DESTROY_EVENT, CALLER, (intptr_t)event).status)
DEFINE(cudaEventQuery, (cudaEvent_t event), true, ASK(OP_SYNC_EVENT, CALLER, (intptr_t)event, MODE_POLL).status)
DEFINE(cudaEventSynchronize, (cudaEvent_t event), true, ASK(OP_SYNC_EVENT, CALLER, (intptr_t)event, acmock_blocking()).status)
DEFINE_ON_STREAM(cudaEventRecord, _ptsz, (cudaEvent_t event, cudaStream_t stream), true, ASK(OP_RECORD, CALLER, (intptr_t)event, STREAM(stream)).status)
DEFINE_ON_STREAM(cudaEventRecordWithFlags, _ptsz, (cudaEvent_t event, cudaStream_t stream, unsigned flags), flags == 0,
                 ASK(OP_RECORD, CALLER, (intptr_t)event, STREAM(stream)).status)
DEFINE(cudaEventElapsedTime, (float *milliseconds, cudaEvent_t from, cudaEvent_t to), milliseconds, acmock_event_elapsed(milliseconds, from, to, CALLER))
DEFINE(cudaEventElapsedTime_v2, (float *milliseconds, cudaEvent_t from, cudaEvent_t to), milliseconds, acmock_event_elapsed(milliseconds, from, to, CALLER))
