#include "streams.h"

#include <pthread.h>

#include "gpus.h"
#include "hub.h"
#include "ownership.h"
#include "report.h"

/* CUDA gives meanings to the streams 0, 1 and 2, so a stream is the hub's handle shifted past them. */
#define HANDLE_SHIFT 4
#define PER_THREAD_STREAM 2
/* PyTorch's streams are numbered from here, to twice this. They hold no work, so a call that is given one goes in the default stream. */
#define FIRST_STREAM_OF_TORCH (1ULL << 40)

/* The hub's handles by GPU, each 0 until its first use. */
static int64_t default_streams[MAX_GPUS];
static __thread int64_t thread_streams[MAX_GPUS];
/* Never less than the captures that are open. */
static int open_captures;

static void forget_streams(void) {
    memset(default_streams, 0, sizeof default_streams);
    memset(thread_streams, 0, sizeof thread_streams);
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, forget_streams); }

static int within_range(int priority) {
    if (priority > LEAST_PRIORITY) return LEAST_PRIORITY;
    return priority < GREATEST_PRIORITY ? GREATEST_PRIORITY : priority;
}

enum status acmock_stream_create(void **stream, unsigned flags, int priority, site where) {
    *stream = NULL;
    if (flags > STREAM_NON_BLOCKING) {
        acmock_refuse(where, "a stream cannot be created with the flags %u", flags);
        return STATUS_INVALID;
    }
    struct reply reply = ASK(new_stream, where, .gpu = acmock_current_or_first(), .kind = flags != 0 ? STREAM_INDEPENDENT : STREAM_BLOCKING,
                             .priority = within_range(priority));
    *stream = stream_of_handle(reply.result.handle);
    if (reply.status == STATUS_OK) acmock_own(*stream, acmock_stream_destroy);
    return reply.status;
}

enum status acmock_stream_destroy(void *stream, site where) {
    acmock_disown(stream, acmock_stream_destroy);
    return handle_status(ASK(destroy_stream, where, .stream = acmock_stream(stream, -1)).status);
}

/* Returns the handle that *known holds, and first makes the stream if that is 0. Of two threads that race, the first wins. */
static int64_t implicit_stream(int64_t *known, int gpu, enum stream_kind kind) {
    int64_t handle = __atomic_load_n(known, __ATOMIC_ACQUIRE);
    if (handle != 0) return handle;
    int64_t made = ASK(new_stream, NULL, .gpu = gpu, .kind = kind).result.handle;
    bool is_first = __atomic_compare_exchange_n(known, &handle, made, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    return is_first ? made : handle;
}

static bool is_of_torch(const void *stream) { return (uintptr_t)stream / FIRST_STREAM_OF_TORCH == 1; }

bool acmock_is_default_stream(const void *stream) { return (uintptr_t)stream >> HANDLE_SHIFT == 0 || is_of_torch(stream); }

int64_t acmock_stream(void *stream, int gpu) {
    int64_t handle = is_of_torch(stream) ? 0 : (int64_t)((uintptr_t)stream >> HANDLE_SHIFT);
    if (handle != 0 || gpu < 0) return handle;
    if ((uintptr_t)stream == PER_THREAD_STREAM) return implicit_stream(&thread_streams[gpu], gpu, STREAM_OF_THREAD);
    return implicit_stream(&default_streams[gpu], gpu, STREAM_DEFAULT);
}

int64_t stream_handle(void *stream) { return acmock_stream(stream, acmock_current_or_first()); }

void *stream_of_handle(int64_t handle) { return (void *)((uintptr_t)handle << HANDLE_SHIFT); }

enum status handle_status(enum status status) {
    if (status == STATUS_ABORTED) return STATUS_OK; /* an aborted kernel just ends */
    return status == STATUS_INVALID ? STATUS_BAD_HANDLE : status;
}

enum status acmock_stream_describe(void *stream, struct stream_info *info, site where) {
    struct reply reply = ASK(describe_stream, where, .stream = stream_handle(stream));
    *info = reply.result.stream;
    return handle_status(reply.status);
}

enum status acmock_stream_flags(void *stream, unsigned *flags, site where) {
    struct stream_info info;
    enum status status = acmock_stream_describe(stream, &info, where);
    if (status == STATUS_OK) *flags = info.kind == STREAM_INDEPENDENT ? STREAM_NON_BLOCKING : 0;
    return status;
}

enum status acmock_stream_priority(void *stream, int *priority, site where) {
    struct stream_info info;
    enum status status = acmock_stream_describe(stream, &info, where);
    if (status == STATUS_OK) *priority = (int)info.priority;
    return status;
}

enum status acmock_stream_ordinal(void *stream, int *ordinal, site where) {
    struct stream_info info;
    enum status status = acmock_stream_describe(stream, &info, where);
    if (status == STATUS_OK) *ordinal = acmock_ordinal_of((int)info.gpu);
    return status;
}

enum status acmock_stream_id(void *stream, unsigned long long *id, site where) {
    struct stream_info info;
    enum status status = acmock_stream_describe(stream, &info, where);
    if (status == STATUS_OK) *id = (unsigned long long)stream_handle(stream);
    return status;
}

enum status acmock_stream_set_priority(void *stream, int priority, site where) {
    return handle_status(ASK(set_stream_priority, where, .stream = stream_handle(stream), .priority = within_range(priority)).status);
}

enum status acmock_priority_range(int *least, int *greatest) {
    if (least != NULL) *least = LEAST_PRIORITY;
    if (greatest != NULL) *greatest = GREATEST_PRIORITY;
    return STATUS_OK;
}

void note_capture(void) { __atomic_add_fetch(&open_captures, 1, __ATOMIC_RELAXED); }

void note_capture_end(void) { __atomic_sub_fetch(&open_captures, 1, __ATOMIC_RELAXED); }

bool acmock_is_capturing(void *stream) {
    if (__atomic_load_n(&open_captures, __ATOMIC_RELAXED) == 0) return false;
    return ASK(describe_capture, NULL, .stream = stream_handle(stream)).result.capture.state != CAPTURE_NONE;
}

static enum status sync_stream(void *stream, enum mode mode, bool is_explicit, site where) {
    return handle_status(ASK(sync_stream, where, .stream = stream_handle(stream), .mode = mode, .explicit = is_explicit).status);
}

enum status acmock_stream_sync(void *stream, site where) { return sync_stream(stream, acmock_blocking(), false, where); }

enum status acmock_stream_sync_explicitly(void *stream, site where) { return sync_stream(stream, acmock_blocking(), true, where); }

enum status acmock_stream_query(void *stream, site where) { return sync_stream(stream, MODE_POLL, true, where); }

static enum status sync_device(int gpu, bool is_explicit, site where) {
    return handle_status(ASK(sync_device, where, .gpu = gpu, .mode = acmock_blocking(), .explicit = is_explicit).status);
}

enum status acmock_device_sync(int gpu, site where) { return sync_device(gpu, false, where); }

enum status acmock_device_sync_explicitly(int gpu, site where) { return sync_device(gpu, true, where); }
