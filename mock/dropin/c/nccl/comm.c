#include "comm.h"

#include <stdlib.h>

#include "errors.h"

/* "allcheck" in ASCII. */
#define COMM_MAGIC 0x616c6c636865636bu

struct ncclComm *comm_new(int gpu, bool blocking) {
    static struct ncclComm *latest;
    struct ncclComm *comm = malloc(sizeof *comm);
    if (comm == NULL) abort();
    *comm = (struct ncclComm){.magic = COMM_MAGIC, .gpu = gpu, .blocking = blocking};
    comm->previous = __atomic_exchange_n(&latest, comm, __ATOMIC_RELAXED);
    return comm;
}

bool comm_is_valid(const struct ncclComm *comm, const char *function, site where) {
    if (comm != NULL && comm->magic == COMM_MAGIC) return true;
    acmock_report(where, "%s: the communicator is %s", function, comm == NULL ? "NULL" : "not one that NCCL made");
    return false;
}

ncclResult_t comm_check_ready(const struct ncclComm *comm, const char *function, site where) {
    if (!comm_is_valid(comm, function, where)) return ncclInvalidArgument;
    if (comm->error != ncclSuccess) return comm->error;
    if (comm->handle == 0) {
        acmock_report(where, "%s: the communicator's init is in a group that has failed, or has not ended", function);
        return ncclInvalidArgument;
    }
    if (comm->activity != IDLE) {
        acmock_report(where, "%s: the communicator is busy until ncclCommGetAsyncError stops giving ncclInProgress", function);
        return ncclInvalidArgument;
    }
    return ncclSuccess;
}

/* NCCL takes processes with different NCCL_HOSTID for different hosts, which may then use the same GPU. */
static int64_t hash_of_host_id(void) {
    const uint64_t fnv_prime = 1099511628211u;
    const char *id = getenv("NCCL_HOSTID");
    if (id == NULL) return 0;
    uint64_t hash = 0;
    for (const char *next = id; *next != 0; next++) hash = hash * fnv_prime + (unsigned char)*next;
    return (int64_t)hash;
}

static enum status start_forming(struct ncclComm *comm) {
    ASK(claim_host, comm->init.where, .hash = hash_of_host_id());
    struct reply reply = acmock_ask(connect_request(&comm->init.request), comm->init.where);
    if (reply.status == STATUS_OK) comm->handle = reply.result.handle;
    else if (comm->blocking) *comm->init.output = NULL;
    return reply.status;
}

static enum status start_splitting(struct ncclComm *comm) {
    struct reply reply = ASK(split, comm->split.where, .comm = comm->handle, .color = comm->split.color, .key = comm->split.key);
    if (reply.status == STATUS_OK) comm->split.child->handle = reply.result.handle;
    return reply.status;
}

ncclResult_t comm_start(struct ncclComm *comm) {
    enum activity queued = comm->queued;
    if (queued == IDLE) return ncclSuccess;
    comm->queued = IDLE;
    enum status status = STATUS_OK;
    if (queued == FORMING) status = start_forming(comm);
    if (queued == SPLITTING) status = start_splitting(comm);
    if (status == STATUS_OK) comm->activity = queued;
    return nccl_result(status);
}

enum status comm_await(struct ncclComm *comm, enum mode mode, site where) {
    struct reply reply = ASK(await_comm, where, .comm = comm->handle, .mode = mode);
    if (reply.status == STATUS_OK && comm->size == 0) {
        comm->rank = (int)reply.result.comm.rank;
        comm->size = (int)reply.result.comm.size;
    }
    return reply.status;
}

static enum status finish_forming(struct ncclComm *comm, enum mode mode, site where) {
    enum status status = comm_await(comm, mode, where);
    bool has_failed = status != STATUS_OK && status != STATUS_NOT_READY;
    if (has_failed && comm->blocking) {
        /* The caller is left with nothing to abort. */
        ASK(abort_comm, where, .comm = comm->handle);
        *comm->init.output = NULL;
    }
    return status;
}

static enum status finish_splitting(struct ncclComm *comm, enum mode mode, site where) {
    struct ncclComm *child = comm->split.child;
    enum status status = comm_await(child, mode, where);
    if (status == STATUS_NOT_READY) return status;
    if (status != STATUS_OK) ASK(abort_comm, where, .comm = child->handle);
    __atomic_store_n(comm->split.output, child->size > 0 ? child : NULL, __ATOMIC_RELEASE);
    return status;
}

static enum status finish_activity(struct ncclComm *comm, enum mode mode, site where) {
    switch (comm->activity) {
    case FORMING: return finish_forming(comm, mode, where);
    case SPLITTING: return finish_splitting(comm, mode, where);
    case FINALIZING: return ASK(finalize_comm, where, .comm = comm->handle, .mode = mode).status;
    case LAUNCHING: return STATUS_OK; /* the hub has just taken the calls, and the next poll asks it */
    default: return comm_await(comm, mode, where);
    }
}

ncclResult_t comm_finish(struct ncclComm *comm, enum mode mode, site where) {
    enum status status = finish_activity(comm, mode, where);
    /* Any thread may poll an idle communicator, so that is not written to. */
    if (status != STATUS_NOT_READY && comm->activity != IDLE) comm->activity = IDLE;
    return nccl_result(status);
}
