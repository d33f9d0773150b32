/* libnccl.so.2: groups, collectives and transfers. */
#include <pthread.h>
#include <stdlib.h>

#include "nccl_private.h"

/* A group belongs to its thread. A call outside any is a group of one. */
static __thread struct {
    int depth;
    ncclResult_t failure;
    struct call *calls;
    size_t call_count;
    /* Each communicator that has something to launch, or a queued activity. All of them block, or none does. */
    struct ncclComm **comms;
    size_t comm_count;
} group;

/* Doubles the array whenever its count is a power of two. */
static void *grown(void *array, size_t count, size_t item) {
    if ((count & (count - 1)) != 0) return array;
    if ((array = realloc(array, (2 * count + 1) * item)) == NULL) abort();
    return array;
}

static void empty_group(void) {
    free(group.calls);
    free(group.comms);
    group.failure = ncclSuccess, group.calls = NULL, group.comms = NULL, group.call_count = group.comm_count = 0;
}

static bool is_transfer(const struct call *call) { return call->kind == KIND_SEND || call->kind == KIND_RECV; }

/* Reports a send of a rank to itself that has no recv in the same group, or the reverse. */
static bool transfers_to_self_are_paired(const struct ncclComm *comm) {
    const struct call *last_send = NULL, *last_recv = NULL;
    ptrdiff_t spare_sends = 0;
    for (const struct call *call = group.calls; call < group.calls + group.call_count; call++) {
        if (!is_transfer(call) || call->comm != comm->handle || call->peer != comm->rank) continue;
        if (call->kind == KIND_SEND) {
            last_send = call;
            spare_sends++;
        } else {
            last_recv = call;
            spare_sends--;
        }
    }
    if (spare_sends > 0) acmock_report(last_send->site, "ncclSend: the rank sends to itself, and its group has no matching recv");
    if (spare_sends < 0) acmock_report(last_recv->site, "ncclRecv: the rank receives from itself, and its group has no matching send");
    return spare_sends == 0;
}

/* Hands the hub the group's inits, splits and calls. */
static ncclResult_t start_group(bool blocking) {
    for (size_t i = 0; i < group.comm_count; i++) {
        ncclResult_t result = nccl_start(group.comms[i]);
        if (result != ncclSuccess) return result;
    }
    for (size_t i = 0; i < group.comm_count; i++)
        if (!transfers_to_self_are_paired(group.comms[i])) return ncclInvalidUsage;
    if (group.call_count == 0) return ncclSuccess;
    struct request request = {.op = OP_ENQUEUE, .args = {blocking}, .calls = group.calls, .call_count = group.call_count};
    return nccl_result(acmock_send(&request).status);
}

