/* What PyTorch's support asks of the hub. mock/python/allcheck_pytorch/hub.py looks these functions up by name, and describes them.
 * Each returns a status, and leaves the message of a failure as the last error. A mode is one of protocol.h's. */
#define _GNU_SOURCE
#include <stdlib.h>

#include "exit_status.h"
#include "gpus.h"
#include "hub.h"
#include "memory.h"

/* One call on a process group. Its buffers are in memory from acmock_group_buffer. */
struct group_call {
    int64_t kind, count, dtype, op, root_or_peer;
    const void *send, *recv;
    /* For a PreMulSum. Otherwise NULL. */
    const void *scalar;
    struct words words;
    site where;
};

static enum status take_handle(struct reply reply, int64_t *handle) {
    *handle = reply.result.handle;
    return reply.status;
}

enum status acmock_note_kernels(void) { return ASK(note_kernels, NULL).status; }

enum status acmock_warn(const char *problem, site where) { return ASK(report_warning, where, .problem = problem).status; }

enum status acmock_group_join(const char *address, const struct process_group *group, int rank, int size, int job_rank, int ordinal,
                              site where, int64_t *comm) {
    acmock_announce_exit();
    int gpu = acmock_gpu_of(ordinal);
    return take_handle(ASK(join_group, where, .address = address, .group = *group, .rank = rank, .size = size, .job_rank = job_rank, .gpu = gpu), comm);
}

enum status acmock_group_new(int64_t parent, const struct process_group *group, const struct group_rank *ranks, size_t size,
                             const struct words *words, site where, int64_t *comm) {
    return take_handle(ASK(new_subgroup, where, .comm = parent, .group = *group, .ranks = ranks, .ranks_length = size, .words = *words), comm);
}

enum status acmock_group_announce(int64_t comm, const char *terms, const struct words *words, bool waits, enum mode mode, site where) {
    return ASK(announce_group, where, .comm = comm, .terms = terms, .words = *words, .waits = waits, .mode = mode).status;
}

enum status acmock_group_use_gpu(int64_t comm, int ordinal, int peer, const struct words *words, enum mode mode, site where) {
    return ASK(use_gpu, where, .comm = comm, .gpu = acmock_gpu_of(ordinal), .peer = peer, .words = *words, .mode = mode).status;
}

enum status acmock_group_await(int64_t comm, enum mode mode, site where) { return ASK(await_comm, where, .comm = comm, .mode = mode).status; }
enum status acmock_group_destroy(int64_t comm, enum mode mode, site where) { return ASK(destroy_comm, where, .comm = comm, .mode = mode).status; }
enum status acmock_group_abort(int64_t comm, site where) { return ASK(abort_comm, where, .comm = comm).status; }

/* Neither a buffer nor a stream is the program's, so none is ever released, or counts as a leak. */
enum status acmock_group_buffer(size_t size, void **pointer) { return acmock_alloc_static(LOCATION_HOST, size, pointer, NULL); }

enum status acmock_group_stream(int ordinal, int64_t *stream) {
    return take_handle(ASK(new_stream, NULL, .gpu = acmock_gpu_of(ordinal), .is_of_framework = true), stream);
}

enum group_progress { GROUP_PENDING, GROUP_COMPLETE, GROUP_ABORTED };

/* It is no failure for the calls to be pending, or to have been aborted by the caller. */
enum status acmock_group_sync(int64_t stream, enum mode mode, site where, enum group_progress *progress) {
    enum status status = ASK(sync_stream, where, .stream = stream, .mode = mode).status;
    *progress = status == STATUS_NOT_READY ? GROUP_PENDING : status == STATUS_ABORTED ? GROUP_ABORTED : GROUP_COMPLETE;
    return *progress == GROUP_COMPLETE ? status : STATUS_OK;
}

static struct call call_of(const struct group_call *given, int64_t comm, int64_t stream) {
    struct call call = {
        .kind = given->kind,
        .comm = comm,
        .stream = stream,
        .send = acmock_locate(given->send),
        .recv = acmock_locate(given->recv),
        .count = given->count,
        .dtype = given->dtype,
        .op = given->op,
        .root = given->root_or_peer,
        .peer = given->root_or_peer,
        .words = given->words,
        .site = given->where,
    };
    if (given->scalar != NULL) call.scalar = (struct scalar){.kind = SCALAR_IN_MEMORY, .memory = acmock_locate(given->scalar)};
    return call;
}

enum status acmock_group_launch(int64_t comm, int64_t stream, const struct group_call *given, size_t count, const struct earlier_stream *after,
                                size_t after_count, bool is_concurrent) {
    struct call *calls = calloc(count, sizeof *calls);
    if (calls == NULL) return STATUS_NO_MEMORY;
    for (size_t i = 0; i < count; i++) calls[i] = call_of(&given[i], comm, stream);
    struct enqueue_request request = {
        .calls = calls,
        .calls_length = count,
        .after = after,
        .after_length = after_count,
        .is_concurrent = is_concurrent,
    };
    enum status status = acmock_ask(enqueue_request(&request), NULL).status;
    free(calls);
    return status;
}
