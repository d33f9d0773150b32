#include "comm.h"

#include <stdlib.h>
#include <unistd.h>

#include "errors.h"

/* "allcheck" in ASCII. */
#define COMM_MAGIC 0x616c6c636865636bu

struct ncclComm *comm_new(int gpu, struct settings settings) {
    static struct ncclComm *latest;
    struct ncclComm *comm = malloc(sizeof *comm);
    if (comm == NULL) abort();
    *comm = (struct ncclComm){.magic = COMM_MAGIC, .gpu = gpu, .blocking = settings.blocking, .settings = settings, .owner = comm, .users = 1};
    pthread_mutex_init(&comm->poll_mutex, NULL);
    comm->previous = __atomic_exchange_n(&latest, comm, __ATOMIC_RELAXED);
    acmock_announce_exit();
    return comm;
}

bool comm_is_valid(const struct ncclComm *comm, const char *function, site where) {
    if (comm != NULL && comm->magic == COMM_MAGIC) return true;
    if (comm == NULL) acmock_refuse(where, "%s: the communicator is NULL", function);
    else acmock_report(where, "%s: the communicator is not one that NCCL made", function);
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

static ncclResult_t refuse_revoked(const struct ncclComm *comm, const char *function, site where) {
    /* A thread may not know yet of a watchdog's revoke, and this result is how it finds out. */
    if (pthread_equal(comm->revoker, pthread_self())) acmock_refuse(where, "%s: the communicator was revoked", function);
    else acmock_set_last_error("another thread has revoked the communicator");
    return ncclInvalidUsage;
}

ncclResult_t comm_check_callable(const struct ncclComm *comm, const char *function, site where) {
    if (!comm_is_valid(comm, function, where)) return ncclInvalidArgument;
    if (__atomic_load_n(&comm->is_revoked, __ATOMIC_ACQUIRE)) return refuse_revoked(comm, function, where);
    pthread_t claimant = __atomic_load_n(&comm->claimant, __ATOMIC_ACQUIRE);
    if (claimant != 0 && !pthread_equal(claimant, pthread_self())) {
        site theirs = __atomic_load_n(&comm->claimed_at, __ATOMIC_RELAXED);
        acmock_report(where, "%s: another thread is using the communicator, in a call or a group at %s", function, theirs);
        return ncclInvalidUsage;
    }
    /* NCCL takes the call, whose kernel then finds the flag of the abort. Another thread may not know of that yet. */
    if (!comm->is_aborted && pthread_equal(__atomic_load_n(&comm->owner->aborter, __ATOMIC_ACQUIRE), pthread_self()))
        acmock_report(where, "%s: the communicator shares its resources with one that has been aborted", function);
    return comm_check_ready(comm, function, where);
}

void comm_claim(struct ncclComm *comm, site where) {
    __atomic_store_n(&comm->claimed_at, where != NULL ? where : "", __ATOMIC_RELAXED);
    __atomic_store_n(&comm->claimant, pthread_self(), __ATOMIC_RELEASE);
}

void comm_unclaim(struct ncclComm *comm) { __atomic_store_n(&comm->claimant, 0, __ATOMIC_RELEASE); }

int64_t hash_of(const void *bytes, size_t size) {
    const uint64_t fnv_prime = 1099511628211u;
    uint64_t hash = 0;
    for (size_t i = 0; i < size; i++) hash = hash * fnv_prime + ((const unsigned char *)bytes)[i];
    return (int64_t)hash;
}

/* Ranks may use the same GPU if NCCL takes them for different hosts, by their NCCL_HOSTID, or if it is told to let them. */
static int64_t hash_of_host_id(void) {
    const char *may_share = getenv("NCCL_MULTI_RANK_GPU_ENABLE");
    if (may_share != NULL && atoi(may_share) != 0) return getpid();
    const char *id = getenv("NCCL_HOSTID");
    return id != NULL ? hash_of(id, strlen(id)) : 0;
}

static enum status start_forming(struct ncclComm *comm) {
    ASK(claim_host, comm->init.where, .hash = hash_of_host_id());
    struct reply reply = acmock_ask(connect_request(&comm->init.request), comm->init.where);
    if (reply.status == STATUS_OK) comm->handle = reply.result.handle;
    else if (comm->blocking) *comm->init.output = NULL;
    return reply.status;
}

static enum status start_splitting(struct ncclComm *comm) {
    struct split_request split = {.comm = comm->handle, .color = comm->split.color, .key = comm->split.key, .shares = comm->settings.shares_in_split};
    struct shrink_request *shrink = &comm->split.shrink;
    struct reply reply = acmock_ask(shrink->excluded != NULL ? shrink_request(shrink) : split_request(&split), comm->split.where);
    free((void *)shrink->excluded);
    shrink->excluded = NULL;
    if (reply.status == STATUS_OK) comm->split.child->handle = reply.result.handle;
    return reply.status;
}

static enum status change_suspension(struct ncclComm *comm, bool is_suspended) {
    site where = comm->suspend.where;
    if (comm->suspend.is_suspended == is_suspended) {
        acmock_refuse(where, is_suspended ? "ncclCommSuspend: the communicator is suspended already" : "ncclCommResume: the communicator is not suspended");
        return STATUS_MISUSE;
    }
    enum status status = ASK(suspend_comm, where, .comm = comm->handle, .is_resume = !is_suspended).status;
    if (status != STATUS_OK) return status;
    comm->suspend.is_suspended = is_suspended;
    /* NCCL waits for the whole GPU before it gives any memory up. */
    return is_suspended ? acmock_device_sync(comm->gpu, where) : STATUS_OK;
}

static enum status start_suspending(struct ncclComm *comm) {
    enum status status = comm->suspend.wants_suspend ? change_suspension(comm, true) : STATUS_OK;
    if (status != STATUS_OK || !comm->suspend.wants_resume) return status;
    return change_suspension(comm, false);
}

ncclResult_t comm_start(struct ncclComm *comm) {
    enum activity queued = comm->queued;
    if (queued == IDLE) return ncclSuccess;
    comm->queued = IDLE;
    enum status status = STATUS_OK;
    if (queued == FORMING) status = start_forming(comm);
    if (queued == SPLITTING) status = start_splitting(comm);
    if (queued == SUSPENDING) status = start_suspending(comm);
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
        if (!__atomic_load_n(&comm->is_aborted, __ATOMIC_ACQUIRE)) ASK(abort_comm, where, .comm = comm->handle);
        *comm->init.output = NULL;
    }
    return status;
}