static ncclResult_t await_group(ncclResult_t result, site where) {
    for (size_t i = 0; i < group.comm_count; i++) {
        if (group.comms[i]->activity == IDLE) continue;
        /* After a failure, the ranks that it waits for may never come. */
        ncclResult_t finished = nccl_advance(group.comms[i], result == ncclSuccess ? acmock_blocking() : MODE_POLL, where);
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
    ncclResult_t result = group.failure != ncclSuccess ? group.failure : start_group(blocking);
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

ncclResult_t group_fail(ncclResult_t result) {
    if (group.depth > 0 && result != ncclSuccess) group.failure = result;
    return result;
}

ncclResult_t group_add(struct ncclComm *comm, const struct call *call, site where) {
    if (comm != NULL && !is_in_group(comm)) {
        group.comms = grown(group.comms, group.comm_count, sizeof *group.comms);
        group.comms[group.comm_count++] = comm;
    }
    if (call != NULL) {
        group.calls = grown(group.calls, group.call_count, sizeof *group.calls);
        group.calls[group.call_count++] = *call;
    }
    return group.depth > 0 ? ncclSuccess : launch(where);
}

static pthread_key_t thread_end;

static void check_group_ended(void *unused UNUSED) {
    if (group.depth > 0 && group.call_count > 0 && group.failure == ncclSuccess)
        acmock_report(group.calls[0].site, "exited with calls pending: no ncclGroupEnd followed this one");
    empty_group();
}

static void forget_group(void) { group.depth = 0, group.call_count = group.comm_count = 0; }

__attribute__((constructor)) static void watch_threads(void) {
    pthread_key_create(&thread_end, check_group_ended);
    pthread_atfork(NULL, NULL, forget_group);
}

__attribute__((destructor)) static void at_exit(void) { check_group_ended(NULL); }

ncclResult_t ncclGroupStart(void) {
    if (group.depth++ == 0) pthread_setspecific(thread_end, &group);
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void) {
    if (group.depth == 0) {
        acmock_report(CALLER, "ncclGroupEnd: this thread has no open group");
        return ncclInvalidUsage;
    }
    return --group.depth > 0 ? ncclSuccess : launch(CALLER);
}

/* The checks that NCCL makes of the arguments, in its order. */
static ncclResult_t check_arguments(const char *function, const struct ncclComm *comm, const struct call *call) {
    if (call->root < 0 || call->root >= comm->size)
        acmock_report(call->site, "%s: the root or peer is %d, and there are %d ranks", function, (int)call->root, comm->size);
    else if (call->dtype < 0 || call->dtype >= ncclNumTypes) acmock_report(call->site, "%s: there is no data type %d", function, (int)call->dtype);
    else if (call->op < 0 || call->op >= ncclNumOps) acmock_report(call->site, "%s: there is no reduction op %d", function, (int)call->op);
    else return ncclSuccess;
    return ncclInvalidArgument;
}

/* From 2.24, NCCL lacks the kernel for an fp8 avg on one rank: src/device/onerank.cu tests __CUDA_ARCH__ in host code.
 * The defect is the library's and not the program's, so the hub is not told. */
static ncclResult_t check_known_defect(const struct ncclComm *comm UNUSED, const struct call *call UNUSED) {
#ifndef RCCL
    bool is_fp8 = call->dtype == ncclFloat8e4m3 || call->dtype == ncclFloat8e5m2;
    if (comm->size == 1 && is_fp8 && call->op == ncclAvg && call->count != 0) {
        acmock_set_last_error("NCCL from 2.24 cannot average fp8 on a communicator of one rank, and the mock refuses it likewise");
        return ncclInvalidArgument;
    }
#endif
    return ncclSuccess;
}

/* NCCL discards an empty collective, and puts one of a single rank straight on the stream. Neither is ever in progress. */
static bool needs_launch(const struct ncclComm *comm, const struct call *call) {
    return is_transfer(call) || (call->count != 0 && comm->size > 1);
}

static ncclResult_t add(const char *function, site where, enum kind kind, const void *send, void *recv, size_t count,
                        ncclDataType_t type, ncclRedOp_t op, int rank, ncclComm_t comm, cudaStream_t stream) {
    if (!nccl_is_comm(comm, function, where)) return group_fail(ncclInvalidArgument);
    struct call call = {.kind = kind, .comm = comm->handle, .send = acmock_locate(send), .recv = acmock_locate(recv), .count = (int64_t)count,
                        .dtype = (int)type, .op = (int)op, .root = rank, .peer = rank, .site = where};
    ncclResult_t result = nccl_check_ready(comm, function, where);
    if (result == ncclSuccess) result = check_arguments(function, comm, &call);
    if (result == ncclSuccess) result = check_known_defect(comm, &call);
    if (result == ncclSuccess && needs_launch(comm, &call) && !group_admits(comm->blocking, function, where)) result = ncclInvalidArgument;
    if (result != ncclSuccess) return nccl_fail_call(comm, result);
    call.stream = acmock_stream(stream, comm->gpu);
    return group_add(needs_launch(comm, &call) ? comm : NULL, &call, where);
}

#define ADD(kind, send, recv, op, rank) add(__func__, CALLER, kind, send, recv, count, type, (ncclRedOp_t)(op), rank, comm, stream)

#define REDUCTION(name, kind) \
    ncclResult_t name(const void *send, void *recv, size_t count, ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) { \
        return ADD(kind, send, recv, op, 0); \
    }
#define UNROOTED(name, kind) \
    ncclResult_t name(const void *send, void *recv, size_t count, ncclDataType_t type, ncclComm_t comm, cudaStream_t stream) { \
        return ADD(kind, send, recv, 0, 0); \
    }
#define ROOTED(name, kind) \
    ncclResult_t name(const void *send, void *recv, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream) { \
        return ADD(kind, send, recv, 0, root); \
    }

REDUCTION(ncclAllReduce, KIND_ALL_REDUCE)
REDUCTION(ncclReduceScatter, KIND_REDUCE_SCATTER)
UNROOTED(ncclAllGather, KIND_ALL_GATHER)
ROOTED(ncclBroadcast, KIND_BROADCAST)
ROOTED(ncclGather, KIND_GATHER)
ROOTED(ncclScatter, KIND_SCATTER)

#ifdef RCCL
UNROOTED(ncclAllToAll, KIND_ALL_TO_ALL)
#else
UNROOTED(ncclAlltoAll, KIND_ALL_TO_ALL)
#endif

ncclResult_t ncclReduce(const void *send, void *recv, size_t count, ncclDataType_t type, ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
    return ADD(KIND_REDUCE, send, recv, op, root);
}

ncclResult_t ncclBcast(void *buffer, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream) {
    return ADD(KIND_BROADCAST, buffer, buffer, 0, root);
}

ncclResult_t ncclSend(const void *send, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream) {
    return ADD(KIND_SEND, send, NULL, 0, peer);
}

ncclResult_t ncclRecv(void *recv, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream) {
    return ADD(KIND_RECV, NULL, recv, 0, peer);
}
