/* Questions about the library and its communicators. */
#include "comm.h"
#include "errors.h"

ncclResult_t ncclGetVersion(int *version) {
    if (!is_given(version, "the pointer for the version", __func__, CALLER)) return ncclInvalidArgument;
    acmock_has_hub(); /* so that even this call counts as having reached the mock */
    *version = NCCL_VERSION_CODE;
    return ncclSuccess;
}

/* A group that splits, suspends or finalizes the communicator may have launched calls on it too. */
static ncclResult_t poll_activity(struct ncclComm *comm, site where) {
    bool is_launching = comm->activity == LAUNCHING;
    ncclResult_t progress = comm_finish(comm, MODE_POLL, where);
    if (is_launching || progress != ncclSuccess) return progress;
    comm->activity = LAUNCHING;
    return comm_finish(comm, MODE_POLL, where);
}

static ncclResult_t async_state(struct ncclComm *comm, site where) {
    if (comm->error != ncclSuccess || comm->handle == 0) return comm->error;
    /* A blocking communicator's activity belongs to the thread that is inside the call. */
    pthread_mutex_lock(&comm->poll_mutex);
    bool is_busy = !comm->blocking && comm->activity != IDLE;
    ncclResult_t progress = is_busy ? poll_activity(comm, where) : ncclSuccess;
    pthread_mutex_unlock(&comm->poll_mutex);
    if (is_busy && progress != ncclInProgress) return progress;
    ncclResult_t state = nccl_result(ASK(async_error, where, .comm = comm->handle).status);
    return is_busy && state == ncclSuccess ? ncclInProgress : state;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *state) {
    site where = CALLER;
    if (!comm_is_valid(comm, __func__, where)) return ncclInvalidArgument;
    if (!is_given(state, "the pointer for the state", __func__, where)) return ncclInvalidArgument;
    *state = async_state(comm, where);
    return ncclSuccess;
}

/* It asks the hub, which finds a use after destroy. */
static ncclResult_t check_query(struct ncclComm *comm, const int *answer, const char *function, site where) {
    if (!is_given(answer, "the pointer for the answer", function, where)) return ncclInvalidArgument;
    ncclResult_t result = comm_check_ready(comm, function, where);
    if (result != ncclSuccess) return result;
    return nccl_result(comm_await(comm, MODE_POLL, where));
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
