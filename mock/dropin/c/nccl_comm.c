/* libnccl.so.2: communicators and queries. */
#include <stdlib.h>
#include <string.h>

#include "nccl_private.h"

#define COMM_MAGIC 0x616c6c636865636bu

ncclResult_t nccl_result(enum status status) {
    switch (status) {
    case STATUS_OK: return ncclSuccess;
    case STATUS_INVALID: return ncclInvalidArgument;
    case STATUS_MISMATCH: case STATUS_DEADLOCK: case STATUS_LEAK: case STATUS_HANG: case STATUS_MISUSE: return ncclInvalidUsage;
    case STATUS_EXITED: case STATUS_REMOTE: return ncclRemoteError;
    case STATUS_NOT_READY: return ncclInProgress;
    case STATUS_NO_MEMORY: return ncclUnhandledCudaError;
    case STATUS_NO_HUB: return ncclSystemError;
    default: return ncclInternalError;
    }
}

bool nccl_is_comm(const struct ncclComm *comm, const char *function, site where) {
    if (comm != NULL && comm->magic == COMM_MAGIC) return true;
    acmock_report(where, "%s: the communicator is %s", function, comm == NULL ? "NULL" : "not one that NCCL made");
    return false;
}

ncclResult_t nccl_check_ready(const struct ncclComm *comm, const char *function, site where) {
    if (!nccl_is_comm(comm, function, where)) return ncclInvalidArgument;
    if (comm->error != ncclSuccess) return comm->error;
    if (comm->handle == 0) acmock_report(where, "%s: the communicator's init is in a group that has failed, or has not ended", function);
    else if (comm->activity != IDLE) acmock_report(where, "%s: the communicator is busy until ncclCommGetAsyncError stops giving ncclInProgress", function);
    else return ncclSuccess;
    return ncclInvalidArgument;
}

ncclResult_t nccl_fail_call(struct ncclComm *comm, ncclResult_t result) {
    if (!comm->blocking) comm->error = result;
    return group_fail(result);
}

bool nccl_given(const void *pointer, const char *function, site where) {
    if (pointer == NULL) acmock_report(where, "%s: an argument is NULL", function);
    return pointer != NULL;
}

static enum status await(struct ncclComm *comm, enum mode mode, site where) {
    struct reply reply = ASK(OP_AWAIT_COMM, where, comm->handle, mode);
    if (reply.status == STATUS_OK && comm->size == 0) comm->rank = (int)reply.values[0], comm->size = (int)reply.values[1];
    return reply.status;
}

ncclResult_t nccl_advance(struct ncclComm *comm, enum mode mode, site where) {
    enum status status;
    if (comm->activity == LAUNCHING) status = STATUS_OK; /* the hub has just taken the calls, and the next poll asks it */
    else if (comm->activity == FINALIZING) status = ASK(OP_FINALIZE, where, comm->handle, mode).status;
    else status = await(comm->activity == SPLITTING ? comm->child : comm, mode, where);
    if (status == STATUS_NOT_READY) return ncclInProgress;
    if (comm->activity == SPLITTING) {
        if (status != STATUS_OK) ASK(OP_ABORT, where, comm->child->handle);
        __atomic_store_n(comm->output, comm->child->size > 0 ? comm->child : NULL, __ATOMIC_RELEASE);
    }
    if (comm->activity == FORMING && status != STATUS_OK && comm->blocking) { /* the caller is left with nothing to abort */
        ASK(OP_ABORT, where, comm->handle);
        *comm->output = NULL;
    }
    if (comm->activity != IDLE) comm->activity = IDLE;
    return nccl_result(status);
}

static struct ncclComm *new_comm(int gpu, bool blocking) {
    static struct ncclComm *latest;
    struct ncclComm *comm = malloc(sizeof *comm);
    if (comm == NULL) abort();
    *comm = (struct ncclComm){.magic = COMM_MAGIC, .gpu = gpu, .blocking = blocking};
    comm->previous = __atomic_exchange_n(&latest, comm, __ATOMIC_RELAXED);
    return comm;
}

/* NCCL takes processes with different NCCL_HOSTID for different hosts, which may then use the same GPU. */
static int64_t host(void) {
    uint64_t hash = 0;
    for (const char *id = getenv("NCCL_HOSTID"); id != NULL && *id != 0; id++) hash = hash * 1099511628211u + (unsigned char)*id;
    return (int64_t)hash;
}

static ncclResult_t start_forming(struct ncclComm *comm) {
    ASK(OP_CLAIM_HOST, comm->request.where, host());
    struct reply reply = ASK(OP_CONNECT, comm->request.where, comm->request.id, comm->request.rank, comm->request.size, comm->gpu);
    if (reply.status == STATUS_OK) comm->handle = reply.values[0];
    else if (comm->blocking) *comm->output = NULL;
    return nccl_result(reply.status);
}

