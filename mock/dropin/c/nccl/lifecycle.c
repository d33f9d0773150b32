/* Making, splitting and ending communicators. */
#include "config.h"
#include "errors.h"
#include "group.h"

/* The hub's id lies at the start of NCCL's. */
static ncclResult_t new_id(ncclUniqueId *id, site where) {
    if (!is_given(id, "the pointer for the id", "ncclGetUniqueId", where)) return ncclInvalidArgument;
    struct reply reply = ASK(new_id, where);
    memset(id, 0, sizeof *id);
    memcpy(id->internal, &reply.result.handle, sizeof reply.result.handle);
    return nccl_result(reply.status);
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) { return new_id(id, CALLER); }

/* Checks an init, and adds it to this thread's group. The config may be NULL. */
static ncclResult_t init(ncclComm_t *output, int size, ncclUniqueId id, int rank, int gpu, const ncclConfig_t *config, site where) {
    const char *function = "ncclCommInitRank";
    if (!is_given(output, "the pointer for the new communicator", function, where)) return group_fail(ncclInvalidArgument);
    *output = NULL;
    if (gpu < 0) return group_fail(ncclUnhandledCudaError);
    if (rank < 0 || rank >= size) {
        acmock_report(where, "%s: there is no rank %d of %d", function, rank, size);
        return group_fail(ncclInvalidArgument);
    }
    bool blocking = true;
    if (!config_read(config, &blocking, where)) return group_fail(ncclInvalidArgument);
    if (!group_admits(blocking, function, where)) return group_fail(ncclInvalidArgument);

    struct ncclComm *comm = comm_new(gpu, blocking);
    comm->init.request = (struct connect_request){.rank = rank, .size = size, .gpu = gpu};
    memcpy(&comm->init.request.id, id.internal, sizeof comm->init.request.id);
    comm->init.where = where;
    comm->init.output = output;
    comm->queued = FORMING;
    *output = comm;
    return group_add(comm, NULL, where);
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int size, ncclUniqueId id, int rank) {
    return init(comm, size, id, rank, acmock_current_or_first(), NULL, CALLER);
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int size, ncclUniqueId id, int rank, ncclConfig_t *config) {
    return init(comm, size, id, rank, acmock_current_or_first(), config, CALLER);
}

/* The ranks all have the same ids, and the first is enough for the hub. */
ncclResult_t ncclCommInitRankScalable(ncclComm_t *comm, int size, int rank, int id_count, ncclUniqueId *ids, ncclConfig_t *config) {
    site where = CALLER;
    if (ids == NULL || id_count <= 0) {
        acmock_report(where, "%s: there is no unique id", __func__);
        return group_fail(ncclInvalidArgument);
    }
    return init(comm, size, ids[0], rank, acmock_current_or_first(), config, where);
}

/* Without a list, ncclCommInitAll puts each rank on the device of its own number. */
static int gpu_of_rank(int rank, const int *ordinals) { return acmock_gpu_of(ordinals != NULL ? ordinals[rank] : rank); }

/* Returns -1 if there are ranks, and each has a device. */
static int first_rank_without_device(int count, const int *ordinals) {
    if (count <= 0) return 0;
    for (int rank = 0; rank < count; rank++)
        if (gpu_of_rank(rank, ordinals) < 0) return rank;
    return -1;
}

ncclResult_t ncclCommInitAll(ncclComm_t *comms, int count, const int *ordinals) {
    site where = CALLER;
    if (!is_given(comms, "the array for the communicators", __func__, where)) return ncclInvalidArgument;
    int unplaced = first_rank_without_device(count, ordinals);
    if (unplaced >= 0) {
        acmock_report(where, "%s: of %d ranks, rank %d has no device among the %d visible", __func__, count, unplaced, acmock_visible_count());
        return ncclInvalidArgument;
    }
    ncclUniqueId id;
    ncclResult_t result = new_id(&id, where);
    if (result != ncclSuccess) return result;
    group_start();
    for (int rank = 0; rank < count; rank++) init(&comms[rank], count, id, rank, gpu_of_rank(rank, ordinals), NULL, where);
    return group_end(where);
}

/* Returns whether a split or a finalize of the communicator can join this thread's group, and reports it otherwise. */
static bool can_queue(const struct ncclComm *comm, const char *function, site where) {
    if (comm->queued == IDLE) return group_admits(comm->blocking, function, where);
    acmock_report(where, "%s: this group already splits or finalizes the communicator", function);
    return false;
}

ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t *output, ncclConfig_t *config) {
    site where = CALLER;
    if (!is_given(output, "the pointer for the new communicator", __func__, where)) return group_fail(ncclInvalidArgument);
    ncclResult_t result = comm_check_ready(comm, __func__, where);
    if (result != ncclSuccess) return group_fail(result);
    *output = NULL;
    bool blocking = comm->blocking;
    /* NCCL does not read the config of a rank that gets no communicator. */
    if (color != NCCL_SPLIT_NOCOLOR && !config_read(config, &blocking, where)) return group_fail(ncclInvalidArgument);
    if (!can_queue(comm, __func__, where)) return group_fail(ncclInvalidArgument);

    comm->split.color = color;
    comm->split.key = key;
    comm->split.where = where;
    comm->split.child = comm_new(comm->gpu, blocking);
    comm->split.output = output;
    comm->queued = SPLITTING;
    result = group_add(comm, NULL, where);
    /* NCCL's split returns success even while it is in progress. */
    return result == ncclInProgress ? ncclSuccess : result;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
    if (comm == NULL) return ncclSuccess;
    site where = CALLER;
    if (!comm_is_valid(comm, __func__, where)) return group_fail(ncclInvalidArgument);
    ncclResult_t result = comm_check_ready(comm, __func__, where);
    if (result != ncclSuccess) return group_fail_call(comm, result);
    if (comm->finalize_called) {
        acmock_report(where, "%s: the communicator was already finalized", __func__);
        return group_fail_call(comm, ncclInvalidArgument);
    }
    comm->finalize_called = true;
    if (!can_queue(comm, __func__, where)) return group_fail_call(comm, ncclInvalidArgument);
    comm->queued = FINALIZING;
    return group_add(comm, NULL, where);
}

/* Ends a communicator of which the hub has never heard. */
static ncclResult_t discard(struct ncclComm *comm) {
    comm->queued = IDLE;
    return ncclSuccess;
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
    return nccl_result(ASK(destroy_comm, where, .comm = comm->handle, .mode = acmock_blocking()).status);
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    if (comm == NULL) return ncclSuccess;
    site where = CALLER;
    if (!comm_is_valid(comm, __func__, where)) return ncclInvalidArgument;
    if (comm->handle == 0) return discard(comm);
    if (comm->activity == SPLITTING) ASK(abort_comm, where, .comm = comm->split.child->handle);
    comm->activity = IDLE;
    comm->queued = IDLE;
    comm->error = ncclSuccess; /* so that a later use reaches the hub, which names it */
    return nccl_result(ASK(abort_comm, where, .comm = comm->handle).status);
}
