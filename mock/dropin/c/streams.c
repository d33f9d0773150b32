/* Streams, events and error codes, in the terms that CUDA and HIP have in common. */
#include <pthread.h>
#include <string.h>

#include "gpu_results.h"
#include "mock.h"

/* CUDA gives meanings to the streams 0, 1 and 2, so a handle is shifted past them. */
#define STREAM_SHIFT 4
#define PER_THREAD 2

static int64_t default_streams[MAX_GPUS];
static __thread int64_t thread_streams[MAX_GPUS];

static void forget_streams(void) {
    memset(default_streams, 0, sizeof default_streams);
    memset(thread_streams, 0, sizeof thread_streams);
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, forget_streams); }

enum status acmock_stream_create(void **stream, bool non_blocking, site where) {
    struct reply reply = ASK(OP_NEW_STREAM, where, acmock_current_or_first(), non_blocking ? STREAM_INDEPENDENT : STREAM_BLOCKING);
    *stream = (void *)((uintptr_t)reply.values[0] << STREAM_SHIFT);
    return reply.status;
}

int64_t acmock_stream(void *stream, int gpu) {
    int64_t handle = (int64_t)((uintptr_t)stream >> STREAM_SHIFT);
    if (handle != 0 || gpu < 0) return handle;
    bool of_thread = (uintptr_t)stream == PER_THREAD;
    int64_t *known = of_thread ? &thread_streams[gpu] : &default_streams[gpu];
    if ((handle = __atomic_load_n(known, __ATOMIC_ACQUIRE)) != 0) return handle;
    int64_t made = ASK(OP_NEW_STREAM, NULL, gpu, of_thread ? STREAM_OF_THREAD : STREAM_DEFAULT).values[0];
    return __atomic_compare_exchange_n(known, &handle, made, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE) ? made : handle;
}

enum status acmock_stream_sync(void *stream, enum mode mode, site where) {
    enum status status = ASK(OP_SYNC, where, acmock_stream(stream, acmock_current_or_first()), mode).status;
    return status == STATUS_ABORTED ? STATUS_OK : status; /* an aborted kernel just ends */
}

enum status acmock_event_create(void **event, site where) {
    struct reply reply = ASK(OP_NEW_EVENT, where, acmock_current_or_first());
    *event = (void *)(uintptr_t)reply.values[0];
    return reply.status;
}

enum status acmock_event_elapsed(float *milliseconds, void *from, void *to, site where) {
    struct reply start = ASK(OP_SYNC_EVENT, where, (intptr_t)from, MODE_POLL), end = ASK(OP_SYNC_EVENT, where, (intptr_t)to, MODE_POLL);
    if (start.status != STATUS_OK || end.status != STATUS_OK) return start.status != STATUS_OK ? start.status : end.status;
    if (start.values[0] == 0 || end.values[0] == 0) {
        acmock_report(where, "the time between two events, of which one was never recorded");
        return STATUS_INVALID;
    }
    *milliseconds = (float)(((double)end.values[0] - (double)start.values[0]) / 1e6);
    return STATUS_OK;
}

int acmock_gpu_result(enum status status) {
    switch (status) {
    case STATUS_OK: case STATUS_ABORTED: return GPU_SUCCESS;
    case STATUS_INVALID: return GPU_INVALID_VALUE;
    case STATUS_NO_MEMORY: return GPU_OUT_OF_MEMORY;
    case STATUS_NOT_READY: return GPU_NOT_READY;
    case STATUS_NO_HUB: return GPU_NO_DEVICE;
    default: return GPU_LAUNCH_FAILED;
    }
}

const char *acmock_gpu_error_text(int result) {
    switch (result) {
    case GPU_SUCCESS: return "no error";
    case GPU_NOT_INITIALIZED: return "the driver has not been initialized";
    case GPU_NO_DEVICE: return "no mock GPU is visible";
    case GPU_INVALID_DEVICE: return "no such device";
    case GPU_INVALID_CONTEXT: return "the thread has no current context";
    case GPU_NOT_READY: return "not ready";
    case GPU_NOT_SUPPORTED: if (acmock_last_error()[0] == 0) return "not supported"; /* fall through */
    default: return acmock_last_error()[0] != 0 ? acmock_last_error() : "invalid value";
    }
}
