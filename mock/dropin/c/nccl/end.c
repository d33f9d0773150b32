/* Ending communicators: finalize, destroy, abort and revoke. */
#include "activity.h"
#include "errors.h"

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
    if (comm == NULL) return ncclSuccess;
    site where = CALLER;
    ncclResult_t result = comm_check_ready(comm, __func__, where);
    if (result != ncclSuccess) return group_fail(result);
    if (comm->finalize_called) {
        acmock_refuse(where, "%s: the communicator was already %s", __func__, comm->is_revoked ? "revoked" : "finalized");
        return group_fail(ncclInvalidArgument);
    }
    comm->finalize_called = true;
    if (!can_queue(comm, __func__, where)) return group_fail(ncclInvalidArgument);
    comm->queued = FINALIZING;
    return group_add(comm, NULL, where);
}

/* Ends a communicator of which the hub has never heard. */
static ncclResult_t discard(struct ncclComm *comm) {
    comm->queued = IDLE;
    return ncclSuccess;
}

/* Takes the hub's answer to a destroy or an abort. */
static ncclResult_t release(struct ncclComm *comm, struct reply reply) {
    if (reply.status == STATUS_OK) comm->owner->users--;
    return nccl_result(reply.status);
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
    if (comm == NULL) return ncclSuccess;
    site where = CALLER;
    if (!comm_is_valid(comm, __func__, where)) return ncclInvalidArgument;
    if (comm->handle == 0 && comm->error == ncclSuccess) return discard(comm);
    ncclResult_t result = comm_check_ready(comm, __func__, where);
    if (result != ncclSuccess) {
        /* NCCL opens a group before this check, and returns without ending it. The thread's later calls are then never launched. */
        group_start();
        return result;
    }
    return release(comm, ASK(destroy_comm, where, .comm = comm->handle, .mode = acmock_blocking()));
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    if (comm == NULL) return ncclSuccess;
    site where = CALLER;
    if (!comm_is_valid(comm, __func__, where)) return ncclInvalidArgument;
    if (comm->handle == 0) return discard(comm);
    __atomic_store_n(&comm->is_aborted, true, __ATOMIC_RELEASE);
    __atomic_store_n(&comm->owner->aborter, pthread_self(), __ATOMIC_RELEASE);
    pthread_mutex_lock(&comm->poll_mutex);
    if (comm->activity == SPLITTING && !comm->split.is_stored) ASK(abort_comm, where, .comm = comm->split.child->handle);
    comm->activity = IDLE;
    pthread_mutex_unlock(&comm->poll_mutex);
    comm->queued = IDLE;
    comm->error = ncclSuccess; /* so that a later use reaches the hub, which names it */
    return release(comm, ASK(abort_comm, where, .comm = comm->handle));
}

/* Like an abort, this takes effect at once, so that a watchdog can call it while another thread waits. */
ncclResult_t ncclCommRevoke(ncclComm_t comm, int flags) {
    if (comm == NULL) return ncclSuccess;
    site where = CALLER;
    if (!comm_is_valid(comm, __func__, where)) return ncclInvalidArgument;
    if (flags != NCCL_REVOKE_DEFAULT) {
        acmock_refuse(where, "%s: the flags are %d, want NCCL_REVOKE_DEFAULT", __func__, flags);
        return ncclInvalidArgument;
    }
    if (comm->finalize_called) {
        acmock_refuse(where, "%s: the communicator was already %s", __func__, comm->is_revoked ? "revoked" : "finalized");
        return ncclInvalidArgument;
    }
    comm->finalize_called = true;
    comm->revoker = pthread_self();
    __atomic_store_n(&comm->is_revoked, true, __ATOMIC_RELEASE);
    ncclResult_t result = nccl_result(ASK(revoke_comm, where, .comm = comm->handle).status);
    if (result != ncclSuccess || comm->blocking) return result;
    comm->error = ncclSuccess;
    comm->activity = REVOKING;
    return ncclInProgress;
}
