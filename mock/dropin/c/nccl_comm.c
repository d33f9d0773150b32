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
    if (comm->activity == IDLE) return ncclSuccess;
    acmock_report(where, "%s: the communicator is busy until ncclCommGetAsyncError stops giving ncclInProgress", function);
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

static struct ncclComm *new_comm(int64_t handle, int gpu, bool blocking) {
    static struct ncclComm *latest;
    struct ncclComm *comm = malloc(sizeof *comm);
    if (comm == NULL) abort();
    *comm = (struct ncclComm){.magic = COMM_MAGIC, .handle = handle, .gpu = gpu, .blocking = blocking};
    comm->previous = __atomic_exchange_n(&latest, comm, __ATOMIC_RELAXED);
    return comm;
}

/* Returns false for a config that did not start as NCCL_CONFIG_INITIALIZER. */
static bool read_config(const ncclConfig_t *config, bool *blocking, site where) {
    if (config != NULL && config->magic != NCCL_API_MAGIC) {
        acmock_report(where, "the config was not initialized with NCCL_CONFIG_INITIALIZER");
        return false;
    }
    if (config != NULL) *blocking = config->blocking != 0;
    return true;
}

/* NCCL takes processes with different NCCL_HOSTID for different hosts, which may then use the same GPU. */
static int64_t host(void) {
    uint64_t hash = 0;
    for (const char *id = getenv("NCCL_HOSTID"); id != NULL && *id != 0; id++) hash = hash * 1099511628211u + (unsigned char)*id;
    return (int64_t)hash;
}

static ncclResult_t init(ncclComm_t *output, int size, ncclUniqueId id, int rank, int gpu, const ncclConfig_t *config, site where) {
    bool blocking = true;
    int64_t number;
    if (!nccl_given(output, "ncclCommInitRank", where) || !read_config(config, &blocking, where)) return group_fail(ncclInvalidArgument);
    *output = NULL;
    if (gpu < 0) return group_fail(ncclUnhandledCudaError);
    memcpy(&number, id.internal, sizeof number);
    ASK(OP_CLAIM_HOST, where, host());
    struct reply reply = ASK(OP_CONNECT, where, number, rank, size, gpu);
    if (reply.status != STATUS_OK) return group_fail(nccl_result(reply.status));
    struct ncclComm *comm = *output = new_comm(reply.values[0], gpu, blocking);
    comm->activity = FORMING, comm->output = output;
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

ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t *output, ncclConfig_t *config) {
    if (!nccl_given(output, __func__, CALLER)) return group_fail(ncclInvalidArgument);
    ncclResult_t result = nccl_check_ready(comm, __func__, CALLER);
    if (result != ncclSuccess) return group_fail(result);
    bool blocking = comm->blocking;
    if (!read_config(config, &blocking, CALLER)) return group_fail(ncclInvalidArgument);
    *output = NULL;
    struct reply reply = ASK(OP_SPLIT, CALLER, comm->handle, color, key);
    if (reply.status != STATUS_OK) return group_fail(nccl_result(reply.status));
    comm->activity = SPLITTING, comm->output = output, comm->child = new_comm(reply.values[0], comm->gpu, blocking);
    /* NCCL's split returns success even while it is in progress. */
    result = group_add(comm, NULL, CALLER);
    return result == ncclInProgress ? ncclSuccess : result;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
    if (comm == NULL) return ncclSuccess;
    if (!nccl_is_comm(comm, __func__, CALLER)) return group_fail(ncclInvalidArgument);
    ncclResult_t result = nccl_check_ready(comm, __func__, CALLER);
    if (result != ncclSuccess) return nccl_fail_call(comm, result);
    comm->activity = FINALIZING;
    return group_add(comm, NULL, CALLER);
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
    if (comm == NULL) return ncclSuccess;
    ncclResult_t result = nccl_check_ready(comm, __func__, CALLER);
    if (result != ncclSuccess) return result;
    return nccl_result(ASK(OP_DESTROY, CALLER, comm->handle, acmock_blocking()).status);
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    if (comm == NULL) return ncclSuccess;
    if (!nccl_is_comm(comm, __func__, CALLER)) return ncclInvalidArgument;
    if (comm->activity == SPLITTING) ASK(OP_ABORT, CALLER, comm->child->handle);
    comm->activity = IDLE;
    return nccl_result(ASK(OP_ABORT, CALLER, comm->handle).status);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *state) {
    if (!nccl_is_comm(comm, __func__, CALLER) || !nccl_given(state, __func__, CALLER)) return ncclInvalidArgument;
    if (comm->error != ncclSuccess) {
        *state = comm->error;
        return ncclSuccess;
    }
    /* A blocking communicator's activity belongs to the thread that is inside the call. */
    *state = comm->blocking ? nccl_result(ASK(OP_AWAIT_COMM, CALLER, comm->handle, MODE_POLL).status) : nccl_advance(comm, MODE_POLL, CALLER);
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