void comm_store_child(struct ncclComm *parent) {
    struct ncclComm *child = parent->split.child;
    parent->split.is_stored = true;
    __atomic_store_n(parent->split.output, child->size > 0 ? child : NULL, __ATOMIC_RELEASE);
}

static enum status finish_splitting(struct ncclComm *parent, enum mode mode, site where) {
    if (parent->split.is_stored) return STATUS_OK; /* the program may have destroyed it since */
    struct ncclComm *child = parent->split.child;
    enum status status = comm_await(child, mode, where);
    if (status == STATUS_NOT_READY) return status;
    if (status != STATUS_OK && !__atomic_load_n(&parent->is_aborted, __ATOMIC_ACQUIRE)) ASK(abort_comm, where, .comm = child->handle);
    comm_store_child(parent);
    return status;
}

static enum status finish_activity(struct ncclComm *comm, enum mode mode, site where) {
    switch (comm->activity) {
    case FORMING: return finish_forming(comm, mode, where);
    case SPLITTING: return finish_splitting(comm, mode, where);
    case FINALIZING: return ASK(finalize_comm, where, .comm = comm->handle, .mode = mode).status;
    case REVOKING: return STATUS_OK;
    case LAUNCHING: return ASK(await_launch, where, .comm = comm->handle, .mode = mode).status;
    default: return comm_await(comm, mode, where);
    }
}

ncclResult_t comm_finish(struct ncclComm *comm, enum mode mode, site where) {
    enum status status = finish_activity(comm, mode, where);
    /* Any thread may poll an idle communicator, so that is not written to. */
    if (status != STATUS_NOT_READY && comm->activity != IDLE) comm->activity = IDLE;
    return nccl_result(status);
}