static ncclResult_t start_splitting(struct ncclComm *comm) {
    struct reply reply = ASK(OP_SPLIT, comm->request.where, comm->handle, comm->request.color, comm->request.key);
    if (reply.status == STATUS_OK) comm->child->handle = reply.values[0];
    return nccl_result(reply.status);
}

ncclResult_t nccl_start(struct ncclComm *comm) {
    enum activity queued = comm->queued;
    if (queued == IDLE) return ncclSuccess;
    comm->queued = IDLE;
    ncclResult_t result = ncclSuccess;
    if (queued == FORMING) result = start_forming(comm);
    if (queued == SPLITTING) result = start_splitting(comm);
    if (result == ncclSuccess) comm->activity = queued;
    return result;
}

static ncclResult_t init(ncclComm_t *output, int size, ncclUniqueId id, int rank, int gpu, const ncclConfig_t *config, site where) {
    const char *function = "ncclCommInitRank";
    if (!nccl_given(output, function, where)) return group_fail(ncclInvalidArgument);
    *output = NULL;
    if (gpu < 0) return group_fail(ncclUnhandledCudaError);
    if (rank < 0 || rank >= size) {
        acmock_report(where, "%s: there is no rank %d of %d", function, rank, size);
        return group_fail(ncclInvalidArgument);
    }
    bool blocking = true;
    if (!nccl_read_config(config, &blocking, where) || !group_admits(blocking, function, where)) return group_fail(ncclInvalidArgument);

    struct ncclComm *comm = new_comm(gpu, blocking);
    memcpy(&comm->request.id, id.internal, sizeof comm->request.id);
    comm->request.rank = rank;
    comm->request.size = size;
    comm->request.where = where;
    comm->output = output;
    comm->queued = FORMING;
    *output = comm;
    return group_add(comm, NULL, where);
}

static ncclResult_t new_id(ncclUniqueId *id, site where) {
    if (!nccl_given(id, "ncclGetUniqueId", where)) return ncclInvalidArgument;
    struct reply reply = ASK(OP_NEW_ID, where, 0);
    memset(id, 0, sizeof *id);
    memcpy(id->internal, &reply.values[0], sizeof reply.values[0]);
    return nccl_result(reply.status);
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) { return new_id(id, CALLER); }

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int size, ncclUniqueId id, int rank) {
    return init(comm, size, id, rank, acmock_current_or_first(), NULL, CALLER);
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int size, ncclUniqueId id, int rank, ncclConfig_t *config) {
    return init(comm, size, id, rank, acmock_current_or_first(), config, CALLER);
}

/* The ranks all have the same ids, and the first is enough for the hub. */
ncclResult_t ncclCommInitRankScalable(ncclComm_t *comm, int size, int rank, int id_count, ncclUniqueId *ids, ncclConfig_t *config) {
    if (!nccl_given(id_count > 0 ? ids : NULL, __func__, CALLER)) return group_fail(ncclInvalidArgument);
    return init(comm, size, ids[0], rank, acmock_current_or_first(), config, CALLER);
}

ncclResult_t ncclCommInitAll(ncclComm_t *comms, int count, const int *ordinals) {
    ncclUniqueId id;
    if (!nccl_given(comms, __func__, CALLER)) return ncclInvalidArgument;
    for (int rank = 0; rank < count || rank == 0; rank++) {
        if (count > 0 && acmock_gpu_of(ordinals ? ordinals[rank] : rank) >= 0) continue;
        acmock_report(CALLER, "ncclCommInitAll: of %d ranks, rank %d has no device among the %d visible", count, rank, acmock_visible_count());
        return ncclInvalidArgument;
    }
    ncclResult_t result = new_id(&id, CALLER);
    if (result != ncclSuccess) return result;
    ncclGroupStart();
    for (int rank = 0; rank < count; rank++) init(&comms[rank], count, id, rank, acmock_gpu_of(ordinals ? ordinals[rank] : rank), NULL, CALLER);
    return ncclGroupEnd();
}

