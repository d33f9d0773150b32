#include "group.h"

#include <pthread.h>
#include <stdlib.h>

#include "errors.h"

static __thread struct {
    int depth;
    ncclResult_t failure;
    struct call *calls;
    size_t call_count;
    /* Each communicator that has something to launch, or a queued activity. */
    struct ncclComm **comms;
    size_t comm_count;
} group;

/* Returns the array with room for one more item. Its room doubles whenever its count is a power of two. */
static void *with_room(void *array, size_t count, size_t item_size) {
    bool may_be_full = (count & (count - 1)) == 0;
    if (!may_be_full) return array;
    void *larger = realloc(array, (2 * count + 1) * item_size);
    if (larger == NULL) abort();
    return larger;
}

static void empty_group(void) {
    group.failure = ncclSuccess;
    free(group.calls);
    group.calls = NULL;
    group.call_count = 0;
    free(group.comms);
    group.comms = NULL;
    group.comm_count = 0;
}

/* Reports a send of a rank to itself that has no recv in the same group, or the reverse. */
static bool transfers_to_self_are_paired(const struct ncclComm *comm) {
    site last_send = NULL;
    site last_recv = NULL;
    ptrdiff_t spare_sends = 0;
    for (size_t i = 0; i < group.call_count; i++) {
        const struct call *call = &group.calls[i];
        if (!is_transfer(call) || call->comm != comm->handle || call->peer != comm->rank) continue;
        if (call->kind == KIND_SEND) {
            last_send = call->site;
            spare_sends++;
        } else {
            last_recv = call->site;
            spare_sends--;
        }
    }
    if (spare_sends > 0) acmock_report(last_send, "ncclSend: the rank sends to itself, and its group has no matching recv");
    if (spare_sends < 0) acmock_report(last_recv, "ncclRecv: the rank receives from itself, and its group has no matching send");
    return spare_sends == 0;
}

/* Hands the hub the group's inits, splits and calls. */
static ncclResult_t submit_group(bool blocking) {
    for (size_t i = 0; i < group.comm_count; i++) {
        ncclResult_t result = comm_start(group.comms[i]);
        if (result != ncclSuccess) return result;
    }
    for (size_t i = 0; i < group.comm_count; i++)
        if (!transfers_to_self_are_paired(group.comms[i])) return ncclInvalidUsage;
    if (group.call_count == 0) return ncclSuccess;
    return nccl_result(ASK(enqueue, NULL, .may_block = blocking, .calls = group.calls, .calls_length = group.call_count).status);
}

/* Finishes the activities of communicators that block. Returns the first failure, which may be the result of submitting them. */
static ncclResult_t await_group(ncclResult_t result, site where) {
    for (size_t i = 0; i < group.comm_count; i++) {
        if (group.comms[i]->activity == IDLE) continue;
        /* After a failure, the ranks that it waits for may never come. */
        enum mode mode = result == ncclSuccess ? acmock_blocking() : MODE_POLL;
        ncclResult_t finished = comm_finish(group.comms[i], mode, where);
        if (result == ncclSuccess) result = finished;
    }
    return result;
}

/* Leaves the result for ncclCommGetAsyncError. NCCL launches in a thread of its own, so only an earlier call's failure is returned. */
static ncclResult_t detach_group(ncclResult_t result) {
    for (size_t i = 0; i < group.comm_count; i++) {
        struct ncclComm *comm = group.comms[i];
        if (result != ncclSuccess) comm->error = result;
        else if (comm->activity == IDLE) comm->activity = LAUNCHING;
    }
    return group.failure != ncclSuccess ? group.failure : ncclInProgress;
}

static ncclResult_t launch(site where) {
    bool blocking = group.comm_count == 0 || group.comms[0]->blocking;
    ncclResult_t result = group.failure;
    if (result == ncclSuccess) result = submit_group(blocking);
    /* What a failure has kept from starting is dropped. */
    for (size_t i = 0; i < group.comm_count; i++) group.comms[i]->queued = IDLE;
    result = blocking ? await_group(result, where) : detach_group(result);
    empty_group();
    return result;
}

bool group_admits(bool blocking, const char *function, site where) {
    if (group.comm_count == 0 || group.comms[0]->blocking == blocking) return true;
    acmock_report(where, "%s: a group cannot hold both blocking and non-blocking communicators", function);
    return false;
}

static bool is_in_group(const struct ncclComm *comm) {
    for (size_t i = 0; i < group.comm_count; i++)
        if (group.comms[i] == comm) return true;
    return false;
}

ncclResult_t group_add(struct ncclComm *comm, const struct call *call, site where) {
    if (comm != NULL && !is_in_group(comm)) {
        group.comms = with_room(group.comms, group.comm_count, sizeof *group.comms);
        group.comms[group.comm_count++] = comm;
    }
    if (call != NULL) {
        group.calls = with_room(group.calls, group.call_count, sizeof *group.calls);
        group.calls[group.call_count++] = *call;
    }
    return group.depth > 0 ? ncclSuccess : launch(where);
}

ncclResult_t group_fail(ncclResult_t result) {
    if (group.depth > 0 && result != ncclSuccess) group.failure = result;
    return result;
}

ncclResult_t group_fail_call(struct ncclComm *comm, ncclResult_t result) {
    if (!comm->blocking) comm->error = result;
    return group_fail(result);
}

/* Its destructor runs at the end of each thread that has started a group. */
static pthread_key_t thread_end;

static void check_group_ended(void *value UNUSED) {
    if (group.depth > 0 && group.call_count > 0 && group.failure == ncclSuccess)
        acmock_report(group.calls[0].site, "exited with calls pending: no ncclGroupEnd followed this one");
    empty_group();
}

static void forget_group_in_child(void) {
    group.depth = 0;
    group.call_count = 0;
    group.comm_count = 0;
}

__attribute__((constructor)) static void watch_threads(void) {
    pthread_key_create(&thread_end, check_group_ended);
    pthread_atfork(NULL, NULL, forget_group_in_child);
}

__attribute__((destructor)) static void check_at_exit(void) { check_group_ended(NULL); }

void group_start(void) {
    if (group.depth == 0) pthread_setspecific(thread_end, &group);
    group.depth++;
}

ncclResult_t group_end(site where) {
    if (group.depth == 0) {
        acmock_report(where, "ncclGroupEnd: this thread has no open group");
        return ncclInvalidUsage;
    }
    group.depth--;
    return group.depth > 0 ? ncclSuccess : launch(where);
}

ncclResult_t ncclGroupStart(void) {
    group_start();
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void) { return group_end(CALLER); }
