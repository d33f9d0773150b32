#include "streams.h"

#include <pthread.h>

#include "gpus.h"
#include "hub.h"

/* CUDA gives meanings to the streams 0, 1 and 2, so a stream is the hub's handle shifted past them. */
#define HANDLE_SHIFT 4
#define PER_THREAD_STREAM 2

/* The hub's handles by GPU, each 0 until its first use. */
static int64_t default_streams[MAX_GPUS];
static __thread int64_t thread_streams[MAX_GPUS];

static void forget_streams(void) {
    memset(default_streams, 0, sizeof default_streams);
    memset(thread_streams, 0, sizeof thread_streams);
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, forget_streams); }

enum status acmock_stream_create(void **stream, bool non_blocking, site where) {
    struct reply reply = ASK(new_stream, where, .gpu = acmock_current_or_first(), .kind = non_blocking ? STREAM_INDEPENDENT : STREAM_BLOCKING);
    *stream = (void *)((uintptr_t)reply.result.handle << HANDLE_SHIFT);
    return reply.status;
}

enum status acmock_stream_destroy(void *stream, site where) { return ASK(destroy_stream, where, .stream = acmock_stream(stream, -1)).status; }

/* Returns the handle that *known holds, and first makes the stream if that is 0. Of two threads that race, the first wins. */
static int64_t implicit_stream(int64_t *known, int gpu, enum stream_kind kind) {
    int64_t handle = __atomic_load_n(known, __ATOMIC_ACQUIRE);
    if (handle != 0) return handle;
    int64_t made = ASK(new_stream, NULL, .gpu = gpu, .kind = kind).result.handle;
    bool is_first = __atomic_compare_exchange_n(known, &handle, made, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    return is_first ? made : handle;
}

int64_t acmock_stream(void *stream, int gpu) {
    int64_t handle = (int64_t)((uintptr_t)stream >> HANDLE_SHIFT);
    if (handle != 0 || gpu < 0) return handle;
    if ((uintptr_t)stream == PER_THREAD_STREAM) return implicit_stream(&thread_streams[gpu], gpu, STREAM_OF_THREAD);
    return implicit_stream(&default_streams[gpu], gpu, STREAM_DEFAULT);
}

static enum status sync_stream(void *stream, enum mode mode, site where) {
    int64_t handle = acmock_stream(stream, acmock_current_or_first());
    enum status status = ASK(sync_stream, where, .stream = handle, .mode = mode).status;
    return status == STATUS_ABORTED ? STATUS_OK : status; /* an aborted kernel just ends */
}

enum status acmock_stream_sync(void *stream, site where) { return sync_stream(stream, acmock_blocking(), where); }

enum status acmock_stream_query(void *stream, site where) { return sync_stream(stream, MODE_POLL, where); }

enum status acmock_device_sync(int gpu, site where) { return ASK(sync_device, where, .gpu = gpu, .mode = acmock_blocking()).status; }
