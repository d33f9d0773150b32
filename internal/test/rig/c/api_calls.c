/* The rig's NCCL API: groups, collectives and transfers. */
#include <stdlib.h>

#include "api.h"

/* A collective or a transfer. The root is also a transfer's peer. */
struct issued_call {
    enum kind kind;
    const void *send;
    void *recv;
    size_t count;
    ncclDataType_t type;
    ncclRedOp_t op;
    int root;
    struct pair *pair;
    cudaStream_t stream;
};

struct deferred_action {
    ncclResult_t (*run)(void *);
    void *argument;
    struct deferred_action *next;
};

/* The drop-in gets a group's calls only once the real library has launched them, since that may still refuse them all. */
static __thread struct {
    int depth;
    struct issued_call *calls;
    size_t count, capacity;
    struct deferred_action *actions;
} group;

/* Makes the call on one of the two libraries, with that library's communicator. */
static ncclResult_t call_on(const struct library *library, ncclComm_t comm, const struct issued_call *call) {
    switch (call->kind) {
    case KIND_ALL_REDUCE: return library->ncclAllReduce(call->send, call->recv, call->count, call->type, call->op, comm, call->stream);
    case KIND_REDUCE_SCATTER:
        return library->ncclReduceScatter(call->send, call->recv, call->count, call->type, call->op, comm, call->stream);
    case KIND_REDUCE:
        return library->ncclReduce(call->send, call->recv, call->count, call->type, call->op, call->root, comm, call->stream);
    case KIND_BROADCAST: return library->ncclBroadcast(call->send, call->recv, call->count, call->type, call->root, comm, call->stream);
    case KIND_ALL_GATHER: return library->ncclAllGather(call->send, call->recv, call->count, call->type, comm, call->stream);
    case KIND_SEND: return library->ncclSend(call->send, call->count, call->type, call->root, comm, call->stream);
    case KIND_RECV: return library->ncclRecv(call->recv, call->count, call->type, call->root, comm, call->stream);
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 28, 0)
    case KIND_ALL_TO_ALL: return library->ncclAlltoAll(call->send, call->recv, call->count, call->type, comm, call->stream);
    case KIND_GATHER: return library->ncclGather(call->send, call->recv, call->count, call->type, call->root, comm, call->stream);
    case KIND_SCATTER: return library->ncclScatter(call->send, call->recv, call->count, call->type, call->root, comm, call->stream);
#endif
    default: fatal("there is no call of kind %d", (int)call->kind);
    }
}

static ncclResult_t call_on_real(struct issued_call call) {
    call.send = real_address(call.send);
    call.recv = real_address(call.recv);
    return from_real(call_on(&real, call.pair->real, &call));
}

static void keep_for_group_end(const struct issued_call *call) {
    if (group.count == group.capacity) {
        group.capacity = 2 * group.capacity + 16;
        group.calls = realloc(group.calls, group.capacity * sizeof *group.calls);
        if (group.calls == NULL) fatal("out of memory");
    }
    group.calls[group.count] = *call;
    group.count++;
}

/* Gives the call to the real library and, unless that refuses it, to the drop-in: now, or at the end of the open group. */
static ncclResult_t issue(struct issued_call call, ncclComm_t comm, cudaStream_t stream) {
    call.pair = pair_of(comm);
    call.stream = stream;
    ncclResult_t result = call_on_real(call);
    if (is_failure(result) || options.host_only) return result;
    call.op = dropin_op(call.pair, call.op);
    if (group.depth == 0) return combine(result, call_on(&dropin, call.pair->dropin, &call));
    keep_for_group_end(&call);
    return result;
}

ncclResult_t after_group(ncclResult_t (*action)(void *), void *argument) {
    if (group.depth == 0) return action(argument);
    struct deferred_action *deferred = allocate(sizeof *deferred);
    *deferred = (struct deferred_action){.run = action, .argument = argument, .next = group.actions};
    group.actions = deferred;
    return ncclSuccess;
}

/* Runs them all, and returns the first failure. */
static ncclResult_t run_deferred_actions(void) {
    ncclResult_t first = ncclSuccess;
    while (group.actions != NULL) {
        struct deferred_action *action = group.actions;
        group.actions = action->next;
        ncclResult_t result = action->run(action->argument);
        if (!is_failure(first)) first = result;
        free(action);
    }
    return first;
}

