/* Puts, signals and waits for signals. The hub checks their windows. */
#include <stdlib.h>

#include "call.h"
#include "group.h"

static int setting(const char *variable, int configured) {
    const char *text = getenv(variable);
    return text != NULL && text[0] != 0 && atoi(text) >= 0 ? atoi(text) : configured;
}

static struct rma rma_of(const struct ncclComm *comm) {
    return (struct rma){
        .contexts = setting("NCCL_NUM_RMA_CTX", comm->settings.rma.contexts),
        .signals = comm->settings.rma.signals,
        .is_eager = setting("NCCL_RMA_EAGER_INIT", comm->settings.rma.is_eager) != 0,
    };
}

/* Sets the signal's number. Returns whether the communicator has that signal, and reports it otherwise. */
static bool name_signal(struct one_sided *call, const struct ncclComm *comm, int signal, int context, const char *function, site where) {
    struct rma rma = rma_of(comm);
    if (context < 0 || context >= rma.contexts) {
        acmock_refuse(where, "%s: there is no context %d, since the communicator's numRmaCtx is %d", function, context, rma.contexts);
        return false;
    }
    if (signal < 0 || signal >= rma.signals) {
        acmock_refuse(where, "%s: there is no signal %d, since the communicator's numRmaSig is %d", function, signal, rma.signals);
        return false;
    }
    call->signal = (int64_t)context * rma.signals + signal;
    call->needs_window = !rma.is_eager;
    return true;
}

/* The arguments that a put and a signal share. */
struct signal {
    int index, context;
    unsigned flags;
};

static bool is_valid_signal(struct arguments *given, struct signal signal, const struct ncclComm *comm, const char *function, site where) {
    if (!name_signal(&given->one_sided, comm, signal.index, signal.context, function, where)) return false;
    if (signal.flags != 0) {
        acmock_refuse(where, "%s: the flags are %u, want 0", function, signal.flags);
        return false;
    }
    if (given->one_sided.kind == ONE_SIDED_PUT && (given->one_sided.window == 0 || given->send == NULL)) {
        acmock_refuse(where, "%s: the %s is NULL", function, given->one_sided.window == 0 ? "window" : "send buffer");
        return false;
    }
    return true;
}

static ncclResult_t raise_signal(const char *function, site where, struct arguments given, struct signal signal, ncclComm_t comm,
                                 cudaStream_t stream) {
    ncclResult_t result = comm_check_callable(comm, function, where);
    if (result != ncclSuccess) return group_fail(result);
    if (!is_valid_signal(&given, signal, comm, function, where)) return group_fail(ncclInvalidArgument);
    return call_issue(function, where, given, comm, stream);
}

ncclResult_t ncclPutSignal(const void *send, size_t count, ncclDataType_t type, int peer, ncclWindow_t window, size_t offset, int signal,
                           int context, unsigned int flags, ncclComm_t comm, cudaStream_t stream) {
    struct arguments given = {.kind = KIND_SEND, .send = send, .count = count, .type = type, .peer = peer};
    given.one_sided = (struct one_sided){.kind = ONE_SIDED_PUT, .window = (intptr_t)window, .offset = (int64_t)offset};
    return raise_signal(__func__, CALLER, given, (struct signal){signal, context, flags}, comm, stream);
}

ncclResult_t ncclSignal(int peer, int signal, int context, unsigned int flags, ncclComm_t comm, cudaStream_t stream) {
    struct arguments given = {.kind = KIND_SEND, .peer = peer, .one_sided = {.kind = ONE_SIDED_SIGNAL}};
    return raise_signal(__func__, CALLER, given, (struct signal){signal, context, flags}, comm, stream);
}

static ncclResult_t add_wait(const ncclWaitSignalDesc_t *wait, ncclComm_t comm, cudaStream_t stream, site where) {
    const char *function = "ncclWaitSignal";
    struct arguments given = {.kind = KIND_RECV, .peer = wait->peer, .one_sided = {.kind = ONE_SIDED_WAIT, .times = wait->opCnt}};
    if (wait->opCnt <= 0) {
        acmock_refuse(where, "%s: a descriptor's opCnt is %d, want at least 1", function, wait->opCnt);
        return group_fail(ncclInvalidArgument);
    }
    if (!name_signal(&given.one_sided, comm, wait->sigIdx, wait->ctx, function, where)) return group_fail(ncclInvalidArgument);
    if (wait->peer < 0 || wait->peer >= comm->size) {
        acmock_refuse(where, "%s: a descriptor's peer is %d, and the communicator's last rank is %d", function, wait->peer, comm->size - 1);
        return group_fail(ncclInternalError);
    }
    return call_issue(function, where, given, comm, stream);
}

/* Each descriptor becomes a call, and all of them one group. */
ncclResult_t ncclWaitSignal(int count, ncclWaitSignalDesc_t *waits, ncclComm_t comm, cudaStream_t stream) {
    site where = CALLER;
    ncclResult_t result = comm_check_callable(comm, __func__, where);
    if (result != ncclSuccess) return group_fail(result);
    if (waits == NULL || count <= 0) {
        acmock_refuse(where, "%s: there is no descriptor", __func__);
        return group_fail(ncclInvalidArgument);
    }
    group_start();
    for (int i = 0; i < count && result == ncclSuccess; i++) result = add_wait(&waits[i], comm, stream, where);
    ncclResult_t launched = group_end(where);
    return result != ncclSuccess ? result : launched;
}