/* Returns whether a split or a finalize of the communicator can join this thread's group. */
static bool can_queue(const struct ncclComm *comm, const char *function, site where) {
    if (comm->queued == IDLE) return group_admits(comm->blocking, function, where);
    acmock_report(where, "%s: this group already splits or finalizes the communicator", function);
    return false;
}

ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t *output, ncclConfig_t *config) {
    if (!nccl_given(output, __func__, CALLER)) return group_fail(ncclInvalidArgument);
    ncclResult_t result = nccl_check_ready(comm, __func__, CALLER);
    if (result != ncclSuccess) return group_fail(result);
    *output = NULL;
    bool blocking = comm->blocking;
    /* NCCL does not read the config of a rank that gets no communicator. */
    if (color != NCCL_SPLIT_NOCOLOR && !nccl_read_config(config, &blocking, CALLER)) return group_fail(ncclInvalidArgument);
    if (!can_queue(comm, __func__, CALLER)) return group_fail(ncclInvalidArgument);

    comm->request.color = color;
    comm->request.key = key;
    comm->request.where = CALLER;
    comm->child = new_comm(comm->gpu, blocking);
    comm->output = output;
    comm->queued = SPLITTING;
    /* NCCL's split returns success even while it is in progress. */
    result = group_add(comm, NULL, CALLER);
    return result == ncclInProgress ? ncclSuccess : result;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
    if (comm == NULL) return ncclSuccess;
    if (!nccl_is_comm(comm, __func__, CALLER)) return group_fail(ncclInvalidArgument);
    ncclResult_t result = nccl_check_ready(comm, __func__, CALLER);
    if (result != ncclSuccess) return nccl_fail_call(comm, result);
    if (comm->finalize_called) {
        acmock_report(CALLER, "%s: the communicator was already finalized", __func__);
        return nccl_fail_call(comm, ncclInvalidArgument);
    }
    comm->finalize_called = true;
    if (!can_queue(comm, __func__, CALLER)) return nccl_fail_call(comm, ncclInvalidArgument);
    comm->queued = FINALIZING;
    return group_add(comm, NULL, CALLER);
}

/* Ends a communicator that the hub never heard of, and returns whether this is one. */
static bool discard_if_unformed(struct ncclComm *comm) {
    if (comm->handle != 0) return false;
    comm->queued = IDLE;
    return true;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
    if (comm == NULL) return ncclSuccess;
    if (!nccl_is_comm(comm, __func__, CALLER)) return ncclInvalidArgument;
    if (comm->error == ncclSuccess && discard_if_unformed(comm)) return ncclSuccess;
    ncclResult_t result = nccl_check_ready(comm, __func__, CALLER);
    if (result != ncclSuccess) {
        /* NCCL opens a group before this check, and returns without ending it. The thread's later calls are then never launched. */
        ncclGroupStart();
        return result;
    }
    return nccl_result(ASK(OP_DESTROY, CALLER, comm->handle, acmock_blocking()).status);
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    if (comm == NULL) return ncclSuccess;
    if (!nccl_is_comm(comm, __func__, CALLER)) return ncclInvalidArgument;
    if (discard_if_unformed(comm)) return ncclSuccess;
    if (comm->activity == SPLITTING) ASK(OP_ABORT, CALLER, comm->child->handle);
    comm->activity = IDLE;
    comm->queued = IDLE;
    comm->error = ncclSuccess; /* so that a later use reaches the hub, which names it */
    return nccl_result(ASK(OP_ABORT, CALLER, comm->handle).status);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *state) {
    if (!nccl_is_comm(comm, __func__, CALLER) || !nccl_given(state, __func__, CALLER)) return ncclInvalidArgument;
    if (comm->error != ncclSuccess || comm->handle == 0) *state = comm->error;
    /* A blocking communicator's activity belongs to the thread that is inside the call. */
    else if (comm->blocking) *state = nccl_result(ASK(OP_AWAIT_COMM, CALLER, comm->handle, MODE_POLL).status);
    else *state = nccl_advance(comm, MODE_POLL, CALLER);
    return ncclSuccess;
}

/* Asking the hub finds a use after destroy. */
static ncclResult_t check_query(struct ncclComm *comm, const int *answer, const char *function, site where) {
    if (!nccl_given(answer, function, where)) return ncclInvalidArgument;
    ncclResult_t result = nccl_check_ready(comm, function, where);
    return result == ncclSuccess ? nccl_result(await(comm, MODE_POLL, where)) : result;
}

ncclResult_t ncclCommCount(const ncclComm_t comm, int *size) {
    ncclResult_t result = check_query(comm, size, __func__, CALLER);
    if (result == ncclSuccess) *size = comm->size;
    return result;
}

ncclResult_t ncclCommUserRank(const ncclComm_t comm, int *rank) {
    ncclResult_t result = check_query(comm, rank, __func__, CALLER);
    if (result == ncclSuccess) *rank = comm->rank;
    return result;
}

ncclResult_t ncclCommCuDevice(const ncclComm_t comm, int *device) {
    ncclResult_t result = check_query(comm, device, __func__, CALLER);
    if (result == ncclSuccess) *device = acmock_ordinal_of(comm->gpu);
    return result;
}

ncclResult_t ncclGetVersion(int *version) {
    if (!nccl_given(version, __func__, CALLER)) return ncclInvalidArgument;
    acmock_has_hub(); /* so that even this call counts as having reached the mock */
    *version = NCCL_VERSION_CODE;
    return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t result) {
    static const char *const texts[] = {
        "no error", "unhandled cuda error", "unhandled system error", "internal error", "invalid argument",
        "invalid usage", "a remote rank has left", "operation in progress", "timeout",
    };
    return (size_t)result < sizeof texts / sizeof *texts ? texts[result] : "unknown result code";
}

const char *ncclGetLastError(ncclComm_t comm) {
    (void)comm; /* NCCL too keeps one for the process */
    return acmock_last_error();
}