EXPORT ncclResult_t ncclGroupStart(void) {
    group.depth++;
    ncclResult_t result = real.ncclGroupStart();
    return combine(result, dropin.ncclGroupStart());
}

EXPORT ncclResult_t ncclGroupEnd(void) {
    ncclResult_t result = from_real(real.ncclGroupEnd());
    if (group.depth == 0) return result;
    group.depth--;
    if (group.depth > 0) return combine(result, dropin.ncclGroupEnd());

    /* A call that the drop-in refuses also fails its group, so only the group's result is needed. */
    if (!is_failure(result)) {
        for (size_t i = 0; i < group.count; i++) call_on(&dropin, group.calls[i].pair->dropin, &group.calls[i]);
    }
    result = combine(result, dropin.ncclGroupEnd());
    ncclResult_t deferred = run_deferred_actions();
    if (!is_failure(result) && is_failure(deferred)) result = deferred;

    free(group.calls);
    group = (__typeof__(group)){0};
    return result;
}

EXPORT ncclResult_t ncclAllReduce(const void *send, void *recv, size_t count, ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm,
                                  cudaStream_t stream) {
    struct issued_call call = {.kind = KIND_ALL_REDUCE, .send = send, .recv = recv, .count = count, .type = type, .op = op};
    return issue(call, comm, stream);
}

EXPORT ncclResult_t ncclReduceScatter(const void *send, void *recv, size_t count, ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm,
                                      cudaStream_t stream) {
    struct issued_call call = {.kind = KIND_REDUCE_SCATTER, .send = send, .recv = recv, .count = count, .type = type, .op = op};
    return issue(call, comm, stream);
}

EXPORT ncclResult_t ncclReduce(const void *send, void *recv, size_t count, ncclDataType_t type, ncclRedOp_t op, int root, ncclComm_t comm,
                               cudaStream_t stream) {
    struct issued_call call = {.kind = KIND_REDUCE, .send = send, .recv = recv, .count = count, .type = type, .op = op, .root = root};
    return issue(call, comm, stream);
}

EXPORT ncclResult_t ncclBroadcast(const void *send, void *recv, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream) {
    struct issued_call call = {.kind = KIND_BROADCAST, .send = send, .recv = recv, .count = count, .type = type, .root = root};
    return issue(call, comm, stream);
}

EXPORT ncclResult_t ncclBcast(void *buffer, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream) {
    return ncclBroadcast(buffer, buffer, count, type, root, comm, stream);
}

EXPORT ncclResult_t ncclAllGather(const void *send, void *recv, size_t count, ncclDataType_t type, ncclComm_t comm, cudaStream_t stream) {
    struct issued_call call = {.kind = KIND_ALL_GATHER, .send = send, .recv = recv, .count = count, .type = type};
    return issue(call, comm, stream);
}

EXPORT ncclResult_t ncclSend(const void *send, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream) {
    struct issued_call call = {.kind = KIND_SEND, .send = send, .count = count, .type = type, .root = peer};
    return issue(call, comm, stream);
}

EXPORT ncclResult_t ncclRecv(void *recv, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream) {
    struct issued_call call = {.kind = KIND_RECV, .recv = recv, .count = count, .type = type, .root = peer};
    return issue(call, comm, stream);
}

#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 28, 0)

EXPORT ncclResult_t ncclAlltoAll(const void *send, void *recv, size_t count, ncclDataType_t type, ncclComm_t comm, cudaStream_t stream) {
    struct issued_call call = {.kind = KIND_ALL_TO_ALL, .send = send, .recv = recv, .count = count, .type = type};
    return issue(call, comm, stream);
}

EXPORT ncclResult_t ncclGather(const void *send, void *recv, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream) {
    struct issued_call call = {.kind = KIND_GATHER, .send = send, .recv = recv, .count = count, .type = type, .root = root};
    return issue(call, comm, stream);
}

EXPORT ncclResult_t ncclScatter(const void *send, void *recv, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream) {
    struct issued_call call = {.kind = KIND_SCATTER, .send = send, .recv = recv, .count = count, .type = type, .root = root};
    return issue(call, comm, stream);
}

#endif
